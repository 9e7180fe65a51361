//! A run on disk: a manifest, an append-only log, and blobs named by their content.
//! `docs/runs.md` describes the format, which every later release must go on reading.

mod locate;
mod log;
mod manifest;
mod reader;
mod record;
mod writer;

pub use locate::*;
pub use log::*;
pub use manifest::*;
pub use reader::*;
pub use record::*;
pub use writer::*;
