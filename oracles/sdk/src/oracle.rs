//! The one trait and the one macro.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Damage, Evidence, Finding, Plan, Result, Stop, schema};

/// An oracle is the type of its arguments.
///
/// Derive `Deserialize` and `JsonSchema`, with `#[serde(rename_all = "kebab-case")]`. The fields'
/// doc comments become the user's reference, and the host refuses any key that is not a field.
pub trait Oracle: DeserializeOwned + JsonSchema {
    /// What a scenario calls it, after the plugin's name and a slash.
    const NAME: &str;
    /// When it passes, in one sentence.
    const SUMMARY: &str;
    /// The argument that a bare value fills, as `text` does in `contains: hello`.
    const SHORTHAND: Option<&str> = None;

    /// Runs once, before any trial: refuses bad arguments, and tells the host about the check.
    /// A refusal that starts with "`KEY`: " is shown at that key's line.
    fn prepare(&self) -> Result<Plan, String> {
        Ok(Plan::default())
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding>;

    /// Changes to passing evidence that ought to fail this check. `redfirst prove` tries each.
    fn damage(&self, _evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        Ok(Vec::new())
    }
}

/// An oracle as the host calls it, with its arguments in JSON.
#[derive(Clone, Copy)]
pub struct Export {
    pub name: &'static str,
    pub summary: &'static str,
    pub schema: fn() -> Value,
    pub prepare: fn(&str) -> Result<Plan, String>,
    pub check: fn(&str, &dyn Evidence) -> Result<Finding, String>,
    pub damage: fn(&str, &dyn Evidence) -> Vec<Damage>,
}

impl Export {
    pub const fn of<T: Oracle>() -> Self {
        Self {
            name: T::NAME,
            summary: T::SUMMARY,
            schema: || schema::of::<T>(T::SHORTHAND),
            prepare: |args| parse::<T>(args)?.prepare(),
            check: |args, evidence| Stop::settle(parse::<T>(args)?.check(evidence)),
            damage: |args, evidence| {
                let oracle = parse::<T>(args).ok();
                oracle.and_then(|oracle| oracle.damage(evidence).ok()).unwrap_or_default()
            },
        }
    }
}

fn parse<T: Oracle>(args: &str) -> Result<T, String> {
    serde_json::from_str(args).map_err(|error| {
        // The position is in JSON that the user never wrote.
        let message = error.to_string();
        message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem).to_owned()
    })
}

/// Makes these oracles the component's exports, and lists them in a constant, `ORACLES`.
#[macro_export]
macro_rules! export_oracles {
    ($($oracle:ty),+ $(,)?) => {
        pub const ORACLES: &[$crate::Export] = &[$($crate::Export::of::<$oracle>()),+];

        #[cfg(target_family = "wasm")]
        const _: () = {
            struct Component;
            impl $crate::component::Exports for Component {
                const ALL: &[$crate::Export] = ORACLES;
            }
            $crate::component::export!(Component with_types_in $crate::component);
        };
    };
}
