//! The built-in oracle for JSON, YAML, TOML and front matter.

mod formats;
mod json;
mod mutations;
mod schema;
mod values;
mod yaml;

redfirst_oracle::export_oracles!(json::Json);
