//! The components that are embedded in the binary.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub struct Family {
    pub name: &'static str,
    pub digest: &'static str,
    pub wasm: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// Which family holds which oracle, so that a run compiles only those that it uses.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Index {
    pub families: BTreeMap<String, Vec<String>>,
    /// The oracle that selects text for the judge.
    pub selector: String,
}

pub fn index() -> Index {
    serde_json::from_str(INDEX).expect("builtin/index.json is well formed")
}

pub fn is_built_in(oracle: &str) -> bool {
    static KNOWN: LazyLock<Index> = LazyLock::new(index);
    KNOWN.families.values().flatten().any(|name| name == oracle && *name != KNOWN.selector)
}

pub fn families() -> &'static [Family] {
    FAMILIES
}
