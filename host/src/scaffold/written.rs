//! Creates files, and records what was created.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_report::escape;
use serde::Serialize;

pub const REGULAR: u32 = 0o666;
pub const EXECUTABLE: u32 = 0o777;

/// What `init` or `import` did. Paths are relative to the project's root.
#[derive(Debug, Default, Serialize)]
pub struct Written {
    pub created: Vec<String>,
    /// Already there, and left as they were.
    pub kept: Vec<String>,
    /// What `import` could not carry over.
    pub left_out: Vec<String>,
    /// What the user should do now.
    pub next: Vec<String>,
}

impl Written {
    pub fn text(&self) -> String {
        let Self { created, kept, left_out, next } = self;
        let groups = [("created", created), ("kept", kept), ("left out", left_out), ("next", next)];
        let lines =
            groups.into_iter().flat_map(|(label, all)| all.iter().map(move |it| (label, it)));
        lines
            .map(|(label, it)| format!("{label:>8}  {}\n", escape(&it.replace('\n', " "))))
            .collect()
    }

    pub(super) fn create(
        &mut self,
        root: &Path,
        file: &str,
        content: &[u8],
        mode: u32,
    ) -> Result<(), Diagnostic> {
        let path = root.join(file);
        let failed = |error| mistake!("cannot write {file}: {error}");
        fs::create_dir_all(path.parent().unwrap_or(root)).map_err(failed)?;
        match OpenOptions::new().write(true).create_new(true).mode(mode).open(&path) {
            Ok(mut opened) => {
                // A partly written file is removed, since the next attempt would keep it.
                let written = opened.write_all(content);
                written.inspect_err(|_| drop(fs::remove_file(&path))).map_err(failed)?;
                self.created.push(file.into());
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.kept.push(file.into()),
            Err(error) => return Err(failed(error)),
        }
        Ok(())
    }
}
