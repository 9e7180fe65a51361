//! From bytes to nodes, and from nodes to typed values.

mod bans;
mod scalar;
mod text;
mod toml;
mod typed;
mod yaml;

pub use scalar::plain_scalar_value;
pub(super) use text::Lines;
pub use text::{decode_text, front_matter, read_bytes, read_text};
pub(super) use toml::parse_toml;
pub use typed::Scalar;
pub(super) use typed::*;
pub use yaml::parse_yaml;
