//! What to start, within which bounds, and how it ended.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redfirst_core::model::Cancel;

use super::Loopback;

type Env = BTreeMap<String, String>;

/// What a program gets beyond the system's folders and those on `PATH`. Paths are absolute, and
/// the same inside as outside. One that does not exist grants nothing.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub read: Vec<PathBuf>,
    /// All that lies in one of these is writable, even if `read` names it too.
    pub write: Vec<PathBuf>,
    /// Each is `HOST[:PORT]`.
    pub hosts: Vec<String>,
    /// Where the trial's services are, if it has any.
    pub loopback: Option<Arc<Loopback>>,
}

/// What a program is to its trial.
pub enum Part {
    Plain,
    /// Others will call it.
    Service,
    /// A person works with it, through this stdin, stdout and stderr.
    Attended([OwnedFd; 3]),
}

#[derive(Clone)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The whole environment, less the proxy's variables. It never appears on a command line.
    pub env: Env,
    pub cwd: PathBuf,
    pub policy: Policy,
}

impl Launch {
    pub fn shell(script: &str, env: Env, cwd: PathBuf, policy: Policy) -> Self {
        Self { program: "/bin/sh".into(), args: vec!["-c".into(), script.into()], env, cwd, policy }
    }
}

#[derive(Clone, Debug)]
pub struct Bounds {
    pub deadline: Instant,
    /// Bytes of stdout and stderr together.
    pub max_output: u64,
    pub cancel: Cancel,
}

impl Bounds {
    /// A century stands in for it.
    pub fn never() -> Instant {
        Instant::now() + Duration::from_secs(1 << 32)
    }

    /// For a short errand of redfirst's own.
    pub fn within(patience: Duration) -> Self {
        Self { deadline: Instant::now() + patience, max_output: 1 << 20, cancel: Cancel::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Each `HOST:PORT` that the proxy turned down, once.
    pub refused: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    OutputLimit,
    Cancelled,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exited(code),
            None => Self::Signalled(status.signal().unwrap_or(libc::SIGKILL)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Without its line feed.
    Line(Vec<u8>),
    /// No whole line came in the time given.
    Quiet,
    /// The program is over, or a bound was reached: `finish` says which.
    End,
}
