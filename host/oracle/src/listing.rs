//! An oracle as `oracle list` and `oracle describe` show it.

use redfirst_core::diagnostic::Diagnostic;
use serde::Serialize;
use serde_json::Value;

use super::args::Argument;
use super::plugin::{Oracle, Plugin};
use super::source::Origin;

#[derive(Clone, Debug, Serialize)]
pub struct OracleListing {
    /// The name that a scenario uses.
    pub name: String,
    pub summary: String,
    /// The plugin's file; None for a built-in.
    pub plugin: Option<String>,
    /// The argument that a bare value fills.
    pub shorthand: Option<String>,
    pub arguments: Vec<Argument>,
    pub schema: Value,
}

impl OracleListing {
    pub(super) fn new(prefix: &str, plugin: &Plugin, oracle: &Oracle) -> Result<Self, Diagnostic> {
        let schema = plugin.schema(oracle)?;
        let own_name = &oracle.description.name;
        let (name, file) = match plugin.origin {
            Origin::BuiltIn => (own_name.clone(), None),
            Origin::ThirdParty => (format!("{prefix}/{own_name}"), Some(plugin.label.clone())),
        };
        Ok(Self {
            name,
            summary: oracle.description.summary.split_whitespace().collect::<Vec<_>>().join(" "),
            plugin: file,
            shorthand: schema.shorthand().map(str::to_owned),
            arguments: schema.arguments(),
            schema: schema.json.clone(),
        })
    }
}
