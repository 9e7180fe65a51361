//! Puts the subject's instructions in the user's own file of them, which a program gives to its
//! sub-agents too.

use std::io;

use crate::Setup;

/// For a program that follows no imports.
pub fn install_text(setup: &Setup<'_>, file: &str) -> io::Result<()> {
    setup.staged.instructions.as_ref().map_or(Ok(()), |text| append(setup, file, text))
}

/// What a step left in the file is kept.
fn append(Setup { config, .. }: &Setup<'_>, file: &str, text: &str) -> io::Result<()> {
    config.write(file, format!("{}\n\n{text}", config.read_settings(file)?).trim_start()).map(drop)
}
