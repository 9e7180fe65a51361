//! `prove`, and how a proof is reported.

mod blind_spots;
mod findings;
mod reports;
