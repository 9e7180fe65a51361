//! YAML as it was typed. What a scalar means is left to whoever knows the type that is wanted,
//! so that `0007` stays `0007` where text is taken.

use serde::Serialize;

use crate::diagnostic::Place;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    pub value: Value,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Value {
    /// Unquoted, so it may be a number, a boolean or null. An empty value is `Plain("")`.
    Plain(String),
    /// Quoted or a block: always text.
    Quoted(String),
    List(Vec<Node>),
    /// In the order written. No key occurs twice.
    Map(Vec<(Key, Node)>),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Key {
    pub text: String,
    #[serde(skip)]
    pub place: Place,
}
