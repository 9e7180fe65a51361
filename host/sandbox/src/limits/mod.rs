//! Limits the memory, processes and disk space that one trial may use.
//!
//! The thread that waits for a program also polls its processes and folders, so a trial that ends
//! before the first poll costs almost nothing. With a delegated cgroup, the kernel enforces limits
//! too.

mod cgroup;
mod disk;
mod meter;
mod open_files;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod platform;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod platform;

pub use disk::bytes_in;
pub use meter::{ExceededLimit, Meter, ResourceLimits};
pub(crate) use meter::{Metered, enforced};
pub(crate) use open_files::{callers_open_files, set_open_files};

/// Call this before any other process is started.
pub fn prepare() {
    open_files::raise_open_files();
    cgroup::delegated();
}
