//! What an agent is asked to do, and within which bounds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use redfirst_core::documents::Usage;
use redfirst_core::evidence::Redactor;
use redfirst_core::evidence::{TRAILING_PUNCTUATION, leading_command};
use redfirst_core::model::{Cause, TrialError};
use redfirst_core::suite::{AnswerRule, MockServer, Mode, Price, ScriptStep, Subject};
use redfirst_sandbox::confine::{Backend, Bounds, Policy, Sandbox};
use redfirst_sandbox::net::gateway::{Account, TracedFile, out_of_budget_message};

/// Its paths are as the agent sees them. `policy.mounts` gives the real ones.
#[derive(Clone)]
pub struct Conversation<'a> {
    pub sandbox: &'a Sandbox,
    /// The driver adds the model's endpoint and the agent's program.
    pub policy: Policy,
    /// The driver adds `REDFIRST_TURN`, credentials and the program's own settings.
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// A throwaway folder that the agent can write to.
    pub home: &'a Path,
    /// Where the subject is staged, under its paths in the project.
    pub subject_root: &'a Path,
    pub subject: &'a Subject,
    pub turns: &'a [String],
    /// The steps of a scripted model. None uses a real model.
    pub script: Option<&'a [ScriptStep]>,
    pub mode: Option<Mode>,
    pub answers: &'a [AnswerRule],
    /// Whether a check is about questions, so that the agent must be able to ask.
    pub reads_questions: bool,
    pub mcp: &'a BTreeMap<String, MockServer>,
    /// None leaves the agent all of its tools; an empty list, none.
    pub tools: Option<&'a [String]>,
    /// In dollars.
    pub budget: Option<f64>,
    /// Whether `budget` is only a share of `--max-spend`, whose purpose is to stop further
    /// requests.
    pub budget_is_share: bool,
    /// What the gateway draws each request's cost from.
    pub account: Option<&'a Account>,
    /// What the gateway goes by for the cap, if the agent has no price.
    pub guessed_price: Option<Price>,
    pub max_requests: Option<u64>,
    pub bounds: Bounds,
    /// Whether a command agent goes on to its next turn after a non-zero exit.
    pub accepts_exit: bool,
    /// The run's real credentials, to notice one that is passed on under another name.
    pub keys: &'a Redactor,
    /// The files whose text the gateway is to look for.
    pub traced: &'a [TracedFile],
}

impl Conversation<'_> {
    pub(super) fn is_last_turn(&self, turn: u32) -> bool {
        turn as usize == self.turns.len()
    }

    /// The most that the conversation may have cost at the end of this turn.
    pub(super) fn budget_after(&self, turn: u32) -> Option<f64> {
        // A conversation that is complete and paid for is not thrown away for the sake of the cap.
        if self.budget_is_share && self.is_last_turn(turn) { None } else { self.budget }
    }

    /// Whether redfirst answers the questions that the agent asks the user.
    pub(super) fn answers_questions(&self) -> bool {
        self.reads_questions || self.answers_plans()
    }

    pub(super) fn answers_plans(&self) -> bool {
        !self.answers.is_empty() || self.mode == Some(Mode::Plan)
    }

    pub(super) fn is_confined(&self) -> bool {
        self.sandbox.backend() != Backend::None
    }

    /// The working folder and those of its parents that are inside the trial's writable folders.
    pub(super) fn trial_folders(&self) -> impl Iterator<Item = &Path> {
        let is_own = |folder: &&Path| {
            self.policy.write.iter().any(|it| self.policy.mounts.real(folder).starts_with(it))
        };
        self.cwd.ancestors().take_while(is_own)
    }

    /// Where we find what the agent has at this path. It is empty if there is nothing.
    pub(super) fn real(&self, path: &Path) -> PathBuf {
        self.policy.mounts.resolve(path).unwrap_or_default()
    }

    pub(super) fn set_env(&mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) {
        self.env.insert(name.into(), value.as_ref().to_string_lossy().into_owned());
    }

    /// Sets the variable unless the user has already set it.
    pub(super) fn set_env_default(&mut self, name: &str, value: &str) {
        self.env.entry(name.into()).or_insert_with(|| value.into());
    }
}

pub(super) fn check_budget(usage: &Usage, budget: Option<f64>) -> Result<(), TrialError> {
    match usage.cost_usd.zip(budget) {
        Some((cost, budget)) if cost > budget + 1e-9 => {
            Err(TrialError::new(Cause::Budget, out_of_budget_message(cost, budget)))
        }
        _ => Ok(()),
    }
}

/// The slash command that a prompt starts with. A word that names a real file, like `/tmp`, is a
/// path.
pub(super) fn slash_command(prompt: &str) -> Option<&str> {
    let is_path = |word: &str| word.starts_with('/') && Path::new(word).exists();
    leading_command(prompt).filter(|word| !is_path(word.trim_end_matches(TRAILING_PUNCTUATION)))
}
