//! `count`, `min` and `max`.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// How many there must be. With none of the three given, at least one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Counts {
    /// Exactly this many, in total.
    pub count: Option<u32>,
    /// At least this many, in total.
    pub min: Option<u32>,
    /// At most this many, in total. Without `min`, none is fine too.
    pub max: Option<u32>,
}

impl Counts {
    /// More than this are never made up to damage a check.
    const MOST_INVENTED: usize = 10_000;

    pub fn validate(&self) -> Result<(), String> {
        match (self.count, self.min, self.max) {
            (Some(_), Some(_), _) | (Some(_), _, Some(_)) => {
                Err("`count`: give either `count`, or `min` and `max`".into())
            }
            (_, Some(min), Some(max)) if min > max => {
                Err(format!("`min`: {min} is more than `max`, {max}, so nothing could pass"))
            }
            _ => Ok(()),
        }
    }

    pub fn are_given(&self) -> bool {
        *self != Self::default()
    }

    pub fn least(&self) -> usize {
        self.count.or(self.min).unwrap_or(self.max.is_none().into()) as usize
    }

    pub fn most(&self) -> Option<usize> {
        self.count.or(self.max).map(|most| most as usize)
    }

    pub fn allow(&self, found: usize) -> bool {
        found >= self.least() && !self.is_exceeded(found)
    }

    pub fn is_exceeded(&self, found: usize) -> bool {
        self.most().is_some_and(|most| found > most)
    }

    /// How many more than `found` would be one too many, if a damage can add that many.
    pub fn excess(&self, found: usize) -> Option<usize> {
        let more = self.most()?.saturating_add(1).saturating_sub(found);
        (more <= Self::MOST_INVENTED).then_some(more)
    }

    /// Whether the only limit is a `max` too high to reach, so that damage which removes things
    /// would pass and wrongly show the check to be vacuous.
    pub fn is_beyond_damage(&self, found: usize) -> bool {
        self.least() == 0 && self.most().is_some() && self.excess(found).is_none()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.least(), self.most()) {
            (least, None) => write!(out, "at least {least}"),
            (least, Some(most)) if least == most => write!(out, "exactly {most}"),
            (0, Some(most)) => write!(out, "at most {most}"),
            (least, Some(most)) => write!(out, "{least} to {most}"),
        }
    }
}
