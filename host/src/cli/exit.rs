//! The exit codes.

use redfirst_core::verdict::Verdict;
use redfirst_runner::run::Signal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Green, proved, or a command that did what it was asked.
    Green,
    /// Red or unproved.
    Red,
    /// Bad usage, a bad file or an empty selection.
    NothingRun,
    Undecided,
    Interrupted,
    Terminated,
    /// The exit code of the user's command in `redfirst shell`.
    Passthrough(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Green => 0,
            Self::Red => 1,
            Self::NothingRun => 2,
            Self::Undecided => 3,
            Self::Interrupted => 130,
            Self::Terminated => 143,
            Self::Passthrough(code) => code,
        }
    }
}

impl From<Signal> for Exit {
    fn from(signal: Signal) -> Self {
        match signal {
            Signal::Interrupt => Self::Interrupted,
            Signal::Terminate => Self::Terminated,
        }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Green => Self::Green,
            Verdict::Red => Self::Red,
            Verdict::Undecided => Self::Undecided,
        }
    }
}
