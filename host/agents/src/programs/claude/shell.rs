//! What Claude Code's shell runs before each command.

use std::io;
use std::path::Path;

use redfirst_core::shell::quoted;

use super::offer::entries;
use crate::Conversation;
use crate::home::{Folder, put_first};

const TURN_FILE: &str = "turn.sh";

pub fn install(config: &Folder, conversation: &mut Conversation<'_>) -> io::Result<()> {
    let first = conversation.env.get("PATH").and_then(|path| path.split(':').next());
    let is_granted = |folder: &&str| {
        conversation.policy.read.iter().any(|granted| Path::new(folder).starts_with(granted))
    };
    let mut lines = Vec::from_iter(first.filter(is_granted).map(prefer_stubs));
    // One process holds every turn, so the number cannot be in its environment.
    lines.push(format!(". {}", quoted(&config.path.join(TURN_FILE).to_string_lossy())));
    let file = config.write("shell.sh", &lines.join("\n"))?;
    conversation.suggest("CLAUDE_ENV_FILE", &file.to_string_lossy());
    Ok(())
}

pub fn begin_turn(config: &Folder, number: u32) -> io::Result<()> {
    config.write(TURN_FILE, &format!("export REDFIRST_TURN={number}\n")).map(drop)
}

/// It replaces programs such as `grep` and `rg` with functions, and brings the aliases and PATH of
/// the home's start-up files. Each of them would win over a stub.
fn prefer_stubs(folder: &str) -> String {
    let names =
        entries(folder.as_ref()).map(|(name, _)| quoted(&name)).collect::<Vec<_>>().join(" ");
    format!("{{ unalias -- {names}; unset -f -- {names}; }} 2>/dev/null\n{}", put_first(folder))
}
