//! Plans one scenario: applies the flags, prepares its checks, and lists its fixture and subject.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::ScenarioHashes;
use redfirst_core::files::strip_folder;
use redfirst_core::model::{Cell, CheckRole, Column, Hash, Variant, parallel};
use redfirst_core::suite::{Agent, CriterionKind, Fixture, Scenario, Subject, globs};
use redfirst_sandbox::workspace::{Listing, withhold_test_material};

use super::copies::Copies;
use super::dead_parts::dead_parts;
use super::mocked_servers::remove_mocked_servers;
use super::skills::{is_among, skill_names};
use super::unsupported::unsupported_features;
use super::{AgentFiles, Plan, PlannedCell, PlannedCheck, Project};

pub struct Planner<'a> {
    project: &'a Project,
    /// The plan that the cells are for. It has none yet.
    plan: &'a Plan,
    is_hashing: bool,
    /// Cases share their fixture and subject, so each listing is cached.
    listings: HashMap<Hash, HashedListing>,
    /// By `program` and `expose`.
    agent_files: HashMap<(Option<String>, Vec<String>), AgentFiles>,
}

#[derive(Clone)]
struct HashedListing {
    listing: Arc<Listing>,
    hash: Hash,
    /// Files that were withheld as test material, but might not be.
    withheld: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(project: &'a Project, plan: &'a Plan, is_hashing: bool) -> Self {
        Self { project, plan, is_hashing, listings: HashMap::new(), agent_files: HashMap::new() }
    }

    pub fn plan_all(mut self, scenarios: &[&Scenario]) -> Result<Vec<PlannedCell>, Diagnostics> {
        let mut mistakes = Diagnostics::default();
        let (columns, mut cells) = (self.plan.parameters.options.columns(), Vec::new());
        for one in scenarios {
            let own = &columns[..if one.is_static() { 1 } else { columns.len() }];
            // Stop at the first column that fails, so that a mistake is reported only once.
            cells.extend(
                own.iter().map_while(|column| mistakes.ok_or_record(self.cell(one, column))),
            );
        }
        mistakes.into_result(cells)
    }

    fn cell(&mut self, written: &Scenario, column: &Column) -> Result<PlannedCell, Diagnostics> {
        let scenario = self.apply_options(written, column)?.with_dates(self.plan.parameters.date);
        let is_kept =
            |path: &&str| scenario.subject.paths().any(|kept| strip_folder(kept, path).is_some());
        let removed: Vec<String> =
            written.subject.paths().filter(|path| !is_kept(path)).map(Into::into).collect();
        let mut mistakes = Diagnostics::default();
        let requires = scenario.requires.iter().map(|check| (check, CheckRole::Requires));
        let all: Vec<_> =
            requires.chain(scenario.checks.iter().map(|check| (check, CheckRole::Check))).collect();
        let project = self.project;
        let ready = parallel::map(&all, |(check, role)| {
            PlannedCheck::new(project, &scenario, check, *role)
        });
        let mut checks: Vec<_> =
            ready.into_iter().filter_map(|one| mistakes.ok_or_record(one)).collect();
        let mut removed_skills = Vec::new();
        if self.plan.variant != Variant::Unaltered {
            let kept = skill_names(self.plan.sources.root(), &scenario.subject);
            removed_skills = skill_names(&project.suite.root, &written.subject);
            removed_skills.retain(|name| !kept.contains(name));
        }
        let is_removed = |skill: &String| is_among(skill, &removed_skills);
        checks.retain(|one| {
            one.role != CheckRole::Requires || !one.prepared.plan.skills.iter().any(is_removed)
        });
        let comparisons = scenario.judge.iter().map(|criterion| match &criterion.kind {
            CriterionKind::Question { compare: Some(selection), .. } => {
                mistakes.ok_or_record(self.project.registry.prepare_selection(selection))
            }
            _ => None,
        });
        let comparisons = comparisons.collect();
        let files = self.files(&scenario, &checks, &written.subject, &removed);
        let files = mistakes.ok_or_record(files.map_err(|mistake| mistake.at(&scenario.place)));
        let Some([fixture, subject]) = files else { return Err(mistakes) };
        let scripts = mistakes.ok_or_record(self.scripts_hash(&scenario, &checks)).flatten();
        let keys: Vec<_> = checks.iter().map(|check| check.key).chain(scripts).collect();
        // A command can run a script in the scenario's folder or the subject, so its stored result
        // is valid only while both are unchanged.
        for (position, check) in checks.iter_mut().enumerate() {
            check.position = position;
            check.key = Hash::of_json(&(check.key, scripts, subject.hash));
        }
        let hashes = ScenarioHashes {
            scenario: Hash::of_json(&(&scenario, keys)),
            subject: subject.hash,
            fixture: fixture.hash,
        };
        let withheld: BTreeSet<_> = fixture.withheld.into_iter().chain(subject.withheld).collect();
        let (fixture, subject) = (fixture.listing, subject.listing);
        let is_altered = match &self.plan.variant {
            Variant::Unaltered => false,
            Variant::Control(name) => written.controls.contains_key(name),
            _ => true,
        };
        if !is_altered {
            mistakes.0.extend(dead_parts(&project.suite.root, &scenario));
        }
        let agent = scenario.agent.as_ref();
        let ready = |check| {
            mistakes.ok_or_record(PlannedCheck::new(project, &scenario, check, CheckRole::Requires))
        };
        let stop_when: Vec<_> = scenario.stop_when.iter().filter_map(ready).collect();
        mistakes.0.extend(unsupported_features(&scenario, &checks, &stop_when));
        let has_matrix = !self.plan.parameters.options.matrix.is_empty();
        let cell = Cell {
            scenario: scenario.id.clone(),
            agent: agent.map(|agent| agent.name.clone()),
            model: agent.and_then(|agent| agent.model.clone()),
            variant: self.plan.variant.clone(),
            column: (agent.is_some() && has_matrix).then(|| column.label()),
        };
        let is_judged = !scenario.judge.is_empty() && !self.plan.parameters.options.no_judge;
        let profiles = &project.suite.config.profiles;
        let reads_questions =
            checks.iter().chain(&stop_when).any(|it| it.reads_questions(profiles));
        let agent_files = agent.map(|agent| self.agent_files(agent)).unwrap_or_default();
        let mut planned = PlannedCell {
            cell,
            scenario,
            checks,
            stop_when,
            reads_questions,
            comparisons,
            fixture,
            subject,
            withheld,
            prepared_subject: hashes.subject,
            ends_on_ban: is_altered && matches!(self.plan.variant, Variant::Control(_)),
            checked_as: None,
            traced: Vec::new(),
            hashes,
            is_judged,
            is_altered,
            removed_skills,
            seed: self.plan.parameters.seed,
            key: None,
            agent_files,
        };
        planned.key = planned.key_parts(project, &self.plan.parameters, written);
        mistakes.into_result(planned)
    }

    fn agent_files(&mut self, agent: &Agent) -> AgentFiles {
        let (root, is_hashing) = (&self.project.suite.root, self.is_hashing);
        let known = self.agent_files.entry((agent.program.clone(), agent.expose.clone()));
        *known.or_insert_with(|| {
            if is_hashing { AgentFiles::of(agent, root) } else { AgentFiles::default() }
        })
    }

    /// The hash of the scenario's folder, if the scenario has a command that could read it.
    fn scripts_hash(
        &mut self,
        scenario: &Scenario,
        checks: &[PlannedCheck],
    ) -> Result<Option<Hash>, Diagnostic> {
        if checks.iter().all(|check| check.prepared.plan.command.is_none()) {
            return Ok(None);
        }
        let folder = scenario.place.file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let (key, sources) = (Hash::of_json(&("beside", folder)), &self.plan.sources);
        let is_hashing = self.is_hashing;
        let list = || {
            if is_hashing {
                // Take the copy now, so that commands get the same files that are hashed.
                sources.scenario_files()?;
            }
            sources.files_beside_scenarios(folder)
        };
        Ok(Some(self.listing(key, "scenario's folder", true, None, list)?.hash))
    }

    /// The scenario with the flags and the variant applied.
    fn apply_options(&self, written: &Scenario, column: &Column) -> Result<Scenario, Diagnostic> {
        let (options, config) = (&self.plan.parameters.options, &self.project.suite.config);
        let mut scenario = written.clone();
        if let Some(name) = &column.agent {
            let named = config.agents.get(name).ok_or_else(|| {
                let known: Vec<_> = config.agents.keys().map(String::as_str).collect();
                mistake!("there is no agent called `{name}`").remedy(format!(
                    "use one of {}, or declare it in redfirst.toml",
                    known.join(", ")
                ))
            })?;
            scenario.agent = scenario.agent.map(|_| named.clone());
        }
        if let (Some(revision), Some(agent)) = (self.plan.revision(), &mut scenario.agent)
            && let Some(then) = revision.restore_agent(written, agent, column.agent.is_some())
        {
            *agent = then;
            written
                .model
                .iter()
                .filter(|_| column.agent.is_none())
                .for_each(|it| agent.use_model(it));
        }
        if let (Some(agent), Some(model)) = (&mut scenario.agent, &column.model) {
            if agent.model.is_none() && self.plan.parameters.has_several_models() {
                // The agent's own price cannot be that of them all.
                agent.prices.other = None;
            }
            agent.use_model(model);
        }
        if let Variant::Control(name) = &self.plan.variant
            && let Some(control) = written.controls.get(name)
        {
            scenario = scenario.with_control(control);
        }
        if let Some(trials) = options.trials
            && !scenario.is_static()
        {
            if trials > config.limits.trials {
                return Err(mistake!(
                    "--trials {trials} is over the limit of {}",
                    config.limits.trials
                )
                .remedy("raise `trials` under [limits]"));
            }
            scenario.bar = scenario.bar.scaled(trials);
        }
        match &self.plan.variant {
            Variant::WithoutStep(name) => {
                scenario.steps.retain(|step| step.name.as_ref() != Some(name))
            }
            Variant::Revision(_) => {
                self.plan.revision().inspect(|it| it.restore_subject(&mut scenario));
            }
            Variant::Bare => {
                scenario.subject = Subject { mount: scenario.subject.mount, ..Subject::default() }
            }
            // A study removes rules later, from a cell that is already planned.
            Variant::Unaltered | Variant::Control(_) | Variant::WithoutRules(_) => {}
        }
        Ok(scenario)
    }

    /// The fixture and the subject, each with its hash.
    fn files(
        &mut self,
        scenario: &Scenario,
        checks: &[PlannedCheck],
        written: &Subject,
        removed: &[String],
    ) -> Result<[HashedListing; 2], Diagnostic> {
        let commands = checks.iter().filter_map(|check| check.prepared.plan.command.as_ref());
        let overlays: Vec<_> = commands.filter_map(|command| command.overlay.clone()).collect();
        let sources = self.plan.sources.with_hidden_tests(&overlays);
        for folder in sources.never_staged() {
            if let Some(path) =
                scenario.subject.paths().find(|path| strip_folder(path, &folder).is_some())
            {
                return Err(mistake!(
                    "{path} cannot be part of the subject: agents never see {folder}/"
                )
                .remedy("move it to a folder of its own"));
            }
        }
        let is_static = scenario.is_static();
        let withheld = [subject_paths(&scenario.subject), subject_paths(written)].concat();
        let project_exclusions =
            (scenario.fixture == Fixture::Project && !is_static).then_some((&overlays, &withheld));
        let tested = project_exclusions.map(|_| &scenario.subject);
        // A revision's files are as they were, copies and all.
        let lacked = if self.plan.revision().is_some() || is_static { &[] } else { removed };
        let copies = || Copies::of(&sources, lacked);
        let key = Hash::of_json(&(
            &scenario.fixture,
            scenario.git,
            is_static,
            project_exclusions,
            lacked,
        ));
        let key = Hash::of_json(&(key, &scenario.fixture_rev));
        let checkout =
            scenario.fixture_rev.as_ref().map(|it| self.plan.checkouts.of(self.project, it));
        let then = checkout.transpose()?.map(|folder| sources.at(&folder));
        let fixture = self.listing(key, "fixture", !is_static, tested, || {
            let mut listing = then.as_ref().unwrap_or(&sources).fixture(scenario, &withheld)?;
            copies()?.remove_from(&mut listing, &Subject::default());
            Ok(listing)
        })?;
        let mocked: Vec<_> = scenario.mcp.keys().collect();
        let key = Hash::of_json(&(&scenario.subject, &overlays, removed, &mocked));
        let subject = self.listing(key, "subject", true, Some(&scenario.subject), || {
            let mut listing = sources.subject(&scenario.subject, removed)?;
            copies()?.remove_from(&mut listing, &scenario.subject);
            remove_mocked_servers(&mut listing, &scenario.subject.plugins, &mocked)
                .map(|()| listing)
        })?;
        for pattern in &scenario.expand {
            let mut paths = fixture.listing.0.keys().chain(scenario.files.keys());
            let matches = |glob: globset::GlobSet| paths.any(|path| glob.is_match(path));
            if matches!(self.plan.variant, Variant::Unaltered | Variant::Control(_))
                && !globs(std::slice::from_ref(pattern)).is_ok_and(matches)
            {
                return Err(mistake!("`expand: {pattern}` matches no file of the fixture")
                    .remedy("give the path from the fixture's own root"));
            }
        }
        Ok([fixture, subject])
    }

    /// `hashed` is false for a static scenario's tree, which is read only as far as its checks
    /// need. `tested` is given if an agent will see the files, and test material is then withheld.
    fn listing(
        &mut self,
        key: Hash,
        what: &str,
        hashed: bool,
        tested: Option<&Subject>,
        list: impl FnOnce() -> std::io::Result<Listing>,
    ) -> Result<HashedListing, Diagnostic> {
        if let Some(known) = self.listings.get(&key) {
            return Ok(known.clone());
        }
        let unreadable = |error| {
            mistake!("cannot read the {what}: {error}").remedy("make it readable, or remove it")
        };
        let mut listing = list().map_err(unreadable)?;
        let withheld =
            tested.map(|subject| withhold_test_material(&mut listing, subject)).unwrap_or_default();
        let hash =
            if hashed && self.is_hashing { listing.hash().map_err(unreadable)? } else { key };
        let files = HashedListing { listing: Arc::new(listing), hash, withheld };
        Ok(self.listings.entry(key).or_insert(files).clone())
    }
}

/// The subject's paths. If the project itself is the plugin or the skill, this adds its parts.
fn subject_paths(subject: &Subject) -> Vec<String> {
    const PLUGIN_PARTS: [&str; 7] =
        [".claude-plugin", ".codex-plugin", ".mcp.json", "agents", "commands", "hooks", "skills"];
    let is_whole = |paths: &[String]| paths.iter().any(String::is_empty);
    let of_plugin = PLUGIN_PARTS.into_iter().filter(|_| is_whole(&subject.plugins));
    let of_skill = is_whole(&subject.skills).then_some("SKILL.md");
    subject.paths().chain(of_plugin).chain(of_skill).map(Into::into).collect()
}
