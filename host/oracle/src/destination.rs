//! The path of a plugin in the oracles folder, and how a file is installed there.

use std::fs;
use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::suite::Config;

use super::atomic_write::write_atomically;
use super::registry::OracleRegistry;
use super::source::PluginFile;

pub struct PluginDestination {
    pub path: PathBuf,
    /// The path relative to the project's root.
    pub shown: String,
    size_limit: u64,
}

impl PluginDestination {
    /// The existing plugin that `name` matches, in any spelling, or else the path for a new one.
    pub fn of(root: &Path, config: &Config, name: &str) -> Result<Self, Diagnostic> {
        let shown = match OracleRegistry::unpinned(root, config)?.file_of(name) {
            Some(shown) => shown,
            None if is_valid_name(name) => {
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
    pub fn has_sha256(&self, sha256: &str) -> Option<bool> {
        self.path.symlink_metadata().ok()?;
        let file = PluginFile::new(self.path.clone(), self.shown.clone(), self.size_limit);
        Some(file.sha256() == Ok(sha256))
    }

    pub fn store(&self, wasm: &[u8]) -> Result<(), Diagnostic> {
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))
            .and_then(|()| write_atomically(&self.path, 0o666, wasm))
            .map_err(|error| mistake!("cannot write {}: {error}", self.shown))
    }
}

fn is_valid_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}
