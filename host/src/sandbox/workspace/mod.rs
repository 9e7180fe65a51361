//! The folders of a trial: fixture, git repository, stubs and staged subject.

mod fixture;
mod image;
mod in_place;
mod left_out;
mod listing;
mod repository;
mod scan;
mod slot;
mod sources;
mod stubs;

pub use fixture::*;
pub use image::Image;
pub use in_place::InPlace;
pub use left_out::LeftOut;
pub use listing::{GitIgnore, Listing};
pub use repository::{WORKSPACE_IDENTITY, own_git};
pub use scan::Scanner;
pub use slot::{Owner, Slot};
pub use sources::Sources;
pub use stubs::{StubLog, answer_if_stub};
