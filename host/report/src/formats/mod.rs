//! What is written for programs and other sites to read.

pub mod annotations;
pub mod atif;
pub mod json;
pub mod junit;
pub mod markdown;
