//! How `trials` and `bar` combine.

use crate::diagnostic::{Diagnostics, mistake};
use crate::suite::keys::Positive;
use crate::suite::read::At;
use crate::suite::{Limits, Sampling, Share};

impl Sampling {
    /// Applies a file's or a case's keys. A `k/n` bar also sets the number of trials, and `trials`
    /// alone scales the inherited bar, as `--trials` does.
    pub(super) fn refined(
        mut self,
        trials: Option<&At<Positive>>,
        bar: Option<&At<Share>>,
        limits: &Limits,
        mistakes: &mut Diagnostics,
    ) -> Self {
        let mut count = trials.map(|trials| (trials.value.0 as u32, &trials.place));
        if let Some(At { value: share, place }) = bar {
            self.share = *share;
            if let Share::Exact(bar) = share {
                if let Some((trials, place)) = count.filter(|(trials, _)| *trials != bar.trials) {
                    let mistake =
                        mistake!("`trials` is {trials}, but a `bar` of {bar} means {}", bar.trials);
                    mistakes.push(mistake.at(place).remedy("remove `trials`: the bar sets it"));
                }
                count = Some((bar.trials, place));
            }
        }
        if let Some((trials, place)) = count {
            self.trials = trials;
            if trials > limits.trials {
                let mistake =
                    mistake!("{trials} trials are more than the limit of {}", limits.trials);
                mistakes.push(
                    mistake.at(place).remedy(
                        "ask for fewer, or raise `trials` under `[limits]` in redfirst.toml",
                    ),
                );
            }
        }
        self
    }
}
