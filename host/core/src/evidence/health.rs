//! Whether the model answered, and whether the subject's hooks, servers and skills worked. These
//! are only the facts: the scenario that grades the trial decides which of them are errors.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::documents::HookRun;

pub const TRAILING_PUNCTUATION: [char; 5] = [',', '.', ';', '!', '?'];
/// How long background tasks may go on after the last turn.
pub const BACKGROUND_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionHealth {
    pub hooks: Vec<HookRun>,
    /// Whether the agent does not report its hooks. If so, an empty `hooks` does not mean that none
    /// ran.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_hooks: bool,
    pub dead: Vec<FailedPart>,
    pub silences: Vec<UnansweredTurn>,
    /// The model that was asked for, if another one answered.
    pub asked_model: Option<String>,
    /// The command or description of each background task that was still going when the trial ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub background_killed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedPart {
    pub part: PartKind,
    /// A hook's event, or a server's or skill's name.
    pub name: String,
    pub said: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartKind {
    Hook,
    Server,
    Skill,
}

/// A turn that did not get the answer that it asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnansweredTurn {
    pub turn: u32,
    pub why: UnansweredReason,
    /// What the agent's program said instead. For an unknown command, the most similar known one.
    pub said: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnansweredReason {
    /// A hook kept the prompt from the model.
    Blocked,
    /// The prompt starts with a command that does not exist, so the model got it as plain text.
    UnknownCommand,
    /// The program answered a command of its own, such as `/model`.
    OwnCommand,
    /// The model was never asked, or gave neither text nor a call.
    Unanswered,
}

impl SessionHealth {
    pub fn unanswered_turn(&self, turn: u32) -> Option<&UnansweredTurn> {
        self.silences.iter().find(|silence| silence.turn == turn)
    }

    /// Records a failed part. Each is kept once, with the last reason that was given.
    pub fn record_failure(&mut self, part: PartKind, name: &str, said: &str) {
        let said = said.trim().to_owned();
        match self.dead.iter_mut().find(|known| known.part == part && known.name == name) {
            Some(known) => known.said = said,
            None => self.dead.push(FailedPart { part, name: name.into(), said }),
        }
    }

    /// Every string that came from outside redfirst, for redaction.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let outputs = self.hooks.iter_mut().map(|hook| &mut hook.output);
        let dead = self.dead.iter_mut().flat_map(|dead| [&mut dead.name, &mut dead.said]);
        let silences = self.silences.iter_mut().map(|silence| &mut silence.said);
        outputs.chain(dead).chain(silences).chain(&mut self.background_killed)
    }
}

/// The `/name` or `$name` that a prompt starts with, including any punctuation right after it.
pub fn leading_command(prompt: &str) -> Option<&str> {
    let word = prompt.split(char::is_whitespace).next()?;
    let name = word.strip_prefix(['/', '$'])?.trim_end_matches(TRAILING_PUNCTUATION);
    let is_name = name.chars().all(|one| one.is_alphanumeric() || "-_:".contains(one));
    (is_name && name.contains(char::is_alphabetic)).then_some(word)
}
