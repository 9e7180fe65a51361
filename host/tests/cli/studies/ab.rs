//! `redfirst ab`

use serde_json::{Value, json};

use crate::support::{Outcome, Project, scenario};

const OK: &str = "checks: [contains: ok]";
const READS: &str = r#"cat "$REDFIRST_SUBJECT/a.md"; true"#;

fn ab(project: &Project, args: &[&str]) -> Outcome {
    project.redfirst(&[&["ab", "--json"], args].concat())
}

fn instructed(text: &str) -> Project {
    Project::single(READS, &format!("instructions: a.md\n{OK}")).with("a.md", text)
}

/// The baseline is the control `old`. Each side is a command.
fn sides(baseline: &str, candidate: &str) -> String {
    let command = format!(r#"if [ -n "$OLD" ]; then {baseline}; else {candidate}; fi"#);
    scenario(&command, &format!("controls: {{old: {{env: {{OLD: x}}}}}}\n{OK}"))
}

fn between(baseline: &str, candidate: &str) -> Project {
    Project::new().with("scenarios/s.yaml", sides(baseline, candidate))
}

fn fields(json: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| json.pointer(&format!("/{key}")).unwrap().clone()).collect()
}

#[test]
fn a_subject_is_held_against_none_and_every_reader_of_the_run_says_the_same() {
    let project = instructed("ok\n");
    let json = ab(&project, &["--jobs", "1", "--out", "out/ab.md"]).exits(0).json();
    let keys =
        ["verdict", "effect", "trials", "errors", "baseline/pass_rate", "candidate/pass_rate"];
    assert_eq!(fields(&json, &keys), json!(["better", 1.0, 16, 0, 0.0, 1.0]));
    assert!(json["interval"][0].as_f64().unwrap() > 0.0);
    let sentence = "This version is better than no skills, plugins or instructions: it passes 100% of trials against 0%";
    project.redfirst(&["report"]).says("BETTER").says(sentence).omits("GREEN").omits("RED");
    assert!(
        project.read("out/ab.md").starts_with(&format!("## redfirst ab: better\n\n**{sentence}"))
    );
    project.redfirst(&["report", "--format", "junit"]).says(r#"tests="1""#).says(r#"failures="0""#);
    assert_eq!(project.redfirst(&["report", "--json"]).json(), json);
    project.redfirst(&["show", "s@baseline:2"]).says("FAIL  s@baseline:2");
    project.redfirst(&["list", "--runs"]).says("BETTER").omits("red");

    // No bar applies to its trials.
    let id = json["run"].as_str().unwrap();
    for args in [
        &["grade", id][..],
        &["compare", id, id],
        &["run", "--failed", id],
        &["run", "--resume", id],
    ] {
        project.redfirst(args).exits(2);
    }
    project.redfirst(&["grade"]).exits(2).says("no stored run");
    project.redfirst(&["report", "--format", "lcov"]).exits(2).says("only a run of `cover`");
}

#[test]
fn an_edit_is_held_against_a_revision_and_equal_sides_cost_nothing() {
    let project = instructed("ok\n");
    project.commit();
    ab(&project, &["--against", "HEAD"]).exits(2).says("nothing in the repository differs");
    project.write("README.md", "Unrelated.");
    let equal = ab(&project, &["--against", "HEAD"]).exits(0).says("nothing was run");
    assert_eq!(fields(&equal.json(), &["verdict", "set_aside/0/id"]), json!([null, "s"]));
    ab(&project, &["--against", "HEAD", "--changed"]).exits(0).says("nothing was run");
    project.write("a.md", "no\n");
    let worse =
        project.redfirst(&["ab", "--against", "HEAD", "--changed"]).exits(1).omits("byte for byte");
    worse.says("This version is worse than HEAD (").says("s@candidate:1");
    ab(&project, &["--against", "HEAD", "--warn-only"]).exits(0);
    ab(&project, &["--against", "nowhere"]).exits(2).says("nowhere");
}

#[test]
fn of_two_models_the_first_is_the_baseline() {
    let project = Project::single(r#"[ "$REDFIRST_MODEL" = small ] || echo ok"#, OK);
    ab(&project, &["--model", "large", "--model", "small"])
        .exits(1)
        .says("small is worse than large");
    ab(&project, &["--model", "small", "--model", "large"])
        .exits(0)
        .says("large is better than small");
    let twice = ab(&project, &["--model", "small", "--model", "small"]);
    twice.says("byte for byte").says("no trial passed on either side");
}

#[test]
fn a_mistake_costs_no_trial() {
    let project = Project::single("echo ok", OK);
    for (args, words) in [
        (&[][..], "no skills, plugins or instructions to remove"),
        (&["--control", "old"], "no chosen scenario has a control"),
        (&["--model", "a", "--model", "b", "--model", "c"], "these flags make 3"),
        (&["--model", "a", "--model", "b", "--against", "HEAD"], "a baseline already"),
        (&["--margin", "20"], "such as 0.1"),
        (&["--confidence", "1"], "such as 0.99"),
        (&["--confidence", "NaN"], "such as 0.99"),
        (&["--max-trials", "1"], "--max-trials"),
        (&["--out", "a.pdf"], "names no format"),
        (&["--out", "a.lcov"], "only a run of `cover`"),
        (&["--resume"], "no stored run"),
    ] {
        ab(&project, args).exits(2).says(words);
    }
    let span = ab(&project, &["--model", "a", "--model", "b", "--dry-run"]).exits(0).json();
    assert_eq!(fields(&span, &["least_trials", "most_trials", "most_usd"]), json!([16, 400, 0.0]));
    assert!(!project.path(".redfirst/runs").exists());
}

#[test]
fn what_cannot_be_compared_is_set_aside_and_listed() {
    let skilled = |keys: &str| format!("agent: claude\nskills: skills/tidy\n{keys}\n");
    let project = instructed("ok\n")
        .with("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy.\n")
        .with("scenarios/bare.yaml", scenario("echo ok", OK))
        .with("scenarios/named.yaml", skilled("when: go\nchecks: [skill-used: tidy]"))
        .with("scenarios/typed.yaml", skilled(&format!("when: /tidy now\n{OK}")))
        .with("scenarios/scripted.yaml", skilled(&format!("when: go\nscript: [ok]\n{OK}")))
        .with("scenarios/static.yaml", "fixture: .\nchecks: [exists: a.md]\n");
    let json = ab(&project, &[]).exits(0).json();
    let ids = |key: &str| {
        Value::from_iter(json[key].as_array().unwrap().iter().map(|it| it["id"].clone()))
    };
    assert_eq!(
        [ids("scenarios"), ids("set_aside")],
        [json!(["s"]), json!(["scripted", "static", "bare", "named", "typed"])]
    );
    project
        .redfirst(&["report"])
        .says("set aside: named, typed: it can pass only by naming `tidy`");
    ab(&project, &["named"]).exits(2).says("can pass only by naming");
}

#[test]
fn gains_do_not_hide_a_broken_scenario() {
    let project = Project::new().with("scenarios/z.yaml", sides("echo ok", "true"));
    (0..9).for_each(|n| project.write(&format!("scenarios/s{n}.yaml"), sides("true", "echo ok")));
    let outcome =
        ab(&project, &["--control", "old"]).exits(1).says("worse than the control old in z (");
    assert!(
        outcome.scenario("z")["verdict"] == "worse"
            && outcome.json()["effect"].as_f64() > Some(0.7)
    );
    ab(&project, &["--control", "old", "s*"]).exits(0);
}

#[test]
fn errors_are_neither_a_gain_nor_a_loss_and_are_not_paid_for_long() {
    for (baseline, candidate) in [("exit 9", "echo ok"), ("echo ok", "exit 9")] {
        let outcome = ab(&between(baseline, candidate), &["--control", "old"]).exits(3);
        assert!(outcome.says("pairs in a row with an error").json()["trials"].as_u64() < Some(30));
    }
}

#[test]
fn pairs_share_a_seed_and_the_sides_take_turns_to_go_first() {
    let project = between("echo $REDFIRST_SEED", "echo $REDFIRST_SEED");
    project.write("scenarios/t.yaml", project.read("scenarios/s.yaml"));
    ab(
        &project,
        &["--control", "old", "--seed", "7", "--max-trials", "9", "-j", "1", "--out", "run"],
    )
    .exits(3);
    let seeds =
        ["s@baseline:2", "s@candidate:2", "t@candidate:2"].map(|trial| project.reply(trial));
    assert_eq!(seeds, ["8\n", "8\n", "100008\n"]);
    let log = project.read("run/log.jsonl");
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let order: String =
        lines.filter_map(|line| line["trial"]["column"].as_str()?.chars().next()).collect();
    assert_eq!(order, "bccbcbbc");
}

#[test]
fn undecided_says_what_would_settle_it_and_resume_goes_on() {
    let project = between("true", "echo ok");
    let first = ab(&project, &["--control", "old", "--max-trials", "6", "--out", "run"]).exits(3);
    assert_eq!(
        fields(
            &first.says("About 10 more trials would settle it").json(),
            &["trials", "more_trials"]
        ),
        json!([6, 10])
    );
    project.redfirst(&["report"]).says("to go on: redfirst ab --resume");
    ab(&project, &["--resume", "--margin", "0.5"]).exits(2).says("`--margin` is not as it was");
    assert_eq!(
        ab(&project, &["--resume", "--control", "old", "--max-trials", "10"]).exits(3).json()["trials"],
        10
    );

    // A kill leaves half a pair.
    let log = project.read("run/log.jsonl");
    project.write("run/log.jsonl", &log[..log.rfind(r#"{"trial""#).unwrap()]);
    project.redfirst(&["report"]).says("UNDECIDED").says("to finish it: redfirst ab --resume");
    assert_eq!(ab(&project, &["--resume", "-j", "1"]).exits(3).json()["trials"], 10);
    for _ in 0..2 {
        assert_eq!(ab(&project, &["--resume", "-j", "1"]).exits(0).json()["trials"], 16);
    }
    project.write("scenarios/s.yaml", sides("true", "echo ok!"));
    ab(&project, &["--resume"]).exits(2).says("has changed");
}

#[test]
fn same_says_what_it_has_ruled_out_and_needs_a_comparison() {
    let control = ["--control", "old"];
    let project = between("echo ok", "echo ok");
    ab(&project, &control).exits(0).says("points ruled out");
    let skipped = "checks: [contains: ok, {run: 'false', needs: no-such-program}]";
    project.write("scenarios/s.yaml", sides("echo ok", "echo ok").replace(OK, skipped));
    ab(&project, &control).exits(3).says("run was skipped in s").omits("would settle it");
    ab(&between("true", "true"), &control).exits(3).says("neither side has passed");
}

#[test]
fn one_model_that_answers_for_two_is_no_comparison() {
    let project = Project::single("echo ok", OK);
    ab(&project, &["--model", "a", "--model", "a"]).exits(3).says("a answered for both sides");
    ab(&project, &["--model", "a", "--model", "b"]).exits(0);
}

#[test]
fn a_scenario_that_now_passes_only_sometimes_is_followed_up() {
    let sometimes = "[ $((REDFIRST_TRIAL % 3)) != 1 ] || echo ok";
    let project = Project::new().with("scenarios/z.yaml", sides("echo ok", sometimes));
    (0..14)
        .for_each(|n| project.write(&format!("scenarios/s{n}.yaml"), sides("echo ok", "echo ok")));
    ab(&project, &["--control", "old"]).exits(1).says("worse than the control old in z (");
}

#[test]
fn the_limit_on_trials_grows_with_the_suite_and_one_that_is_too_low_draws_a_warning() {
    let cases = Value::from_iter((0..101).map(|n| json!({ "id": format!("c{n}") })));
    let project = Project::single("echo ok", &format!("{OK}\ncases: {cases}"));
    let dry_run = ["--model", "a", "--model", "b", "--dry-run"];
    let span = ab(&project, &dry_run).omits("warning").json();
    assert_eq!(fields(&span, &["likely_trials", "most_trials"]), json!([404, 1212]));
    ab(&project, &[&dry_run[..], &["--max-trials", "400"]].concat()).says("at least 404");
}

/// The checks are the letters from a to d, and a ban on z.
fn lettered(baseline: &str, candidate: &str) -> Project {
    let checks = ["a", "b", "c", "d"].map(|it| json!({ "name": it, "contains": it }));
    let checks =
        format!("checks: {}", json!([&checks[..], &[json!({ "not-contains": "z" })]].concat()));
    let sides = sides(&format!("echo {baseline}"), &format!("echo {candidate}"));
    Project::new().with("scenarios/s.yaml", sides.replace(OK, &checks))
}

#[test]
fn shares_show_a_gain_that_no_pass_shows() {
    let project = lettered("a", "abc");
    let tallies = project.run(&[]).exits(1).scenario("s")["tallies"].clone();
    assert_eq!(tallies[3], json!({ "name": "d", "passed": 0, "failed": 1 }));
    let blank = ab(&project, &["--control", "old", "-j", "1"]).exits(3).says("--measure share");
    assert_eq!(blank.json()["trials"], 20);
    let share = ["--control", "old", "--measure", "share"];
    let json = ab(&project, &share).exits(0).says("80% of checks against 40%").json();
    let keys = ["verdict", "candidate/pass_rate", "scenarios/0/tallies/1/baseline/passed"];
    assert_eq!(fields(&json, &keys), json!(["better", 0.0, 0]));
    ab(&project, &["--resume", "--measure", "pass"]).exits(2).says("`--measure` is not as it was");
}

#[test]
fn a_check_counts_for_its_weight() {
    let project = lettered("a", "abc");
    let weighted =
        project.read("scenarios/s.yaml").replace(r#""name":"b""#, r#""name":"b","weight":6"#);
    project.write("scenarios/s.yaml", weighted);
    ab(&project, &["--control", "old", "--measure", "share"]).says("90% of checks against 20%");
}

#[test]
fn no_gain_in_shares_hides_a_broken_ban_or_a_lost_check() {
    let share = ["--control", "old", "--measure", "share"];
    assert_eq!(ab(&lettered("a", "abcdz"), &share).exits(1).json()["candidate"]["share"], 0.0);
    ab(&lettered("a", "bcd"), &share).exits(1).says("s (it has lost a)");
}

#[test]
fn shares_ask_the_judge_though_a_check_has_failed() {
    let project = lettered("a", "a").with("redfirst.toml", "[judge]\ncommand = 'echo >> asked'");
    project.write("scenarios/s.yaml", project.read("scenarios/s.yaml") + "\njudge: It is kind.");
    ab(&project, &["--control", "old", "--max-trials", "2"]);
    assert!(!project.path("asked").exists());
    ab(&project, &["--control", "old", "--max-trials", "2", "--measure", "share"]);
    assert!(project.path("asked").exists());
}
