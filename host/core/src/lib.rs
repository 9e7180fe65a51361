//! Scenarios, evidence and verdicts. Nothing here starts an agent, runs a plugin or uses the network.

#[path = "../sdk/documents.rs"]
pub mod documents;
#[path = "../sdk/protocol.rs"]
pub mod protocol;

pub mod diagnostic;
pub mod evidence;
pub mod files;
pub mod model;
pub mod shell;
pub mod suite;
pub mod verdict;
