//! The file in the agent's home to which every mock appends the calls that it gets.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Conversation;
use crate::home::HomeFolder;

const FOLDERS: [&str; 2] = [".cache", "redfirst"];
const FILE: &str = "mock-calls.jsonl";
const MAX_BYTES: u64 = 1 << 28;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedCall {
    pub server: String,
    pub tool: String,
    pub arguments: Value,
    pub answer: String,
}

/// Makes an empty log, and returns its path.
pub fn create(conversation: &Conversation<'_>) -> io::Result<PathBuf> {
    let home = HomeFolder::home(conversation)?;
    FOLDERS.iter().try_fold(home, |folder, name| folder.make(name))?.write(FILE, "")
}

/// One write for each call keeps the lines of several mocks apart.
pub fn append(log: &Path, call: &LoggedCall) -> io::Result<()> {
    let line = serde_json::to_string(call)? + "\n";
    OpenOptions::new().append(true).open(log)?.write_all(line.as_bytes())
}

/// Empty if the log is gone. Whatever needed it is then an error.
pub fn read(conversation: &Conversation<'_>) -> Vec<LoggedCall> {
    let bytes = HomeFolder::home(conversation).and_then(|home| {
        let folder = FOLDERS.iter().try_fold(home, |folder, name| folder.open(name))?;
        folder.read_from(FILE, 0, MAX_BYTES)
    });
    let bytes = bytes.unwrap_or_default();
    let lines = bytes.split(|byte| *byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
}
