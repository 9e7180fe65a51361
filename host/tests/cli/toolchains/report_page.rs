//! The HTML report, in a real browser. Each test makes the pages for one file of assertions in
//! `host/tests/browser`.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Outcome, Project, hostile_project, lettered, repository, scenario};

/// Runs a command that stores its run in the folder `name`, and writes that run's page.
#[track_caller]
fn page(project: &Project, name: &str, command: &[&str], exit: i32) {
    project.redfirst(&[command, &["--out", name]].concat()).exits(exit);
    report(project, name);
}

fn report(project: &Project, run: &str) {
    project.redfirst(&["report", run, "--out", &format!("{run}.html")]).exits(0);
}

#[track_caller]
fn browse(project: &Project, assertions: &str) {
    let install = repository().join("tools/scripts/install/report-tools");
    let tools = Outcome::of(&mut Command::new(install)).exits(0).stdout;
    let file = repository().join(format!("host/tests/browser/{assertions}.test.cjs"));
    let mut node = Command::new("node");
    node.arg("--test-reporter=tap").arg(file).current_dir(project.root());
    node.env("NODE_PATH", Path::new(tools.trim()).join("node_modules"));
    Outcome::of(&mut node).exits(0).says("# skipped 0\n").omits("# pass 0\n");
}

#[test]
fn the_page_is_safe_legible_and_holds_a_large_run() {
    let project = hostile_project();
    page(&project, "small", &["run"], 1);
    page(&project, "large", &["run"], 1);
    project.multiply_trials("large", "tidy", 1000);
    report(&project, "large");
    browse(&project, "page");
}

#[test]
fn keys_addresses_and_the_filter_lead_to_the_right_trial() {
    let project = Project::new()
        .with("scenarios/accepted.yaml", lettered("ff", 2, "known-red: nobody minds"))
        .with("scenarios/calm.yaml", lettered("pp", 2, "title: Nothing stirs"))
        .with("scenarios/tidy.yaml", lettered("ppfp", 4, ""))
        .with("scenarios/wobbly.yaml", lettered("pfp", 2, ""));
    for number in 10..30 {
        project.write(&format!("scenarios/filler-{number}.yaml"), lettered("p", 1, ""));
    }
    page(&project, "red", &["run"], 1);
    page(&project, "other", &["run", "tidy"], 1);
    browse(&project, "navigation");
}

#[test]
fn a_proof_is_shown_with_its_controls() {
    let spares = ["first", "second", "third", "fourth", "fifth", "sixth"];
    let spares = spares.map(|it| format!("{it}-way-to-break-it: {{env: {{WORD: 'no'}}}}"));
    let keys = |controls: &str| {
        format!("trials: 6\nenv: {{WORD: ok}}\nchecks: [contains: ok]\ncontrols: {{{controls}}}")
    };
    let muted = "muted: {env: {WORD: 'no'}}";
    let cases = "env: {WORD: ok}\ncontrols: {idle: {env: {OTHER: 'no'}, expect-red: strict}}\n\
        cases: [{id: lenient, checks: [contains: hi]}, {id: strict, checks: [contains: ok]}]";
    let project = Project::new()
        .with("scenarios/cases.yaml", scenario("echo hi $WORD", cases))
        .with("scenarios/many.yaml", scenario("echo $WORD", &keys(&spares.join(", "))))
        .with(
            "scenarios/twice.yaml",
            scenario("echo $WORD", &(keys(muted) + "\nfiles: {a.md: a}")),
        );
    page(&project, "proved", &["prove", "twice"], 0);
    project.redfirst(&["prove", "--out", "unproved"]).exits(1);
    project.run(&["twice", "--control", "muted"]).exits(1);
    report(&project, "unproved");
    browse(&project, "proof");
}

#[test]
fn evidence_is_shown_for_what_it_is() {
    let notes =
        "The retry did not fix it.\nNever charge a card twice.\nDo not skip the audit log.\n";
    let lossy = format!(
        "files: {}\nchecks: [survives: {{file: notes.md, pattern: '(?i)not|never'}}]",
        json!({ "notes.md": notes })
    );
    let broken = "checks: [contains: ok, {exists: done.md, name: the result}]";
    let scripts = "printf 'שלום עולם!\\nplain\\rsecond\\n' | tee said.txt";
    let project = Project::new()
        .with("scenarios/broken.yaml", scenario("exit 9", broken))
        .with("scenarios/cut-short.yaml", lettered("fpp", 3, ""))
        .with("scenarios/lossy.yaml", scenario("sed -i 's/not //; s/Never //' notes.md", &lossy))
        .with("scenarios/scripts.yaml", scenario(scripts, "checks: [contains: plain]"));
    page(&project, "evidence", &["run", "--stop-early", "--jobs", "1"], 1);
    browse(&project, "evidence");
}

#[test]
fn a_matrix_is_a_grid_of_scenarios_and_cells() {
    let hard =
        r#"[ "$REDFIRST_MODEL" = tiny ] || [ -n "$OFF" ] || echo ok; echo "$REDFIRST_MODEL""#;
    let keys = "trials: 3\ncontrols: {off: {env: {OFF: x}}}\nchecks: [contains: ok]";
    let project = Project::new()
        .with("scenarios/easy.yaml", lettered("pp", 2, ""))
        .with("scenarios/files.yaml", "fixture: .\nchecks: [exists: redfirst.toml]\n")
        .with("scenarios/hard.yaml", scenario(hard, keys));
    let models = ["huge", "large", "a-model-with-a-long-name-20270101", "small", "tiny"];
    let flags = models.map(|model| ["--model", model]).concat();
    page(&project, "matrix", &[&["run"], &flags[..]].concat(), 1);
    page(&project, "proved", &[&["prove", "hard"], &flags[..4]].concat(), 0);
    browse(&project, "matrix");
}

#[test]
fn an_ab_run_leads_with_its_own_verdict() {
    let sides = |baseline: &str, candidate: &str| {
        let command = format!(r#"if [ -n "$OLD" ]; then {baseline}; else {candidate}; fi"#);
        scenario(&command, "controls: {old: {env: {OLD: x}}}\nchecks: [contains: ok]")
    };
    let project = Project::new()
        .with("scenarios/helped.yaml", sides("echo no", "echo ok"))
        .with("scenarios/hurt.yaml", sides("echo ok", "echo no"));
    let ab = |name, args: &[&str], exit| {
        page(&project, name, &[&["ab", "--control", "old", "--jobs", "1"], args].concat(), exit);
    };
    ab("better", &["helped"], 0);
    ab("worse", &[], 1);
    ab("open", &["helped", "--max-trials", "4", "--margin", "0.3"], 3);
    browse(&project, "ab");
}

#[test]
fn a_cover_run_shows_each_rule_in_its_file() {
    let needing = |rule: &str, keys: &str| {
        let command = format!(r#"grep -Eq '{rule}' "$REDFIRST_SUBJECT/rules.md" && echo ok; true"#);
        scenario(
            &command,
            &format!("instructions: rules.md\nbar: 2/2\nchecks: [contains: ok]\n{keys}"),
        )
    };
    let rules = "# Rules\n\n- Sign your work\n  in ink.\n- Lock the door.\n- Water the plants.\n\n\
        ## Again\n\nLock up at night. <img src=x onerror=alert(1)>\n\n## The end\n";
    let project = Project::new()
        .with("rules.md", rules)
        .with("scenarios/locks.yaml", needing("Lock", r#"rule: 'rules.md — "Water the plants"'"#))
        .with("scenarios/signs.yaml", needing("Sign", ""));
    page(&project, "short", &["cover", "--fail-under", "0.9"], 1);
    project.write("scenarios/signs.yaml", needing("Absent", ""));
    project.write("scenarios/locks.yaml", needing("Absent", ""));
    page(&project, "open", &["cover"], 3);
    browse(&project, "cover");
}
