//! What Claude Code's shell runs before each command.

use std::io;
use std::path::Path;

use crate::agent::Conversation;
use crate::agent::home::{Folder, quoted};

/// It replaces these programs with shell functions, which would win over a stub.
const SHADOWED: [&str; 4] = ["grep", "find", "rg", "pkill"];
const TURN_FILE: &str = "turn.sh";

pub struct ShellSetup {
    config: Folder,
}

impl ShellSetup {
    pub fn install(config: Folder, conversation: &mut Conversation<'_>) -> io::Result<Self> {
        let first = conversation.env.get("PATH").and_then(|path| path.split(':').next());
        let is_granted = |folder: &&Path| {
            conversation.policy.read.iter().any(|granted| folder.starts_with(granted))
        };
        let stubs = first.map(Path::new).filter(is_granted);
        let stubbed =
            SHADOWED.iter().filter(|name| stubs.is_some_and(|all| all.join(name).exists()));
        let mut lines: Vec<_> =
            stubbed.map(|name| format!("unset -f {name} 2>/dev/null")).collect();
        // One process holds every turn, so the number cannot be in its environment.
        lines.push(format!(". {}", quoted(&config.path.join(TURN_FILE).to_string_lossy())));
        let file = config.write("shell.sh", &lines.join("\n"))?;
        conversation.suggest("CLAUDE_ENV_FILE", &file.to_string_lossy());
        Ok(Self { config })
    }

    pub fn begin_turn(&self, number: u32) -> io::Result<()> {
        self.config.write(TURN_FILE, &format!("export REDFIRST_TURN={number}\n")).map(drop)
    }
}
