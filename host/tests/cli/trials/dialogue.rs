//! `answers` and `stop-when` with a command agent, and what is refused before any trial.

use crate::support::Project;

const AGENT: &str = r#"read -r said; echo "$said" >> heard; echo 'Go ahead?'"#;

#[test]
fn the_first_rule_with_uses_left_answers() {
    let keys = r#"when: [go, next]
answers: [{question: colour, answer: Red}, {question: ahead, answer: One, max: 2}, {question: '.', answer: Two}]
checks: [equals: {file: heard, text: "go\nOne\nOne\nTwo\nnext\n"}, asked: {question: ahead, turn: 1, count: 4}]"#;
    Project::single(AGENT, keys).redfirst(&["prove"]).exits(0);
}

#[test]
fn a_crash_after_an_answer_is_an_error() {
    let agent = "read -r said; echo 'Go ahead?'; [ $said = go ]";
    Project::single(agent, "checks: [asked: ahead]").run(&[]).exits(0);
    Project::single(agent, "answers: {question: ahead, answer: y}\nchecks: [asked: ahead]")
        .run(&[])
        .exits(3);
}

#[test]
fn a_stop_leaves_later_turns_unsent() {
    let keys = "when: [a, b, c]\nstop-when: [contains: {file: heard, text: b}]\nchecks: [not-contains: {file: heard, text: c}]";
    Project::single(AGENT, keys).run(&[]).exits(0).says("\"stopped\": true").says("until the stop");
    Project::single(AGENT, &keys.replace("text: b", "text: z"))
        .run(&[])
        .exits(1)
        .says("\"stopped\": false");
    Project::single(AGENT, &format!("{keys}\nsteps: echo b > heard"))
        .run(&[])
        .exits(3)
        .says("the steps meet");
}

#[test]
fn what_cannot_work_is_refused() {
    for (keys, words) in [
        ("stop-when: [not-contains: x]", "does nothing"),
        ("files: {a: b}\nstop-when: [exists: a]", "does nothing"),
        ("stop-when: [tool-used: shell]", "could never hold"),
        ("stop-when: [run: 'true']", "neither run nor need"),
        ("requires: [tool-used: {command: x}]", "shows none"),
        ("mode: plan", "use claude"),
        ("answers: [plan: approve]", "use claude"),
        ("answers: [question: x]", "incomplete"),
        ("mcp: {db: {ask: {result: a}}}", "use claude or codex"),
        ("mcp: {db: {ask: {result: a, error: b}}}", "exactly one"),
        ("mcp: {db: {ask: [result: a, result: b]}}", "never be given"),
    ] {
        let project = Project::single(AGENT, &format!("{keys}\nchecks: [asked: ahead]"));
        project.redfirst(&["run"]).exits(2).says(words).says("scenarios/s.yaml");
    }
}

#[test]
fn one_check_of_any_is_enough_to_stop() {
    let run = |stop: &str| {
        Project::single("echo ok; touch a", &format!("checks: [contains: ok]\nstop-when: {stop}"))
            .run(&[])
    };
    for (stop, is_stopped) in [
        ("{any: [exists: never, exists: a]}", true),
        ("{any: [exists: never]}", false),
        ("[exists: never, exists: a]", false),
    ] {
        assert_eq!(run(stop).exits(0).scenario("s")["trials"][0]["stopped"], is_stopped);
    }
    run("{any: [absent: never, exists: a]}").exits(2).says("does nothing meets");
    run("{any: []}").exits(2).says("`any` must hold all");
    run("[exists: a, any: [exists: b]]").exits(2).says("`any` must hold all");
}
