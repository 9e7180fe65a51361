//! The only way out to the network: CONNECT and plain HTTP, to allowed hosts, with TLS left alone.

mod hosts;
mod relay;
mod request;
mod server;
mod upstream;

pub use hosts::Allowed;
pub use request::{Kind, Parsed, parse_request};
pub(super) use server::Proxy;
pub(super) use upstream::{inherit_variables, set_variables};
