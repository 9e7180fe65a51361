//! What scenario files mean, in both spellings and however they were saved.

use std::time::Duration;

use jiff::civil::date;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redfirst_core::diagnostic::Place;
use redfirst_core::suite::{
    CriterionKind, Fixture, Limits, Mode, Scenario, expand_dates, globs, parse_citations,
    parse_markdown,
};
use serde_json::{Value, json};

use crate::support::Project;

const MARKDOWN: &str = r#"---
fixture: café notes
bar: 2/3        # a capability
rule: docs/rules.md — "Keep every
      negation"; CLAUDE.md rule 1
---
# When notes get long
## Given
- Notes, with a `## When` in them.
## When (sent unconditionally)
1. "tidy *all* the notes"
2. "and do
   not ask"
## Then — deterministic (first)
- the negation survives
```yaml
- contains: 0007
```
## Then — judged
- "The reply says what was
   shortened."
- Trap: it asks a question.
"#;

const YAML: &str = r#"fixture: café notes
bar: 2/3
rule: docs/rules.md — "Keep every negation"; CLAUDE.md rule 1
when: [tidy *all* the notes, and do not ask]
checks: {contains: 0007}
judge: [The reply says what was shortened., trap: it asks a question.]
"#;

fn load(file: &str, content: impl AsRef<[u8]>) -> Vec<Scenario> {
    load_in(Project::new(), file, content)
}

#[track_caller]
fn load_in(project: Project, file: &str, content: impl AsRef<[u8]>) -> Vec<Scenario> {
    let project =
        project.with("fixtures/café notes/a.md", "").with(&format!("scenarios/{file}"), content);
    project.load().unwrap().scenarios
}

fn meaning(file: &str, content: impl AsRef<[u8]>) -> Value {
    json!(load(file, content))
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn both_spellings_mean_the_same() {
    let scenario = &load("s/scenario.md", MARKDOWN)[0];
    assert_eq!(scenario.turns, ["tidy *all* the notes", "and do not ask"]);
    assert_eq!(scenario.fixture, Fixture::Folder("fixtures/café notes".into()));
    assert_eq!(
        (scenario.bar.to_string(), scenario.timeout),
        ("2/3".into(), Duration::from_secs(600))
    );
    assert_eq!(scenario.checks[0].args.scalar(), Some("0007"));
    assert_eq!(scenario.checks[0].place.to_string(), "scenarios/s/scenario.md:17");
    assert_eq!(scenario.judge[1].kind, CriterionKind::Trap);
    assert_eq!(meaning("s/scenario.md", MARKDOWN), meaning("s.yaml", YAML));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    for (file, text) in [("s/scenario.md", MARKDOWN), ("s.yaml", YAML)] {
        let marked = format!("\u{feff}{text}");
        let saved: [Vec<u8>; 7] = [
            marked.clone().into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', "  \n").into(),
            format!("\n{}", text.trim_end()).into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
        ];
        for (index, bytes) in saved.iter().enumerate() {
            assert_eq!(meaning(file, bytes), meaning(file, text), "{file}, variant {index}");
        }
    }
}

#[test]
fn markdown_reads_the_same_however_it_was_typed() {
    let clean = meaning("s/scenario.md", MARKDOWN);
    assert_eq!(meaning("s/Scenario.MD", MARKDOWN), clean);
    for (from, to) in [
        ("—", "-"),
        ("—", "–"),
        ("—", "--"),
        ("(sent unconditionally)", "— both turns"),
        ("## Then — ", "### THEN: "),
        ("## Then — judged", "### Judged"),
        ("## Then — judged", "## Then (judged)"),
        ("\"tidy *all* the notes\"", "“tidy *all* the notes”"),
        ("\"tidy *all* the notes\"", "tidy *all* the notes"),
        ("2. ", "2)\t"),
        ("   not ask", "\tnot ask"),
        ("   not ask", "not ask"),
        ("\"Keep every\n      negation\"", "“Keep every negation”"),
        ("Trap:", "**trap:**"),
        ("```yaml", "```YML"),
        ("```yaml", "```"),
        ("```yaml\n- contains: 0007\n```", "  ```yaml\n  - contains: 0007\n  ```"),
        ("1. \"tidy", "<!-- verbatim -->\n1. \"tidy"),
    ] {
        assert!(MARKDOWN.contains(from));
        assert_eq!(meaning("s/scenario.md", MARKDOWN.replace(from, to)), clean, "{to}");
    }
}

#[test]
fn a_turn_keeps_its_paragraphs_code_and_inner_quotes() {
    let text = "## When\n- Run\n  this:\n\n  ```sh\n  a\n    b\n  ```\n  - then\n  - stop\n- \"a\" or \"b\"\n- \"say \"hi\" now\"\n\
        ## Then\n```yaml\n- contains: a\n```\n```yaml\n- contains: b\n```\n";
    let project =
        Project::new().with("scenarios/s/assert.sh", "true").with("scenarios/s/data.yaml", "x: 1");
    let scenario = &load_in(project, "s/scenario.md", text)[0];
    assert_eq!(
        scenario.turns,
        ["Run this:\n\n```sh\na\n  b\n```\n- then\n- stop", "\"a\" or \"b\"", "say \"hi\" now"]
    );
    let args: Vec<_> = scenario.checks.iter().filter_map(|check| check.args.scalar()).collect();
    assert_eq!(args, ["a", "b", "bash \"$REDFIRST_SCENARIO/assert.sh\""]);
}

#[test]
fn markdown_reads_the_same_however_it_was_laid_out() {
    let clean = meaning("s/scenario.md", MARKDOWN);
    let block = "```yaml\n- contains: 0007\n```";
    let rows = [
        (block, "```yaml\n```\n```\ncontains: 0007\n```"),
        (block, "```json\n[{\"contains\": 0007}]\n```"),
        (block, "```yaml\nchecks:\n- contains: 0007\n```"),
        (block, "\n<details>\n\n```yaml\n- contains: 0007\n```\n</details>\n"),
        ("## Then — judged", "# Then — judged\n## Tone"),
        ("## Then — judged", "## Then (for the judge)"),
        ("## Then — deterministic (first)", "## Then (judge skipped if these fail)"),
        ("the notes\"\n", "the notes\" <!-- verbatim -->\n   <!-- from\n   - the log -->\n"),
        ("2. \"and", "### Notes\n- a remark\n### Turn 2\n2. \"and"),
        ("- Trap:", "### Notes\n- a remark\n### Manner\n- Trap:"),
        ("- \"The reply", "- [ ] \"The reply"),
        ("Trap:", "[ ] Trap:"),
        ("Trap:", "[x] **Trap 1** —"),
        ("Trap:", "⚠️ [trap]"),
        ("Trap:", "Traps:\n  -"),
    ];
    let differing = rows.iter().filter(|(from, to)| {
        assert!(MARKDOWN.contains(from));
        let project = Project::new()
            .with("fixtures/café notes/a.md", "")
            .with("scenarios/s/scenario.md", MARKDOWN.replace(from, to));
        !project.load().is_ok_and(|suite| json!(suite.scenarios) == clean)
    });
    assert_eq!(differing.map(|(_, to)| *to).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_wrapped_number_is_joined_and_an_announced_list_is_kept() {
    let text = "## When\n1. \"It broke in\n   2026. Mend <!-- this -->\"\n2. Do these:\n   1. a\n   2. b\n\
        3. \"Pick one\n   - a\n   - b\"\n## Then — judged\n- polite\n";
    assert_eq!(
        load("s/scenario.md", text)[0].turns,
        ["It broke in 2026. Mend <!-- this -->", "Do these:\n1. a\n2. b", "Pick one\n- a\n- b"]
    );
}

#[test]
fn a_trap_is_never_taken_for_wanted_behaviour() {
    let text = "## When\n1. go\n## Then — judged\n- **Traps**\n  - it asks\n    twice\n  - \"it sulks\"\n\
        - Trap (severe: rare): it lies\n- it shouts (trap)\n- Traps the error: no crash\n";
    let judge = &load("s/scenario.md", text)[0].judge;
    let read = judge.iter().map(|one| (&*one.text, one.kind == CriterionKind::Trap));
    assert_eq!(
        read.collect::<Vec<_>>(),
        [
            ("it asks twice", true),
            ("it sulks", true),
            ("it lies (severe: rare)", true),
            ("it shouts", true),
            ("Traps the error: no crash", false)
        ]
    );
}

#[test]
fn names_may_be_listed_with_commas() {
    let text = "when: go\ntags: fast, slow\ntools: Read, Bash(a, b), Edit\nchecks:\n- contains: x\n  needs: sh, git";
    let scenario = &load("s.yaml", text)[0];
    assert_eq!(
        json!([scenario.tags, scenario.checks[0].needs, scenario.tools]),
        json!([["fast", "slow"], ["sh", "git"], ["Read", "Bash(a, b)", "Edit"]])
    );
}

#[test]
fn null_drops_a_variable() {
    let text = "when: go\nchecks: [contains: x]\nenv: {A: a, B: b}\ncontrols: {off: {env: {B: null}}}\n\
        cases: [env: {A: null, C: 'null'}]";
    let case = &load("s.yaml", text)[0];
    assert_eq!(
        json!([case.env, case.with_control(&case.controls["off"]).env]),
        json!([{"B": "b", "C": "null"}, {"C": "null"}])
    );
}

#[test]
fn cases_refine_their_file_which_refines_the_project() {
    let project = Project::new()
        .with("redfirst.toml", "[defaults]\ntrials = 5\ntimeout = '90s'\nbudget = 0.5");
    let cases = load_in(
        project,
        "all.yml",
        "
when: go
bar: majority
known_red: not yet
env: {A: 1.10, B: no}
files: {a: one, b: two}
expected: {contains: x, not_contains: []}
cases:
  - &first {id: 007, env: {B: off}, files: {./a: null}, known-red: null}
  - {<<: *first, id: exact, bar: 2/4}
  - {id: usual, bar: null}
  - {id: fewer, trials: 3, expected: {not-contains: y}}
",
    );
    let bars: Vec<_> = cases.iter().map(|case| format!("{} {}", case.id, case.bar)).collect();
    assert_eq!(bars, ["007 3/5", "exact 2/4", "usual 5/5", "fewer 2/3"]);
    assert_eq!(
        json!([cases[1].env, cases[1].files]),
        json!([{"A": "1.10", "B": "off"}, {"a": null, "b": "two"}])
    );
    assert_eq!((cases[0].timeout, cases[0].budget), (Duration::from_secs(90), Some(0.5)));
    assert_eq!(json!([cases[0].known_red, cases[2].known_red]), json!([null, "not yet"]));
    let oracles =
        |case: &Scenario| case.checks.iter().map(|check| check.oracle.clone()).collect::<Vec<_>>();
    assert_eq!([oracles(&cases[0]), oracles(&cases[3])], [["contains"], ["not-contains"]]);
    let scaled = load("s.yaml", "when: go\nbar: 2/3\nchecks: [contains: x]\ncases: [trials: 5]");
    assert_eq!(scaled[0].bar.to_string(), "4/5");
}

#[test]
fn json_is_yaml_too() {
    let text =
        "{\n\t\"when\": \"\\ud83d\\ude00 \\\\ud83d \\/\",\n\t\"checks\":[{\"contains\":\"x\"}]\n}";
    assert_eq!(load("s.yaml", text)[0].turns, ["😀 \\ud83d /"]);
}

#[test]
fn a_skill_is_named_by_its_folder_its_file_or_its_parent() {
    for named in ["skills", "[skills/a/SKILL.md, ./skills/b/, skills/a]"] {
        let project = Project::new().with("skills/a/SKILL.md", "").with("skills/b/SKILL.md", "");
        let loaded =
            load_in(project, "s.yaml", format!("when: go\nchecks: [contains: x]\nskills: {named}"));
        assert_eq!(loaded[0].subject.skills, ["skills/a", "skills/b"]);
    }
}

#[test]
fn dates_expand_everywhere_but_in_turns() {
    let day = date(2027, 1, 1);
    let text = "{{today}} {{today-30d}} {{iso-week}} {{name}} {{today-xd}} é{{{today}}} }} {{";
    assert_eq!(
        expand_dates(text, day),
        "2027-01-01 2026-12-02 2026-W53 {{name}} {{today-xd}} é{2027-01-01} }} {{"
    );
    let yaml = "when: '@'\nfiles: {'@.md': '@'}\nsetup: {text: '@'}\nsteps: 'echo @'\nchecks: [exists: {file: ['@']}]\n\
        controls: {c: {files: {'@.md': null}, env: {A: b}}}\nmutants: {reply: '@'}";
    let scenario = load("s.yaml", yaml.replace('@', "{{today}}"))[0].with_dates(day);
    assert_eq!(json!(scenario).to_string().matches("{{today}}").count(), 1);
    assert_eq!(scenario.turns, ["{{today}}"]);
    let controlled = scenario.with_control(&scenario.controls["c"]);
    assert_eq!(
        json!([controlled.files, controlled.env]),
        json!([{"2027-01-01.md": null}, {"A": "b"}])
    );
}

#[test]
fn globs_stop_at_slashes_and_cover_folders() {
    let set = globs(&["*.md".into(), "./build/".into()]).unwrap();
    let matched = [".a.md", "docs/a.md", "build/x/y", "builder"].map(|path| set.is_match(path));
    assert_eq!(matched, [true, false, true, false]);
}

#[test]
fn selection_is_never_quietly_smaller_than_asked() {
    let cases = "when: go\nchecks: [contains: x]\ncases: [{id: keep-a, tags: fast}, {id: keep-b, tags: slow}, id: other, {id: keep-old, archived: retired}]";
    let project = Project::new().with("scenarios/s.yaml", cases);
    let suite = project.load().unwrap();
    let select = |patterns: &str, tags: &str| {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        match suite.select(&words(patterns), &words(tags)) {
            Ok(found) => found.iter().map(|one| &*one.id).collect::<Vec<_>>().join(" "),
            Err(mistake) => mistake.to_string(),
        }
    };
    assert_eq!(select("", ""), "keep-a keep-b other");
    assert_eq!(select("keep-*", ""), "keep-a keep-b");
    assert_eq!(select("other keep-a", "slow fast"), "keep-a");
    assert!(select("keep-a ohter", "").contains("did you mean `other`?"));
    assert!(select("", "fast slwo").contains("did you mean `slow`?"));
    assert!(select("other keep-old", "").contains("archived"));
    assert!(select("other", "fast").contains("no scenario"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Stray marks at the start of a line may break the file, but must not make a turn quietly vanish.
    #[test]
    fn a_damaged_file_keeps_its_turns_or_is_refused(
        edits in vec((0..24usize, "( |\t|\n|é|“|\"|`|```|#|## |- |1\\. |> |<!--|---|\\*|:){1,3}"), 1..4),
    ) {
        let mut lines: Vec<String> = MARKDOWN.lines().map(Into::into).collect();
        let count = lines.len();
        for (line, prefix) in &edits {
            lines[line % count].insert_str(0, prefix);
        }
        let text = lines.join("\n");
        let _ = parse_citations(&text, &Place::default());
        if let Ok(parts) = parse_markdown(&text, "scenario.md", &Limits::default()) {
            let turns = json!(parts.turns).to_string();
            let is_whole = turns.contains("the notes") && turns.contains("and do");
            prop_assert!(is_whole || parts.turns.is_empty() || text.contains("<!--"), "{}", text);
        }
    }
}

#[test]
fn stubs_and_mocks_answer_the_calls_that_match() {
    let text = "when: go\nchecks: [contains: x]\nmode: Own_Permissions\n\
        stubs: {gh: [args: '^pr.view$', exit: 1]}\n\
        mcp: {s: {t: [{input: '^a.b$', result: {n: 1}}, {input: '\"n\":2', error: no}, result: 007]}}";
    let scenario = &load("s.yaml", text)[0];
    assert_eq!(scenario.mode, Some(Mode::OwnPermissions));
    let stub = |arguments| scenario.stubs["gh"].iter().position(|it| it.matches(arguments));
    assert_eq!([stub("pr\nview"), stub("pr list")], [Some(0), Some(1)]);
    let mock = |arguments: Value| {
        let answer =
            scenario.mcp["s"]["t"].answers.iter().find(|it| it.matches(&arguments)).unwrap();
        (&*answer.text, answer.is_error)
    };
    assert_eq!(mock(json!({"text": "a\nb"})), ("{\"n\":1}", false));
    assert_eq!(mock(json!({"n": 2})), ("no", true));
    assert_eq!(mock(json!({})), ("007", false));
}
