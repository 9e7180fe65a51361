//! `oracle sync`.

use std::path::Path;

use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::suite::{Config, Pin};
use redfirst_oracle::PluginDestination;
use redfirst_report::{escape, print};
use serde::Serialize;
use serde_json::json;

use super::address::Address;
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// Also replace each file that does not match its pin
    #[arg(long)]
    force: bool,
    /// Say what is missing, but fetch nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Status {
    Present,
    Fetched,
    /// Only in a dry run.
    Missing,
}

#[derive(Serialize)]
struct Synced<'a> {
    name: &'a str,
    file: String,
    sha256: &'a str,
    address: Option<&'a str>,
    status: Status,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let (root, config) = globals.config()?;
    let (mut plugins, mut mistakes) = (Vec::new(), Diagnostics::default());
    for (name, pin) in &config.plugins {
        let synced = sync(&root, &config, name, pin, &args);
        let Some(synced) = mistakes.ok_or_record(synced.map_err(|it| it.at(&pin.place))) else {
            continue;
        };
        if !globals.json {
            print(&escape(&format!("{}  {}", synced.status, synced.file)));
        }
        plugins.push(synced);
    }
    let plugins = mistakes.into_result(plugins)?;
    let hint = "No plugin is pinned in redfirst.toml. `redfirst oracle add` pins one.";
    globals.print(json!({"plugins": plugins}), if plugins.is_empty() { hint } else { "" });
    Ok(Exit::Green)
}

fn sync<'a>(
    root: &Path,
    config: &Config,
    name: &'a str,
    pin: &'a Pin,
    args: &Args,
) -> Result<Synced<'a>, Diagnostic> {
    let destination = PluginDestination::of(root, config, name)?;
    let (file, sha256, address) = (&destination.shown, &pin.sha256, pin.address.as_deref());
    let status = match (destination.has_sha256(sha256), address) {
        (Some(true), _) => Status::Present,
        // The file may be the only copy of a build, so it is not replaced without `--force` and an
        // address.
        (Some(false), _) if !args.force || address.is_none() => {
            let remedy = match address {
                Some(_) => "`redfirst oracle sync --force` replaces it with the pinned one".into(),
                None => format!("if you trust it, run `redfirst oracle add --force {file}`"),
            };
            return Err(mistake!("{file} does not match its pin").remedy(remedy));
        }
        (_, None) => {
            return Err(mistake!(
                "{file} is missing, and its pin has no `address` to fetch it from"
            )
            .remedy("build the plugin, or `redfirst oracle add` it from where it is"));
        }
        (_, Some(address)) => {
            let source = Address::parse(address, root)?;
            if args.dry_run {
                Status::Missing
            } else {
                let fetched = source.fetch(address, config.limits.plugin_bytes, Some(sha256))?;
                destination.store(&fetched.wasm)?;
                Status::Fetched
            }
        }
    };
    Ok(Synced { name, file: destination.shown, sha256, address, status })
}
