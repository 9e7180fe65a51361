//! How `trials` and `bar` combine.

use crate::diagnostic::Diagnostics;
use crate::suite::keys::Positive;
use crate::suite::read::Located;
use crate::suite::{BarSpec, Limits, Sampling};

impl Sampling {
    /// Applies a file's or a case's keys. A `k/n` bar also sets the number of trials, and `trials`
    /// alone scales the inherited bar, as `--trials` does.
    pub(super) fn overridden_by(
        mut self,
        trials: &Option<Located<Positive>>,
        bar: &Option<Located<BarSpec>>,
        limits: &Limits,
        mistakes: &mut Diagnostics,
    ) -> Self {
        let mut count = trials.as_ref().map(|trials| (trials.value.0 as u32, &trials.place));
        if let Some(Located { value: share, place }) = bar {
            self.share = *share;
            if let BarSpec::Exact(bar) = share {
                if let Some((trials, place)) = count.filter(|(trials, _)| *trials != bar.trials) {
                    let message =
                        format!("`trials` is {trials}, but a `bar` of {bar} means {}", bar.trials);
                    mistakes.add(place, message, "remove `trials`: the bar sets it");
                }
                count = Some((bar.trials, place));
            }
        }
        if let Some((trials, place)) = count {
            self.trials = trials;
            if trials > limits.trials {
                mistakes.add(
                    place,
                    format!("{trials} trials are more than the limit of {}", limits.trials),
                    "ask for fewer, or raise `trials` under `[limits]` in redfirst.toml",
                );
            }
        }
        self
    }
}
