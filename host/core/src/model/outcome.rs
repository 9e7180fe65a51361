//! The outcomes of trials and checks, and the causes of errors.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Fail,
    #[default]
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckRole {
    Requires,
    #[default]
    Check,
    Judge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckOutcome {
    Pass,
    Fail,
    #[default]
    Error,
    /// A program that the check `needs` is missing, or it is a criterion under `--no-judge`.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialError {
    pub cause: Cause,
    /// What happened and, where there is one, the remedy.
    pub message: String,
}

impl TrialError {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }
}

/// Why a trial ended in an error instead of a pass or a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The workspace could not be made or read, or a program could not be started.
    Harness,
    StepFailed,
    /// A service died, or never became ready.
    ServiceFailed,
    /// The agent died, exited badly, or wrote something that could not be understood.
    Crashed,
    TimedOut,
    /// Too much output, too many files, or the agent's own turn limit.
    Limit,
    /// An answer ended at a token limit or a filter, or the server cut the prompt.
    CutShort,
    /// The agent used up its budget.
    Budget,
    /// The agent used up a budget that was a share of `--max-spend`.
    SpendCap,
    RateLimit,
    /// A failed login, or an account out of credit.
    Auth,
    /// A server error or a dropped connection. A retry may succeed.
    ApiUnavailable,
    /// The trial timed out before the API had begun any answer.
    ApiStalled,
    /// The API refused the request itself.
    ApiRefused,
    SubjectNotLoaded,
    /// A hook or an MCP server could not run.
    SubjectDead,
    /// A turn did not reach the model as intended, or got neither text nor a tool call.
    NoAnswer,
    /// The agent asked a question or proposed a plan that no rule of `answers` matches.
    Unanswered,
    /// Another model took over the main conversation.
    ModelChanged,
    /// The script ran out, could not be played, or was not played to its end.
    Script,
    ToolDenied,
    RequirementUnmet,
    /// An oracle could not make its check.
    Check,
    Judge,
    /// Every check was skipped or, under `--strict`, some were; or the scenario lists `missing-checks`.
    Skipped,
    Interrupted,
    DiskFull,
}

impl From<std::io::Error> for TrialError {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let cause = match error.kind() {
            FileTooLarge if error.raw_os_error().is_none() => Cause::Limit,
            StorageFull | QuotaExceeded | FileTooLarge => Cause::DiskFull,
            _ => Cause::Harness,
        };
        Self::new(cause, error.to_string())
    }
}

/// Builds a `TrialError` from the name of a cause and the arguments of `format!`.
#[macro_export]
macro_rules! trial_error { ($cause:ident, $($message:tt)+) => { $crate::model::TrialError::new($crate::model::Cause::$cause, format!($($message)+)) }; }

pub use trial_error;
