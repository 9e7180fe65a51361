//! What differs from a git revision, and which scenarios read it.

mod affected;
mod changes;
mod lookup;

pub use changes::Changes;
