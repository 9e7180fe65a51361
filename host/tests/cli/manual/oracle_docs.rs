//! Pages that are generated from the product. `REDFIRST_BLESS=1` rewrites them.

use std::fmt::Write;

use redfirst_core::documents::{
    CommandRecord, Git, HookRun, KnownTool, Network, Process, Request, Skills, Stubs, ToolCall,
    Tools, Trial, Turn, Usage,
};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::support::{Project, assert_current};

const GENERATED: &str =
    "<!-- Generated. To update: REDFIRST_BLESS=1 cargo test --test cli oracle_docs -->";
/// An argument that this many oracles share is described once.
const SHARED_BY: usize = 4;

const ORACLES_INTRODUCTION: &str = "\
An oracle is one kind of check. Each item of `checks` is `ORACLE: ARGS`, and passes when the sentence under its name holds.
`redfirst oracle describe NAME` prints an entry of this page,
and [Plugins](../recipes/plugins.md) add more oracles.

```yaml
checks:
  - contains: done
  - survives: {file: notes.md, section: DEC-7, pattern: '\\b(not|never)\\b', case: ignore}
```

- Text oracles read the reply unless `file` is given. A selection that finds no file, section, marker,
  capture or branch fails its check, negative checks too.
- `[text]` is a list, and one item will do for it. Where text is taken, an unquoted `0007` or `no` is that text.
- A bare value in place of ARGS fills the argument marked *bare*.
";

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn one_line(value: &Value) -> String {
    text(value).replace('\n', " ")
}

fn argument_list<'a>(arguments: impl Iterator<Item = &'a Value>, shorthand: &Value) -> String {
    let mut list = String::new();
    for argument in arguments {
        let mut takes = one_line(&argument["takes"]).replace("a whole number", "integer");
        takes = takes.replace("true or false", "boolean").replace("a table of keys", "table");
        takes += if argument["required"] == true { "; required" } else { "" };
        takes += if argument["name"] == *shorthand { "; *bare*" } else { "" };
        if let Some(default) = Some(&argument["default"]).filter(|it| !it.is_null()) {
            write!(takes, "; default `{}`", default.to_string().trim_matches('"')).unwrap();
        }
        let (name, meaning) = (text(&argument["name"]), one_line(&argument["description"]));
        writeln!(list, "- `{name}` ({takes}): {meaning}").unwrap();
    }
    list
}

#[test]
fn the_oracle_reference_is_current() {
    let listed = Project::bare().redfirst(&["oracle", "list", "--json"]).exits(0).json();
    let oracles = items(&listed["oracles"]);
    let all: Vec<&Value> = oracles.iter().flat_map(|oracle| items(&oracle["arguments"])).collect();
    let mut shared: Vec<&Value> = Vec::new();
    for argument in &all {
        let is_new = shared.iter().all(|known| known["name"] != argument["name"]);
        if is_new && all.iter().filter(|other| *other == argument).count() >= SHARED_BY {
            shared.push(argument);
        }
    }
    let is_shared = |argument: &Value| {
        let key = text(&argument["name"]).rsplit('.').next().unwrap();
        let is_same =
            |it: &&Value| ["takes", "description"].iter().all(|at| it[at] == argument[at]);
        shared.iter().any(|known| known["name"] == key && is_same(known))
    };

    let names = oracles.iter().map(|it| format!("[`{0}`](#{0})", text(&it["name"])));
    let mut page = format!(
        "# Oracles\n\n{GENERATED}\n\n{ORACLES_INTRODUCTION}\n{}\n\n## Shared arguments\n\n{}",
        names.collect::<Vec<_>>().join(", "),
        argument_list(shared.iter().copied(), &Value::Null)
    );
    let mut inner_keys: Vec<((&str, &Value), &str, &str)> = Vec::new();
    for oracle in oracles {
        let name = text(&oracle["name"]);
        writeln!(page, "\n## {name}\n\n{}", text(&oracle["summary"])).unwrap();
        let (common, mut own): (Vec<_>, Vec<_>) =
            items(&oracle["arguments"]).iter().partition(|it| {
                is_shared(it) && it["name"] != oracle["shorthand"] && it["required"] == false
            });
        // The keys of an inner table are listed where they first occur.
        let mut notes = Vec::new();
        own.retain(|it| {
            let Some((table, key)) = text(&it["name"]).split_once('.') else { return true };
            let known = inner_keys.iter().find(|(own, ..)| *own == (key, &it["description"]));
            if let Some((_, oracle, first)) = known {
                notes.push(format!(
                    "`{table}` has the keys of `{first}` in [`{oracle}`](#{oracle})."
                ));
                return false;
            }
            inner_keys.push(((key, &it["description"]), name, table));
            true
        });
        if !own.is_empty() {
            page += &format!("\n{}", argument_list(own.into_iter(), &oracle["shorthand"]));
        }
        let mut common: Vec<_> =
            common.iter().map(|it| format!("`{}`", text(&it["name"]))).collect();
        if common.iter().any(|it| it.ends_with("section`")) {
            let is_selection = |it: &String| !matches!(&**it, "`count`" | "`min`" | "`max`");
            let (selection, rest) = common.into_iter().partition::<Vec<_>, _>(is_selection);
            let place =
                if selection.iter().any(|it| it.contains('.')) { ", inside `of`" } else { "" };
            common = [vec![format!("all that [select text](selection.md){place}")], rest].concat();
        }
        notes.dedup();
        notes.extend(
            (!common.is_empty())
                .then(|| format!("[Shared](#shared-arguments): {}.", common.join(", "))),
        );
        if !notes.is_empty() {
            writeln!(page, "\n{}", notes.join(" ")).unwrap();
        }
    }
    assert_current("docs/reference/oracles.md", &page);
}

fn type_in_words(schema: &Value) -> String {
    let any_of = |words: Vec<String>| words.join("/");
    match &schema["type"] {
        _ if schema["$ref"].is_string() => {
            let name = text(&schema["$ref"]).rsplit('/').next().unwrap();
            format!("[{name}](#{})", name.to_lowercase())
        }
        _ if schema["anyOf"].is_array() => {
            any_of(items(&schema["anyOf"]).iter().map(type_in_words).collect())
        }
        Value::String(name) if name == "array" => {
            format!("list of {}", type_in_words(&schema["items"]))
        }
        Value::String(name) if name == "object" => {
            format!("map to {}", type_in_words(&schema["additionalProperties"]))
        }
        Value::String(name) => name.clone(),
        Value::Array(names) => any_of(names.iter().map(one_line).collect()),
        _ => "any JSON".into(),
    }
}

#[test]
fn the_evidence_documents_are_current() {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let documents = json!({
        "trial": generator.subschema_for::<Trial>(),
        "turns": generator.subschema_for::<Vec<Turn>>(),
        "tool-calls": generator.subschema_for::<Vec<ToolCall>>(),
        "processes": generator.subschema_for::<Vec<Process>>(),
        "tools": generator.subschema_for::<Tools>(),
        "tool-roles": generator.subschema_for::<Vec<KnownTool>>(),
        "requests": generator.subschema_for::<Vec<Request>>(),
        "hooks": generator.subschema_for::<Vec<HookRun>>(),
        "skills": generator.subschema_for::<Skills>(),
        "git": generator.subschema_for::<Git>(),
        "stubs": generator.subschema_for::<Stubs>(),
        "usage": generator.subschema_for::<Usage>(),
        "network": generator.subschema_for::<Network>(),
        "command": generator.subschema_for::<CommandRecord>(),
    });
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The evidence documents of redfirst, by name",
        "properties": documents,
        "$defs": generator.definitions(),
    });
    assert_current("docs/reference/schemas/evidence.schema.json", &format!("{schema:#}\n"));

    let mut page = format!(
        "# Evidence documents\n\n{GENERATED}\n\nWhat `document(NAME)` gives a [plugin](../recipes/plugins.md), as JSON. \
         Fields may be added, never changed.\n[evidence.schema.json](schemas/evidence.schema.json) says the same as \
         a JSON Schema.\n\n"
    );
    for (name, document) in documents.as_object().unwrap() {
        writeln!(page, "- `{name}`: {}", type_in_words(document)).unwrap();
    }
    for (name, record) in generator.definitions() {
        writeln!(page, "\n## {name}\n\n{}\n", text(&record["description"])).unwrap();
        for (field, rules) in record["properties"].as_object().into_iter().flatten() {
            let (kind, meaning) = (type_in_words(rules), one_line(&rules["description"]));
            writeln!(page, "- `{field}` ({kind}): {meaning}").unwrap();
        }
        for value in items(&record["oneOf"]) {
            writeln!(page, "- `{}`: {}", text(&value["const"]), one_line(&value["description"]))
                .unwrap();
        }
    }
    assert_current("docs/reference/evidence.md", &page);
}
