//! Runs a table of cases on one piece of evidence. A line is `OUTCOME ORACLE ARGS`, and then any
//! number of ` => words that the result must hold`.
//!
//! | Outcome | Means |
//! |---|---|
//! | `pass` | It passes, and some damage of its own makes it fail |
//! | `vacuous` | It passes, proposes damage, and none of that makes it fail |
//! | `moot` | It passes, and says why it could not have failed |
//! | `undamaged` | It passes, and proposes no damage |
//! | `fail`, `error` | It fails; it cannot be made |
//! | `refused`, `plans` | `prepare` refuses it; `prepare` accepts it |

use redfirst_oracle::testing::Memory;
use redfirst_oracle::{Export, Finding};
use serde_json::{Value, json};

#[track_caller]
pub fn run(oracles: &[Export], evidence: &Memory, table: &str) {
    let lines: Vec<_> = table.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    assert!(!lines.is_empty(), "the table is empty");
    let mismatch = |line: &&str| {
        let mut parts = line.split(" => ");
        let (expected, rest) = parts.next()?.split_once(' ').expect(line);
        let (name, args) = rest.trim_start().split_once(' ').expect(line);
        let oracle = oracles.iter().find(|oracle| oracle.name == name).expect(line);
        let args = spelled_out(serde_json::from_str(args).expect(line), &(oracle.schema)());
        let (outcome, words) = match (oracle.prepare)(&args.to_string()) {
            Err(refusal) => ("refused", refusal),
            Ok(plan) if expected == "plans" => ("plans", json!(plan).to_string()),
            Ok(_) => outcome(oracle, &args, evidence),
        };
        let is_right = outcome == expected && parts.all(|part| words.contains(part));
        (!is_right).then(|| format!("{line}\n    but got {outcome}: {words}\n"))
    };
    let mismatches: String = lines.iter().filter_map(mismatch).collect();
    assert!(mismatches.is_empty(), "\n{mismatches}");
}

fn outcome(oracle: &Export, args: &Value, evidence: &Memory) -> (&'static str, String) {
    let finding = match evidence.check(oracle, args) {
        Ok(finding) => finding,
        Err(error) => return ("error", error),
    };
    if !finding.passed {
        return ("fail", in_words(finding));
    }
    if let Some(why) = finding.details.moot {
        return ("moot", why);
    }
    let damage = (oracle.damage)(&args.to_string(), evidence);
    let goes_red = |one| evidence.damaged(one).check(oracle, args).is_ok_and(|it| !it.passed);
    let outcome = match damage.iter().any(goes_red) {
        true => "pass",
        false if damage.is_empty() => "undamaged",
        false => "vacuous",
    };
    (outcome, in_words(finding))
}

/// As `MESSAGE @PATH:LINE -[EXPECTED] +[ACTUAL] lasting=BOOL warning=[TEXT]`, on one line.
fn in_words(Finding { message, details, .. }: Finding) -> String {
    let (path, line) = (details.path.unwrap_or_default(), details.line.unwrap_or(0));
    let [old, new] = [details.expected, details.actual].map(Option::unwrap_or_default);
    let warning = details.warning.unwrap_or_default();
    format!(
        "{message} @{path}:{line} -[{old}] +[{new}] lasting={} warning=[{warning}]",
        details.lasting
    )
    .replace('\n', "\\n")
}

/// A stand-in for the host's shorthands, to keep the tables short.
fn spelled_out(value: Value, schema: &Value) -> Value {
    match (value, schema["x-shorthand"].as_str()) {
        (Value::Array(items), None) => {
            items.into_iter().map(|item| spelled_out(item, &schema["items"])).collect()
        }
        (value, _) if schema["type"] == "array" => spelled_out(json!([value]), schema),
        (Value::Object(fields), _) => (fields.into_iter())
            .map(|(key, field)| (key.clone(), spelled_out(field, &schema["properties"][key])))
            .collect(),
        (value, Some(key)) => spelled_out(json!({ key: value }), schema),
        (value, None) => value,
    }
}
