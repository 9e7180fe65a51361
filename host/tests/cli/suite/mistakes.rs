//! How the binary reports a mistake in a suite. `host/core/tests` has the mistakes themselves.

use redfirst_core::suite::{Limits, parse_markdown};

use crate::support::{Outcome, Project};

const SOUND: &str = "when: go\nchecks: [contains: x]\n";

fn list(file: &str, content: impl AsRef<[u8]>) -> Outcome {
    Project::new().with(file, content).redfirst(&["list"])
}

#[test]
fn a_mistake_in_any_kind_of_file_is_shown_with_its_place_and_remedy() {
    list("scenarios/s.yaml", SOUND).exits(0);
    list("scenarios/s.yaml", "archived: unfinished\nskills: gone").exits(0).says("unfinished");
    let too_deep = "- ".repeat(100_000);
    let rows: [(&str, &[u8], &str, &str); 7] = [
        ("scenarios/s.yaml", b"when: go\rtrails: 3", ":2", "did you mean `trials`?"),
        ("scenarios/s.yaml", b"when: go\r\ntitle: caf\xe9\n", ":2", "UTF-8"),
        ("scenarios/s.yaml", b"when: go\ntitle: \0", ":2", "NUL"),
        ("scenarios/s.yaml", too_deep.as_bytes(), ":1", "nesting"),
        ("scenarios/s/scenario.md", b"## When\n1. go\n## Wehn\n1. stop", ":3", "would be run"),
        ("scenarios/notes.md", b"## When\n1. go", "", "never be run"),
        ("redfirst.toml", b"default-agent = 'mine'", ":1", "claude, codex"),
    ];
    for (file, content, line, words) in rows {
        let stderr = list(file, content).exits(2).stderr;
        assert!(stderr.contains(&format!("{file}{line}")) && stderr.contains(words), "{stderr}");
    }
}

#[test]
fn all_mistakes_are_shown_at_once_to_people_programs_and_github() {
    let project = Project::new()
        .with("redfirst.toml", "fixture = 'f'")
        .with("scenarios/a.yaml", "when: go\nchekcs: [contains: x]\nfixture: gone\n")
        .with("scenarios/b,1.yaml", format!("{SOUND}\"\\e[2Jx\": 1"));
    let outcome =
        Outcome::of(project.command(&["list", "--json"]).env("GITHUB_ACTIONS", "true")).exits(2);
    let json = outcome.json();
    let places: Vec<_> = json["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{}:{}", one["file"].as_str().unwrap(), one["line"]))
        .collect();
    assert_eq!(
        places,
        ["redfirst.toml:1", "scenarios/a.yaml:2", "scenarios/a.yaml:3", "scenarios/b,1.yaml:3"]
    );
    outcome
        .says("chekcs: [contains: x]")
        .says("\n::error file=scenarios/b%2C1.yaml,line=3::unknown key")
        .omits("\u{1b}");
}

#[test]
fn every_built_in_is_known_for_a_check_under_the_wrong_heading() {
    let listed = Project::new().redfirst(&["oracle", "list", "--json"]).exits(0).json();
    for oracle in listed["oracles"].as_array().unwrap() {
        let text = format!("## More\n```yaml\n{}: x\n```\n", oracle["name"]);
        assert!(parse_markdown(&text, "scenario.md", &Limits::default()).is_err(), "{text}");
    }
}
