//! The built-in oracle for JSON, YAML, TOML and front matter.

mod formats;
mod json;
mod keywords;
mod mutations;
mod query;
mod schema;
#[cfg(test)]
mod tests;
mod values;

redfirst_oracle::export_oracles!(json::Json);
