//! From bytes to nodes, and from nodes to typed values.

mod bans;
mod scalar;
mod text;
mod toml;
mod typed;
mod yaml;

pub use scalar::core_value;
pub use text::read_text;
pub use text::{Lines, front_matter, read_bytes, text_of};
pub use toml::parse_toml;
pub use typed::*;
pub use yaml::parse_yaml;
