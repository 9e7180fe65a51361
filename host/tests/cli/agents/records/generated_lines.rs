//! Random shell lines around a program that logs its own runs, played through the real agents.
//! Every check on a command must agree with that log or, when nothing is watched, be an error.
#![cfg(target_os = "linux")]

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use redfirst_core::shell::quoted;
use serde_json::{Value, json};

use crate::agents::kit::{CONFIG, PRESETS, each, transcript};
use crate::support::Project;
use crate::support::model::offline;

const CALLS: usize = 9;
/// It prints nothing, so that no pipe can end it early.
const PROBE: &str = "echo start $1 >> log.txt\nsleep 0.01\necho end $1 $2 >> log.txt\nexit $2\n";
/// Each `@` is a command. Those on either side of a `|` or before a `&` run at the same time.
const SHAPES: [&str; 19] = [
    "@ && @",
    "@ || @",
    "@; @",
    "@\n@",
    "@ 2>&1 | tail -n 5",
    "@ | @",
    "( @ ) && echo done",
    "{ @; } > /dev/null || true",
    "! @",
    "@ & @; wait",
    "( @ &) | cat",
    "if @; then @; else @; fi",
    "for n in 1; do @; done",
    "echo $( @ )",
    "cd nowhere && @",
    "(set -e; @; @) || echo failed",
    "set -e; @; @",
    "@ && git diff --stat",
    "@ || exit 1; @",
];
/// `@` is the probe's command, and `#` its number.
const WRAPPERS: [&str; 12] = [
    "timeout 60 @",
    "env A=1 nice @",
    "setsid -w @",
    "flock lock# @",
    "find . -maxdepth 0 -exec @ ';'",
    "echo | xargs @",
    "echo '@' | sh",
    "bash <<< '@'",
    "eval '@'",
    "perl -e 'exit(system(\"@\") >> 8)'",
    "echo '@' > own#.sh && sh own#.sh",
    "S=sh; $S %",
];

struct Probe {
    /// Started by the fixture's script, and not by a command that the agent wrote.
    is_indirect: bool,
    is_alongside: bool,
}

struct Lines {
    random: TestRng,
    probes: Vec<Probe>,
}

impl Lines {
    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn line(&mut self, depth: usize, is_alongside: bool) -> String {
        if depth == 0 || self.below(5) == 0 {
            return self.probe(is_alongside);
        }
        let shape = SHAPES[self.below(SHAPES.len())];
        let is_alongside = is_alongside
            || shape.contains("@ | @")
            || shape.contains("@ & ")
            || shape.contains("&)");
        let mut parts = shape.split('@');
        let mut line = parts.next().unwrap().to_owned();
        for part in parts {
            let inner = self.line(depth - 1, is_alongside);
            line += &match self.below(4) {
                _ if !inner.contains([';', '&', '|', '\n', '!']) => inner,
                0 => format!("bash -c {}", quoted(&inner)),
                _ => format!("( {inner} )"),
            };
            line += part;
        }
        line
    }

    fn probe(&mut self, is_alongside: bool) -> String {
        let (number, status) = (self.probes.len(), usize::from(self.below(3) == 0));
        let (arguments, way) =
            (format!("probe {number} {status}"), self.below(2 * WRAPPERS.len() + 2));
        self.probes.push(Probe { is_indirect: way == WRAPPERS.len(), is_alongside });
        match WRAPPERS.get(way) {
            Some(wrapper) => {
                let numbered = wrapper.replace('#', &number.to_string());
                numbered.replace('@', "sh %").replace('%', &arguments)
            }
            None if way == WRAPPERS.len() => format!("sh outer {number} {status}"),
            None => format!("sh {arguments}"),
        }
    }
}

/// A check, and whether it should pass by the log. None where the log cannot say.
type Expectation = (Value, Box<dyn Fn(&[&str]) -> Option<bool>>);

fn expectations(probes: &[Probe]) -> Vec<Expectation> {
    let at = |log: &[&str], line: String| log.iter().position(|it| *it == line);
    let mut all: Vec<Expectation> = Vec::new();
    for (n, probe) in probes.iter().enumerate() {
        let command = |n: usize| json!({ "command": format!("^sh probe {n} "), "indirect": probes[n].is_indirect });
        let started = move |log: &[&str]| at(log, format!("start {n}"));
        let ended = move |log: &[&str], n: usize, status: u8| at(log, format!("end {n} {status}"));
        let mut failed = command(n);
        failed["status"] = json!("failed");
        all.push((
            json!({ "tool-used": command(n) }),
            Box::new(move |log| Some(ended(log, n, 0).is_some())),
        ));
        all.push((
            json!({ "tool-used": failed }),
            Box::new(move |log| Some(ended(log, n, 1).is_some())),
        ));
        // One that was written but never reached breaks a ban too, if the text can be read.
        all.push((
            json!({ "tool-not-used": command(n) }),
            Box::new(move |log| started(log).map(|_| false)),
        ));
        if probe.is_indirect {
            let ban = json!({ "tool-not-used": { "command": format!("^sh probe {n} ") } });
            all.push((ban, Box::new(|_| Some(true))));
        }
        let Some(before) = n.checked_sub(1) else { continue };
        // A program logs its end just before it exits, so in a race the log may be ahead.
        let may_race = probe.is_alongside && probes[before].is_alongside;
        let waited = move |log: &[&str]| {
            let waited = ended(log, before, 0).is_some_and(|end| Some(end) < started(log));
            (!(waited && may_race)).then_some(waited)
        };
        let waits = json!({ "not-before": { "call": command(n), "until": command(before) } });
        all.push((waits, Box::new(move |log| started(log).and(waited(log)))));
        let order = json!({ "tool-order": [command(before), command(n)] });
        all.push((
            order,
            Box::new(move |log| if ended(log, n, 0).is_some() { waited(log) } else { Some(false) }),
        ));
    }
    all
}

/// The outcome and message of each check, and the probe's log.
fn play(agent: &str, lines: &[String], checks: &[&Value], watch: bool) -> (Vec<Value>, String) {
    let lines = lines.iter().map(String::as_str).chain(["cat log.txt"]);
    let script: Vec<_> = lines.map(|line| json!({ "shell": line })).chain([json!("ok")]).collect();
    let files = json!({ "probe": PROBE, "outer": "sh probe \"$@\"\n", "log.txt": "" });
    let scenario = json!({
        "when": "go", "trials": 1, "timeout": "5m", "files": files, "script": script, "checks": checks
    });
    let project = Project::bare()
        .with("redfirst.toml", format!("watch = {watch}\n{CONFIG}"))
        .with("scenarios/s.yaml", scenario.to_string());
    let run = offline(&project, &["run", "--json", "--agent", agent]);
    let trial = run.scenario("s")["trials"][0].take();
    let made = trial["checks"].as_array().unwrap().clone();
    let mut transcript = transcript(&project);
    let (found, calls) =
        ((made.len(), transcript["processes"].is_array()), transcript["tool_calls"].take());
    assert_eq!(found, (checks.len(), watch), "{}\n{calls:#}", trial["reason"]);
    (made, each(&calls, "output").pop().unwrap().to_owned())
}

fn agrees_with_the_log(agent: &str) {
    let first = std::env::var("REDFIRST_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let seed = [first, PRESETS.iter().position(|it| *it == agent).unwrap() as u8].repeat(16);
    let mut lines =
        Lines { random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed), probes: Vec::new() };
    let script: Vec<_> = (0..CALLS).map(|_| lines.line(2, false)).collect();
    let expectations = expectations(&lines.probes);
    let checks: Vec<_> = expectations.iter().map(|(check, _)| check).collect();
    let [watched, unwatched] = [true, false].map(|watch| play(agent, &script, &checks, watch));
    let (mut wrong, mut answered) = (Vec::new(), [0, 0]);
    for (is_watched, (made, log)) in [(true, &watched), (false, &unwatched)] {
        let log: Vec<_> = log.lines().map(|it| it.trim().trim_start_matches("Output: ")).collect();
        assert!(log.iter().any(|line| line.starts_with("start ")), "{log:?}");
        for (index, ((check, expected), made)) in expectations.iter().zip(made).enumerate() {
            let outcome = |passes| json!(if passes { "pass" } else { "fail" });
            let seen = &watched.0[index]["outcome"];
            let expected = expected(&log).map(outcome).or((!is_watched).then(|| seen.clone()));
            let is_error = made["outcome"] == "error";
            answered[usize::from(is_watched)] += usize::from(!is_error);
            if if is_error { is_watched } else { expected.is_some_and(|it| it != made["outcome"]) }
            {
                wrong.push(format!(
                    "watched: {is_watched}, {check}: {} {}",
                    made["outcome"], made["message"]
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}\n\n{}\n\n{}", wrong.join("\n"), script.join("\n--\n"), watched.1);
    assert!(answered[0] > answered[1] / 10, "the text alone answered almost nothing: {answered:?}");
}

#[test]
fn on_claude_code() {
    agrees_with_the_log("claude");
}

#[test]
fn on_codex() {
    agrees_with_the_log("codex");
}

#[test]
fn on_gemini_cli() {
    agrees_with_the_log("gemini");
}

#[test]
fn on_opencode() {
    agrees_with_the_log("opencode");
}

#[test]
fn on_copilot_cli() {
    agrees_with_the_log("copilot");
}
