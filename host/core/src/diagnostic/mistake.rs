//! A mistake that the user can fix: what is wrong, where, and what to do.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A position in one of the project's files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Relative to the project root, with `/`.
    pub file: Arc<str>,
    /// Counts from 1. 0 means the whole file.
    pub line: u32,
    /// Counts characters from 1. 0 means the whole line.
    pub column: u32,
}

impl Place {
    pub fn file(file: &str) -> Self {
        Self { file: file.into(), line: 0, column: 0 }
    }

    pub fn mistake(&self, message: impl Into<String>, remedy: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self).remedy(remedy)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: String,
    pub place: Option<Place>,
    pub remedy: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, remedy: None }
    }

    /// Keeps an existing place, because inner code may know a more exact one than its caller.
    pub fn at(mut self, place: &Place) -> Self {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        write!(f, "{}", self.message)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}

/// Every mistake that was found, so that one attempt reports them all.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// A crafted file can hold a million mistakes, and nobody reads more than this.
    const MAX: usize = 500;

    /// Returns the value, or records the error so that the caller can go on looking for more.
    pub fn ok_or_record<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|found| found.into().0.into_iter().for_each(|one| self.push(one))).ok()
    }

    /// Ignores duplicates: cases share their file's keys, so one mistake is often found many times.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if self.0.len() < Self::MAX && !self.0.contains(&diagnostic) {
            self.0.push(diagnostic);
        }
    }

    pub fn add(&mut self, place: &Place, message: impl Into<String>, remedy: impl Into<String>) {
        self.push(place.mistake(message, remedy));
    }

    pub fn into_result<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

/// Builds a `Diagnostic` from the arguments of `format!`.
#[macro_export]
macro_rules! mistake { ($($message:tt)+) => { $crate::diagnostic::Diagnostic::new(format!($($message)+)) }; }

pub use mistake;
