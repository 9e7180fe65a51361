//! Finds the files of evals in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use redfirst_core::suite::paths::{names_in, project_files};

use super::importer::Importer;
use super::subject::is_skill;

const MAX_DEPTH: usize = 10;
/// These hold what evals read or produce, if anything of the kind.
const PASSED_OVER: &str =
    ".git .redfirst .venv node_modules target fixtures files results mocks graders templates";
const EXTENSIONS: [&str; 5] = ["json", "jsonl", "yaml", "yml", "toml"];
const NAME_PARTS: [&str; 6] =
    ["eval", "trigger", "test-prompts", "test-cases", "promptfoo", "task.toml"];

pub struct Candidate {
    pub path: PathBuf,
    /// Whether its name says that it holds evals, so that the user is told if it cannot be read.
    pub is_named: bool,
}

impl Importer<'_> {
    pub fn candidates(&self, folder: &Path) -> Vec<Candidate> {
        let mut found = Vec::new();
        let inside = folder.strip_prefix(&self.suite.root).unwrap_or(folder);
        self.search(folder, 0, inside.to_string_lossy().contains("eval"), &mut found);
        // What git ignores is output or someone else's, unless it is in one of the project's skills.
        let tracked: HashSet<_> = project_files(folder).iter().map(|it| folder.join(it)).collect();
        let skills = self.project_skills().iter().filter_map(|it| it.folder.as_ref());
        let in_skill =
            |path: &Path| skills.clone().any(|it| *it != self.suite.root && path.starts_with(it));
        found.retain(|it| tracked.contains(&it.path) || in_skill(&it.path));
        found
    }

    fn search(&self, folder: &Path, depth: usize, in_evals: bool, found: &mut Vec<Candidate>) {
        let has = |name: &str| folder.join(name).exists();
        let is_case = in_evals || has("graders") || has("case.yaml");
        let case = ["case.yaml", "prompt.md"].into_iter().find(|it| is_case && has(it));
        if let Some(name) =
            case.or((has("task.md") && has("criteria.json")).then_some("criteria.json"))
        {
            return found.push(Candidate { path: folder.join(name), is_named: true });
        }
        let own = [&self.suite.config.scenarios, &self.suite.config.fixtures];
        for name in names_in(folder).unwrap_or_default() {
            let path = folder.join(&name);
            if path.is_dir() {
                let is_passed_over = PASSED_OVER.split(' ').any(|it| it == name)
                    && !is_skill(&path)
                    || name.ends_with("-workspace") && !is_skill(&path)
                    || own.iter().any(|it| self.suite.root.join(it) == path)
                    || path.ends_with(".github/workflows");
                if !is_passed_over && !path.is_symlink() && depth < MAX_DEPTH {
                    self.search(&path, depth + 1, in_evals || name.starts_with("eval"), found);
                }
            } else if path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
            {
                let words = name.split(['-', '_', '.']);
                let is_named = NAME_PARTS.iter().any(|part| {
                    name.starts_with(part) || words.clone().any(|word| word.starts_with(part))
                });
                if is_named || in_evals {
                    found.push(Candidate { path, is_named });
                }
            }
        }
    }
}
