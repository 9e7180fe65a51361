//! The async runtime that the whole process shares.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// The tasks mostly wait, so more threads would only slow down start-up.
const THREADS: usize = 2;

pub fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(THREADS).enable_all().build());
    RUNTIME.as_ref().map_err(io::Error::other)
}
