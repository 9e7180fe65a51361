//! A check whose arguments have been accepted, with all that it needs from the project.

use std::io;
use std::path::Path;
use std::sync::Arc;

use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::documents::{CommandRecord, ToolRole};
use redfirst_core::evidence::{Evidence, HOME, PROJECT, PatchedEvidence};
use redfirst_core::files::strip_folder;
use redfirst_core::model::{CheckRole, Hash};
use redfirst_core::protocol::{Command, Plan, Trait};
use redfirst_core::suite::{AgentProfiles, Check, Fixture, Scenario, Suite, globs};
use redfirst_oracle::{PreparedOracle, first_fully_ignored};
use redfirst_sandbox::confine::is_program;
use redfirst_sandbox::workspace::{LeftOut, Listing, Sources};

use super::Project;

/// The problem and the remedy, for a check that no log can answer.
pub const BEYOND_LOGS: (&str, &str) = (
    "needs what a session's log does not hold",
    "check calls, skills or replies; for files, git and hooks, `redfirst import` the session and run it",
);

#[derive(Clone)]
pub struct PlannedCheck {
    pub check: Check,
    pub role: CheckRole,
    pub prepared: PreparedOracle,
    project_files: Vec<(String, Arc<[u8]>)>,
    left_out: Option<Arc<LeftOut>>,
    /// The `tool-roles` document. It comes from this version of redfirst, so old runs get it too.
    tool_roles: Arc<str>,
    /// The hidden tests of its command.
    pub overlay: Option<Listing>,
    /// The programs that it needs and this machine lacks.
    pub missing_programs: Vec<String>,
    /// Whether its command is to get the subject of its cell's `checked_as`.
    pub reads_subject: bool,
    /// Its index among its cell's checks.
    pub position: usize,
    /// A hash of the check's command and of the project files that it reads.
    pub key: Hash,
}

impl PlannedCheck {
    pub fn new(
        project: &Project,
        scenario: &Scenario,
        check: &Check,
        role: CheckRole,
    ) -> Result<Self, Diagnostics> {
        let prepared = project.registry.prepare(check)?;
        let plan = &prepared.plan;
        let mistake = |problem: String, remedy: &str| {
            check.place.mistake(format!("`{}` {problem}", check.oracle), remedy)
        };
        let root = &project.suite.root;
        if let Some((problem, remedy)) = unavailable_evidence(plan, scenario, &project.suite) {
            Err(mistake(problem, remedy))?;
        }
        let follows_paths = plan.traits.contains(&Trait::FollowsPaths);
        let left_out = (follows_paths && scenario.fixture == Fixture::Project).then(|| {
            let subject: Vec<_> = scenario.subject.paths().map(Into::into).collect();
            let parts = Sources::new(&project.suite, None).left_out(scenario, &subject);
            Arc::new(LeftOut { root: root.clone(), parts })
        });
        let unreadable = |path: &str, error: io::Error| {
            mistake(format!("cannot read {path}: {error}"), "give a path from the project's root")
        };
        let mut project_files = Vec::new();
        for path in &plan.project_files {
            let content = read_project_file(root, path).map_err(|error| unreadable(path, error))?;
            project_files.push((path.clone(), Arc::from(content)));
        }
        let folder = plan.command.as_ref().and_then(|command| command.overlay.as_ref());
        let overlay = folder.map(|folder| {
            hidden_tests(&root.join(folder)).map_err(|error| unreadable(folder, error))
        });
        let (overlay, overlay_hash) = overlay.transpose()?.unzip();
        let contents: Vec<_> = project_files.iter().map(|(_, content)| Hash::of(content)).collect();
        let key = Hash::of_json(&(&plan.command, contents, overlay_hash, &scenario.env));
        let is_missing = |name: &&String| !scenario.stubs.contains_key(*name) && !is_on_path(name);
        let missing = check.needs.iter().filter(is_missing).cloned().collect();
        let (check, position) = (check.clone(), 0);
        Ok(Self {
            tool_roles: serde_json::json!(project.suite.config.profiles.known_tools())
                .to_string()
                .into(),
            check,
            role,
            prepared,
            project_files,
            left_out,
            overlay,
            missing_programs: missing,
            reads_subject: false,
            position,
            key,
        })
    }

    pub fn name(&self) -> &str {
        self.check.name.as_ref().unwrap_or(&self.check.oracle)
    }

    pub fn has_trait(&self, wanted: Trait) -> bool {
        self.prepared.plan.traits.contains(&wanted)
    }

    /// Whether it is about questions to the user, or names a tool that puts them.
    pub fn reads_questions(&self, profiles: &AgentProfiles) -> bool {
        let args = self.check.args.json().to_string();
        let is_question_tool = |name: &str| profiles.role(name) == Some(ToolRole::Question);
        self.has_trait(Trait::ReadsQuestions)
            || self.has_trait(Trait::NeedsCalls) && args.split('"').any(is_question_tool)
    }

    pub fn is_skipped(&self) -> bool {
        !self.missing_programs.is_empty()
    }

    /// The trial's evidence, plus the project files and command result that only this check sees.
    pub fn view(
        &self,
        evidence: Arc<dyn Evidence>,
        command: Option<&CommandRecord>,
    ) -> PatchedEvidence {
        let mut view = PatchedEvidence::new(match &self.left_out {
            Some(left_out) => left_out.added_to(evidence),
            None => evidence,
        });
        for (path, content) in &self.project_files {
            view.set_file(PROJECT, path, Some(content.clone()));
        }
        if let Some(json) = command.and_then(|record| serde_json::to_string(record).ok()) {
            view.set_document("command", json);
        }
        view.set_document("tool-roles", self.tool_roles.to_string());
        view
    }

    /// The command that must be run before the check can be made.
    pub fn command(&self) -> Option<&Command> {
        self.prepared.plan.command.as_ref().filter(|_| !self.is_skipped())
    }
}

/// Why no trial of this scenario could show what the check reads, and the remedy.
fn unavailable_evidence(
    plan: &Plan,
    scenario: &Scenario,
    suite: &Suite,
) -> Option<(String, &'static str)> {
    let (root, id, turns) = (&suite.root, &scenario.id, scenario.turns.len());
    if scenario.sessions {
        let beyond = [Trait::NeedsGit, Trait::NeedsOrigin, Trait::NeedsHooks];
        let is_beyond = beyond.iter().any(|it| plan.traits.contains(it)) || plan.command.is_some();
        return (is_beyond || !plan.paths.is_empty() || !plan.stubs.is_empty())
            .then(|| (BEYOND_LOGS.0.into(), BEYOND_LOGS.1));
    }
    if scenario.is_static() && plan.traits.contains(&Trait::NeedsAgent) {
        let remedy =
            "add the turns under `when`, or name a `file` to check as it stands, with no `at`";
        return Some((format!("checks a reply or a change, but {id} has no turns"), remedy));
    }
    if let Some(turn) = plan.last_turn.filter(|turn| *turn as usize > turns) {
        let problem = format!("names turn {turn}, but {id} has {turns}");
        return Some((problem, "add the turn, or correct the number"));
    }
    if let Some(stub) = plan.stubs.iter().find(|stub| !scenario.stubs.contains_key(*stub)) {
        let problem = format!("counts calls to `{stub}`, which is not a stub");
        return Some((problem, "declare it under `stubs`"));
    }
    if plan.traits.contains(&Trait::NeedsOrigin) && !scenario.origin {
        return Some((format!("reads origin, but {id} has none"), "add `origin: true`"));
    }
    let has_repository = || {
        let is_own =
            matches!(&scenario.fixture, Fixture::Folder(it) if root.join(it).join(".git").is_dir());
        scenario.git || is_own || !scenario.steps.is_empty()
    };
    if plan.traits.contains(&Trait::NeedsGit) && !has_repository() {
        let problem = format!("reads a git ref, but {id} has `git: false`");
        return Some((problem, "remove `git: false`, or run `git init` in a step"));
    }
    for path in &plan.paths {
        let Some(inside) = strip_folder(path, HOME) else { continue };
        if scenario.is_static() {
            let problem = format!("looks at {path}, but with no agent there is no home folder");
            return Some((problem, "give a path in the fixture"));
        }
        let private = suite.config.profiles.private_home_paths();
        if private.iter().any(|own| strip_folder(inside, own).is_some()) {
            let problem =
                format!("looks at {path}, which is the agent program's own and is never kept");
            return Some((problem, "check the call that would write it"));
        }
    }
    let ignore = globs(&scenario.ignore).ok()?;
    let path = first_fully_ignored(&plan.paths, |path| ignore.is_match(path))?;
    let problem = format!("looks at {path}, which `ignore` keeps out of the evidence");
    Some((problem, "narrow `ignore`, or use a `run` check, which sees ignored files"))
}

/// The path comes from an oracle, so it must not be allowed to lead out of the project.
fn read_project_file(root: &Path, path: &str) -> io::Result<Vec<u8>> {
    let real = root.join(path).canonicalize()?;
    if !real.starts_with(root) || !real.is_file() {
        return Err(io::Error::other("it is not a file in the project"));
    }
    std::fs::read(real)
}

fn hidden_tests(folder: &Path) -> io::Result<(Listing, Hash)> {
    let listing = Listing::of(folder)?;
    if listing.0.is_empty() {
        return Err(io::Error::other("it is not a folder with files in it"));
    }
    let hash = listing.hash()?;
    Ok((listing, hash))
}

pub fn is_on_path(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| is_program(&folder.join(program)))
}
