//! Types that every other module shares: trial identifiers, outcomes, hashes and cancellation.

mod built_ins;
mod cancel;
mod cell;
mod clock;
mod hash;
mod lenient;
mod outcome;
pub mod parallel;

pub use built_ins::{BUILT_INS, built_in_names};
pub use cancel::CancelToken;
pub use cell::{Cell, Column, RuleSet, TrialId, Variant};
pub use clock::now_us;
pub use hash::Hash;
pub use lenient::LenientJson;
pub use outcome::{Cause, CheckOutcome, CheckRole, Outcome, TrialError, trial_error};
