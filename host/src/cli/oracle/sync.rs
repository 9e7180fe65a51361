use std::path::Path;

use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::suite::Config;
use redfirst_oracle::PluginDestination;
use redfirst_report::{escape, print};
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

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let (root, config) = globals.config()?;
    let (mut plugins, mut mistakes) = (Vec::new(), Diagnostics::default());
    for (name, pin) in &config.plugins {
        let synced = sync(&root, &config, name, &args).map_err(|it| it.at(&pin.place));
        let Some((file, status)) = mistakes.ok_or_record(synced) else { continue };
        if !globals.json {
            print(&escape(&format!("{status}  {file}")));
        }
        plugins.push(json!({
            "name": name, "file": file, "sha256": pin.sha256, "address": pin.address,
            "status": status,
        }));
    }
    let plugins = mistakes.into_result(plugins)?;
    let hint = "No plugin is pinned in redfirst.toml. `redfirst oracle add` pins one.";
    globals.print(json!({"plugins": plugins}), if plugins.is_empty() { hint } else { "" });
    Ok(Exit::GREEN)
}

/// Returns the plugin's file, and the word for what became of it.
fn sync(
    root: &Path,
    config: &Config,
    name: &str,
    args: &Args,
) -> Result<(String, &'static str), Diagnostic> {
    let (destination, pin) = (PluginDestination::of(root, config, name)?, &config.plugins[name]);
    let (file, sha256, address) = (&destination.shown, &pin.sha256, pin.address.as_deref());
    let status = match (destination.has_sha256(sha256), address) {
        (Some(true), _) => "present",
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
                "missing"
            } else {
                let (wasm, _) = source.fetch(address, config.limits.plugin_bytes, Some(sha256))?;
                destination.store(&wasm)?;
                "fetched"
            }
        }
    };
    Ok((destination.shown, status))
}
