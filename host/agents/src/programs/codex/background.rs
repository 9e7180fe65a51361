//! `codex exec` kills its running commands and sub-agents as soon as a turn ends, where a person's
//! session lets them go on. So a Stop hook of ours keeps the turn open for them, for a while.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use redfirst_core::evidence::BACKGROUND_WAIT;
use redfirst_core::model::LenientJson;
use redfirst_core::shell::quoted;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::home::HomeFolder;

/// The hook waits for as long as this file is there.
const BUSY: &str = "busy";
/// The hook writes this file when it starts to wait.
const WAITING: &str = "waiting";
/// Codex's name for the first Stop hook that is given as a flag.
const HOOK_KEY: &str = "/<session-flags>/config.toml:stop:0:0";
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The wait at the end of one turn.
pub struct BackgroundWait {
    folder: HomeFolder,
    /// The stream's ids of the commands that are running.
    running: BTreeSet<String>,
    /// The stream does not show when sub-agents end.
    has_subagents: bool,
    is_busy: bool,
    began: Option<Instant>,
    checked: Instant,
    is_over: bool,
}

pub enum WaitEvent {
    Nothing,
    Began,
    /// It is time to see whether any work is left, and to `end` the wait if not.
    Due,
}

impl BackgroundWait {
    pub fn new(codex_home: &HomeFolder) -> io::Result<Self> {
        let folder = codex_home.make("background")?;
        [BUSY, WAITING].iter().try_for_each(|file| folder.remove(file))?;
        let (running, has_subagents, is_busy, began, is_over) = Default::default();
        Ok(Self {
            folder,
            running,
            has_subagents,
            is_busy,
            began,
            checked: Instant::now(),
            is_over,
        })
    }

    /// The setting, for `-c`, that adds the hook. Its hash marks this one hook as reviewed.
    pub fn setting(&self) -> String {
        let [busy, waiting] =
            [BUSY, WAITING].map(|it| quoted(&self.folder.path.join(it).to_string_lossy()));
        // `command -p` passes over a scenario's stub of `sleep`.
        let command = format!(
            "[ -e {busy} ] || exit 0; echo >{waiting}; while [ -e {busy} ]; do command -p sleep 0.2; done"
        );
        let timeout = 2 * BACKGROUND_WAIT.as_secs();
        // The keys are in order, as Codex hashes them.
        let hooks =
            json!([{ "async": false, "command": command, "timeout": timeout, "type": "command" }]);
        let hash = Sha256::digest(json!({ "event_name": "stop", "hooks": hooks }).to_string());
        let state = json!({ HOOK_KEY: { "trusted_hash": format!("sha256:{hash:x}") } });
        let table = toml::Value::try_from(json!({ "Stop": [{ "hooks": hooks }], "state": state }));
        format!("hooks={}", table.map_or("{}".into(), |table| table.to_string()))
    }

    /// Follows an event of the stream.
    pub fn read(&mut self, event: &Value) -> io::Result<()> {
        let (item, id) = (&event["item"], event["item"]["id"].text());
        match (event["type"].text(), item["type"].text()) {
            ("item.started", "command_execution") => drop(self.running.insert(id.into())),
            ("item.completed", "command_execution") => drop(self.running.remove(id)),
            (_, "collab_tool_call") => self.has_subagents = true,
            _ => {}
        }
        self.set_busy(!self.is_over && (self.has_subagents || !self.running.is_empty()))
    }

    pub fn poll(&mut self) -> io::Result<WaitEvent> {
        match self.began {
            _ if !self.is_busy => {}
            None if self.folder.read_settings(WAITING)?.is_empty() => {}
            None => {
                self.began = Some(Instant::now());
                return Ok(WaitEvent::Began);
            }
            Some(began) if began.elapsed() >= BACKGROUND_WAIT => self.end()?,
            Some(_) if self.checked.elapsed() >= CHECK_INTERVAL => {
                self.checked = Instant::now();
                return Ok(WaitEvent::Due);
            }
            Some(_) => {}
        }
        Ok(WaitEvent::Nothing)
    }

    pub fn end(&mut self) -> io::Result<()> {
        self.is_over = true;
        self.set_busy(false)
    }

    /// How long the turn was kept open.
    pub fn length(&self) -> Duration {
        self.began.map_or(Duration::ZERO, |began| began.elapsed().min(BACKGROUND_WAIT))
    }

    fn set_busy(&mut self, is_busy: bool) -> io::Result<()> {
        match (std::mem::replace(&mut self.is_busy, is_busy), is_busy) {
            (false, true) => self.folder.write(BUSY, "").map(drop),
            (true, false) => self.folder.remove(BUSY),
            _ => Ok(()),
        }
    }
}
