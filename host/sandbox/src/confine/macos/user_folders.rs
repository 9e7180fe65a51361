//! The per-user temp and cache folders, which `mktemp` and `xcrun` use whatever TMPDIR says.
//!
//! They hold the user's own files, and the cache that tells `/usr/bin/git` which program to run. So
//! each program gets its own subfolder in them, and a variable makes the system's libraries use it.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const VARIABLE: &str = "DIRHELPER_USER_DIR_SUFFIX";
const FOLDERS: [libc::c_int; 3] =
    [libc::_CS_DARWIN_USER_TEMP_DIR, libc::_CS_DARWIN_USER_CACHE_DIR, libc::_CS_DARWIN_USER_DIR];

/// A supervisor starts only one program, so its process id is unique enough.
pub fn suffix() -> String {
    format!("redfirst-{}", std::process::id())
}

pub fn remove_own() {
    for folder in FOLDERS.into_iter().filter_map(locate) {
        let _ = std::fs::remove_dir_all(folder.join(suffix()));
    }
}

fn locate(name: libc::c_int) -> Option<PathBuf> {
    let mut path = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the call writes at most the buffer's length.
    let length = unsafe { libc::confstr(name, path.as_mut_ptr().cast(), path.len()) };
    let path = CStr::from_bytes_with_nul(path.get(..length)?).ok()?;
    Some(OsStr::from_bytes(path.to_bytes()).into())
}
