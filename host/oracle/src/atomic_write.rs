//! Writes a file so that it appears whole or not at all.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub fn write_atomically(path: &Path, mode: u32, bytes: &[u8]) -> io::Result<()> {
    let (folder, permissions) = (path.parent().unwrap_or(path), Permissions::from_mode(mode));
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(bytes)?;
    // Otherwise a power cut could leave a file with the right name and metadata but no content.
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
