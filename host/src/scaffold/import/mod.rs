//! Other tools' tests as scenarios. What cannot be carried over is listed.

mod conversation;
mod draft;
mod fields;
mod grader;
mod importer;
mod javascript;
mod mocks;
mod plugin_eval;
mod skill_evals;
mod sources;

pub use sources::import;
