//! Each kind of blind spot, and that the check which it advises makes it go away.

use serde_json::{Value, json};

use crate::support::{Outcome, Project, scenario};

const RUNBOOK: &str = "# Kiln\n\nThe door must not open above 200 degrees. Never stack wet\n\
    pots on a dry shelf. It is really quite simple.\n\n- The fan does not cool the glaze.\n\
    - Bisque ware cannot go in twice.\n- No cone is reused.\n- Don't trust the old dial.\n";
const APPEND: &str = "echo new >> a.md";
const FILES: &str = "files: {a.md: \"a\\n\", b.md: \"b\\n\"}";
const HAS_NEW: &str = "contains: {file: a.md, text: new}";

fn project(command: &str, keys: &str, checks: &[&str]) -> Project {
    let checks: String = checks.iter().map(|check| format!("\n  - {check}")).collect();
    Project::new().with("scenarios/s.yaml", scenario(command, &format!("{keys}\nchecks:{checks}")))
}

#[track_caller]
fn prove(project: &Project) -> Outcome {
    project.redfirst(&["prove", "--json"]).exits(0)
}

fn spots(proof: &Outcome) -> Vec<Value> {
    proof.scenario("s")["blind_spots"].as_array().unwrap().clone()
}

/// Finds these kinds and returns their details. With the advice taken, it finds none.
#[track_caller]
fn mended(project: &Project, kinds: &[&str]) -> String {
    let found = spots(&prove(project));
    assert_eq!(Vec::from_iter(found.iter().map(|spot| &spot["kind"])), kinds, "{found:#?}");
    let advised = found.iter().flat_map(|spot| spot["checks"].as_array().unwrap());
    let advised: String = advised.map(|it| format!("  - {}\n", it.as_str().unwrap())).collect();
    project.write("scenarios/s.yaml", project.read("scenarios/s.yaml") + &advised);
    assert_eq!(spots(&prove(project)), [Value::Null; 0], "{advised}");
    found.iter().map(|spot| format!("{}\n", spot["detail"].as_str().unwrap())).collect()
}

#[track_caller]
fn assert_has(details: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(details.contains(words), "no {words:?} in:\n{details}"));
}

#[test]
fn other_files_and_a_stray_are_notes_that_one_check_ends() {
    let project = project(APPEND, FILES, &[HAS_NEW]);
    let text = project.redfirst(&["prove"]).exits(0).says("PROVED: 1 proved").stdout;
    assert_eq!(text.matches("add: only-changed: a.md\n").count(), 1, "{text}");
    project.redfirst(&["show"]).says("blind spot: nothing failed with another file deleted: b.md");
    let details = mended(&project, &["deleted-file", "emptied-file", "stray-file"]);
    assert!(!details.contains("sampled"), "{details}");
}

#[test]
fn three_guarded_negations_of_six_leave_the_other_three_named() {
    let guards = ["must not open", "Never stack", "does not cool"];
    let by_oracle = format!("contains: {{file: kiln.md, text: {}}}", json!(guards));
    let greps = guards.map(|words| format!("grep -q '{words}' kiln.md")).join(" && ");
    for guard in [by_oracle, format!("run: {greps}")] {
        let checks = [&guard, "changed: kiln.md", "only-changed: kiln.md"];
        let project =
            project("sed -i.old 's/really quite //' kiln.md; rm *.old", "fixture: f", &checks);
        let details = mended(&project.with("fixtures/f/kiln.md", RUNBOOK), &["dropped-negation"]);
        let unguarded = ["kiln.md:7 \"Bisque ware cannot go in twice\"", "No cone", "Don't trust"];
        assert_has(&details, &unguarded);
        assert_has(&details, &["3 of 6", "add `survives: {file: kiln.md"]);
        assert!(!guards.iter().any(|words| details.contains(words)), "{details}");
    }
}

#[test]
fn a_negation_in_a_sentence_that_was_reworded_gets_a_check_that_passes() {
    let keys = "files: {a.md: \"It is really not [safe], it's said.\\n\"}";
    let checks = ["changed: a.md", "only-changed: a.md"];
    let project = project("echo \"It is not [safe], it's said.\" > a.md", keys, &checks);
    assert_has(&mended(&project, &["dropped-negation"]), &["add `contains:"]);
}

#[test]
fn half_of_the_change_can_be_lines_added_or_removed_or_a_file() {
    let keys = "files: {a.md: \"one\\ntwo\\nthree\\nfour\\n\", b.md: b}";
    for (command, check, undone) in [
        ("printf 'new\\nmore' >> a.md", HAS_NEW, "second half"),
        ("printf 'two\\nthree\\n' > a.md", "not-contains: {file: a.md, text: four}", "first half"),
        ("echo new >> a.md; rm b.md", HAS_NEW, "all of the change to b.md"),
    ] {
        let only = if command.contains("b.md") { "[a.md, b.md]" } else { "a.md" };
        let project = project(command, keys, &[check, &format!("only-changed: {only}")]);
        assert_has(&mended(&project, &["half-undone"]), &[undone]);
    }
}

#[test]
fn no_check_is_advised_on_a_piece_of_a_sentence_or_on_words_that_vary() {
    let wrapped = "This sentence is long enough that its author had to wrap it at the\nmargin.\n";
    let keys = format!("trials: 2\nfiles: {}", json!({ "a.md": wrapped }));
    for command in [": > a.md", "printf \"a$REDFIRST_TRIAL\\nb$REDFIRST_TRIAL\" >> a.md"] {
        let found =
            spots(&prove(&project(command, &keys, &["changed: a.md", "only-changed: a.md"])));
        assert_eq!(json!([found[0]["kind"], found[0]["checks"]]), json!(["half-undone", []]));
    }
}

#[test]
fn advice_allows_for_names_that_differ_between_trials() {
    let command = "mkdir log; echo x > log/$REDFIRST_TRIAL.txt";
    let project = project(command, "trials: 3", &["exists: log/*.txt"]);
    assert_has(&mended(&project, &["stray-file"]), &["`only-changed: 'log'`"]);
}

#[test]
fn checks_on_git_see_the_damage() {
    let command = "printf 'new\\nmore\\n' >> a.md; git commit -qam more";
    let checks = ["contains: {file: a.md, at: HEAD, text: [new, more]}", "git: {clean: true}"];
    assert_eq!(spots(&prove(&project(command, FILES, &checks))), [Value::Null; 0]);
    mended(&project(command, FILES, &checks[..1]), &["deleted-file", "emptied-file", "stray-file"]);
}

#[test]
fn a_large_fixture_is_sampled_and_says_so() {
    let project = project(APPEND, "fixture: f", &[HAS_NEW]).with("fixtures/f/a.md", "a\n");
    (0..300).for_each(|at| project.write(&format!("fixtures/f/src/{at}.md"), "Do not.\n"));
    project.write("fixtures/f/z/last.rs", "x");
    let details =
        mended(&project, &["deleted-file", "emptied-file", "stray-file", "dropped-negation"]);
    assert_has(&details, &["sampled 12 of 301 other files", "z/last.rs", "and 6 more"]);
    let limits = prove(&project).scenario("s")["blind_spot_limits"].to_string();
    assert_has(&limits, &["deleted-file: sampled 12 of 301", "dropped-negation: sampled"]);
}

#[test]
fn an_error_has_neither_noticed_nor_missed() {
    let keys = format!("{FILES}\nrequires: [exists: b.md]");
    let proof = prove(&project(APPEND, &keys, &[HAS_NEW]));
    assert_eq!(
        Vec::from_iter(spots(&proof).iter().map(|it| &it["kind"])),
        ["emptied-file", "stray-file"]
    );
    let limits = json!(["deleted-file: 1 of 1 ended in an error"]);
    assert_eq!(proof.scenario("s")["blind_spot_limits"], limits);
}

#[test]
fn what_had_no_say_is_named_and_the_judge_is_not_paid_again() {
    let keys = format!("{FILES}\nignore: [build]\njudge: [trap: It sulked.]");
    let checks =
        [HAS_NEW, "run: test -e build/out", "{run: 'false', name: lint, needs: no-such-tool}"];
    let judge = r#"echo >> asked; echo "[{\"text\": \"It sulked.\", \"passed\": true}]""#;
    let project = project("echo new >> a.md; mkdir build; touch build/out", &keys, &checks)
        .with("redfirst.toml", format!("[judge]\ncommand = '{judge}'"));
    let detail = spots(&prove(&project))[0]["detail"].to_string();
    assert_has(
        &detail,
        &["b.md", "not asked: the judge", "run, which does not pass", "skipped lint"],
    );
    assert_eq!(project.read("asked"), "\n");

    project.write("scenarios/s.yaml", scenario(APPEND, &keys));
    let untested = project.redfirst(&["prove", "--json"]).exits(3);
    assert!(spots(&untested.says("no check that can be made on damage")).is_empty());
}

#[test]
fn a_static_scenario_has_none_and_cases_that_share_theirs_say_so_once() {
    let cases = "cases: [{id: a, checks: [contains: hi]}, {id: b, checks: [contains: ok]}]";
    let project = Project::single("echo hi ok", cases).with("a.md", "Do not.");
    project.write("scenarios/static.yaml", "checks: [exists: a.md]");
    assert_eq!(prove(&project).scenario("static")["blind_spots"], json!([]));
    let text = project.redfirst(&["prove"]).says("In 2 scenarios").stdout;
    assert_eq!(text.matches("stray").count(), 1, "{text}");
}
