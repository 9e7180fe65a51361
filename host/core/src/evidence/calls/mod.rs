//! What each shell call did: from the programs that it was seen to run, or else from its text.
//!
//! `attribution` runs once, when a trial is recorded. The rest is worked out whenever the trial is
//! read, so that stored runs get it too.

mod attribution;
mod authorship;
mod changes;
mod commands;
mod documents;
mod matching;
mod script;
mod shells;
#[cfg(test)]
mod tests;
mod unread;
mod words;
mod written;

pub(super) use changes::WorkspaceFiles;
