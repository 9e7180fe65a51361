//! Each mistake stops everything, and names its place and its remedy.

use redfirst_core::suite::{Limits, parse_markdown};

use crate::support::Project;

const SOUND: &str = "when: go\nchecks: [contains: x]\n";

fn project(file: &str, content: impl AsRef<[u8]>) -> Project {
    Project::new().with("fixtures/notes/a", "").with(file, content)
}

/// Every row is tried, so that one run shows all that went wrong.
#[track_caller]
fn refuses(file: &str, start: &str, rows: &[(&str, u32, &str)]) {
    let missed = rows.iter().filter_map(|(text, line, words)| {
        let mistakes = project(file, format!("{start}{text}\n")).load().err().unwrap_or_default().0;
        let found: Vec<_> = mistakes.iter().map(ToString::to_string).collect();
        let place = format!("{file}:{line}: ");
        let is_named = found.iter().any(|it| it.starts_with(&place) && it.contains(words));
        (!is_named).then(|| format!("{text}\n=> {line}, {words}\n{found:#?}"))
    });
    let missed: Vec<_> = missed.collect();
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn bad_values() {
    project("scenarios/s.yaml", SOUND).loads();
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
    project("scenarios/s.yaml", b"when: go\ntitle: caf\xe9\n").is_refused(&["s.yaml:2", "UTF-8"]);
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
    project("scenarios/s.yaml", "archived: unfinished\nskills: gone\nagent: gone").loads();
}

#[test]
fn markdown_that_would_lose_a_turn_a_check_or_a_criterion() {
    let start = "## Then\n```yaml\n- contains: x\n```\n## When\n1. go\n";
    project("scenarios/s/scenario.md", format!("{start}## Notes\n- \"a quotation\"\n")).loads();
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
        project(&format!("scenarios/{file}"), text).is_refused(&[file, "never be run"]);
    }
    for file in
        ["README.md", "README.fr.md", "TEMPLATE.md", "_scenario-template.md", "lib/assert.sh"]
    {
        project(&format!("scenarios/{file}"), "## When\nto add one").loads();
    }
}

#[test]
fn a_scenario_among_the_data_of_another() {
    let beside = |file: &str, text: &str| {
        Project::new()
            .with("scenarios/s/scenario.md", "## Then\n- it holds\n")
            .with("scenarios/s/assert.sh", "cmp a \"$REDFIRST_SCENARIO/want.yaml\"")
            .with(&format!("scenarios/s/{file}"), text)
    };
    for (file, text) in [
        ("more.yaml", SOUND),
        ("deeper/more.yml", "when: go\njudge: It is polite."),
        ("more.yaml", "cases: [{when: go, expected: {contains: x}}]"),
        ("checks.yaml", "- exists: a"),
        ("scenario-2.md", "## When\n1. go\n## Then\n- it holds"),
    ] {
        beside(file, text).is_refused(&[file, "never be run", "`data`"]);
    }
    for (file, text) in [
        ("rows.yaml", "cases: [{input: 1, expected: 2}]\nchecks: [disk]"),
        ("broken.yaml", "a: ["),
        ("minutes.md", "## When\nMonday"),
        ("want.yaml", SOUND),
        ("data/more.yaml", SOUND),
    ] {
        beside(file, text).loads();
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
        project(file, format!("{start}{sound}\n")).loads();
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
            project("scenarios/s.yaml", [start.as_bytes(), mistake].concat())
                .is_refused(&["s.yaml:3"]);
        }
    }
}

#[test]
fn bad_config() {
    project(
        "redfirst.toml",
        "\u{feff}[limits]\r\nfile_bytes = '16 MiB'\r\n[agents.claude]\r\nmodel = 4.10\r\n",
    )
    .loads();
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
    let nested = Project::new().with("scenarios/s.yaml", deep(70));
    nested.is_refused(&["yaml-depth"]);
    nested.write("redfirst.toml", "limits.yaml-depth = 80");
    nested.loads();
    nested.write("redfirst.toml", "limits = {yaml-depth = 80, file-bytes = 100}");
    nested.is_refused(&["file-bytes"]);
    project("scenarios/s.yaml", deep(100_000)).is_refused(&["nesting"]);
    project("scenarios/s.yaml", "- ".repeat(100_000)).is_refused(&["nesting"]);
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    project("scenarios/s.yaml", format!("a0: &a0 ha\n{laughs}")).is_refused(&["alias"]);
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
        project(file, format!("{start}{prose}\n")).loads();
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
    let scripted = |front: &str, script: &[u8]| {
        Project::new()
            .with("scenarios/s/scenario.md", format!("{front}## Then\n- it holds\n"))
            .with("scenarios/s/assert.sh", script)
    };
    scripted("", b"#!/bin/bash\n# caf\xe9\nset -e; test -e a\n").loads();
    scripted("---\narchived: unfinished\n---\n", b"").loads();
    for script in ["", "\u{feff}\r\n", "#!/bin/bash\nset -euo pipefail\n  # to do\n"] {
        scripted("", script.as_bytes()).is_refused(&["s/assert.sh:1", "no command"]);
    }
    scripted("", b"#!/bin/bash\rfalse\r").is_refused(&["line ends"]);
    scripted("", b"\xff\xfef\0a\0l\0s\0e\0").is_refused(&["UTF-8"]);
}

#[test]
fn values_that_would_be_misread() {
    project("scenarios/s.yaml", format!("{SOUND}source: speculative decoding broke it")).loads();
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

#[test]
fn a_ban_with_a_character_that_the_author_cannot_see() {
    refuses(
        "scenarios/s.yaml",
        "when: go\n",
        &[
            (r#"checks: [not-matches: "\bsorry\b"]"#, 2, "backspace"),
            (r#"checks: [not_matches: {pattern: [x, "\bsorry"]}]"#, 2, "backspace"),
            (r#"checks: [tool-not-used: {name: shell, input: "\brm\b"}]"#, 2, "backspace"),
            ("checks:\n- not-contains: >\n    so\n    sorry", 3, "`>-`"),
            ("checks:\n- not-matches:\n    pattern: |\n      sorry", 4, "line break"),
            ("expected:\n  not-contains: |\n    sorry", 3, "line break"),
        ],
    );
}

#[test]
fn answers_and_mocks_that_could_not_be_used() {
    refuses(
        "scenarios/s.yaml",
        SOUND,
        &[
            ("mode: auto", 3, "leave it out"),
            ("answers: {question: a, plan: approve}", 3, "mixes two kinds"),
            ("script: {shell: a, tool: b}", 3, "mixes two kinds"),
            ("expect-block: 2", 3, "`when` has 1"),
            ("mcp: {s: {t: [result: a, {input: x, result: b}]}}", 3, "never be given"),
            ("mcp: {s: {t: {result: a, error: b}}}", 3, "exactly one"),
            ("mcp: {s: {t: {result: a, schema: {type: string}}}}", 3, "`type: object`"),
            ("mcp: {s: {t: {result: a, schema: [object]}}}", 3, "`type: object`"),
        ],
    );
}
