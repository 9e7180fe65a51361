//! `oracle new`.

use redfirst_core::diagnostic::Diagnostics;
use redfirst_oracle::{Language, scaffold};
use redfirst_report::{harmless, print, print_json};
use serde_json::json;

use super::command::Project;
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name. Its source goes in oracles/NAME or, outside a project, in ./NAME
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust", ignore_case = true)]
    lang: Language,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let project = Project::around(globals)?;
    let Args { name, lang } = args;
    let parent = match project {
        Some(Project { root, config }) => root.join(config.oracles),
        None => globals.folder()?,
    };
    let files = scaffold(&parent, &name, lang)?;
    let (folder, test) = (parent.join(&name), lang.test_command());
    if globals.json {
        let (dir, output) = (folder.to_string_lossy(), folder.with_extension("wasm"));
        print_json(&json!({
            "format": 1, "dir": dir, "files": files, "test": test, "build": "./build.sh",
            "output": output.to_string_lossy(),
        }));
    } else {
        let here = std::env::current_dir().unwrap_or_default();
        let folder = folder.strip_prefix(here).unwrap_or(&folder).display();
        print(&harmless(&format!(
            "Wrote {folder}. In that folder:\n  edit   {}\n  test   {test}\n  build  ./build.sh\n\
             The build writes {folder}.wasm, and a scenario can then check `{name}/max-words: 50`.",
            lang.source()
        )));
    }
    Ok(Exit::Green)
}
