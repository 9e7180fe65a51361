//! The flags that every command takes.

use std::path::PathBuf;

use redfirst_agents::AgentRegistry;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::Runs;
use redfirst_core::suite::Config;
use redfirst_report::{print_either, versioned};
use serde::Serialize;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The project's folder [default: the nearest one upward with a redfirst.toml]
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Print one JSON document on stdout, and nothing else there
    #[arg(long, global = true)]
    pub json: bool,
    /// Also print the details that need no action
    #[arg(long, short, global = true)]
    pub verbose: bool,
    #[arg(skip)]
    pub agents: AgentRegistry,
}

impl Globals {
    /// The project's root: absolute, with symlinks resolved.
    pub fn root(&self) -> Result<PathBuf, Diagnostic> {
        let start = self.folder()?;
        let reach = if self.project.is_some() { 1 } else { usize::MAX };
        let root = start.ancestors().take(reach).find(|dir| dir.join("redfirst.toml").exists());
        root.map(PathBuf::from).ok_or_else(|| {
            let above = if self.project.is_some() { "" } else { " or above it" };
            mistake!("no redfirst.toml in {}{above}", start.display())
                .remedy("run `redfirst init` to start a project, or name one with `-C DIR`")
        })
    }

    /// The project's root, and its config.
    pub fn config(&self) -> Result<(PathBuf, Config), Diagnostics> {
        let root = self.root()?;
        Config::load(&root, self.agents.profiles()).map(|config| (root, config))
    }

    /// The same, for a command that also works outside a project.
    pub fn optional_config(&self) -> Result<Option<(PathBuf, Config)>, Diagnostics> {
        self.folder()?;
        self.root().is_ok().then(|| self.config()).transpose()
    }

    /// Prints a command's result: a document of these fields with `--json`, and otherwise the text.
    pub fn print(&self, fields: impl Serialize, text: &str) {
        print_either(self.json, &versioned(fields), text);
    }

    /// The project's runs. A run's folder, such as one downloaded from CI, needs no project.
    pub fn runs(&self, name: Option<&str>) -> Result<Runs, Diagnostic> {
        self.root().map(|root| Runs::of(&root)).or_else(|no_project| {
            let runs = Runs::of(&self.folder()?);
            name.and_then(|name| runs.find(name)).map(|_| runs).ok_or(no_project)
        })
    }

    /// The folder that `-C` names, or else the current one, whether or not it is a project.
    pub fn folder(&self) -> Result<PathBuf, Diagnostic> {
        let folder = self.project.clone().unwrap_or_else(|| ".".into());
        folder.canonicalize().map_err(|error| {
            mistake!("cannot open {}: {error}", folder.display())
                .remedy("name an existing folder with `-C DIR`")
        })
    }
}
