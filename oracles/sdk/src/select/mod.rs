//! The text selection that the built-in oracles share. Flatten a [`Selection`] into your
//! arguments, and your oracle takes `file`, `section`, `added` and the rest as they do.

mod ban;
mod counts;
mod damage;
mod diff;
mod excerpt;
mod files;
mod lasting;
mod mapped;
pub mod markdown;
mod narrow;
mod pattern;
mod seams;
mod selection;
mod visible;
pub mod wording;

pub use ban::Ban;
pub use counts::Counts;
pub use damage::MARK;
pub use diff::{Difference, changed_lines, difference};
pub use excerpt::{Excerpt, Origin};
pub use files::locate::locate;
pub use files::paths::{Glob, Globs, clean_path, resolve_path};
pub use files::{Files, Moment};
pub use mapped::{Reading, decode};
pub use pattern::dialect::Dialect;
pub use pattern::{Case, Pattern};
pub use selection::{Replies, Selection, Stream, Whitespace};
pub use visible::{Visible, composed};
