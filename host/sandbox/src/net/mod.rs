//! All of the host's networking, on one runtime: the proxy, which is a sandbox's only way out, and
//! the client for the host's own requests.

mod client;
mod dial;
mod download;
pub mod gateway;
mod hosts;
mod proxy;
mod request;
mod roots;
mod runtime;
mod server;
mod upstream;

pub use client::{send, whole};
pub use dial::root_cause;
pub use download::{DownloadError, download};
pub use hosts::Allowed;
pub use proxy::Proxy;
pub use request::read_address;
pub use roots::tls;
pub use runtime::runtime;
pub use upstream::{basic_login, spellings};
