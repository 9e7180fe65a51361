//! How an agent reaches its model: with its own credentials, or through a gateway that keeps them.

mod credentials;
mod route;
mod traffic;

pub use credentials::{Access, holds_credential};
pub use traffic::{add_traffic, has_failed, is_hopeless, out_of_budget, passed_over};
