//! What a trial leaves behind, and the store that keeps it.

mod transcript;
mod view;

pub use transcript::*;
pub use view::*;
