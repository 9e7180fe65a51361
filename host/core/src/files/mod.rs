//! File access that is safe in folders an agent has touched: no symlink is followed, no FIFO is
//! opened, and nothing reaches outside the `Dir` it was given.

mod clock;
mod flags;
mod imports;
mod names;
mod relocation;
mod remove;
mod scratch;
mod special;
mod text;
mod walk;
mod write;

pub use clock::*;
pub use flags::flags_of;
pub use imports::imported_files;
pub use names::*;
pub use relocation::*;
pub use remove::*;
pub use scratch::*;
pub use special::*;
pub use text::*;
pub use walk::*;
pub use write::*;
