//! `oracle list` and `oracle describe`.

use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::suite::Limits;
use redfirst_oracle::{OracleListing, OracleRegistry};
use redfirst_report::style::{BOLD, DIM, PLAIN, paint};
use redfirst_report::table;
use serde_json::json;

use crate::cli::{Exit, Globals};

fn registry(globals: &Globals) -> Result<OracleRegistry, Diagnostics> {
    match globals.optional_config()? {
        Some((root, config)) => OracleRegistry::new(&root, &config),
        None => Ok(OracleRegistry::built_in(Limits::default())),
    }
}

pub fn list(globals: &Globals) -> Result<Exit, Diagnostics> {
    let oracles = registry(globals)?.listings()?;
    let rows = oracles.iter().map(|it| vec![paint(BOLD, &it.name), paint(PLAIN, &it.summary)]);
    globals.print(json!({"oracles": oracles}), &table(rows).join("\n"));
    Ok(Exit::GREEN)
}

pub fn describe(name: &str, globals: &Globals) -> Result<Exit, Diagnostics> {
    let oracle = registry(globals)?.listing(name)?;
    globals.print(&oracle, &page(&oracle).join("\n"));
    Ok(Exit::GREEN)
}

fn page(oracle: &OracleListing) -> Vec<String> {
    let origin = paint(DIM, oracle.plugin.as_deref().unwrap_or("built in"));
    let mut lines =
        vec![format!("{}  {origin}", paint(BOLD, &oracle.name)), paint(PLAIN, &oracle.summary)];
    lines.push(String::new());
    for argument in &oracle.arguments {
        let mut facts = vec![argument.takes.clone()];
        facts.extend(argument.required.then(|| "required".into()));
        facts.extend(argument.default.as_ref().map(|default| format!("default {default}")));
        lines.push(format!("  {}  {}", paint(BOLD, &argument.name), paint(DIM, &facts.join(", "))));
        if !argument.description.is_empty() {
            lines.push(format!("      {}", paint(PLAIN, &argument.description)));
        }
    }
    if oracle.arguments.is_empty() {
        lines.push("Its schema names no argument.".into());
    }
    if let Some(key) = &oracle.shorthand {
        let name = &oracle.name;
        let shorthand = format!("\n`{name}: VALUE` is short for `{name}: {{{key}: VALUE}}`.");
        lines.push(paint(PLAIN, &shorthand));
    }
    lines
}
