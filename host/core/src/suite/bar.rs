//! How many trials are run, and how many of them must pass.

use std::fmt;

use serde::{Deserialize, Serialize};

/// `1 <= needed <= trials`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bar {
    pub needed: u32,
    pub trials: u32,
}

impl Bar {
    pub const ONCE: Self = Self { needed: 1, trials: 1 };

    /// Scales the bar to another number of trials, rounding up so that it is never lowered.
    pub fn scaled(self, trials: u32) -> Self {
        let needed = (u64::from(self.needed) * u64::from(trials)).div_ceil(u64::from(self.trials));
        Self { needed: needed as u32, trials }
    }

    /// The smallest number of failures that makes a scenario red.
    pub fn min_failures_for_red(self) -> u32 {
        self.trials - self.needed + 1
    }
}

impl fmt::Display for Bar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.needed, self.trials)
    }
}

/// A bar as the user wrote it, before the number of trials is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarSpec {
    All,
    Majority,
    Exact(Bar),
}

impl BarSpec {
    pub fn of(self, trials: u32) -> Bar {
        match self {
            Self::All => Bar { needed: trials, trials },
            Self::Majority => Bar { needed: trials / 2 + 1, trials },
            Self::Exact(bar) => bar.scaled(trials),
        }
    }
}

/// `trials` and `bar`. A file overrides the project's, and a case overrides its file's.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub trials: u32,
    pub share: BarSpec,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_never_lowered_by_scaling_and_a_tie_is_no_majority() {
        let two_of_three = BarSpec::Exact(Bar { needed: 2, trials: 3 });
        assert_eq!([1, 3, 4, 6].map(|trials| two_of_three.of(trials).needed), [1, 2, 3, 4]);
        assert_eq!([1, 4, 5].map(|trials| BarSpec::Majority.of(trials).needed), [1, 3, 3]);
    }
}
