//! Writing, reading and listing scenarios.

mod files;
mod formats;
mod hygiene;
pub mod import;
mod init;
mod list;
mod mistakes;
mod unmeant;
