//! The exit codes.

use crate::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Exit {
    /// Green, proved, or a command that did what it was asked.
    Green = 0,
    /// Red or unproved.
    Red = 1,
    /// Bad usage, a bad file or an empty selection.
    NothingRun = 2,
    Undecided = 3,
    Interrupted = 130,
    Terminated = 143,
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
