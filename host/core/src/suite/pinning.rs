//! Writes a pin into `redfirst.toml`, and leaves the rest of the file as it was.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::read::{decode_text, read_bytes};
use super::{CONFIG_FILE, Limits};
use crate::diagnostic::{Diagnostic, Place, mistake};

const BOM: &str = "\u{feff}";

/// An edited copy of the config, in a temporary file. Dropping it leaves the config unchanged.
pub struct PinEdit {
    draft: NamedTempFile,
    config: PathBuf,
    /// Without this lock, one of two concurrent edits would be lost.
    _lock: File,
}

impl PinEdit {
    pub fn prepare(
        root: &Path,
        name: &str,
        sha256: &str,
        address: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let lock = File::open(root).map_err(unwritable)?;
        // Some network file systems cannot lock a folder, and pinning must still work there.
        lock.lock().ok();
        let old = read_bytes(root, CONFIG_FILE, Limits::default().file_bytes)?;
        let mut text = pinned(&decode_text(&old, CONFIG_FILE)?, name, sha256, address)
            .map_err(|why| mistake!("cannot add the pin: {why}").at(&Place::file(CONFIG_FILE)))?;
        if old.windows(2).any(|pair| pair == b"\r\n") {
            text = text.replace('\n', "\r\n");
        }
        if old.starts_with(BOM.as_bytes()) {
            text.insert_str(0, BOM);
        }
        let write = || {
            let config = root.join(CONFIG_FILE).canonicalize()?;
            let mut draft = NamedTempFile::new_in(config.parent().unwrap_or(root))?;
            draft.write_all(text.as_bytes())?;
            draft.as_file().set_permissions(fs::metadata(&config)?.permissions())?;
            draft.as_file().sync_all()?;
            Ok(Self { draft, config, _lock: lock })
        };
        write().map_err(unwritable)
    }

    pub fn save(self) -> Result<(), Diagnostic> {
        self.draft.persist(self.config).map(drop).map_err(|failure| unwritable(failure.error))
    }
}

fn unwritable(error: io::Error) -> Diagnostic {
    mistake!("cannot write {CONFIG_FILE}: {error}")
}

fn pinned(text: &str, name: &str, sha256: &str, address: Option<&str>) -> Result<String, String> {
    let mut document = text.parse::<DocumentMut>().map_err(|error| error.message().to_owned())?;
    // Comments at the end belong to the last table, so a new one goes after them.
    let ending = document.trailing().as_str().unwrap_or_default().to_owned();
    let mut parent = Table::new();
    parent.set_implicit(true);
    let plugins = document.entry("plugins").or_insert(Item::Table(parent));
    let is_inline = plugins.is_inline_table();
    let plugins = plugins.as_table_like_mut().ok_or("`plugins` is not a table")?;
    let is_appended = !plugins.contains_key(name) && !is_inline;
    if is_appended {
        let mut pin = Table::new();
        let gap = if text.is_empty() { "" } else { "\n" };
        let line_end = if ending.is_empty() || ending.ends_with('\n') { "" } else { "\n" };
        pin.decor_mut().set_prefix(format!("{ending}{line_end}{gap}"));
        pin.set_position(Some(isize::MAX));
        plugins.insert(name, Item::Table(pin));
    }
    let pin = plugins.entry(name).or_insert(toml_edit::value(toml_edit::InlineTable::new()));
    let pin = pin.as_table_like_mut().ok_or("the old pin is not a table")?;
    set(pin, "sha256", sha256);
    match address {
        Some(address) => set(pin, "address", address),
        None => _ = pin.remove("address"),
    }
    if is_appended {
        document.set_trailing("");
    }
    Ok(document.to_string())
}

/// Keeps the comments around an old value.
fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    let mut new = Value::from(text);
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => _ = table.insert(key, Item::Value(new)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_pin_goes_last_however_the_others_are_written() {
        for old in [
            "# Mine.\n[defaults]\ntrials   = 3 # Few.\n# bar = '2/3'\n",
            "[plugins.b]\nsha256 = 'b'\n\n[policy]\n# max-scenarios = 9\n",
            "[plugins]\nb = {sha256 = 'b'}\n",
            "plugins.b.sha256 = 'b'\n",
            "# No line end",
        ] {
            let pin = "[plugins.\"a.1\"]\nsha256 = \"a\"\naddress = \"x\"\n";
            let new = pinned(old, "a.1", "a", Some("x")).unwrap();
            assert_eq!(new, format!("{}\n\n{pin}", old.trim_end()));
        }
    }

    #[test]
    fn an_old_pin_is_changed_where_it_stands() {
        let old = "[plugins.a] # Ours.\n# Checked.\nsha256  = 'b' # v1\naddress = 'x'\n[policy]\n";
        let new = "[plugins.a] # Ours.\n# Checked.\nsha256  = \"a\" # v1\n[policy]\n";
        assert_eq!(pinned(old, "a", "a", None).unwrap(), new);
    }

    #[test]
    fn an_inline_table_gains_an_inline_pin() {
        let new = pinned("plugins = {b = {sha256 = 'b'}}\n# End.\n", "a", "a", None).unwrap();
        assert_eq!(new, "plugins = {b = {sha256 = 'b'}, a = { sha256 = \"a\" } }\n# End.\n");
    }
}
