//! Signals, kills and full disks lose no finished trial, and `--resume` does only the rest.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{BINARY, Component, Outcome, Project, scenario, seeded};

const OK: &str = "checks: [contains: ok]";

fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "never saw that {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The numbers of the trials in a log, in the order written.
fn logged(project: &Project) -> Vec<u64> {
    let log = fs::read_to_string(project.path("out/log.jsonl")).unwrap_or_default();
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines.filter_map(|line| line["trial"]["number"].as_u64()).collect()
}

fn is_alive(marker: &str) -> bool {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mut commands =
        processes.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
    commands.any(|command| String::from_utf8_lossy(&command).contains(marker))
}

#[test]
fn a_signal_stops_the_run_and_keeps_what_was_finished() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let gate = Project::bare();
        let agent = format!(
            r#"[ $REDFIRST_TRIAL != 3 ] || [ -e '{}/open' ] || {{ rm keep; sleep 100; }}; echo ok"#,
            gate.root().display()
        );
        let config =
            format!("[agents.a]\ncommand = '''{agent}'''\nexpose = ['{}']", gate.root().display());
        let keys = "agent: a\nwhen: go\nbar: 4/4\nfiles: {keep: x}\nchecks: [contains: ok, unchanged: keep]";
        let project = Project::new().with("redfirst.toml", config).with("scenarios/s.yaml", keys);
        let run = start(&mut project.command(&[
            "run",
            "--json",
            "--jobs",
            "1",
            "--out",
            "out",
            "--warn-only",
        ]));
        wait_until("two trials ended", || logged(&project).len() == 2);
        project.run(&["--resume", "out"]).exits(2).says("live");
        project.redfirst(&["report", "--format", "json"]).exits(2);
        kill_process(Pid::from_child(&run), signal).unwrap();
        let stopped = Outcome::from(run.wait_with_output().unwrap()).exits(code);
        assert_eq!(
            (stopped.tally("s"), &stopped.json()["partial"]),
            ([2, 0, 0], &"interrupted".into())
        );
        gate.write("open", "");
        assert_eq!(project.run(&["--resume"]).exits(0).tally("s"), [4, 0, 0]);
        assert_eq!(logged(&project).len(), 4);
    }
}

#[test]
fn a_signal_does_not_wipe_out_a_broken_ban() {
    for (word, tally) in [("oops", [0, 1, 0]), ("fine", [0, 0, 0])] {
        let marker = format!("sleep 100.{}", std::process::id());
        let keys = "files: {keep: x}\nchecks: [not-contains: oops, unchanged: keep, contains: ok]";
        let project = Project::single(&format!("echo {word}; rm keep; {marker}"), keys);
        let run = start(&mut project.command(&["run", "--json"]));
        wait_until("the agent slept", || is_alive(&marker.replace(' ', "\0")));
        kill_process(Pid::from_child(&run), Signal::INT).unwrap();
        let stopped = Outcome::from(run.wait_with_output().unwrap()).exits(130);
        assert_eq!(stopped.tally("s"), tally);
        if word == "oops" {
            assert_eq!(project.run(&["--resume"]).exits(1).tally("s"), tally);
        }
    }
}

/// It needs each back end.
mod confinement {
    use super::*;

    proptest! {
        #![proptest_config(seeded(20))]
        #[test]
        fn a_run_killed_at_any_moment_resumes_with_each_trial_counted_once(
            finished in 0..8usize,
            micros in 0..40_000u64,
            backend in prop::sample::select(&["bubblewrap", "landlock"][..]),
        ) {
            let marker = format!("{}.{micros}", 100_000 + std::process::id());
            let agent = format!("setsid sleep {marker} & echo $REDFIRST_TRIAL > n; sleep 0.02; echo ok");
            let (project, temp) = (Project::single(&agent, &format!("bar: 8/8\n{OK}")), Project::bare());
            let redfirst = |args: &[&str]| {
                let mut command = project.command(&[&["run", "--json", "--jobs", "2", "--sandbox", backend], args].concat());
                command.env("TMPDIR", temp.root());
                command
            };
            let mut run = start(&mut redfirst(&["--out", "out"]));
            wait_until("the run began", || project.path("out/manifest.json").exists() && logged(&project).len() >= finished);
            std::thread::sleep(Duration::from_micros(micros));
            run.kill().unwrap();
            run.wait().unwrap();
            wait_until("no process is left", || !is_alive(&marker));
            let kept = project.redfirst(&["report", "out", "--format", "json"]).exits(0).tally("s");
            prop_assert!(kept[0] >= finished as u64);
            prop_assert_eq!(Outcome::of(&mut redfirst(&["--resume", "out"])).exits(0).tally("s"), [8, 0, 0]);
            let mut numbers = logged(&project);
            numbers.sort_unstable();
            prop_assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7, 8]);
            prop_assert!(!is_alive(&marker));
            let stale: Vec<_> = fs::read_dir(temp.root()).unwrap().collect();
            prop_assert!(stale.is_empty(), "{stale:?}");
        }
    }
}

/// A run whose log was cut in the middle of its last trial's line.
fn cut_short(agent: &str) -> Project {
    let project = Project::single(agent, &format!("bar: 3/3\nmount: tool\nfixture: f\n{OK}"))
        .with("tool/a", "1")
        .with("fixtures/f/a", "1");
    project.run(&["--out", "out", "--jobs", "1"]);
    let log = project.read("out/log.jsonl");
    project.write("out/log.jsonl", &log[..log.rfind("{\"trial\"").unwrap() + 30]);
    project
}

#[test]
fn resume_refuses_if_anything_that_shapes_a_trial_has_changed() {
    let project = cut_short("echo ok");
    for (path, part) in [("tool/a", "subject"), ("fixtures/f/a", "fixture")] {
        project.write(path, "2");
        project.run(&["--resume", "out"]).exits(2).says(part);
        project.write(path, "1");
    }
    let original = project.read("scenarios/s.yaml");
    project.write("scenarios/s.yaml", original.replace("contains: ok", "contains: o"));
    project.run(&["--resume", "out"]).exits(2).says("scenario s has changed");
    project.write("scenarios/s.yaml", format!("# A comment changes nothing.\n{original}"));
    project.run(&["--resume", "out", "--trials", "1"]).exits(2);
    project.run(&["--resume", "out"]).exits(0);
}

#[test]
fn resume_gives_a_crashed_trial_no_second_chance() {
    let project = cut_short(r#"[ $REDFIRST_TRIAL != 1 ] && echo ok"#);
    assert_eq!(project.run(&["--resume", "out"]).exits(3).tally("s"), [2, 0, 1]);
    assert_eq!(logged(&project), [1, 2, 3]);
}

#[test]
fn a_full_disk_is_never_a_red_and_the_run_resumes() {
    let agent = "head -c 100000 /dev/urandom > noise; cat noise noise noise noise noise noise noise noise noise noise > $TMPDIR/more && echo ok";
    for (full, size) in [("store", "300k"), ("temp", "1m")] {
        let project = Project::new().with(
            "scenarios/s.yaml",
            scenario(&format!("{agent}; true"), &format!("bar: 5/5\n{OK}")),
        );
        let disks = Project::bare().with("store/.keep", "").with("temp/.keep", "");
        let script = r#"mount -t tmpfs -o "size=$1" none "$0/$2"; export TMPDIR="$0/temp"
            "$3" run --json --jobs 1 --sandbox none --out "$0/store/run"; code=$?; cp -R "$0/store/run" out; exit $code"#;
        let usual = project.command(&[]);
        let mut confined = Command::new("unshare");
        confined
            .args(["--map-root-user", "--mount", "sh", "-c", script])
            .arg(disks.root())
            .args([size, full, BINARY]);
        confined
            .current_dir(project.root())
            .env_clear()
            .envs(usual.get_envs().filter_map(|(k, v)| Some((k, v?))));
        let stopped = Outcome::of(&mut confined).exits(3);
        assert_eq!(
            (&stopped.json()["partial"], stopped.tally("s")[1]),
            (&"disk-full".into(), 0),
            "{full}"
        );
        assert_eq!(project.run(&["--resume", "out"]).exits(0).tally("s"), [5, 0, 0]);
    }
}

#[test]
fn two_runs_at_once_do_not_disturb_each_other() {
    let project = Project::single(
        "echo $$ > mine; sleep 0.1; grep -qx $$ mine && echo ok",
        &format!("bar: 6/6\n{OK}"),
    );
    let runs = [(); 2].map(|()| start(&mut project.command(&["run", "--json"])));
    let [a, b] = runs.map(|run| Outcome::from(run.wait_with_output().unwrap()).exits(0));
    assert_eq!([a.tally("s"), b.tally("s")], [[6, 0, 0]; 2]);
    assert_ne!(a.json()["dir"], b.json()["dir"]);
}

#[test]
fn a_second_signal_does_not_wait_for_the_first() {
    // A plugin's loop is deaf to the first signal, and its fuel would last for hours.
    let spinning = Component { check: "(loop (br 0))", ..Component::default() };
    let project = Project::single("echo ok", "checks: [slow/x: {}]")
        .with("redfirst.toml", "[limits]\nplugin-fuel = 9000000000000000")
        .with("oracles/slow.wasm", spinning.wasm());
    let mut run = start(&mut project.command(&["run", "--out", "out"]));
    let has_capture = |blob: fs::DirEntry| {
        fs::read_to_string(blob.path()).is_ok_and(|text| text.contains("transcript"))
    };
    let blobs = || fs::read_dir(project.path("out/blobs")).into_iter().flatten().flatten();
    wait_until("the check began", || blobs().any(has_capture));
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    std::thread::sleep(Duration::from_millis(300));
    assert!(run.try_wait().unwrap().is_none());
    kill_process(Pid::from_child(&run), Signal::TERM).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(143));
}

#[test]
fn the_idle_check_shows_progress_and_a_signal_there_loses_no_trial() {
    let project = Project::single("touch done", "checks: [run: '[ -e done ] || sleep 100']");
    let mut run = project.command(&["run"]);
    let mut run = run.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("whether an idle agent would pass s")));
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    let report = project.redfirst(&["report", "--format", "json"]).exits(0);
    assert_eq!((report.tally("s"), &report.json()["partial"]), ([1, 0, 0], &Value::Null));
}
