//! Logic with a third value, for what the record leaves open.

use std::ops::Not;

/// In this order, so that `min` is "and" and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maybe {
    No,
    Perhaps,
    Yes,
}

pub fn any(all: impl IntoIterator<Item = Maybe>) -> Maybe {
    let mut found = Maybe::No;
    for one in all {
        found = found.max(one);
        if found == Maybe::Yes {
            break;
        }
    }
    found
}

impl From<bool> for Maybe {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Not for Maybe {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Perhaps => Self::Perhaps,
            Self::Yes => Self::No,
        }
    }
}
