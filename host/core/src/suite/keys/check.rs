//! One item of `checks` or `requires`. Its arguments are left to the oracle.

use serde_json::{Value as Json, json};

use super::{Name, Programs, Text, Weight, comma_list};
use crate::diagnostic::{Diagnostic, Diagnostics, mistake, nearest};
use crate::suite::read::{FromNode, table};
use crate::suite::{Check, Key, Node, Value};

table!(CheckOptions {
    /// What reports call this check.
    name: Name,
    /// Why this check exists: the mistake that it once would have caught.
    chafe: Text,
    /// Programs that it needs. If one is absent, the check is skipped.
    needs: Vec<Programs>,
    /// What it counts for under `ab --measure share`. Default: 1.
    weight: Weight,
});

const FORM: &str = "write each check as `- ORACLE: ARGS`, such as `- contains: done`";

impl FromNode for Check {
    fn read(node: &Node, _: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        let with = |value| Node { value, place: node.place.clone() };
        let is_name = |name: &&str| !name.is_empty() && !name.contains([' ', ':']);
        let key = |text: &str| Key { text: text.into(), place: node.place.clone() };
        let bare = |name| (key(name), with(Value::Plain(String::new())));
        let entries = match &node.value {
            Value::Map(entries) => entries.clone(),
            _ => node.scalar().filter(is_name).map(bare).into_iter().collect(),
        };
        let (options, oracles) =
            entries.into_iter().partition(|(key, _)| CheckOptions::KEYS.contains(&&*key.text));
        let options = CheckOptions::read(&with(Value::Map(options)), "checks", mistakes)?;
        let (oracle, args) = mistakes
            .ok_or_record(only_oracle(oracles).map_err(|mistake| mistake.at(&node.place)))?;
        // Plugin authors choose their own names, so those are not normalised.
        let is_plugin = oracle.text.contains('/');
        Some(Self {
            oracle: if is_plugin { oracle.text } else { oracle.text.replace('_', "-") },
            args,
            name: options.name.map(Into::into),
            chafe: options.chafe.map(Into::into),
            needs: comma_list(options.needs),
            weight: options.weight.map(|it| it.0),
            place: oracle.place,
        })
    }

    fn schema() -> Json {
        let mut schema = CheckOptions::schema();
        schema["additionalProperties"] =
            json!({"description": "An oracle and its arguments. See `redfirst oracle list`."});
        json!({"anyOf": [schema, {"type": "string"}]})
    }
}

#[derive(Clone, Debug, Default)]
pub struct StopWhen {
    pub checks: Vec<Check>,
    pub is_any: bool,
}

impl FromNode for StopWhen {
    const IS_LIST: bool = true;

    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        let Some(any) = node.items().iter().find_map(|item| item.get("any")) else {
            return Some(Self { checks: Vec::read(node, key, mistakes)?, is_any: false });
        };
        let is_alone =
            matches!(node.items(), [Node { value: Value::Map(keys), .. }] if keys.len() == 1);
        if !is_alone || any.items().is_empty() {
            let remedy = "write `stop-when: {any: [CHECK, CHECK]}`";
            mistakes.add(&any.place, "`any` must hold all the checks of `stop-when`", remedy);
        }
        Some(Self { checks: Vec::read(any, key, mistakes)?, is_any: true })
    }

    fn schema() -> Json {
        Vec::<Check>::schema()
    }
}

fn only_oracle(mut oracles: Vec<(Key, Node)>) -> Result<(Key, Node), Diagnostic> {
    if let [(first, _), (second, _), ..] = &oracles[..] {
        let typo = oracles.iter().find_map(|(key, _)| {
            Some((key, nearest(&key.text, CheckOptions::KEYS.iter().copied())?))
        });
        return Err(match typo {
            Some((key, meant)) => mistake!("unknown key `{}`", key.text)
                .at(&key.place)
                .remedy(format!("did you mean `{meant}`?")),
            None => mistake!("one check has both `{}` and `{}`", first.text, second.text)
                .at(&second.place)
                .remedy(format!(
                    "start a second check with `- `, or indent an argument under `{}:`",
                    first.text
                )),
        });
    }
    oracles.pop().ok_or_else(|| mistake!("this check names no oracle").remedy(FORM))
}
