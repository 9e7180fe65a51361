//! The ways in which a check can end.

use serde::Serialize;

use crate::protocol::{Damage, Details, Edit, Plan, Trait};

pub type Result<T, E = Stop> = std::result::Result<T, E>;

/// The answer of a check that could be made.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub passed: bool,
    /// For a pass, what was examined. For a failure, what is wrong and where.
    pub message: String,
    pub details: Details,
}

impl Finding {
    pub fn new(passed: bool, message: impl Into<String>) -> Self {
        Self { passed, message: message.into(), details: Details::default() }
    }

    pub fn pass(message: impl Into<String>) -> Self {
        Self::new(true, message)
    }

    pub fn fail(message: impl Into<String>) -> Self {
        Self::new(false, message)
    }

    /// The file that this is about. With [`line`](Self::line), it places a CI annotation.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.details.path = Some(path.into());
        self
    }

    /// Counted from 1.
    pub fn line(mut self, line: usize) -> Self {
        self.details.line = u32::try_from(line).ok();
        self
    }

    /// Two short texts, to be shown as a diff.
    pub fn diff(mut self, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        self.details.expected = Some(expected.into());
        self.details.actual = Some(actual.into());
        self
    }

    /// Why this pass could not have been a failure. `run` warns of it, and `prove` finds it.
    pub fn moot(mut self, why: impl Into<String>) -> Self {
        self.details.moot = Some(why.into());
        self
    }

    /// What the user should know though it changes no verdict. Each line is a warning of the run.
    pub fn warn(mut self, text: impl Into<String>) -> Self {
        self.details.warning = Some(text.into());
        self
    }

    /// Whether nothing that the agent did next could undo this failure. If so it fails even a trial
    /// that broke off. That is true of a banned call or word, and never of something still to do.
    pub fn lasting(mut self, is_lasting: bool) -> Self {
        self.details.lasting = is_lasting && !self.passed;
        self
    }
}

/// Ends a check early, through `?`. A string converts to `Error`, and a finding to `Failed`.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The check fails, as when the file that it reads is gone.
    Failed(Box<Finding>),
    /// The check could not be made. This never counts against the agent, and never as a pass.
    Error(String),
}

impl Stop {
    /// Turns an early failure back into a finding, which leaves only errors as `Err`.
    pub fn settle(outcome: Result<Finding>) -> Result<Finding, String> {
        match outcome {
            Ok(finding) => Ok(finding),
            Err(Self::Failed(finding)) => Ok(*finding),
            Err(Self::Error(message)) => Err(message),
        }
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Failed(Box::new(finding))
    }
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Error(message)
    }
}

impl From<&str> for Stop {
    fn from(message: &str) -> Self {
        Self::Error(message.to_owned())
    }
}

impl Plan {
    pub fn with(mut self, property: Trait) -> Self {
        if !self.traits.contains(&property) {
            self.traits.push(property);
        }
        self
    }
}

impl Damage {
    pub fn new(summary: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { summary: summary.into(), edits: edits.into_iter().collect() }
    }
}

impl Edit {
    pub fn write(at: &str, path: &str, text: impl Into<String>) -> Self {
        Self::WriteFile { at: at.to_owned(), path: path.to_owned(), text: text.into() }
    }

    pub fn remove(at: &str, path: &str) -> Self {
        Self::RemoveFile { at: at.to_owned(), path: path.to_owned() }
    }

    /// # Panics
    /// If `value` has no form in JSON. Every type in [`documents`](crate::documents) has one.
    pub fn document(name: &str, value: &impl Serialize) -> Self {
        let value = serde_json::to_value(value).expect("a document is JSON");
        Self::SetDocument { name: name.to_owned(), value }
    }
}
