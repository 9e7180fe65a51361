//! Mistakes that the user can fix.

mod mistake;
mod suggest;

pub use mistake::{Diagnostic, Diagnostics, Place, mistake};
pub use suggest::{nearest, same_name, suggest};
