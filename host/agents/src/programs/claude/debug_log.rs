//! Claude Code's debug log, which has some facts that its stream lacks.

use crate::home::HomeFolder;

/// In its config folder.
pub const FILE: &str = "redfirst-debug.log";
const MAX_BYTES: u64 = 1 << 28;

#[derive(Default)]
pub struct DebugLog {
    /// The whole lines that have been read.
    pub text: String,
    offset: u64,
}

impl DebugLog {
    /// Returns the whole lines that are new. There are none if a wrapper dropped the flag for the log.
    pub fn read_on(&mut self, config: &HomeFolder) -> &str {
        let limit = MAX_BYTES.saturating_sub(self.offset);
        let bytes = config.read_from(FILE, self.offset, limit).unwrap_or_default();
        let end = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let start = self.text.len();
        self.offset += end as u64;
        self.text += &String::from_utf8_lossy(&bytes[..end]);
        &self.text[start..]
    }
}
