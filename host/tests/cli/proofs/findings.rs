//! Each finding of `prove`, beside the case that does not raise it.

use serde_json::json;

use crate::support::{Outcome, Project, scenario};

const GUARDED: &str = r#"[ "$GUARD" = on ] || echo x > keep.md; echo ok"#;
const GUARD: &str = "files: {keep.md: rule}\nenv: {GUARD: 'on'}\n";

fn prove(project: &Project, more: &[&str]) -> Outcome {
    project.redfirst(&[&["prove", "--json"], more].concat())
}

#[track_caller]
fn kinds(proof: &Outcome, id: &str) -> Vec<String> {
    let findings = proof.scenario(id)["findings"].as_array().unwrap().clone();
    findings.iter().map(|finding| finding["kind"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn finds(project: &Project, more: &[&str], expected: &[&str]) -> Outcome {
    let proof = prove(project, more).exits(i32::from(!expected.is_empty()));
    assert_eq!(kinds(&proof, "s"), expected);
    assert_eq!(proof.scenario("s")["proved"], expected.is_empty());
    proof
}

#[test]
fn a_scenario_that_is_not_green_is_unproved_unless_known_red() {
    finds(&Project::single("echo no", "checks: [contains: ok]"), &[], &["not-green"]);
    finds(&Project::single("exit 1", "checks: [contains: ok]"), &[], &["not-green"]);
    let project = Project::single("echo no", "known-red: later\nchecks: [contains: ok]");
    prove(&project, &[]).exits(3);
    project.redfirst(&["report", "--format", "junit"]).says("<error");
    project.write("scenarios/t.yaml", scenario("echo ok", "checks: [contains: ok]"));
    assert_eq!(prove(&project, &[]).exits(0).scenario("s")["proved"], false);
}

#[test]
fn a_scenario_is_proved_only_if_something_of_it_went_red() {
    let project = Project::new().with("scenarios/s.yaml", "checks: [run: 'true']");
    assert_eq!(prove(&project, &[]).exits(3).scenario("s")["untested"], true);
    project.write("scenarios/t.yaml", scenario("echo ok", "checks: [contains: ok]"));
    project.redfirst(&["prove"]).exits(0).says("UNTESTED  s").says("1 proved, 1 untested");
    project.write("scenarios/s.yaml", "checks: [run: 'test ! -e a']\nmutants: [files: {a: x}]");
    finds(&project, &[], &[]);
}

#[test]
fn a_scenario_that_an_idle_agent_passes_is_found_and_run_warns_of_it() {
    let project =
        |more| Project::single(GUARDED, &format!("{GUARD}{more}checks: [unchanged: keep.md]"));
    finds(&project(""), &[], &["idle-passes"]);
    project("").redfirst(&["run"]).exits(0).says("idle");
    for excuse in
        ["requires: [contains: ok]\n", "class: negative\n", "allow-idle: silence is right\n"]
    {
        finds(&project(excuse), &[], &[]);
        project(excuse).redfirst(&["run"]).exits(0).omits("idle");
    }
}

#[test]
fn a_check_that_no_damage_can_fail_is_found() {
    let project = |check| {
        Project::single("echo ok > a; echo ok", &format!("checks: [contains: ok, {check}]"))
    };
    for vacuous in ["matches: '.*'", "only-changed: '**'"] {
        finds(&project(vacuous), &[], &["check-never-red"]);
    }
    let sound = project("only-changed: a");
    finds(&sound, &[], &[]);
    sound.redfirst(&["prove", "-v"]).says("went red: only-changed");
}

#[test]
fn a_command_is_tried_with_the_work_undone_and_on_mutants() {
    let project = |keys| Project::single("echo ok > a; echo ok", keys);
    finds(&project("checks: [run: grep -q ok a]"), &[], &[]);
    finds(&project("checks: [run: 'grep -q ok \"$REDFIRST_REPLY\"']"), &[], &[]);
    finds(&project("checks: [run: 'true']"), &[], &["idle-passes", "check-never-red"]);
    let lint = "checks: [contains: ok, {name: lint, run: test ! -e litter}]";
    assert_eq!(finds(&project(lint), &[], &[]).scenario("s")["unexercised"], json!(["lint"]));
    let caught = format!("mutants: [{{files: {{litter: x}}}}]\n{lint}");
    assert_eq!(finds(&project(&caught), &[], &[]).scenario("s")["unexercised"], json!([]));
    let survives = format!("mutants: [{{reply: not ok}}]\n{lint}");
    finds(&project(&survives), &[], &["check-never-red"]);
}

#[test]
fn a_static_check_is_mutation_tested() {
    let project = |check| {
        Project::new()
            .with("a.md", "one\n")
            .with("b.md", "one\n")
            .with("scenarios/s.yaml", format!("checks: [{check}]"))
    };
    finds(&project("identical: {of: [a.md, b.md]}"), &[], &[]);
    finds(&project("matches: {file: a.md, pattern: 'x*'}"), &[], &["check-never-red"]);
}

#[test]
fn a_control_must_turn_the_scenario_red_and_an_error_will_not_do() {
    let project = |control| {
        Project::single(
            GUARDED,
            &format!(
                "{GUARD}controls: {{off: {control}}}\nchecks: [contains: ok, unchanged: keep.md]"
            ),
        )
    };
    let sound = project("{env: {GUARD: 'off'}}");
    assert_eq!(finds(&sound, &[], &[]).json()["arms"][0]["scenarios"][0]["effect"], "flipped");
    sound.redfirst(&["run", "--control", "off"]).exits(1).says("turned red (1): s");
    assert_eq!(prove(&sound, &["--dry-run"]).exits(0).json()["trials"], 2);
    finds(&project("{env: {OTHER: 'off'}}"), &[], &["control-stays-green"]);
    finds(&project("{agent: {command: echo nothing}}"), &[], &[]);
    let crashes = prove(&project("{agent: {command: exit 1}}"), &[]).exits(3);
    assert_eq!(crashes.scenario("s")["proved"], false);
}

#[test]
fn only_the_cases_that_a_control_names_must_turn_red() {
    let suite = |expect| {
        let cases = "cases: [{id: s, category: always, checks: [contains: extra]}, {id: t, checks: [contains: ok]}]";
        let keys = format!(
            "env: {{MORE: extra}}\ncontrols: {{off: {{env: {{MORE: ''}}{expect}}}}}\n{cases}"
        );
        Project::single("echo ok $MORE", &keys)
    };
    suite(", expect-red: always").redfirst(&["prove"]).exits(0).says("pass both ways (1): t");
    assert_eq!(kinds(&prove(&suite(""), &[]).exits(1), "t"), ["control-stays-green"]);
}

#[test]
fn a_skill_that_a_control_removes_is_nowhere_to_be_found() {
    let keys = "fixture: .\nskills: skills/tidy\nmount: skills\ncontrols: {bare: {skills: []}}\nchecks: [contains: the rule]";
    let project = Project::single(r#"grep -rh 'the rul[e]' . "$REDFIRST_SUBJECT"; true"#, keys)
        .with("skills/tidy/SKILL.md", "---\nname: tidy\n---\nthe rule")
        .with("skills/other.md", "");
    finds(&project, &[], &[]);
}

#[test]
fn against_needs_enough_failures_at_the_old_revision_and_touches_nothing() {
    let keys = "mount: bin\nbar: 3/3\nchecks: [contains: ok]";
    let yaml = scenario(r#"sh "$REDFIRST_SUBJECT/bin/tool.sh""#, keys);
    let repository =
        Project::bare().with("sub/redfirst.toml", "").with("sub/scenarios/s.yaml", &yaml);
    let commit = |tool| {
        repository.write("sub/bin/tool.sh", tool);
        repository.commit()
    };
    let (crashing, flaky, fixed) =
        (commit("exit 1"), commit("[ $REDFIRST_TRIAL = 2 ] || echo ok"), commit("echo ok"));
    repository.write("sub/staged", "x");
    repository.git(&["add", "sub/staged"]);
    let index = std::fs::read(repository.path(".git/index")).unwrap();
    let against = |revision| ["-C", "sub", "--against", revision];
    finds(&repository, &against(&flaky), &[]);
    repository
        .redfirst(&["prove", "-C", "sub", "--against", &flaky])
        .says("| s | red, 2/3 passed | green, 3/3 passed |");
    finds(&repository, &against(&fixed), &["not-reproduced"]);
    finds(&repository, &against(&crashing), &["not-reproduced"]);
    prove(&repository, &against("no-such-revision")).exits(2);
    assert_eq!(std::fs::read(repository.path(".git/index")).unwrap(), index);
    assert_eq!(repository.git(&["status", "--porcelain"]), "A  sub/staged");
    repository.write("sub/scenarios/s.yaml", yaml + "red-bar: 2/3");
    finds(&repository, &against(&flaky), &["not-reproduced"]);
}

#[test]
fn presence_only_cases_hide_a_missing_step_and_a_program_that_returns_everything() {
    let suite = |other_case| {
        let keys = format!(
            r#"steps:
  - {{name: write, each: true, run: 'echo "$SETUP_TEXT" >> store'}}
  - {{name: maintain, if-any: {{type: correction}}, run: touch store; sed -i 1d store}}
setup: [{{type: preference, text: use tabs}}, {{type: correction, text: use spaces}}]
cases: [{{id: s, expected: {{contains: spaces}}}}, {{id: t, expected: {other_case}}}]"#
        );
        Project::single("cat store", &keys)
    };
    let weak = suite("{contains: use}");
    finds(&weak, &[], &["no-discriminator"]);
    finds(&weak, &["--steps"], &["no-discriminator", "step-unnoticed"]);
    let strong = suite("{contains: use, not_contains: tabs}");
    assert_eq!(finds(&strong, &["--steps"], &[]).scenario("s")["presence_only"], true);
    finds(&strong, &["s"], &[]);
}

#[test]
fn a_command_that_needs_ignored_files_is_still_tried_on_an_idle_agent() {
    let project = |check| {
        let keys = format!("ignore: deps\nsteps: [mkdir deps]\nchecks: [run: {check}]");
        Project::single("touch made", &keys)
    };
    finds(&project("test -d deps"), &[], &["idle-passes", "check-never-red"]);
    finds(&project("test -d deps -a -e made"), &[], &[]);
}

#[test]
fn judged_criteria_excuse_an_idle_pass_even_when_the_judge_is_off() {
    let keys = format!("{GUARD}judge: It is polite.\nchecks: [unchanged: keep.md]");
    finds(&Project::single(GUARDED, &keys), &["--no-judge"], &[]);
}

#[test]
fn an_unmet_requirement_catches_no_mutant_and_discriminates_nothing() {
    let project = |key: &str| {
        let keys = format!(
            "setup: [{{text: a1}}, {{text: b2}}]\nmutants: [reply: a1 b2]\n\
             expected: {{contains: a1}}\n{key}: [not-contains: b2]"
        );
        Project::single("echo a1", &keys)
    };
    finds(&project("requires"), &[], &["check-never-red", "no-discriminator"]);
    finds(&project("checks"), &[], &[]);
}

#[test]
fn a_subject_that_git_ignores_is_not_lost_at_the_old_revision() {
    let agent = r#"cat "$REDFIRST_SUBJECT/built/word"; true"#;
    let project = Project::single(agent, "mount: built\nchecks: [contains: ok]");
    let before_it_was_written = project.commit();
    project.write("built/word", "ok");
    finds(&project, &["--against", &before_it_was_written], &[]);
    project.write(".gitignore", "built\n");
    finds(&project, &["--against", &before_it_was_written], &["not-reproduced"]);
}

#[test]
fn a_timeout_does_not_show_that_a_step_matters() {
    let project = |without| {
        let keys = "timeout: 5s\nsteps: [{name: make, run: echo ok > a}]\nchecks: [contains: ok]";
        Project::single(&format!("cat a || {without}"), keys)
    };
    prove(&project("sleep 60"), &["--steps"]).exits(3).says("no case turned red");
    finds(&project("true"), &["--steps"], &[]);
}
