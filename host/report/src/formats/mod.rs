//! The formats that programs and other sites read.

pub mod annotations;
pub mod atif;
pub mod format;
pub mod json;
pub mod junit;
pub mod markdown;
