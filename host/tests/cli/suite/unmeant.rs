//! A scenario that says something other than it seems to is refused, or draws a warning.

use crate::support::Project;

#[test]
fn a_word_edge_in_double_quotes_is_refused_in_a_ban() {
    let run = |ban: &str| Project::single("echo so sorry", &format!("checks:\n- {ban}")).run(&[]);
    run(r#"not-matches: "\bsorry\b""#).exits(2).says("backspace").says("s.yaml:5");
    run(r"not-matches: '\bsorry\b'").exits(1);
    run(r#"not-matches: "\\bsorry\\b""#).exits(1);
    run(r"not-matches: '\x08'").exits(0);
    run(r#"not-contains: "\b""#).exits(0);
}

#[test]
fn the_line_break_that_ends_a_block_is_refused_in_a_ban() {
    let run = |keys: &str| Project::single("echo so sorry for that", keys).run(&[]);
    run("checks:\n- not-contains: >\n    so\n    sorry").exits(2).says("`>-`");
    run("checks:\n- not-contains: >-\n    so\n    sorry").exits(1);
    run("checks:\n- not-matches: |\n    (?x) sor ry").exits(1);
    run("checks:\n- not-contains: \"sorry\\n\"\n  chafe: >\n    It once was.").exits(0);
    run("checks:\n- not-contains: |\n    two\n    lines").exits(0);
}

#[test]
fn a_stub_that_the_shell_passes_over_is_named() {
    let run = |name: &str| {
        let ban = format!("stub-called: {{name: {name}, max: 0}}");
        let keys = format!("stubs: {{{name}: {{exit: 0}}}}\nchecks: [contains: ok, {ban}]");
        Project::single("kill -0 $$; echo ok", &keys).run(&[]).exits(0)
    };
    run("kill").says("stub-is-built-in").says("`kill`");
    run("gh").omits("stub-is-built-in");
}

#[test]
fn a_call_that_no_answer_fits_is_named_when_the_trial_passes() {
    let run = |answers: &str| {
        let keys = format!("stubs: {{gh: [{answers}]}}\nchecks: [stub-called: gh]");
        Project::single("gh pr view 1; echo ok", &keys).run(&[]).exits(0)
    };
    run("{args: '^pr list'}").says("stub-had-no-answer").says("`pr view 1`");
    run("{args: '^pr view'}").omits("stub-had-no-answer");
    run("{args: '^pr list'}, {exit: 1}").omits("stub-had-no-answer");
}

#[test]
fn what_only_looks_like_a_date_is_named() {
    let run = |date: &str| {
        let keys = format!("checks: [contains: ok, not-contains: '{date}']");
        Project::single("echo ok", &keys).run(&[]).exits(0)
    };
    for date in ["{{ today }}", "{{today+1d}}", "{{Today-2w}}", "{{iso_week}}"] {
        run(date).says("date-not-expanded").says(date);
    }
    run("{{today-3d}} {{name}}").omits("date-not-expanded");
}
