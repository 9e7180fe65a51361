//! Which of the project's files make up a fixture or a subject, and which an agent must never see.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use redfirst_core::evidence::{EntryKind, STATE_FOLDER, is_run_folder};
use redfirst_core::files::{below, is_scratch, path_text};
use redfirst_core::suite::{Fixture, Scenario, Subject, Suite};

use super::listing::{GitIgnore, Listing};

#[derive(Clone)]
pub struct Sources {
    /// Where named fixtures are.
    project: PathBuf,
    /// Where the subject and a `.` fixture are: the project, or a revision of it.
    revision: PathBuf,
    fixtures: String,
    scenarios: Vec<String>,
    /// What would give the checks away: calibration cases and hidden tests.
    answers: Vec<String>,
    scenario_files: OnceLock<Arc<Listing>>,
}

impl Sources {
    pub fn new(suite: &Suite, revision: Option<&Path>) -> Self {
        let config = &suite.config;
        let scenarios = match config.scenarios.as_str() {
            "" => {
                suite.scenarios.iter().map(own_files).collect::<BTreeSet<_>>().into_iter().collect()
            }
            folder => vec![folder.to_owned()],
        };
        let calibration = config.judge.as_ref().and_then(|judge| judge.calibration.clone());
        Self {
            project: suite.root.clone(),
            revision: revision.unwrap_or(&suite.root).to_owned(),
            fixtures: config.fixtures.clone(),
            scenarios,
            answers: calibration.into_iter().collect(),
            scenario_files: OnceLock::new(),
        }
    }

    pub fn hiding(&self, hidden_tests: &[String]) -> Self {
        Self { answers: [&self.answers, hidden_tests].concat(), ..self.clone() }
    }

    /// `withheld` is the subject, before any control took things out of it.
    pub fn fixture(&self, scenario: &Scenario, withheld: &[String]) -> io::Result<Listing> {
        match &scenario.fixture {
            Fixture::Empty => Ok(Listing::default()),
            Fixture::Folder(folder) => {
                let has_own_repository = scenario.git;
                // A `.git` file points at a real repository, where the agent's commits would land.
                let skip = move |path: &str, real: &Path| {
                    (path == ".git" && has_own_repository)
                        || (real.ends_with(".git") && !real.is_dir())
                };
                let mut listing = Listing::default();
                let source = self.project.join(folder);
                listing.add(&source, Path::new(""), GitIgnore::Disregard, skip)?;
                Ok(listing)
            }
            Fixture::Project => self.whole(self.left_out(scenario, withheld)),
        }
    }

    /// What a `.` fixture omits, beside runs and what git ignores.
    pub fn left_out(&self, scenario: &Scenario, withheld: &[String]) -> Vec<String> {
        match scenario.is_static() {
            true => self.scenarios.clone(),
            false => [&self.scenarios, &self.answers, withheld].concat(),
        }
    }

    /// `removed` is what a control took out, which must not come back inside a folder that stays.
    pub fn subject(&self, subject: &Subject, removed: &[String]) -> io::Result<Listing> {
        let hidden = [&self.never_staged(), &self.answers, removed].concat();
        let mut listing = Listing::default();
        let mut wanted: Vec<String> = subject.paths().map(Into::into).collect();
        let mut added: Vec<String> = Vec::new();
        while let Some(path) = wanted.pop() {
            let part = if path.is_empty() {
                self.whole(hidden.clone())?
            } else {
                let (mut part, source) = (Listing::default(), self.revision.join(&path));
                let others = hidden.iter().filter(|one| below(&path, one).is_none());
                let skip = skipping(others.cloned().collect());
                part.add(&source, Path::new(&path), GitIgnore::Disregard, skip)?;
                part
            };
            added.push(path);
            // A symlink to another part of the project would dangle if that part were left behind.
            for link in part.0.values().filter(|listed| listed.kind == EntryKind::Symlink) {
                let Ok(target) = link.source.canonicalize() else { continue };
                let Ok(target) = target.strip_prefix(&self.revision).map(path_text) else {
                    continue;
                };
                let mut covered = hidden.iter().chain(&added).chain(&wanted);
                let is_ours = target.split('/').any(|name| name == STATE_FOLDER || name == ".git");
                if !is_ours && !covered.any(|folder| below(&target, folder).is_some()) {
                    wanted.push(target);
                }
            }
            listing.0.extend(part.0);
        }
        Ok(listing)
    }

    /// The scenarios' own files, for `run` checks to read, as they were when first asked for.
    pub fn scenario_files(&self) -> io::Result<&Listing> {
        if let Some(listing) = self.scenario_files.get() {
            return Ok(listing);
        }
        let mut listing = Listing::default();
        for path in &self.scenarios {
            let source = self.project.join(path);
            listing.add(&source, Path::new(path), GitIgnore::Disregard, skipping(Vec::new()))?;
        }
        listing.hash()?;
        Ok(self.scenario_files.get_or_init(|| Arc::new(listing)))
    }

    /// The scripts and data in a folder of scenarios, without the scenarios or their own folders.
    pub fn beside(&self, folder: &str) -> io::Result<Listing> {
        let mut listing = Listing::default();
        if self.scenarios.iter().any(|staged| below(folder, staged).is_some()) {
            let skip = skipping(Vec::new());
            // Beside a Markdown scenario, YAML is data.
            let holds_yaml_scenarios = !self.project.join(folder).join("scenario.md").exists();
            let is_scenario = move |path: &str, real: &Path| {
                let is_yaml = path.ends_with(".yaml") || path.ends_with(".yml");
                path.ends_with("/scenario.md")
                    || (holds_yaml_scenarios && is_yaml)
                    || real.join("scenario.md").exists()
            };
            let (source, to) = (self.project.join(folder), Path::new(folder));
            listing.add(&source, to, GitIgnore::Disregard, move |path, real| {
                skip(path, real) || is_scenario(path, real)
            })?;
        }
        Ok(listing)
    }

    pub fn never_staged(&self) -> Vec<String> {
        let folders = self.scenarios.iter().chain([&self.fixtures]).filter(|one| !one.is_empty());
        folders.cloned().chain([STATE_FOLDER.into()]).collect()
    }

    /// Where the subject is.
    pub fn root(&self) -> &Path {
        &self.revision
    }

    pub fn has(&self, path: &str) -> bool {
        self.revision.join(path).exists()
    }

    /// The project, less what git ignores and less `hidden`.
    fn whole(&self, hidden: Vec<String>) -> io::Result<Listing> {
        let list = |git_ignore| {
            let mut listing = Listing::default();
            listing.add(&self.revision, Path::new(""), git_ignore, skipping(hidden.clone()))?;
            io::Result::Ok(listing)
        };
        if self.revision.ancestors().any(|folder| folder.join(".git").exists()) {
            let listing = list(GitIgnore::HonourWithParents)?;
            // A repository that ignores the whole project, as one of dotfiles does, is not its own.
            if listing.0.contains_key("redfirst.toml") {
                return Ok(listing);
            }
        }
        list(GitIgnore::Honour)
    }
}

/// A Markdown scenario owns its folder.
fn own_files(scenario: &Scenario) -> String {
    let file = &*scenario.place.file;
    file.strip_suffix("/scenario.md").unwrap_or(file).to_owned()
}

fn skipping(hidden: Vec<String>) -> impl Fn(&str, &Path) -> bool + Send + Sync + 'static {
    let hidden: Arc<[String]> = hidden.into_iter().filter(|path| !path.is_empty()).collect();
    move |path, real| {
        real.ends_with(".git")
            || real.ends_with(STATE_FOLDER)
            || is_scratch(real)
            || hidden.iter().any(|one| one == path)
            || is_run_folder(real)
    }
}
