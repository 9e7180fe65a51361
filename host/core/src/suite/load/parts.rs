//! Loads the parts of a scenario that depend only on their own keys.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, suggest};
use crate::suite::keys::{
    CriterionKeys, ExpectedKeys, Files, MutantKeys, Name, ScriptStepKeys, ServiceKeys, StepKeys,
    Text, string_map, strings,
};
use crate::suite::markdown::trap;
use crate::suite::read::{Located, TextOr};
use crate::suite::{
    Check, Criterion, CriterionKind, Key, Mutant, Node, ScriptStep, Service, Step, Value,
};

pub fn files(files: Option<Files>) -> Result<BTreeMap<String, Option<String>>, Diagnostic> {
    let Some(Located { value, place }) = files else { return Ok(BTreeMap::new()) };
    let files: BTreeMap<_, _> = value.into_iter().map(|(path, text)| (path.0, text.0)).collect();
    for path in files.iter().filter(|(_, text)| text.is_some()).map(|(path, _)| path) {
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        if let Some(folder) = folders.find(|folder| files.get(*folder).is_some_and(Option::is_some))
        {
            let message = format!("`{folder}` is both a file and the folder of `{path}`");
            return Err(place.mistake(message, "rename one"));
        }
    }
    Ok(files)
}

pub fn step(Located { value, place }: Located<TextOr<Text, StepKeys>>) -> Result<Step, Diagnostic> {
    let keys = match value {
        TextOr::Text(run) => StepKeys { run: Some(run), ..StepKeys::default() },
        TextOr::Table(keys) => keys,
    };
    let run = keys
        .run
        .ok_or_else(|| place.mistake("this step has no `run`", "give the command to run"))?;
    Ok(Step {
        name: keys.name.map(Into::into),
        run: run.0,
        each: keys.each.unwrap_or(false),
        if_any: string_map(keys.if_any),
        place,
    })
}

pub fn script_step(
    Located { value, place }: Located<TextOr<Text, ScriptStepKeys>>,
) -> Result<ScriptStep, Diagnostic> {
    match value {
        TextOr::Text(reply) => Ok(ScriptStep::Reply(reply.0)),
        TextOr::Table(ScriptStepKeys {
            shell: Some(command),
            tool: None,
            input: None,
            script: None,
        }) => Ok(ScriptStep::Shell(command.0)),
        TextOr::Table(ScriptStepKeys { shell: None, tool: Some(name), input, script }) => {
            let steps = script.into_iter().flat_map(|it| it.0.value);
            let script = steps.map(script_step).collect::<Result<_, _>>()?;
            let input = input.unwrap_or(Node { value: Value::Map(Vec::new()), place });
            Ok(ScriptStep::Tool { name: name.0, input, script })
        }
        TextOr::Table(_) => Err(place.mistake(
            "this step is incomplete, or mixes two kinds",
            "write `shell: COMMAND`, `{tool: NAME, input: {...}}`, or a reply as text",
        )),
    }
}

pub fn expected(keys: ExpectedKeys) -> impl Iterator<Item = Check> {
    let lists = [("contains", keys.contains), ("not-contains", keys.not_contains)];
    lists.into_iter().filter_map(|(oracle, texts)| {
        let Located { value: texts, place } = texts.filter(|texts| !texts.value.is_empty())?;
        let with = |value| Node { value, place: place.clone() };
        let texts = Value::List(texts.into_iter().map(|text| Node::text(text, &place)).collect());
        let key = Key { text: "text".into(), place: place.clone() };
        Some(Check::new(oracle, with(Value::Map(vec![(key, with(texts))]))))
    })
}

pub fn criterion(
    Located { value, place }: Located<TextOr<Text, CriterionKeys>>,
) -> Result<Criterion, Diagnostic> {
    let keys = match value {
        TextOr::Text(text) => CriterionKeys { text: Some(text), ..CriterionKeys::default() },
        TextOr::Table(keys) => keys,
    };
    let CriterionKeys { text, trap: banned, ask, compare, labels, pass, weight } = keys;
    let is_plain = compare.is_none() && labels.is_none() && pass.is_none();
    let (text, kind) = match (text, banned, ask, pass) {
        (Some(text), None, None, _) if is_plain => match trap(&text.0) {
            Some(trap) if trap.is_empty() => {
                return Err(place.mistake("this trap is empty", "say what must not happen"));
            }
            Some(trap) => (Text(trap), CriterionKind::Trap),
            None => (text, CriterionKind::Must),
        },
        (None, Some(text), None, _) if is_plain => (text, CriterionKind::Trap),
        (None, None, Some(text), Some(pass)) if labels.is_some() => {
            let (labels, Located { value: Name(pass), place: at }) = (strings(labels), pass);
            if !labels.contains(&pass) {
                let remedy = suggest(&pass, labels.iter().map(String::as_str));
                return Err(at.mistake(format!("`{pass}` is not one of the `labels`"), remedy));
            }
            if labels.iter().all(|label| *label == pass) {
                return Err(place
                    .mistake("the judge has no label to fail this with", "add one to `labels`"));
            }
            (text, CriterionKind::Question { compare, labels, pass })
        }
        _ => {
            return Err(place.mistake(
                "this criterion is incomplete, or mixes two kinds",
                "write text, `{trap: text}`, or `ask` with `labels`, `pass` and, if you \
                     like, `compare`",
            ));
        }
    };
    Ok(Criterion { text: text.0, kind, weight: weight.map(|it| it.0), place })
}

pub fn mutant(Located { value: keys, place }: Located<MutantKeys>) -> Result<Mutant, Diagnostic> {
    let files = files(keys.files)?;
    if files.is_empty() && keys.reply.is_none() {
        return Err(place.mistake("this mutant changes nothing", "give it `files` or a `reply`"));
    }
    Ok(Mutant { files, reply: keys.reply, place })
}

pub fn service(
    Located { value, place }: Located<TextOr<Text, ServiceKeys>>,
) -> Result<Service, Diagnostic> {
    let (run, ready) = match value {
        TextOr::Text(run) => (Some(run), None),
        TextOr::Table(keys) => (keys.run, keys.ready),
    };
    let run = run.ok_or_else(|| {
        place.mistake("this service has no `run`", "give the command that starts it")
    })?;
    Ok(Service { run: run.0, ready: ready.map(Into::into), place })
}
