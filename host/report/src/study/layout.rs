//! A study's result, in the form that every format lays out.

use serde_json::Value;

#[derive(Default)]
pub struct StudyReport {
    /// The result in a sentence that can be quoted by itself, as in a pull request.
    pub sentence: String,
    pub tables: Vec<Table>,
    /// What the result does and does not mean, and where to look next.
    pub remarks: Vec<String>,
    /// What was left out, or went wrong.
    pub cautions: Vec<String>,
    pub document: Value,
}

pub struct Table {
    pub title: Option<String>,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}
