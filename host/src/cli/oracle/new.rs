use redfirst_core::diagnostic::Diagnostics;
use redfirst_oracle::{Language, scaffold};
use redfirst_report::escape;
use serde_json::json;

use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name. Its source goes in oracles/NAME or, outside a project, in ./NAME
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust", ignore_case = true)]
    lang: Language,
}

pub fn execute(Args { name, lang }: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let parent = match globals.optional_config()? {
        Some((root, config)) => root.join(config.oracles),
        None => globals.folder()?,
    };
    let files = scaffold(&parent, &name, lang)?;
    let (folder, test) = (parent.join(&name), lang.test_command());
    let fields = json!({
        "dir": folder.to_string_lossy(), "files": files, "test": test, "build": "./build.sh",
        "output": folder.with_extension("wasm").to_string_lossy(),
    });
    let here = std::env::current_dir().unwrap_or_default();
    let folder = folder.strip_prefix(here).unwrap_or(&folder).display();
    let text = format!(
        "Wrote {folder}. In that folder:\n  edit   {}\n  test   {test}\n  build  ./build.sh\n\
         The build writes {folder}.wasm, and a scenario can then check `{name}/max-words: 50`.",
        lang.source()
    );
    globals.print(fields, &escape(&text));
    Ok(Exit::GREEN)
}
