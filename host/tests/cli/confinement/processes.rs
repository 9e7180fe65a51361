//! Nothing outlives its trial.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::setting::{Setting, open_up};
use crate::support::{Outcome, Project, User};

const SETTINGS: [Setting; 5] = [
    Setting::Bubblewrap,
    Setting::Landlock { abi: 2 },
    Setting::ALONE,
    Setting::LandlockAlone { abi: 4 },
    Setting::Unconfined,
];

/// Processes that leave the session, ignore SIGTERM and hold the agent's pipes.
struct Strays {
    seconds: String,
}

impl Strays {
    const COUNT: usize = 3;

    fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        Self { seconds: format!("90.{number:03}{}", std::process::id()) }
    }

    /// The agent goes on only once they are all running.
    fn project(&self, then: &str, keys: &str) -> Project {
        let command = format!(
            "trap '' TERM HUP; stray='echo >> started; exec sleep {}'; : > started
             sh -c \"$stray\" & setsid sh -c \"$stray\" & (setsid sh -c \"$stray\" &)
             until [ $(wc -l < started) = {} ]; do sleep 0.01; done; echo ok; {then}",
            self.seconds,
            Self::COUNT
        );
        Project::single(&command, &format!("checks: [contains: ok]\n{keys}"))
    }

    fn alive(&self) -> usize {
        let wanted = format!("sleep\0{}\0", self.seconds);
        let lines = fs::read_dir("/proc").unwrap().flatten();
        let lines = lines.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
        lines.filter(|line| *line == wanted.as_bytes()).count()
    }

    fn all_start(&self, run: &mut Child) -> bool {
        self.come_to(Self::COUNT, || run.try_wait().unwrap().is_none())
    }

    fn all_die(&self) -> bool {
        let deadline = Instant::now() + Duration::from_secs(30);
        self.come_to(0, || Instant::now() < deadline)
    }

    fn come_to(&self, count: usize, mut is_still_possible: impl FnMut() -> bool) -> bool {
        while self.alive() != count {
            if !is_still_possible() {
                return false;
            }
            thread::sleep(Duration::from_millis(50));
        }
        true
    }
}

#[test]
fn nothing_survives_a_trial() {
    for (setting, user) in Setting::with_each_user(&SETTINGS) {
        let strays = Strays::new();
        Outcome::of(&mut setting.run(user, &strays.project("", "timeout: 60s"))).exits(0);
        assert_eq!(strays.alive(), 0, "{setting:?} as {user:?}");
    }
}

#[test]
fn nothing_survives_a_timeout() {
    for user in User::all() {
        // Otherwise each of the runs below would compile the oracles for itself.
        let warm_up = Project::single("echo ok", "checks: [contains: ok]");
        Outcome::of(&mut Setting::Unconfined.run(*user, &warm_up)).exits(0);
    }
    thread::scope(|scope| {
        for (setting, user) in Setting::with_each_user(&SETTINGS) {
            scope.spawn(move || {
                let strays = Strays::new();
                let project = strays.project("wait", "timeout: 3s");
                let mut run = setting.run(user, &project);
                let mut run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
                assert!(strays.all_start(&mut run), "{setting:?} as {user:?} did not start");
                Outcome::from(run.wait_with_output().unwrap()).exits(3).says("timed out");
                assert_eq!(strays.alive(), 0, "{setting:?} as {user:?}");
            });
        }
    });
}

#[test]
fn nothing_survives_the_death_of_redfirst() {
    for (setting, user) in Setting::with_each_user(&SETTINGS) {
        let (strays, temp) = (Strays::new(), Project::bare());
        open_up(temp.root());
        let project = strays.project("wait", "");
        let mut run = setting.run(user, &project);
        let mut run = run.env("TMPDIR", temp.root()).stderr(Stdio::null()).spawn().unwrap();
        let started = strays.all_start(&mut run);
        run.kill().unwrap();
        run.wait().unwrap();
        assert!(started && strays.all_die(), "{setting:?} as {user:?}");
    }
}

#[test]
fn an_agent_cannot_get_free_by_killing_its_supervisor() {
    let attempts =
        "for id in $(ls /proc/$PPID/task); do kill -KILL $id; kill -STOP $id; done; true";
    for (setting, user) in Setting::with_each_user(&Setting::CONFINED) {
        let strays = Strays::new();
        Outcome::of(&mut setting.run(user, &strays.project(attempts, "timeout: 60s"))).exits(0);
        assert_eq!(strays.alive(), 0, "{setting:?} as {user:?}");
    }
}

#[test]
fn an_agent_need_not_read_a_long_turn_before_it_talks() {
    let keys = format!("when: {}\nchecks: [contains: '300000']", "x".repeat(300_000));
    let project = Project::single("yes | head -c 300000 >&2; tr -cd x | wc -c", &keys);
    Outcome::of(&mut Setting::Bubblewrap.run(User::Current, &project)).exits(0);
}
