//! Writes the source of a new plugin.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use redfirst_core::diagnostic::{Diagnostic, mistake};

include!(concat!(env!("OUT_DIR"), "/templates.rs"));

/// These templates are stored under other names, since cargo and git would act on the real ones.
const RENAMED: [(&str, &str); 3] = [
    ("manifest.toml", "Cargo.toml"),
    ("config.toml", ".cargo/config.toml"),
    ("gitignore", ".gitignore"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    /// The file that an author edits.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "plugin.py",
            Self::Js => "plugin.js",
        }
    }

    pub fn test_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python => "python3 -m unittest",
            Self::Js => "node --test",
        }
    }

    /// Embedded folders, each with the place in the new plugin that its files go to.
    fn parts(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Rust => &[("templates/rust/", ""), ("sdk/", "sdk/"), ("wit/", "sdk/wit/")],
            Self::Python => &[("templates/python/", "")],
            Self::Js => &[("templates/js/", "")],
        }
    }
}

/// Writes the plugin `name` into a new folder of that name in `parent`, and returns its files.
pub fn scaffold(parent: &Path, name: &str, language: Language) -> Result<Vec<String>, Diagnostic> {
    let is_valid = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_valid || !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Err(mistake!("{name:?} cannot be a plugin's name")
            .remedy("start with a letter, and use only letters, digits, `-` and `_`"));
    }
    let folder = parent.join(name);
    if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(mistake!("{} already exists", folder.display())
            .remedy("choose another name, or remove that folder"));
    }

    let mut written = Vec::new();
    let common = &[("templates/README.md", "README.md"), ("wit/", "wit/")];
    let parts = language.parts().iter().chain(common);
    for ((from, to), (stored, text)) in itertools::iproduct!(parts, TEMPLATES) {
        let Some(below) = stored.strip_prefix(from) else { continue };
        let below = RENAMED.iter().find(|(old, _)| *old == below).map_or(below, |(_, new)| new);
        let is_template = stored.starts_with("templates/");
        let text = if is_template { fill(text, name, language) } else { (*text).into() };
        let path = format!("{to}{below}");
        write(&folder.join(&path), &text)
            .map_err(|error| mistake!("cannot write {}: {error}", folder.join(&path).display()))?;
        written.push(path);
    }
    written.sort();
    Ok(written)
}

fn fill(template: &str, name: &str, language: Language) -> String {
    let text = template.replace("{{name}}", name).replace("{{source}}", language.source());
    text.replace("{{test}}", language.test_command())
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mode = if text.starts_with("#!/") { 0o777 } else { 0o666 };
    let mut file = fs::File::options().write(true).create_new(true).mode(mode).open(path)?;
    file.write_all(text.as_bytes())
}
