//! macOS paths and constants that the rest of the sandbox uses.

use std::io;

use rustix::net::RecvFlags;

pub const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/etc",
    "/opt",
    "/nix/store",
    // Not all of /System, because the user's files are also under /System/Volumes/Data.
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
    "/System/iOSSupport",
    "/Library/Apple",
    "/Library/Application Support/ClaudeCode",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Library/Java",
    "/Library/Perl",
    "/Library/Python",
    "/Library/Ruby",
    "/Library/Preferences/Logging",
    "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/Applications/Xcode.app",
    "/var/db/DarwinDirectory",
    "/var/db/dyld",
    "/var/db/timezone",
    "/var/select",
];
pub const OPEN_DESCRIPTORS: &str = "/dev/fd";
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::empty();

/// macOS lets no process adopt orphans.
pub fn become_supervisor() -> io::Result<()> {
    Ok(())
}

/// Orphans go to launchd, so a process that has left the program's group cannot be found.
pub fn end_descendants() {
    super::user_folders::remove_own();
}
