//! How much of the machine one trial may take: memory, processes and disk.
//!
//! The thread that waits for a program also looks at its processes and folders, so a trial that is
//! over before the first look costs next to nothing. A delegated cgroup adds the kernel's own limits.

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

pub use cgroup::{Cgroup, Cgroups};
pub use disk::bytes_in;
pub use meter::{Allowance, Excess, Meter, Metered, enforced};
pub use open_files::{callers_open_files, set_open_files};

/// Call this before any other process is started.
pub fn prepare() {
    open_files::raise_open_files();
    Cgroups::delegated();
}
