//! The programs under each call, in `show` and on the page.

use redfirst_core::documents::{Answer, Process, ToolCall, Turn};
use redfirst_core::evidence::Transcript;

use super::support::{assert_has, assert_lacks, first_trial, lettered_copy, render, unstyled};
use crate::terminal::trial;
use crate::trial_details::TrialDetails;
use crate::{Format, RunView};

/// It took 5 ms, and exited with 0.
fn process(line: &str, parent: Option<u32>, call: Option<u32>) -> Process {
    let args: Vec<_> = line.split(' ').map(String::from).collect();
    let (program, exit_code) = (format!("/bin/{}", args[0]), Some(0));
    Process { program, args, parent, call, exit_code, ended_us: Some(5000), ..Process::default() }
}

fn direct(line: &str, parent: u32, call: u32) -> Process {
    Process { direct: true, ..process(line, Some(parent), Some(call)) }
}

fn with_calls(processes: Vec<Process>) -> Transcript {
    let call = |name: &str| ToolCall { turn: 1, name: name.into(), ..ToolCall::default() };
    let (turns, tool_calls) = (vec![Turn::default()], Some(vec![call("One"), call("Two")]));
    Transcript { turns, tool_calls, processes: Some(processes), ..Transcript::default() }
}

/// What `show` prints, and the page.
fn shown(transcript: Transcript) -> (String, String) {
    let (_folder, mut run) = lettered_copy(&[("a", 1, "f")]);
    let old = first_trial(&mut run).clone();
    let mut capture = run.evidence(&old).unwrap().unwrap().capture;
    capture.transcript = transcript;
    first_trial(&mut run).evidence = run.blobs.put_json(&capture).ok();
    let view = RunView::of(run);
    let record = view.run.ledger.attempts().next().unwrap();
    let text = trial::text(&view, record, &TrialDetails::of(&view.run, record).unwrap());
    (unstyled(&text), render(&view, Format::Html))
}

#[test]
fn each_call_has_its_own_tree_and_the_wrapper_only_its_name() {
    let (text, page) = shown(with_calls(vec![
        process("agent --flag", None, None),
        process("bash -c WRAPPED", Some(0), Some(0)),
        process("locale", Some(1), Some(0)),
        Process { exit_code: Some(2), ..direct("make test", 1, 0) },
        Process { exit_code: None, signal: Some(13), ..direct("tail", 1, 0) },
        process("cc a.c", Some(3), Some(0)),
        process("hook", Some(0), None),
        Process { exit_code: None, ended_us: None, ..direct("serve", 0, 1) },
    ]));
    let expected = "\
  · exit 0       5 ms  bash …
  · exit 2       5 ms    make test
  · exit 0       5 ms      cc a.c
  · signal 13    5 ms    tail
  · … 1 more process
  tool Two (unfinished)
  │ null
  · unfinished         serve
";
    assert_has(&text, &[expected]);
    assert_has(&page, &["exit 2       5 ms    make test\n"]);
    for text in [text, page] {
        assert_lacks(&text, &["WRAPPED", "--flag", "  hook"]);
    }
}

#[test]
fn thousands_of_programs_are_counted_and_only_the_terminal_lists_each_command() {
    let mut processes = vec![process("agent", None, None), direct("make", 0, 0)];
    processes.extend((0..2500).map(|at| process("cc", Some(at + 1), Some(0))));
    processes.extend((0..2500).map(|at| direct(&format!("touch {at}"), 0, 1)));
    let (text, page) = shown(with_calls(processes));
    assert_has(&text, &["… 2488 more processes", "touch 2499"]);
    assert_has(&page, &["… 2488 more processes", "… 2460 more processes"]);
    assert!(page.len() < shown(with_calls(Vec::new())).1.len() + 4000);
}

#[test]
fn a_command_agents_programs_follow_their_turn() {
    let answered = Turn { answers: vec![Answer::default()], ..Turn::default() };
    let start = |at, line| [process("sh -c WRAPPED", None, None), process(line, Some(at), None)];
    let processes = Some([start(0, "ask"), start(2, "go on"), start(4, "finish")].concat());
    let turns = vec![answered, Turn::default()];
    let (text, _) = shown(Transcript { turns, processes, ..Transcript::default() });
    let (first, second) = text.split_once("user, turn 2").unwrap();
    assert_has(first, &["processes, turn 1", "   ask\n", "   go on\n"]);
    assert_has(second, &["processes, turn 2", "   finish\n"]);
    assert_lacks(&text, &["WRAPPED"]);
}

#[test]
fn arguments_stay_text_on_one_line_and_a_bad_parent_does_no_harm() {
    let line = "echo <img>\x1b[2J\n::error::x\u{202e} ##[error]y";
    let (text, page) = shown(with_calls(vec![direct(line, 0, 0), direct("ls", 99, 0)]));
    assert_has(&text, &["echo '<img> ::error::x' '##\\[error]y'\n", "  ls\n"]);
    assert_lacks(&page, &["<img", "\x1b", "\u{202e}"]);
}
