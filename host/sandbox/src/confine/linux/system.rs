//! Linux paths and constants that the rest of the sandbox uses.

use std::io;

use rustix::net::RecvFlags;
use rustix::process::{getegid, geteuid};

use crate::confine::view::View;

pub const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/var/lib/ca-certificates",
    "/sys/devices/system/cpu",
];
pub const OPEN_DESCRIPTORS: &str = "/proc/self/fd";
pub const SHARED_MEMORY: &str = "/dev/shm";
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;

/// Unlike most uids, this one has a name on nearly every system, which some programs insist on.
pub const NOBODY: (u32, u32) = (65534, 65534);

/// The uid and gid that a program sees itself as.
pub fn ids_inside() -> (u32, u32) {
    if geteuid().is_root() { NOBODY } else { (geteuid().as_raw(), getegid().as_raw()) }
}

/// Whether the project or the trials are under /dev/shm. If so, it must not be granted, or hidden
/// by a new mount.
pub fn uses_shared_memory(view: &View) -> bool {
    view.rules.keys().chain([&view.project]).any(|path| path.starts_with(SHARED_MEMORY))
}

pub fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
