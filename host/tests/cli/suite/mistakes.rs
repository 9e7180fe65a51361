//! Each mistake stops everything, and names its place and its remedy.

use redfirst_core::suite::{Limits, parse_markdown};

use crate::support::{Outcome, Project};

const SOUND: &str = "when: go\nchecks: [contains: x]\n";

fn list(file: &str, content: impl AsRef<[u8]>) -> Outcome {
    Project::new().with("fixtures/notes/a", "").with(file, content).redfirst(&["list"])
}

/// Every row is tried, so that one run shows all that went wrong.
#[track_caller]
fn refuses(file: &str, start: &str, rows: &[(&str, u32, &str)]) {
    let missed = rows.iter().filter_map(|(text, line, words)| {
        let outcome = list(file, format!("{start}{text}\n"));
        let named =
            outcome.stderr.contains(&format!("{file}:{line}")) && outcome.stderr.contains(words);
        (outcome.code != Some(2) || !named)
            .then(|| format!("{text}\n=> {line}, {words}\n{}", outcome.text()))
    });
    let missed: Vec<_> = missed.collect();
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn bad_values() {
    list("scenarios/s.yaml", SOUND).exits(0);
    refuses(
        "scenarios/s.yaml",
        SOUND,
        &[
            ("trails: 3", 3, "did you mean `trials`?"),
            ("trials:", 3, "has no value"),
            ("trials: 0", 3, "from 1"),
            ("trials: 10001", 3, "[limits]"),
            ("bar: 0/3", 3, "at least 1"),
            ("bar: 4/3", 3, "never be met"),
            ("bar: 2/3\ntrials: 5", 4, "the bar sets it"),
            ("timeout: soon", 3, "`10m`"),
            ("timeout: 1e30", 3, "under a year"),
            ("budget: -1", 3, "dollars"),
            ("class: postive", 3, "did you mean `positive`?"),
            ("source: Speculative (a hunch)", 3, "always refused"),
            ("known-red: false", 3, "say why"),
            ("known-red: a\nknown_red: b", 4, "twice"),
            ("fixture: notse", 3, "did you mean `fixtures/notes`?"),
            ("fixture: ../elsewhere", 3, "outside"),
            ("mount: /etc", 3, "absolute"),
            ("mount: fixtures/notes", 3, "never sees"),
            ("skills: .", 3, "no SKILL.md"),
            ("agent: claud", 3, "did you mean `claude`?"),
            ("agent: {model: opus}", 3, "`kind`"),
            ("files: {.git/config: x}", 3, "under .git"),
            ("files: {a: x, a/b: y}", 3, "both a file"),
            ("files:\n  a.md: # Title", 4, "starts with `#`"),
            ("stubs: {bin/gh: {stdout: x}}", 3, "bare name"),
            ("stubs: {gh: {args: '('}}", 3, "unclosed group"),
            ("stubs: {gh: [stdout: a, {args: pr, stdout: b}]}", 3, "never be given"),
            ("ignore: '[a'", 3, "glob"),
            ("allow-hosts: https://example.com", 3, "no scheme"),
            ("env: {A-B: x}", 3, "letters, digits"),
            ("git: false\norigin: true", 4, "needs a repository"),
            ("steps: [name: seed]", 3, "no `run`"),
            ("controls: {off: {expect-red: t}}", 3, "no scenario's id"),
            ("mutants: [{}]", 3, "changes nothing"),
            ("judge: {ask: why, labels: [a, b], pass: c}", 3, "not one of the `labels`"),
            ("requires:\n- contains: a\n  matches: b", 5, "start a second check"),
            ("requires:\n- contains: a\n  chaff: b", 5, "did you mean `chafe`?"),
            ("rule: a.md — \"never # closed\"", 3, "no closing quote"),
            ("rule: '\"a phrase\"'", 3, "both a file and a phrase"),
            ("cases: []", 3, "empty"),
            ("cases:\n- id: a\n- id: a", 5, "duplicate id"),
        ],
    );
}

#[test]
fn yaml_that_would_mean_something_else() {
    refuses(
        "scenarios/s.yaml",
        SOUND,
        &[
            ("checks: [contains: y]", 3, "duplicate key"),
            ("---\nwhen: more", 4, "second YAML document"),
            ("```", 3, "backticks"),
            ("title: {{today}}", 3, "in quotes"),
            ("title: {{today}} notes", 3, "in quotes"),
            ("expected: {not-contains: “oops”}", 3, "curly quotes"),
            ("steps: ! grep x y", 3, "as a tag"),
            ("env:\n\tA: b", 4, "tab"),
            ("env:\n\u{a0}\u{a0}A: b", 4, "no-break space"),
            ("title: \"\\d\"", 3, "single quotes"),
            ("title: a\0b", 3, "NUL"),
            ("title: &a [*a]", 3, "anchor"),
        ],
    );
    list("scenarios/s.yaml", b"when: go\ntitle: caf\xe9\n").exits(2).says("s.yaml:2").says("UTF-8");
}

#[test]
fn a_scenario_that_would_test_nothing() {
    refuses(
        "scenarios/s.yaml",
        "",
        &[
            ("# empty", 1, "no scenario"),
            ("when: go\nchecks: []", 1, "nothing to check"),
            ("when: go\nrequires: [contains: x]\nexpected: {contains: []}", 1, "nothing to check"),
            ("when: ''\nchecks: [contains: x]", 1, "empty text"),
            ("checks: [exists: a]\nagent: claude", 2, "probably lost"),
            ("checks: [exists: a]\nmount: redfirst.toml", 2, "probably lost"),
            ("when: []\njudge: polite", 2, "probably lost"),
        ],
    );
    list("scenarios/s.yaml", "archived: unfinished\nskills: gone\nagent: gone")
        .exits(0)
        .says("unfinished");
}

#[test]
fn markdown_that_would_lose_a_turn_a_check_or_a_criterion() {
    let start = "## Then\n```yaml\n- contains: x\n```\n## When\n1. go\n";
    list("scenarios/s/scenario.md", format!("{start}## Notes\n- \"a quotation\"\n")).exits(0);
    refuses(
        "scenarios/s/scenario.md",
        start,
        &[
            ("\nand then stop", 8, "would not be sent"),
            ("2.\"stop\"", 7, "joined"),
            ("```\nstop\n```", 7, "no list item"),
            ("## Wehn\n1. stop", 7, "would be run"),
            ("## Then — jugded\n- polite", 7, "would be run"),
            ("### Then — jugded\n- polite", 7, "would be run"),
            ("##Then — judged\n- polite", 7, "not read as a heading"),
            ("\n**Then — judged**\n- polite", 8, "not read as a heading"),
            ("## Then — judged\nIt is polite.", 8, "would not see it"),
            ("## Then — judged\n### Must not\n- ask", 8, "`Trap:`"),
            ("## Then\n- Trap: it asks", 8, "would not see this trap"),
            ("## Afterwards\n- \"It is polite.\"", 8, "not one that is run"),
            ("## More\n```yaml\n- contains: y\n```", 8, "not one that is run"),
            ("## Given\n```\n## Then — judged\n- polite", 8, "never closed"),
            ("<!--\n## Then — judged\n- polite", 7, "never ends"),
            ("## Then\n```yaml\n- contains: y\n- nothing here\n```", 10, "names no oracle"),
        ],
    );
    refuses(
        "scenarios/s/scenario.md",
        "",
        &[
            (
                "## When\n1. go\n## Then\n- it works\n## Then — judged\n- polite",
                4,
                "nothing implements",
            ),
            ("## When\n## Then\n```yaml\n- exists: a\n```", 1, "no turn"),
            ("---\nwhen: one\n---\n## When\n1. two", 2, "both"),
            ("---\nbar: 6/6\n## When\n1. go", 1, "never ends"),
            ("# Title\n---\nbar: 6/6\n---\n## When\n1. go", 3, "outside the front matter"),
            ("---\nbar: 6/6\nfixtrue: notes\n---\n## When\n1. go", 3, "did you mean `fixture`?"),
        ],
    );
}

#[test]
fn a_file_that_would_never_be_run() {
    for (file, text) in [
        ("notes.md", "## When\n1. go"),
        ("updates-the-readme.md", "## When\n1. go"),
        ("email-template.md", "## When\n1. go"),
        ("date-format.md", "## When\n1. go"),
        ("a/senario.md", "## Then"),
        ("s.yaml.txt", SOUND),
        ("a/assert.sh", ""),
    ] {
        list(&format!("scenarios/{file}"), text).exits(2).says(file).says("never be run");
    }
    for file in
        ["README.md", "README.fr.md", "TEMPLATE.md", "_scenario-template.md", "lib/assert.sh"]
    {
        list(&format!("scenarios/{file}"), "## When\nto add one").exits(0);
    }
}

#[test]
fn a_scenario_among_the_data_of_another() {
    let beside = |file: &str, text: &str| {
        Project::new()
            .with("scenarios/s/scenario.md", "## Then\n- it holds\n")
            .with("scenarios/s/assert.sh", "cmp a \"$REDFIRST_SCENARIO/want.yaml\"")
            .with(&format!("scenarios/s/{file}"), text)
            .redfirst(&["list"])
    };
    for (file, text) in [
        ("more.yaml", SOUND),
        ("deeper/more.yml", "when: go\njudge: It is polite."),
        ("more.yaml", "cases: [{when: go, expected: {contains: x}}]"),
        ("checks.yaml", "- exists: a"),
        ("scenario-2.md", "## When\n1. go\n## Then\n- it holds"),
    ] {
        beside(file, text).exits(2).says(file).says("never be run").says("`data`");
    }
    for (file, text) in [
        ("rows.yaml", "cases: [{input: 1, expected: 2}]\nchecks: [disk]"),
        ("broken.yaml", "a: ["),
        ("minutes.md", "## When\nMonday"),
        ("want.yaml", SOUND),
        ("data/more.yaml", SOUND),
    ] {
        beside(file, text).exits(0);
    }
}

#[test]
fn criteria_that_the_judge_would_not_see() {
    let (file, start) =
        ("scenarios/s/scenario.md", "## When\n1. go\n## Then\n```yaml\n- exists: a\n```\n");
    for sound in [
        "## Then (no judge)\n- b is there\n```yaml\n- exists: b\n```",
        "## Then (judge only)\n```yaml\n- exists: b\n```",
        "## Then — deterministic (later)\n- a is there",
        "## Then (for the judge)\n- polite",
        "## Notes on judging\n- a remark",
    ] {
        list(file, format!("{start}{sound}\n")).exits(0);
    }
    refuses(
        file,
        start,
        &[
            ("## Then (judge only)\n- polite", 7, "`## Then — judged`"),
            ("## Then (judge, if the checks pass)\n### Tone\n- polite", 7, "names the judge"),
            ("### For the judge\n- polite", 7, "names the judge"),
            ("## LLM judge\n- polite", 7, "names the judge"),
            ("## Then (by a model)\n- polite", 8, "nothing implements"),
        ],
    );
}

#[test]
fn a_mistake_is_on_the_same_line_whatever_the_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        let start = SOUND.replace('\n', end);
        for mistake in [&b"trails: 3"[..], b"title: caf\xe9", b"title: \0"] {
            list("scenarios/s.yaml", [start.as_bytes(), mistake].concat())
                .exits(2)
                .says("s.yaml:3");
        }
    }
}

#[test]
fn bad_config() {
    list(
        "redfirst.toml",
        "\u{feff}[limits]\r\nfile_bytes = '16 MiB'\r\n[agents.claude]\r\nmodel = 4.10\r\n",
    )
    .exits(0);
    refuses(
        "redfirst.toml",
        "",
        &[
            ("\nsenarios = 'x'", 2, "did you mean `scenarios`?"),
            ("```toml\n```", 1, "backticks"),
            ("scenarios = '.'", 1, "whole project"),
            ("default-agent = 'mine'", 1, "claude, codex"),
            ("default-agent = “claude”", 1, "curly quotes"),
            ("[agents.mine]\nmodel = 'x'", 1, "no `command`"),
            ("[agents.mine]\nkind = 'claude'\ncommand = 'x'", 1, "only a command agent"),
            ("[agents.codex]\nprice = {input = 1}", 2, "`output`"),
            ("[judge]\nkind = 'anthropic'", 1, "no `model`"),
            ("[plugins.acme]\nsha256 = 'abc'", 2, "64 hexadecimal"),
            ("[limits]\nfile-bytes = '8 megs'", 2, "8 MiB"),
            ("[policy]\nrequire-source = 'maybe'", 2, "true or false"),
        ],
    );
}

#[test]
fn files_past_a_limit_are_refused_until_it_is_raised() {
    let deep =
        |depth| format!("when: go\nchecks: [contains: {}{}]", "[".repeat(depth), "]".repeat(depth));
    let project = Project::new().with("scenarios/s.yaml", deep(70));
    project.redfirst(&["list"]).exits(2).says("yaml-depth");
    project.write("redfirst.toml", "limits.yaml-depth = 80");
    project.redfirst(&["list"]).exits(0);
    project.write("redfirst.toml", "limits = {yaml-depth = 80, file-bytes = 100}");
    project.redfirst(&["list"]).exits(2).says("file-bytes");
    list("scenarios/s.yaml", deep(100_000)).exits(2).says("nesting");
    list("scenarios/s.yaml", "- ".repeat(100_000)).exits(2).says("nesting");
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    list("scenarios/s.yaml", format!("a0: &a0 ha\n{laughs}")).exits(2).says("alias");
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
fn a_block_of_checks_that_would_not_be_run() {
    let (file, start) = ("scenarios/s/scenario.md", "## Then\n```yaml\n- exists: a\n```\n");
    for prose in [
        "```text\nsome output\n```",
        "<!--\n```yaml\n- exists: b\n```\n-->",
        "```\nRevised: today\n```",
        "## Given\n```yaml\nrun: nightly\nport: 80\nchecks: [disk, memory]\n```",
        "## Given\n```\nchanged: [web]: ok: 2\n```",
        "## When this fails\nLook at the log.",
        "## Then — judged\nNone.",
        "## Notes\n```text\n- contains: y\n```",
    ] {
        list(file, format!("{start}{prose}\n")).exits(0);
    }
    refuses(
        file,
        start,
        &[
            ("<details>\n```yaml\n- exists: b\n```\n</details>", 6, "blank line"),
            ("<br>\n~~~\nexists: b\n~~~", 6, "blank line"),
            ("- more\n\n  <details>\n  ```yaml\n  - exists: b\n  ```", 8, "blank line"),
            ("<pre>\n- exists: b\n</pre>", 5, "HTML"),
            ("```json\n{\"contians\": 1}\n```", 5, "`text`"),
            ("## Given\n```yaml\n- contains: y\n```", 6, "fence `text`"),
            ("## Notes\n- also\n  ```\n  exists: b\n  name: b\n  ```", 7, "fence `text`"),
            ("## Notes\n```yaml\ntrials: 2\nchecks: [exists: b]\n```", 6, "fence `text`"),
            ("## Notes\n```yaml\n- contains: a: b\n```", 6, "fence `text`"),
            ("## More\n```yaml\ncontains: y\n```", 6, "not one that is run"),
            ("## More\n```json\n[{\"acme/x\": 1}]\n```", 6, "not one that is run"),
            ("## More\n```yaml\nchecks:\n- contains: y\n```", 6, "not one that is run"),
            ("## More\n```\n- name: n\n  not_contains: y\n```", 6, "not one that is run"),
            ("## Then — judged\n- polite\n  ```yaml\n  - exists: b\n  ```", 7, "deterministic"),
        ],
    );
    refuses(file, "```yaml\n- contains: y\n```\n", &[(start, 1, "not one that is run")]);
}

#[test]
fn every_built_in_is_known_for_a_check_under_the_wrong_heading() {
    let listed = Project::new().redfirst(&["oracle", "list", "--json"]).exits(0).json();
    for oracle in listed["oracles"].as_array().unwrap() {
        let text = format!("## More\n```yaml\n{}: x\n```\n", oracle["name"]);
        assert!(parse_markdown(&text, "scenario.md", &Limits::default()).is_err(), "{text}");
    }
}

#[test]
fn an_item_that_would_be_merged_split_or_turned_round() {
    refuses(
        "scenarios/s/scenario.md",
        "## Then\n```yaml\n- contains: x\n```\n## When\n",
        &[
            ("1. \"go\"\n   - \"stop\"", 7, "part of the turn above"),
            ("1. go\n   2. stop", 7, "part of the turn above"),
            ("1. \"It broke in\n2026. Mend it.\"", 7, "indent it"),
            ("1.\u{a0}go", 6, "no-break space"),
            ("1. go\n### Context\n- a remark", 7, "`Notes`"),
            ("1. go\n### Notes\n- \"stop\"", 8, "not one that is run"),
            ("1. go\n## Then — judged\n- polite\n  - Trap: it asks", 9, "item of its own"),
            ("1. go\n## Then — judged\n- Traps:", 8, "trap is empty"),
            ("1. go\n## Then\n- it works\n  - Trap: it asks", 9, "would not see this trap"),
        ],
    );
}

#[test]
fn a_script_that_could_not_fail() {
    let listed = |front: &str, script: &[u8]| {
        Project::new()
            .with("scenarios/s/scenario.md", format!("{front}## Then\n- it holds\n"))
            .with("scenarios/s/assert.sh", script)
            .redfirst(&["list"])
    };
    listed("", b"#!/bin/bash\n# caf\xe9\nset -e; test -e a\n").exits(0);
    listed("---\narchived: unfinished\n---\n", b"").exits(0);
    for script in ["", "\u{feff}\r\n", "#!/bin/bash\nset -euo pipefail\n  # to do\n"] {
        listed("", script.as_bytes()).exits(2).says("s/assert.sh:1").says("no command");
    }
    listed("", b"#!/bin/bash\rfalse\r").exits(2).says("line ends");
    listed("", b"\xff\xfef\0a\0l\0s\0e\0").exits(2).says("UTF-8");
}

#[test]
fn values_that_would_be_misread() {
    list("scenarios/s.yaml", format!("{SOUND}source: speculative decoding broke it")).exits(0);
    refuses(
        "scenarios/s.yaml",
        SOUND,
        &[
            ("source: speculative", 3, "always refused"),
            ("source: speculative - a hunch", 3, "always refused"),
            ("requires: {contains: x, needs: jq yq}", 3, "commas"),
            ("requires: {contains: x, needs: jq>=1.6}", 3, "commas"),
            ("controls: {off: {skills: null}}", 3, "`[]`"),
        ],
    );
}

#[test]
fn a_remark_may_stand_beside_the_turns_if_it_cannot_be_one() {
    let turns = |when: &str| {
        let parsed =
            parse_markdown(&format!("## When\n{when}\n"), "scenario.md", &Limits::default());
        let texts = parsed.ok()?.turns.into_iter().map(|turn| turn.scalar().unwrap().to_owned());
        Some(texts.collect::<Vec<_>>().join("|"))
    };
    for (when, expected) in [
        ("The user says:\n\n1. go", Some("go")),
        ("1. \"go\"\n2. \"stop\"\n\nBoth are sent in any event.", Some("go|stop")),
        ("1. \"a typo\n   — recieve — fix it\"", Some("a typo — recieve — fix it")),
        ("1. \"a typo\n— recieve\"", Some("a typo — recieve")),
        ("1. \"go\"\n— \"stop\"", None),
        ("1. go\n\nAnd then stop.", None),
        ("1. \"go\"\n\nThe user adds \"stop\".", None),
        ("Tidy the notes.", None),
    ] {
        assert_eq!(turns(when).as_deref(), expected, "{when}");
    }
}
