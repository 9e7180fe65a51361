//! What a trial leaves behind, and the store that keeps it.

mod blobs;
mod calls;
mod capture;
mod diff;
mod git;
mod moments;
mod packs;
mod patched;
mod redact;
mod restore;
mod revealed;
mod snapshot;
mod store;
mod transcript;
mod trial;
mod view;
mod vitals;

pub use blobs::*;
pub use capture::*;
pub use diff::*;
pub use git::{ObjectFiles, is_object_file};
pub use moments::*;
pub use patched::*;
pub use redact::*;
pub use revealed::*;
pub use snapshot::*;
pub use store::*;
pub use transcript::*;
pub use trial::*;
pub use view::*;
pub use vitals::*;
