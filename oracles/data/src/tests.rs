use redfirst_oracle::testing::Memory;
use redfirst_table::run;

use crate::ORACLES;

#[test]
fn every_format_reads_alike() {
    let yaml = "base: &base {size: 2}\nname: kit\nallowed-tools: [a, b]\nbox:\n  <<: *base\n";
    let toml = "name = 'kit'\nallowed-tools = ['a', 'b']\n[box]\nsize = 2\n";
    for (path, text) in [
        ("a.json", "\u{feff}{\"name\": \"kit\", \"allowed-tools\": [\"a\", \"b\"], \"box\": {\"size\": 2.0}}".to_owned()),
        ("a.YML", yaml.to_owned()),
        ("a.toml", toml.to_owned()),
        ("a.md", format!("---\n{yaml}---\n# Body: [\n").replace('\n', "\r\n")),
        ("a.txt", format!("+++\n{toml}+++\n")),
    ] {
        run(ORACLES, &Memory::new().fixture(path, text), &r#"
            pass json {_}
            pass json {_, "query": "$.name"}
            pass json {_, "query": "box.size", "equals": 2}
            fail json {_, "query": "box.size", "equals": "2"}
            fail json {_, "query": "$.gone"} => nothing at $.gone
            fail json {_, "query": "$.name", "equals": null}
            pass json {_, "query": "$.gone", "count": 0}
            pass json {_, "query": "$.name", "matches": "^k"}
            pass json {_, "query": "$.allowed-tools", "equals": ["a", "b"]}
            pass json {_, "query": "$.allowed-tools[*]", "equals": ["a", "b"]}
            fail json {_, "query": "$.allowed-tools[*]", "equals": "a"} => /allowed-tools/1 is "b"
            pass json {_, "query": "$.allowed-tools[*]", "equals": "a", "count": 1}
            pass json {_, "query": "$.allowed-tools[?match(@, 'a|b')]", "max": 2}
            pass json {_, "query": "$..allowed-tools[0]", "equals": "a"}
            vacuous json {_, "query": "$.name", "min": 0}
            undamaged json {_, "query": "$.box[?@ > 5]", "count": 0}
            pass json {_, "schema": {"properties": {"name": {"type": "string"}}}}
            fail json {_, "schema": {"required": ["version"]}} => lacks "version"
        "#.replace('_', &format!(r#""file": "{path}""#)));
    }
}

#[test]
fn counts_are_totals() {
    let cycle = |status| format!("---\ntitle: status\nstatus: {status}\n---\n");
    let one = Memory::new().fixture("a.md", cycle("active")).fixture("b.md", cycle("done"));
    let check = r#"json {"file": "*.md", "query": "$.status", "equals": "active", "max": 1}"#;
    run(ORACLES, &one, &format!("pass {check}"));
    run(ORACLES, &one.fixture("c.md", cycle("active")), &format!("fail {check} => @c.md:3"));
}

#[test]
fn bad_data_fails_and_bad_arguments_do_not_run() {
    let laughs = (1..30).map(|it| format!("a{it}: &a{it} [*a{0}, *a{0}]\n", it - 1));
    let evidence = (Memory::new().turn(&["{\"ok\": true}"]))
        .fixture("a.json", "{\n\"a\": 1,\n}")
        .fixture("a.jsonl", "{\"a\": 1}\n\n{\"a\": 2}\n")
        .fixture("twice.yaml", "a: 1\na: 2\n")
        .fixture("laughs.yaml", format!("a0: &a0 x\n{}", laughs.collect::<String>()))
        .fixture("deep.yaml", "- ".repeat(5000))
        .fixture("a.toml", "a = 1\nb =\n")
        .fixture("a.md", "# No front matter\n")
        .file("project", "s.yaml", "properties: {ok: {const: true}}")
        .file("project", "loop.json", r##"{"$ref": "#"}"##);
    run(
        ORACLES,
        &evidence,
        r#"
        fail json "a.json" => not valid JSON => @a.json:3
        fail json "twice.yaml" => twice => :2
        fail json "laughs.yaml" => aliases
        fail json "deep.yaml"
        fail json "a.toml" => @a.toml:2
        fail json {"file": "a.md", "query": "$.a", "count": 0} => no front matter
        fail json {"file": "gone.json", "query": "$.a", "count": 0}
        pass json {"file": "a.jsonl", "query": "$[*].a", "count": 2}
        pass json {"query": "$.ok", "equals": true}
        pass json {"schema": "s.yaml"}
        error json {"schema": "loop.json"} => never end
        plans json {"file": "a", "schema": "./s.yaml"} => "project-files":["s.yaml"] => "traits":[]
        refused json {"query": "$["} => `query`: 
        refused json {"matches": "("} => `matches`: 
        refused json {"schema": {}}
        refused json {"schema": {"type": "text"}} => `schema`: 
        refused json {"schema": {"$ref": "other.json"}}
        refused json {"schema": {"items": {"unevaluatedProperties": false}}} => not supported
    "#,
    );
}

#[test]
fn values_are_read_as_the_user_means_them() {
    let data = r#"{"items": ["a", "B", "c"], "none": [], "rows": [[1, 2]], "v": "1.10", "n": 1.1,
        "old": "1.1", "text": "one\nTwo!\n", "block": "one\n"}"#;
    run(
        ORACLES,
        &Memory::new().fixture("a.json", data),
        &r#"
        fail json {_, "query": "$.items", "max": 2} => 3 values
        pass json {_, "query": "$.items", "count": 3, "schema": {"type": "array"}}
        fail json {_, "query": "$.none", "min": 1}
        pass json {_, "query": "$.none", "max": 1}
        fail json {_, "query": "$.items", "equals": "a", "count": 0}
        pass json {_, "query": "$.items", "equals": ["a", "B", "c"], "count": 1}
        pass json {_, "query": "$.rows[*]", "count": 1}
        pass json {_, "query": "$.items", "equals": ["A", "b", "C"], "case": "ignore"}
        fail json {_, "query": "$.items", "equals": ["A", "b", "C"]}
        pass json {_, "query": "$.v", "equals": TYPED}
        pass json {_, "query": "$.n", "equals": TYPED}
        fail json {_, "query": "$.old", "equals": TYPED} => not "1.10"
        fail json {_, "query": "$.text", "matches": "^[a-z]+$"}
        pass json {_, "query": "$.text", "matches": "(?m)^[a-z]+$"}
        pass json {_, "query": "$.block", "matches": "^[a-z]+$"}
    "#
        .replace('_', r#""file": "a.json""#)
        .replace("TYPED", r#"{"$number": 1.1, "$text": "1.10"}"#),
    );
}

#[test]
fn to_find_nothing_under_a_missing_field_is_no_pass() {
    let data = r#"{"run": {"errors": [], "a.b": {}}, "rows": [{"meta": {"say": "can’t"}}, {}]}"#;
    run(
        ORACLES,
        &Memory::new().fixture("a.json", data).fixture("blank.yaml", "# Nothing.\n"),
        &r#"
        pass json {_, "query": "$.run.errors", "count": 0}
        pass json {_, "query": "$.run.warnings", "count": 0}
        pass json {_, "query": "$.run.errors[*].code.text", "count": 0}
        undamaged json {_, "query": "$.run['a.b'].c", "count": 0}
        pass json {_, "query": "$.rows[*].meta.secret", "max": 0}
        pass json {_, "query": "$..gone.errors", "count": 0}
        fail json {_, "query": "$.rnu.errors", "count": 0} => nothing at $.rnu;
        fail json {_, "query": "$['run']['erors'][*]", "max": 2} => nothing at $['run']['erors'];
        fail json {_, "query": "my-rows[?@.a == '].']", "count": 0} => nothing at $.my-rows;
        fail json {_, "query": "$.rows[*].mta.secret", "count": 0} => $.rows[*].mta;
        fail json {_, "query": "$.rows.meta", "count": 0} => write $.rows[*].meta
        fail json {_, "query": "$..say", "matches": "can't", "count": 0} => as a reader sees it
        fail json {_, "query": "$..say", "equals": "can't", "count": 0} => /rows/0/meta/say
        pass json {_, "query": "$..say", "equals": "can", "count": 0}
        fail json {_, "query": "$..say", "equals": "can't"}
        fail json {"file": "blank.yaml", "schema": {"required": ["a"]}} => no data
        fail json {"file": "blank.yaml", "query": "$.a", "count": 0} => no data
    "#
        .replace('_', r#""file": "a.json""#),
    );
}

#[test]
fn a_misspelt_schema_keyword_is_refused() {
    run(
        ORACLES,
        &Memory::new().turn(&[r#"{"a": 1}"#]).file("project", "s.yaml", "requierd: [b]"),
        r##"
        refused json {"schema": {"requierd": ["b"]}} => did you mean `required` => `x-requierd`
        refused json {"schema": {"properties": {"a": {"anyOf": [{"min_length": 1}]}}}} => `minLength`
        refused json {"schema": {"$ref": "#/$defs/a", "$defs": {"a": {"tpye": "array"}}}} => `type`
        refused json {"schema": {"colour": {"type": "string"}}} => under `properties`
        error json {"schema": "s.yaml"} => `required`
        pass json {"schema": {"required": ["a"], "x-a": {"b": 1}, "title": "A", "default": {"c": 1}, "properties": {"requierd": {"const": {"d": 1}}}}}
        pass json {"schema": {"$ref": "#/components/a", "components": {"a": {"required": ["a"]}}}}
    "##,
    );
}

#[test]
fn only_an_excess_in_the_reply_is_lasting() {
    let evidence = Memory::new().turn(&["[1, 2]"]).fixture("a.json", "[1, 2]");
    run(
        ORACLES,
        &evidence,
        r#"
        fail json {"query": "$[*]", "count": 1} => lasting=true
        fail json {"query": "$[*]", "count": 3} => lasting=false
        fail json {"query": "$[*]", "count": 1, "file": "a.json"} => lasting=false
    "#,
    );
}
