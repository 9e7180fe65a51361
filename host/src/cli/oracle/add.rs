//! `oracle add`.

use std::fs;
use std::path::PathBuf;

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake, same_name};
use redfirst_core::evidence::FORMAT;
use redfirst_core::files::Scratch;
use redfirst_core::suite::keys::Sha256;
use redfirst_core::suite::read::Scalar;
use redfirst_core::suite::{Config, Limits, Pinning};
use redfirst_oracle::{Destination, Steadiness, Verification, verify};
use redfirst_report::{harmless, joined, print, print_json};
use serde_json::json;

use super::address::Address;
use super::verify::page;
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// The https:// address of a .wasm file, or its path
    #[arg(value_name = "URL-OR-PATH")]
    address: String,
    /// What scenarios call the plugin [default: the file's name without .wasm]
    #[arg(long)]
    name: Option<String>,
    /// Refuse the file unless it has this digest
    #[arg(long, value_name = "DIGEST", value_parser = Sha256::parse)]
    sha256: Option<Sha256>,
    /// Replace a different plugin of that name, and its pin
    #[arg(long)]
    force: bool,
    /// Fetch and verify it, but write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let root = globals.root()?;
    let config = Config::load(&root, globals.agents.profiles())?;
    let start =
        if PathBuf::from(&args.address).exists() { ".".into() } else { globals.folder()? };
    let source = Address::parse(&args.address, &start)?;
    let name = args.name.unwrap_or_else(|| source.name());
    let alike = || config.plugins.iter().find(|(known, _)| same_name(known, &name));
    let old = config.plugins.get_key_value(&name).or_else(alike);
    let (name, old) = old.map_or((&name, None), |(name, pin)| (name, Some(pin)));
    let destination = Destination::of(&root, &config, name)?;

    let wanted = args.sha256.map(String::from);
    let fetched = source.fetch(&args.address, config.limits.plugin_bytes, wanted.as_deref())?;
    let sha256 = &fetched.sha256;
    let same_pin = old.filter(|pin| pin.sha256 == *sha256);
    // A plugin that is only pinned where it lies was not fetched from there.
    let is_in_place = source.pinned(&root) == destination.shown;
    let replaces = destination.holds(sha256) == Some(false) || old.is_some() && same_pin.is_none();
    if replaces && !args.force {
        let remedy = "replace it with `--force`, or keep both with `--name`";
        let taken = mistake!("`{name}` is already a different plugin, {}", destination.shown);
        return Err(taken.remedy(remedy).into());
    }

    let found = tried(&fetched.wasm, name, &args.address, config.limits)?;
    let worst = found.attempts.iter().map(|it| it.outcome).max();
    let is_sound = worst <= Some(Steadiness::Untried);
    let address = match is_in_place {
        true => same_pin.and_then(|pin| pin.address.clone()),
        false => Some(source.pinned(&root)),
    };
    let is_added = is_sound && !args.dry_run;
    if is_added {
        let pinning = Pinning::draft(&root, name, sha256, address.as_deref())?;
        if destination.holds(sha256) != Some(true) {
            destination.store(&fetched.wasm)?;
        }
        pinning.save()?;
    }

    if globals.json {
        let added = json!({
            "format": FORMAT, "added": is_added, "name": name, "address": address,
            "replaced": is_added && replaces,
        });
        print_json(&joined([added, json!(Verification { file: destination.shown, ..found })]));
    } else {
        let oracles = found.attempts.iter().map(|it| &it.oracle).unique().join(", ");
        let closing = match (is_sound, is_added) {
            (false, _) => "Not added: the plugin has a fault.".into(),
            (true, false) => {
                format!("Would write {}, and pin it in redfirst.toml.", destination.shown)
            }
            (true, true) => format!(
                "{} is pinned in redfirst.toml. Scenarios can check {oracles}.",
                destination.shown
            ),
        };
        print(&format!("{}\n\n{}", page(&found).join("\n"), harmless(&closing)));
    }
    Ok(if is_sound { Exit::Green } else { Exit::Red })
}

/// Outside the project, so that no run meets a plugin that is then refused.
fn tried(wasm: &[u8], name: &str, shown: &str, limits: Limits) -> Result<Verification, Diagnostic> {
    let unwritable = |error| mistake!("cannot write a temporary copy of {shown}: {error}");
    let scratch = Scratch::new().map_err(unwritable)?;
    let file = scratch.path().join(format!("{name}.wasm"));
    fs::write(&file, wasm).map_err(unwritable)?;
    verify(&file, shown, limits, &[], Vec::new())
}
