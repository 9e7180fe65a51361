//! All of the host's networking: the proxy, which is a sandbox's only way out, the model gateway,
//! and the client for the host's own requests. They share one async runtime.

mod client;
mod connection;
mod download;
pub mod gateway;
mod hosts;
mod message;
mod proxy;
mod proxy_request;
mod runtime;
mod server;
mod tls;
mod upstream;

pub use client::send;
pub use connection::root_cause;
pub use download::{DownloadError, download};
pub use hosts::AllowedHosts;
pub use message::{full_body, read_body};
pub use proxy::Proxy;
pub use proxy_request::parse_absolute_uri;
pub use runtime::runtime;
pub use tls::require_roots;
pub use upstream::{basic_auth, lower_and_upper_case};
