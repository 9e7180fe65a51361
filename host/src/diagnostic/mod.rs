//! Mistakes that the user can mend, and how they are shown.

mod mistake;
mod render;
mod suggest;

pub use mistake::{Diagnostic, Diagnostics, Place};
pub use render::render;
pub use suggest::{nearest, suggest};
