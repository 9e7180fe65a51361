//! The process's one runtime.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// Its tasks mostly wait, and each further thread would only slow the start.
const THREADS: usize = 2;

pub fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(THREADS).enable_all().build());
    RUNTIME.as_ref().map_err(io::Error::other)
}
