//! The folders of a trial: fixture, git repository, stubs and staged subject.

mod fixture;
mod frozen;
mod image;
mod in_place;
mod left_out;
mod listing;
mod marks;
mod mend;
mod permissions;
mod repository;
mod scan;
mod slot;
mod sources;
mod staged;
mod stubs;
mod test_material;

pub use fixture::*;
pub use frozen::{Frozen, Origin};
pub use image::Image;
pub use in_place::InPlace;
pub use left_out::LeftOut;
pub use listing::{GitIgnore, Listed, Listing};
pub use repository::{answer_of, own_git};
pub use scan::Scanner;
pub use slot::Slot;
pub use sources::Sources;
pub use staged::Staged;
pub use stubs::{StubLog, answer_if_stub};
pub use test_material::withhold_test_material;
