//! The scripted model, which stands where a provider's API would.

mod play;
mod speak;
mod tool;

pub use play::{Helpers, Script};
pub use tool::is_spelling_of;
