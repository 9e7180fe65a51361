//! The names of the built-in oracles.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// Lists the oracles in each family, so that a run compiles only the families that it uses.
#[derive(Deserialize)]
pub struct BuiltIns {
    pub families: BTreeMap<String, Vec<String>>,
    /// The oracle that selects text for the judge.
    pub selector: String,
}

pub static BUILT_INS: LazyLock<BuiltIns> = LazyLock::new(|| {
    serde_json::from_str(include_str!("built_ins.json")).expect("it is well formed")
});

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    BUILT_INS.families.values().flatten().map(String::as_str).filter(|it| *it != BUILT_INS.selector)
}
