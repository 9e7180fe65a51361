//! A throwaway project, and stand-ins for the profiles that `redfirst-agents` defines.

use std::fs;

use itertools::Itertools;
use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::suite::{AgentProfile, Provider, Suite};
use tempfile::TempDir;

static PROFILES: [AgentProfile; 3] = [
    AgentProfile {
        id: "Claude",
        name: "claude",
        is_preset: true,
        provider: |_, _| Some(Provider::Anthropic),
        ..AgentProfile::UNKNOWN
    },
    AgentProfile { id: "Codex", name: "codex", is_preset: true, ..AgentProfile::UNKNOWN },
    AgentProfile { id: "Acp", name: "acp", ..AgentProfile::UNKNOWN },
];

pub struct Project(TempDir);

impl Project {
    /// A project with an empty config. The space in its name catches bad quoting.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("test project ").tempdir().unwrap();
        Self(folder).with("redfirst.toml", "")
    }

    pub fn with(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn load(&self) -> Result<Suite, Diagnostics> {
        Suite::load(self.0.path(), PROFILES.iter().collect())
    }

    #[track_caller]
    pub fn loads(&self) -> Suite {
        self.load().unwrap()
    }

    /// Asserts that one mistake has all of these words, in its place, message or remedy.
    #[track_caller]
    pub fn is_refused(&self, words: &[&str]) {
        let mistakes = self.load().err().unwrap_or_default().0;
        let mut texts = mistakes.iter().map(ToString::to_string);
        let found = texts.any(|text| words.iter().all(|word| text.contains(word)));
        assert!(found, "no {words:?} in:\n{}", mistakes.iter().join("\n"));
    }
}
