//! The exit codes.

use redfirst_core::verdict::Verdict;
use redfirst_runner::run::Signal;

/// Only `redfirst shell` has other codes than these, since it passes on its command's.
pub struct Exit(pub u8);

impl Exit {
    /// Green, proved, or a command that did what it was asked.
    pub const GREEN: Self = Self(0);
    /// Red or unproved.
    pub const RED: Self = Self(1);
    /// Bad usage, a bad file or an empty selection.
    pub const NOTHING_RUN: Self = Self(2);
    pub const UNDECIDED: Self = Self(3);
}

/// As a shell reports it: 130 for SIGINT, and 143 for SIGTERM.
impl From<Signal> for Exit {
    fn from(signal: Signal) -> Self {
        Self(128 + signal as u8)
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Green => Self::GREEN,
            Verdict::Red => Self::RED,
            Verdict::Undecided => Self::UNDECIDED,
        }
    }
}
