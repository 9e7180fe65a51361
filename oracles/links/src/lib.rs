//! The built-in oracle for Markdown links. It is a family of its own because it alone needs a
//! full CommonMark parser.

mod document;
mod links;
#[cfg(test)]
mod tests;

redfirst_oracle::export_oracles!(links::Links);
