//! Raises the limit on open files, since each running trial needs a few dozen.

use std::io;
use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most that macOS grants, whatever its hard limit says.
const WANTED: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };

static CALLERS: LazyLock<Option<u64>> = LazyLock::new(|| getrlimit(Resource::Nofile).current);

pub fn raise_open_files() {
    let most = getrlimit(Resource::Nofile).maximum.map_or(WANTED, |hard| hard.min(WANTED));
    if CALLERS.is_some_and(|soft| soft < most) {
        // A failure is ignored, since most runs fit within the original limit.
        let _ = set_open_files(Some(most));
    }
}

/// The soft limit that redfirst was started with. Programs get it back, since one that uses
/// `select` breaks on a descriptor above 1023.
pub fn callers_open_files() -> Option<u64> {
    *CALLERS
}

/// Makes only system calls, so it may run between a fork and an exec.
pub fn set_open_files(soft: Option<u64>) -> io::Result<()> {
    Ok(setrlimit(Resource::Nofile, Rlimit { current: soft, ..getrlimit(Resource::Nofile) })?)
}
