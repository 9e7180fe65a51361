//! The modes, extended attributes and flags of the folders that we prepare for a program.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::io;

use cap_std::fs::{Dir, MetadataExt};
use redfirst_core::files::{WalkAction, flags_of, set_mode, walk};

/// Lets another uid read a tree without owning it, so that it cannot change the modes. Write access
/// is removed, since it would allow setting times and extended attributes.
pub(super) fn make_world_readable(dir: &Dir) -> io::Result<()> {
    set_mode(dir, ".", 0o755)?;
    walk(dir, &mut |found| {
        let mode = found.meta.mode() & !0o022;
        if !found.meta.is_symlink() {
            let for_others = if mode & 0o100 == 0 { 0o044 } else { 0o055 };
            set_mode(found.parent, found.name, mode | for_others)?;
        }
        Ok(WalkAction::Descend)
    })
}

/// Fails if a program has set extended attributes on a folder, or changed its `chattr` flags from
/// `flags`. Such a folder must be replaced and not reused.
pub(super) fn require_no_attributes(folder: &std::fs::File, flags: u32) -> io::Result<()> {
    let mut names = [0; 1024];
    let length = rustix::fs::flistxattr(folder, &mut names[..])
        .unwrap_or_else(|error| if error == rustix::io::Errno::RANGE { usize::MAX } else { 0 });
    let is_set_by_programs =
        |name: &[u8]| name.starts_with(b"user.") || name.starts_with(b"system.posix");
    let has_attributes =
        names.get(..length).is_none_or(|names| names.split(|b| *b == 0).any(is_set_by_programs));
    if has_attributes || flags_of(folder) != flags {
        return Err(io::Error::other("the folder has extended attributes or flags"));
    }
    Ok(())
}
