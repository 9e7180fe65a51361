//! Mistakes that the user can fix.

mod mistake;
mod suggest;

pub use mistake::mistake;
pub use mistake::{Diagnostic, Diagnostics, Place};
pub use suggest::{nearest, same_name, suggest};
