//! What differs from a git revision, and which scenarios read it.

mod changes;
mod lookup;
mod readers;

pub use changes::Changes;
