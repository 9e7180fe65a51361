//! The files of a trial: its fixture, git repository, stubs and copy of the subject.

mod checkpoint;
mod fingerprint;
mod fixture;
mod image;
mod in_place;
mod left_out;
mod listing;
mod permissions;
mod repository;
mod restore;
mod scan;
mod slot;
mod sources;
mod staged;
mod stubs;
mod test_material;
#[cfg(test)]
mod tests;

pub use checkpoint::{Checkpoint, FileSource};
pub use fixture::*;
pub use image::Image;
pub use in_place::StaticEvidence;
pub use left_out::LeftOut;
pub use listing::{GitIgnore, ListedFile, Listing};
pub use repository::{git_output, isolated_git};
pub use scan::Scanner;
pub use slot::Slot;
pub use sources::Sources;
pub use staged::Staged;
pub use stubs::{StubLog, run_if_stub};
pub use test_material::withhold_test_material;
