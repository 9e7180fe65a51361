//! The files that an imported scenario starts with.

use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::files::join;
use redfirst_core::suite::load::files_below;
use redfirst_core::suite::paths::normalise;

use super::draft::ImportedScenario;
use super::importer::real_path_inside;

impl ImportedScenario {
    /// Adds the file or folder `name`, from the first base that has it, to the fixture at `to`.
    pub fn copy(&mut self, bases: &[&Path], name: &str, to: &str) {
        match files(bases, name, to) {
            Some(files) => self.fixture.extend(files),
            None => {
                self.leave_out_essential(format!("the file {name}, which is not with the evals"))
            }
        }
    }

    pub fn write(&mut self, path: &str, content: &str) {
        self.set_in("files", path, content);
    }
}

fn files(bases: &[&Path], name: &str, to: &str) -> Option<Vec<(String, PathBuf)>> {
    let (name, to) = (normalise(name).ok()?, normalise(to).ok()?);
    let base = bases.iter().find(|base| base.join(&name).exists())?.canonicalize().ok()?;
    let mut mistakes = Diagnostics::default();
    let names = if base.join(&name).is_dir() {
        files_below(&base, &name, &[], &mut mistakes)
    } else {
        vec![name.clone()]
    };
    let inside = |file: String| {
        let real = real_path_inside(&base, &file).filter(|real| real.is_file())?;
        let path = join(&to, file[name.len()..].trim_start_matches('/'));
        Some((if path.is_empty() { file.rsplit('/').next()?.into() } else { path }, real))
    };
    mistakes.into_result(names).ok()?.into_iter().map(inside).collect()
}
