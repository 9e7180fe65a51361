//! The record of the programs that an agent starts.

use std::os::unix::process::CommandExt;
use std::process::Command;

use redfirst_core::documents::Process;
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use super::setting::{Setting, open_up};
use crate::support::{Outcome, Project, User, denying_flag};

const SETTINGS: [Setting; 4] =
    [Setting::Bubblewrap, Setting::Landlock { abi: 2 }, Setting::ALONE, Setting::Unconfined];

struct Record(Vec<Process>);

/// An agent that runs a script with bash, and must reach its end.
fn project(script: &str) -> Project {
    let keys = "fixture: f\nchecks: [contains: finished]\ntimeout: 1m";
    Project::single("exec bash agent.sh", keys)
        .with("fixtures/f/agent.sh", format!("{script}\necho finished\n"))
}

impl Record {
    fn stored(project: &Project) -> Option<Self> {
        let mut shown = project.redfirst(&["show", "--json", "s:1"]).exits(0).json();
        let programs = shown["transcript"]["processes"].take();
        serde_json::from_value::<Option<_>>(programs).unwrap().map(Self)
    }

    fn of(project: &Project) -> Self {
        project.run(&[]).exits(0);
        Self::stored(project).unwrap()
    }

    fn under(setting: Setting, user: User, project: &Project) -> Self {
        open_up(project.root());
        Outcome::of(&mut setting.run(user, project)).exits(0);
        Self::stored(project).unwrap_or_else(|| panic!("{setting:?} {user:?} was not watched"))
    }

    /// The one program whose last argument this is.
    #[track_caller]
    fn get(&self, last: &str) -> &Process {
        let found: Vec<_> = self.0.iter().filter(|it| label(it) == last).collect();
        assert_eq!(found.len(), 1, "{last} in {:#?}", self.0);
        found[0]
    }

    #[track_caller]
    fn parent(&self, last: &str) -> &str {
        self.get(last).parent.map_or("", |index| label(&self.0[index as usize]))
    }

    #[track_caller]
    fn changed(&self, last: &str) -> Vec<&str> {
        let mut paths: Vec<_> = self.get(last).changed.iter().map(|it| &*it.path).collect();
        paths.sort_unstable();
        paths
    }
}

fn label(program: &Process) -> &str {
    program.args.last().unwrap()
}

#[test]
fn every_back_end_records_programs_for_every_user() {
    let script = r#"
        sh -c 'exit 3' piped | cat -u
        mkdir -p sub; (cd sub && env true 'two words')
        /usr/bin/python3 -c 'import ctypes, os, subprocess
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
os.mkdir("made", dir_fd=os.open("sub", os.O_RDONLY))
subprocess.run(["true", "unhidden"])' hidden
        mkfifo up; sh -c 'echo > up; read line < up' stray & read < up"#;
    for (setting, user) in Setting::with_each_user(&SETTINGS) {
        println!("{setting:?} {user:?}");
        let record = Record::under(setting, user, &project(script));
        let (first, agent) = (&record.0[0], record.get("agent.sh"));
        assert_eq!((&*first.program, first.parent, first.exit_code), ("/bin/sh", None, Some(0)));
        assert_eq!((agent.parent, agent.replaced_parent), (Some(0), true));
        assert_eq!(record.get("piped").exit_code, Some(3));
        assert_eq!(record.get("-u").exit_code, Some(0));
        let inner = record.0.iter().find(|it| it.args == ["true", "two words"]).unwrap();
        assert!(inner.program.ends_with("bin/true") && inner.replaced_parent, "{inner:?}");
        assert_eq!(inner.cwd, format!("{}/sub", agent.cwd));
        assert_eq!(record.parent("unhidden"), "hidden");
        assert_eq!(record.changed("hidden"), ["sub/made"]);
        assert_eq!((record.get("stray").ended_us, record.get("stray").signal), (None, None));
        assert!(record.0.is_sorted_by_key(|it| it.started_us));
    }
}

#[test]
fn each_program_has_the_parent_that_started_it() {
    let script = r#"
        mkfifo go done
        later() { sh -c "$1" "$2"; echo > go; read < done; }
        wait='read line < go; /bin/true of-$0; echo > done'
        later "($wait) &" background
        later "( ( ($wait) & ) & )" double-fork
        later "($wait) & exec /bin/true replacement" exec
        later "setsid -f sh -c '$wait' setsid" launcher
        /usr/bin/python3 -c 'import os, threading
def spawn(): os.waitpid(os.posix_spawn("/bin/true", ["true", "of-thread"], {}), 0)
def replace(): os.execv("/bin/false", ["false", "by-thread"])
for work in spawn, replace: thread = threading.Thread(target=work); thread.start(); thread.join()
' threads"#;
    let record = Record::of(&project(script));
    for parent in ["background", "double-fork", "exec"] {
        assert_eq!(record.parent(&format!("of-{parent}")), parent);
    }
    let mut program = record.get("of-setsid");
    while label(program) != "launcher" {
        program = &record.0[program.parent.unwrap() as usize];
    }
    assert_eq!([record.parent("of-thread"), record.parent("by-thread")], ["threads"; 2]);
    assert!(record.get("by-thread").replaced_parent && !record.get("of-thread").replaced_parent);
    assert_eq!(record.get("threads").exit_code, Some(1));
    assert_eq!(record.get("threads").ended_us, record.get("by-thread").ended_us);
}

#[test]
fn only_programs_that_started_are_recorded_and_a_signal_is_no_exit() {
    let script = r#"
        printf '#!/bin/sh\nexit 4\n' > tool; printf 'exit 5\n' > bare
        printf '#!/no/such/shell\n' > broken; cp tool locked; chmod +x tool bare broken
        ./tool by-path; ./bare no-first-line; ./broken never; ./locked never; env no-such
        PATH=/no:/such:$PATH:$PWD env tool searched
        sh -c 'kill -TERM $$' killed; /bin/true next
        /usr/bin/python3 -c 'import os; os.execve(os.open("/bin/true", 0), ["true", "by-descriptor"], {})' py"#;
    let record = Record::of(&project(script));
    let in_workspace = |name: &str| format!("{}/{name}", record.0[0].cwd);
    let named = |name| record.0.iter().filter(move |it| it.program == in_workspace(name));
    let ends = |name| named(name).map(|it| (label(it), it.exit_code)).collect::<Vec<_>>();
    assert_eq!(ends("tool"), [("by-path", Some(4)), ("searched", Some(4))]);
    assert_eq!(ends("bare"), [("no-first-line", Some(5))]);
    assert!(record.0.iter().all(|it| label(it) != "never" && !it.program.starts_with("/no")));
    assert_eq!(record.get("no-such").exit_code, Some(127));
    assert!(record.get("by-descriptor").program.ends_with("bin/true"));
    let killed = record.get("killed");
    assert!(killed.exit_code.is_none() && killed.signal.is_none_or(|it| it == libc::SIGTERM));
    assert!(killed.ended_us.unwrap() <= record.get("next").started_us);
}

#[test]
fn a_program_is_missing_only_if_the_agent_cannot_find_it() {
    let script = r#"set -e
        env "$PWD/later" early || test $? = 127
        cp /bin/true later; ln -s "$PWD" link; exec 3< later
        env "$PWD/later" made; env "$PWD/link/later" linked; env /dev/fd/3 by-descriptor
        sh -c '/proc/self/exe -c : itself'"#;
    for (setting, user) in Setting::with_each_user(&SETTINGS) {
        let record = Record::under(setting, user, &project(script));
        let runs = record.0.iter().filter(|it| it.program.ends_with("/later"));
        assert_eq!(runs.map(label).collect::<Vec<_>>(), ["made", "linked", "by-descriptor"]);
        assert_eq!(record.get("itself").exit_code, Some(0));
    }
}

#[test]
fn a_change_goes_to_the_program_that_made_it() {
    let script = r#"
        run() { sh -c "$2" "$1"; }
        run creates 'echo a > new; echo b > new; (echo c > by-subshell); echo d > "$TMPDIR/outside"'
        run appends '/bin/echo more >> a'
        run leaves ': >> a; : <> b; echo b > b; echo x > missing/file; echo x > .git/note'
        run links 'ln -s "$PWD/c" "$TMPDIR/link"; echo x > "$TMPDIR/link"; echo x > /proc/self/cwd/d'
        run undoes 'echo x > temporary; rm temporary'
        mkdir dir; mv e dir/moved; chmod +x f; rm -r tree; ln -s a soft; ln a hard; rmdir b
        mkfifo go done; run holds 'exec 3>> g; (read line < go; echo x >&3; echo > done) &'
        echo > go; read < done
        /usr/bin/python3 -c 'import os, subprocess
open("h", "a").close()
# Until this process sleeps, the watcher cannot tell that its failed call is over.
wait = "until grep -q sleeping /proc/$PPID/status; do :; done; "
try: os.rmdir("i")
except OSError: subprocess.run(["sh", "-c", wait + "echo x > h; echo x > i", "second"])' first"#;
    let project = project(script);
    for name in ["a", "b", "c", "d", "e", "f", "g", "h", "i", "tree/leaf"] {
        project.write(&format!("fixtures/f/{name}"), format!("{name}\n"));
    }
    let record = Record::of(&project);
    let expected: [(&str, &[&str]); 15] = [
        ("creates", &["by-subshell", "new"]),
        ("appends", &["a"]),
        ("leaves", &[]),
        ("links", &["c", "d"]),
        ("undoes", &["temporary"]),
        ("temporary", &["temporary"]),
        ("dir", &["dir"]),
        ("dir/moved", &["dir/moved", "e"]),
        ("f", &["f"]),
        ("tree", &["tree", "tree/leaf"]),
        ("soft", &["soft"]),
        ("hard", &["hard"]),
        ("b", &[]),
        ("holds", &["g"]),
        ("second", &["h", "i"]),
    ];
    for (program, paths) in expected {
        assert_eq!(record.changed(program), paths, "{program}");
    }
    assert_eq!([record.changed("first"), record.changed("agent.sh")], [[""; 0]; 2]);
}

#[test]
fn a_tracer_and_a_nested_sandbox_work_and_are_seen_into() {
    let script = r#"set -e
        strace -f -e trace=execve sh -c '/bin/true traced; :' outer 2>&1 | grep -c traced
        bwrap --unshare-user --unshare-pid --dev-bind / / sh -c '/bin/false nested; echo > inside' inner"#;
    // Root gets a read-only /proc, in which no nested sandbox can be set up.
    let user = *User::all().last().unwrap();
    let record = Record::under(Setting::Bubblewrap, user, &project(script));
    assert!(record.0.iter().any(|it| it.args == ["/bin/true", "traced"]));
    let nested = record.get("nested");
    let shell = &record.0[nested.parent.unwrap() as usize];
    assert_eq!((nested.exit_code, &*shell.changed[0].path), (Some(1), "inside"));
}

#[test]
fn the_end_of_a_background_job_interrupts_no_call_of_a_shell() {
    let script = r#"set -e; mkfifo up
        storm='(echo > up; while kill -CHLD $$ 2> /dev/null; do :; done) & until read x < up; do :; done'
        for round in $(seq 15); do sh -c "$storm; exec true"; sh -c "$storm; exit 0"; done"#;
    Record::of(&project(script));
}

#[test]
fn turns_share_a_record_that_leaves_out_steps_and_checks_and_hides_secrets() {
    let keys =
        "when: [one, two]\nsteps: [/bin/true step]\ntrials: 1\nchecks: [run: /bin/true check]";
    let agent = "agent: {command: '/bin/true \"key=$TOKEN\" $(cat)', secrets: [TOKEN]}";
    let project = Project::new().with("scenarios/s.yaml", format!("{agent}\n{keys}"));
    Outcome::of(project.command(&["run"]).env("TOKEN", "a-made-up-secret")).exits(0);
    let record = Record::stored(&project).unwrap();
    assert_ne!(record.get("one").parent, record.get("two").parent);
    assert!(record.get("two").args[1].starts_with("key="));
    assert!(!project.stores(".redfirst", "a-made-up-secret"));
    assert!(
        record.0.iter().all(|it| !label(it).ends_with("step") && !label(it).ends_with("check"))
    );
}

/// Each run adds 500 KB to the record.
fn long_arguments(runs: u32) -> String {
    format!(
        "set -e; long=$(printf %0100000d 0)
         for run in $(seq {runs}); do /bin/true $long $long $long $long $long; done; : > file"
    )
}

#[test]
fn past_its_limit_or_turned_off_there_is_no_record_and_the_agent_goes_on() {
    let within = project(&long_arguments(1));
    assert_eq!(Record::of(&within).0.last().unwrap().args[5].len(), 100_000);
    let off = within.with("redfirst.toml", "watch = false");
    let past = project(&long_arguments(140));
    for (project, warnings) in [(past, vec!["record-dropped"]), (off, vec![])] {
        let run = project.run(&[]).exits(0).json();
        let kinds = run["warnings"].as_array().unwrap().iter().map(|it| &it["kind"]);
        assert_eq!(Vec::from_iter(kinds), warnings);
        assert!(Record::stored(&project).is_none());
    }
}

#[test]
fn a_ceiling_on_a_stub_cannot_pass_once_a_command_agents_record_is_dropped() {
    for (runs, date, check, code) in [
        (1, "date", "{name: date, max: 1}", 0),
        (1, "/bin/date", "{name: date, count: 0}", 1),
        (140, "/bin/date", "{name: date, count: 0}", 3),
        (140, "date", "date", 0),
    ] {
        let keys = format!(
            "fixture: f\nstubs: {{date: {{stdout: ''}}}}\ntimeout: 1m
checks: [contains: finished, stub-called: {check}]"
        );
        let script = format!("{}; {date}; echo finished\n", long_arguments(runs));
        let project =
            Project::single("exec bash agent.sh", &keys).with("fixtures/f/agent.sh", script);
        project.run(&[]).exits(code);
    }
}

/// Docker gives root no right to trace another user's processes.
fn without_tracing(command: &mut Command) -> &mut Command {
    let give_up = || {
        // This fails for an ordinary user, who never had it.
        let _ = remove_capability_from_bounding_set(CapabilitySet::SYS_PTRACE);
        Ok(())
    };
    // SAFETY: the closure only makes a system call.
    unsafe { command.pre_exec(give_up) }
}

#[test]
fn root_in_a_container_can_watch_too() {
    let project = project("mkdir made");
    open_up(project.root());
    Outcome::of(without_tracing(&mut Setting::ALONE.run(User::Current, &project))).exits(0);
    assert_eq!(Record::stored(&project).unwrap().changed("made"), ["made"]);
}

#[test]
fn where_watching_is_refused_the_trial_runs_and_the_run_says_why() {
    let project = project(":");
    project.run(&[]).exits(0).says("the agent starts is recorded");
    let mut run = project.command(&["run", "--json"]);
    denying_flag(&mut run, &[libc::SYS_seccomp], 1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    Outcome::of(&mut run).exits(0).says("not recorded: seccomp notifications are refused");
    assert!(Record::stored(&project).is_none());
}
