//! Linux paths and constants that the rest of the sandbox uses.

use std::io;

use redfirst_core::files::Owner;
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
pub const FIRST_X32_CALL: u32 = 0x4000_0000;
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

/// While this exists, the thread opens files as the user that programs run as. In a container, root
/// may be unable to inspect another user's process.
pub struct ActingAs(Owner);

impl ActingAs {
    pub fn new(owner: Owner) -> Self {
        Self(owner.map(Self::swap))
    }

    fn swap((uid, gid): (u32, u32)) -> (u32, u32) {
        // SAFETY: the calls take only numbers, and change only this thread.
        unsafe { (libc::setfsuid(uid).cast_unsigned(), libc::setfsgid(gid).cast_unsigned()) }
    }
}

impl Drop for ActingAs {
    fn drop(&mut self) {
        self.0.map(Self::swap);
    }
}

pub fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
