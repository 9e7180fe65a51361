use redfirst_core::diagnostic::{Diagnostic, Place};
use redfirst_core::suite::{Key, Node, Value as Yaml};
use serde_json::{Value, json};

use super::{ArgsSchema, prepare_error};
use crate::source::Origin;

/// JSON as a stand-in for YAML, with each key and item on a line of its own. A string is a plain
/// scalar, or a quoted one if it starts with `'`.
fn node(written: &Value, line: &mut u32) -> Node {
    let place = |line: u32| Place { line, ..Place::file("s.yaml") };
    let start = place(*line);
    let mut next = |value| {
        *line += 1;
        node(value, line)
    };
    let value = match written {
        Value::String(text) => match text.strip_prefix('\'') {
            Some(text) => Yaml::Quoted(text.into()),
            None => Yaml::Plain(text.clone()),
        },
        Value::Array(items) => Yaml::List(items.iter().map(next).collect()),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(text, value)| (text.clone(), next(value)));
            let keyed =
                |(text, node): (String, Node)| (Key { text, place: node.place.clone() }, node);
            Yaml::Map(entries.map(keyed).collect())
        }
        other => Yaml::Plain(other.to_string()),
    };
    Node { value, place: start }
}

fn read_as(origin: Origin, schema: &Value, written: Value) -> Result<Value, Diagnostic> {
    ArgsSchema::new(&schema.to_string(), origin).unwrap().read(&node(&written, &mut 1))
}

fn read(written: Value) -> Result<Value, Diagnostic> {
    let schema = json!({
        "type": "object",
        "x-shorthand": "text",
        "properties": {
            "text": {"type": "array", "items": {"type": "string"}},
            "section": {"type": ["string", "null"]},
            "max-lines": {"type": ["integer", "null"], "minimum": 1},
            "cost": {"type": "number"},
            "any": {"type": "boolean"},
            "equals": true,
            "either": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
            "unit": {"anyOf": [{"$ref": "#/$defs/Unit"}, {"type": "null"}]},
            "of": {"type": "array", "items": {"allOf": [{"$ref": "#/$defs/Selection"}]}},
            "calls": {"type": "array", "items": {"anyOf": [
                {"type": "string"},
                {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
                {"type": "object", "properties": {"skill": {"type": "string"}}, "required": ["skill"]},
            ]}},
            "env": {"type": "object", "additionalProperties": {"type": "string"}},
        },
        "$defs": {
            "Unit": {"oneOf": [{"const": "line"}, {"const": "sentence"}]},
            "Selection": {"type": "object", "x-shorthand": "file", "required": ["file"],
                "properties": {"file": {"type": "string"}, "turn": {"type": "integer", "minimum": 1}}},
        },
    });
    read_as(Origin::BuiltIn, &schema, written)
}

#[test]
fn a_scalar_is_what_the_schema_wants() {
    for (key, written, meant) in [
        ("section", "0007", json!("0007")),
        ("section", "no", json!("no")),
        ("section", "1.10", json!("1.10")),
        ("section", "null", json!("null")),
        ("text", "true", json!(["true"])),
        ("text", "~", json!(["~"])),
        ("max-lines", "007", json!(7)),
        ("cost", "2", json!(2)),
        ("cost", ".5", json!(0.5)),
        ("any", "True", json!(true)),
        ("equals", "1.10", json!(1.1)),
        ("equals", "0x1f", json!(31)),
        ("equals", "no", json!("no")),
        ("equals", "inf", json!("inf")),
        ("equals", "null", json!(null)),
        ("equals", "'7", json!("7")),
        ("either", "7", json!(7)),
        ("either", "0007", json!("0007")),
        ("unit", "line", json!("line")),
    ] {
        assert_eq!(read(json!({key: written})), Ok(json!({key: meant})), "{key}: {written}");
    }
}

#[test]
fn short_forms_are_filled_out() {
    for (written, meant) in [
        (json!(""), json!({})),
        (json!("1.10"), json!({"text": ["1.10"]})),
        (json!("null"), json!({"text": ["null"]})),
        (json!(["a", 2]), json!({"text": ["a", "2"]})),
        (json!({"max_lines": 3}), json!({"max-lines": 3})),
        (json!({"of": "a.md"}), json!({"of": [{"file": "a.md"}]})),
        (json!({"of": {"file": 1}}), json!({"of": [{"file": "1"}]})),
        (json!({"calls": ["Read", {"skill": 1}]}), json!({"calls": ["Read", {"skill": "1"}]})),
        (json!({"env": {"A_B": 1}}), json!({"env": {"A_B": "1"}})),
    ] {
        assert_eq!(read(written), Ok(meant));
    }
}

#[test]
fn only_a_third_party_has_an_implied_shorthand() {
    let schema = json!({"properties": {"a": {"type": "string"}, "b_c": {}}, "required": ["a"]});
    assert_eq!(read_as(Origin::ThirdParty, &schema, json!(1)), Ok(json!({"a": "1"})));
    let kebab = json!({"a": "x", "b-c": 1});
    assert_eq!(read_as(Origin::ThirdParty, &schema, kebab), Ok(json!({"a": "x", "b_c": 1})));
    assert!(read_as(Origin::BuiltIn, &schema, json!(1)).is_err());
}

#[test]
fn a_mistake_names_its_line_and_its_remedy() {
    for (written, expected) in [
        (
            json!({"any": true, "secton": "a"}),
            "s.yaml:3: unknown argument `secton`; did you mean `section`?",
        ),
        (
            json!({"max-lines": "'3"}),
            "s.yaml:2: `max-lines` takes a whole number, not the text \"3\"; remove the quotes",
        ),
        (json!({"any": "yes"}), "s.yaml:2: `any` takes true or false, not `yes`"),
        (
            json!({"unit": "lines"}),
            "`unit` takes `line` or `sentence`, not `lines`; did you mean `line`?",
        ),
        (json!({"section": ""}), "s.yaml:2: `section` has no value"),
        (
            json!({"text": ["a", {"b": "c"}]}),
            "s.yaml:4: `text` takes text, not a table of keys; text that",
        ),
        (json!({"max_lines": 1, "max-lines": 2}), "s.yaml:3: `max-lines` is given twice"),
        (
            json!({"any": true, "max_lines": 0}),
            "s.yaml:3: `max-lines`: 0 is less than the minimum of 1",
        ),
        (json!({"of": ["a", {"file": "b", "turn": 0}]}), "s.yaml:6: `turn`: 0 is less"),
        (json!({"of": ["a", {"turn": 1}]}), "s.yaml:4: `of`: `file` is missing"),
        (
            json!({"calls": {"skill": "a", "arg": "b"}}),
            "s.yaml:4: unknown argument `arg`; it takes: skill",
        ),
    ] {
        let found = read(written).unwrap_err().to_string();
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_refusal_points_at_the_key_that_it_names() {
    let written = node(&json!({"a": 1, "every_line": 2}), &mut 1);
    let line =
        |message: &str| prepare_error(&written, message.into()).place.map(|place| place.line);
    assert_eq!(line("`every-line`: not with `a`"), Some(3));
    assert_eq!(line("give `a` or `b`"), None);
}

#[test]
fn a_schema_without_end_is_refused() {
    for schema in [r##"{"$ref": "#"}"##, r#"{"$ref": "other.json"}"#, r#"{"type": 3}"#, "{"] {
        assert!(ArgsSchema::new(schema, Origin::ThirdParty).is_err(), "{schema}");
    }
    let nested = json!({"type": "array", "items": {"$ref": "#"}});
    assert!(read_as(Origin::ThirdParty, &nested, json!("x")).is_err());
    assert_eq!(read_as(Origin::ThirdParty, &nested, json!([[]])), Ok(json!([[]])));
}

#[test]
fn a_chain_of_references_cannot_overflow_the_hosts_stack() {
    let chain = |links: usize| {
        let link = |at| (format!("{at}"), json!({"not": {"$ref": format!("#/$defs/{}", at + 1)}}));
        let mut definitions: serde_json::Map<_, _> = (0..links).map(link).collect();
        definitions.insert(links.to_string(), json!({}));
        json!({"$ref": "#/$defs/0", "$defs": definitions})
    };
    assert_eq!(read_as(Origin::ThirdParty, &chain(120), json!({})), Ok(json!({})));
    assert!(ArgsSchema::new(&chain(15_000).to_string(), Origin::ThirdParty).is_err());
    let nested = (0..120).fold(json!({}), |inner, _| json!({"not": inner}));
    assert_eq!(read_as(Origin::ThirdParty, &nested, json!({})), Ok(json!({})));
}

#[test]
fn a_reference_may_point_within_the_schema_and_nowhere_else() {
    let positive = json!({"type": "integer", "minimum": 1});
    let referring = |target: &str| json!({"properties": {"n": {"$ref": target}}, "$defs": {"positive": positive}});
    let local = referring("#/$defs/positive");
    assert_eq!(read_as(Origin::ThirdParty, &local, json!({"n": 1})), Ok(json!({"n": 1})));
    assert!(read_as(Origin::ThirdParty, &local, json!({"n": 0})).is_err());

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, positive.to_string()).unwrap();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let path = file.path().display().to_string();
    let served = format!("http://{}/positive.json", server.local_addr().unwrap());
    for target in [format!("file://{path}"), path, served] {
        for schema in [referring(&target), json!({"$schema": target})] {
            assert!(ArgsSchema::new(&schema.to_string(), Origin::ThirdParty).is_err(), "{schema}");
        }
    }
    assert!(server.accept().is_err());
}

/// zod and pydantic write such patterns, and lighter validators cannot read them.
#[test]
fn a_pattern_with_a_look_ahead_is_enforced() {
    let schema = json!({"properties": {"to": {"type": "string", "pattern": r"^(?!\.)\S+$"}}});
    let read = |written| read_as(Origin::ThirdParty, &schema, written);
    assert_eq!(read(json!({"to": "a"})), Ok(json!({"to": "a"})));
    assert!(read(json!({"to": ".a"})).is_err());
}
