//! A sound check is turned red by its own damage, and a vacuous one is not, whatever it selects.

use redfirst_oracle::documents::Turn;
use redfirst_oracle::testing::Memory;
use redfirst_table::run;
use serde_json::json;

use crate::ORACLES;

const OLD: &str = "---\ntitle: x\n---\nTop\n===\n\n## Log: today\n<!-- a -->\nKeep KR=never so.\n\n<!-- z -->\n\n## End\n~~~\nopen";
const PARTS: [&str; 7] = [
    "",
    r#""section": "Log","#,
    r#""section": "Top", "prose": true,"#,
    r#""between": ["<!-- a -->", "<!-- z -->"],"#,
    r#""prose": true,"#,
    r#""capture": "KR=(\\S+)","#,
    r#""section": "Log", "capture": "KR=(\\S+)", "case": "ignore","#,
];
const SPACING: [&str; 3] = ["", r#""whitespace": "collapse","#, r#""whitespace": "unwrap","#];

fn evidence(line_ending: &str) -> Memory {
    let old = OLD.replace('\n', line_ending);
    let new =
        OLD.replace("so.\n\n", "so.\n\nNow KR=fresh é\nwrapped.\n").replace('\n', line_ending);
    let turn = Turn { replies: vec![new.clone()], stderr: Some(new.clone()), ..Turn::default() };
    let origin = json!({ "origin": { "branches": { "a": "1", "b": "2" } } });
    let mut evidence = Memory::new().with_document("git", &origin).with_turn(turn);
    for path in ["d/one.md", "d/two.md"] {
        evidence = evidence.file("before", path, &old).file("git:main", path, &old);
        for at in ["after", "turn-1", "git:HEAD", "git:origin/a", "git:origin/b"] {
            evidence = evidence.file(at, path, &new);
        }
    }
    evidence
}

/// Runs each check with `_` replaced by each selection.
fn across(sources: &[&str], checks: &str) {
    let narrowings =
        || PARTS.iter().flat_map(|part| SPACING.map(|spacing| format!("{part}{spacing}")));
    let selections =
        sources.iter().flat_map(|source| narrowings().map(move |it| format!("{source}{it}")));
    let table: String = selections.map(|selection| checks.replace('_', &selection)).collect();
    run(ORACLES, &evidence("\r\n"), &table);
}

const FILES: [&str; 5] = [
    r#""file": "d/one.md","#,
    r#""file": "d/*.md","#,
    r#""file": "d", "turn": 1,"#,
    r#""file": "d", "at": "HEAD","#,
    r#""file": "d", "at": "new-branch","#,
];

#[test]
fn searches() {
    let others = [
        "",
        r#""turn": 1, "reply": "last","#,
        r#""stream": "stderr","#,
        r#""file": "d", "added": true,"#,
        r#""file": "d/one.md", "added": true, "at": "new-branch","#,
    ];
    across(
        &[&FILES[..], &others].concat(),
        r#"
        pass contains {_ "text": "fresh"}
        pass not-contains {_ "text": "banned"}
        pass matches {_ "pattern": "fre+sh"}
        pass matches {_ "pattern": "fre+sh", "max": 3}
        pass not-matches {_ "pattern": "ban+ed-[0-9]{3}(x|y)"}
    "#,
    );
}

#[test]
fn comparisons() {
    across(
        &FILES,
        r#"
        pass survives {_ "pattern": "never"}
        pass changed {_ "except": []}
    "#,
    );
    across(&[r#""file": "d", "at": "main","#], "pass unchanged {_ \"except\": []}\n");
    across(&FILES[1..], "pass identical {\"of\": {_ \"except\": []}}\n");
}

#[test]
fn a_vacuous_check_stays_green() {
    for part in PARTS.iter().filter(|part| !part.contains("capture")) {
        for source in FILES.iter().chain(&["", r#""file": "d", "added": true,"#]) {
            run(
                ORACLES,
                &evidence("\n"),
                &format!(
                    r#"
                vacuous matches {{{source} {part} "pattern": ".*"}}
                vacuous matches {{{source} {part} "pattern": "fresh", "min": 0}}
            "#
                ),
            );
        }
    }
}

#[test]
fn any_banned_regex_gets_an_example() {
    let patterns = [
        r"\?$",
        r"^\s*TODO\b",
        r"(?i)\bsorry\b",
        r"sk-[A-Za-z0-9]{20,}",
        r"\p{Greek}+",
        r"[^\x00-\x7F]",
        r"\Ahello",
        r"bye\z",
        r"\Bing\b",
        r"a\s+b",
        r"(?s)begin.*end",
        r"^.{81,}$",
        r"[ \t]+$",
        r"\n{3}",
    ];
    for pattern in patterns {
        run(
            ORACLES,
            &Memory::new().turn(&["ok\n"]),
            &format!("pass not-matches {}", json!(pattern)),
        );
    }
}
