//! The built-in oracles that follow Markdown links. They are a family of their own because they
//! alone need a full CommonMark parser.

mod document;
mod links;
mod lint;
#[cfg(test)]
mod tests;

redfirst_oracle::export_oracles!(links::Links, lint::Lint);
