//! The agents. Each holds a scripted conversation and yields the same transcript.

mod access;
mod acp;
mod alone;
mod answering;
pub mod claude;
pub mod codex;
mod command;
mod conversation;
mod driver;

mod failure;
mod home;
mod mock;

mod provision;
mod reading;
mod session;
mod setup;
mod subject;

mod tools;

pub use access::{holds_credential, passed_over};
pub use acp::opencode::NEEDS_RIPGREP;
pub use conversation::Conversation;
pub use driver::Driver;
pub use mock::{NO_MOCK_ANSWER, serve_if_mock};
pub use provision::Provision;
