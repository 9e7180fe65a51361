//! What Claude Code's shell runs before each command.

use std::io;
use std::path::Path;

use itertools::Itertools;
use redfirst_core::shell::quoted;

use super::skill_sources::entries;
use crate::Setup;
use crate::home::prepend_path;

pub fn install(setup: &mut Setup<'_>) -> io::Result<()> {
    let turn_file = setup.write_turn_file(1)?;
    let Setup { conversation, config, .. } = setup;
    let first = conversation.env.get("PATH").and_then(|path| path.split(':').next());
    let is_granted = |folder: &&str| {
        conversation.policy.read.iter().any(|granted| Path::new(folder).starts_with(granted))
    };
    let mut lines = Vec::from_iter(first.filter(is_granted).map(prefer_stubs));
    lines.push(format!(". {}", quoted(&turn_file.to_string_lossy())));
    let file = config.write("shell.sh", &lines.join("\n"))?;
    conversation.set_env_default("CLAUDE_ENV_FILE", &file.to_string_lossy());
    Ok(())
}

/// Claude Code replaces programs such as `grep` and `rg` with shell functions, and loads aliases
/// and PATH from the home's start-up files. Any of those would hide a stub.
fn prefer_stubs(folder: &str) -> String {
    let names = entries(folder.as_ref()).map(|(name, _)| quoted(&name)).join(" ");
    format!("{{ unalias -- {names}; unset -f -- {names}; }} 2>/dev/null\n{}", prepend_path(folder))
}
