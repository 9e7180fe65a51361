//! A plugin's place in the oracles folder, and putting a file there.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::suite::Config;

use super::registry::Registry;
use super::source::PluginFile;

pub struct Destination {
    pub path: PathBuf,
    /// From the project's root.
    pub shown: String,
    size_limit: u64,
}

impl Destination {
    /// The file that `name` stands for today, however that is spelt, or else the one that it would.
    pub fn of(root: &Path, config: &Config, name: &str) -> Result<Self, Diagnostic> {
        let shown = match Registry::unpinned(root, config)?.file_of(name) {
            Some(shown) => shown,
            None if is_plain(name) => {
                Path::new(&config.oracles).join(format!("{name}.wasm")).display().to_string()
            }
            None => {
                return Err(mistake!("{name:?} cannot be a plugin's name").remedy(
                    "choose one with `oracle add --name`: letters, digits, and after the first also `-`, `_` and `.`",
                ));
            }
        };
        Ok(Self { path: root.join(&shown), shown, size_limit: config.limits.plugin_bytes })
    }

    /// Whether the file has this digest. None if there is no file.
    pub fn holds(&self, sha256: &str) -> Option<bool> {
        self.path.symlink_metadata().ok()?;
        let file = PluginFile::new(self.path.clone(), self.shown.clone(), self.size_limit);
        Some(file.sha256() == Ok(sha256))
    }

    /// The file appears whole or not at all.
    pub fn store(&self, wasm: &[u8]) -> Result<(), Diagnostic> {
        let write = || -> io::Result<()> {
            let folder = self.path.parent().unwrap_or(&self.path);
            fs::create_dir_all(folder)?;
            let usual = Permissions::from_mode(0o666);
            let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
            draft.write_all(wasm)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(&self.path).map(drop)?)
        };
        write().map_err(|error| mistake!("cannot write {}: {error}", self.shown))
    }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}
