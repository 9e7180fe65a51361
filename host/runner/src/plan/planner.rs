//! Plans one scenario: applies the flags, prepares its checks, and lists its fixture and subject.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::ScenarioHashes;
use redfirst_core::files::below;
use redfirst_core::model::{Cell, Column, Hash, Role, Variant, parallel};
use redfirst_core::suite::{CriterionKind, Fixture, Scenario, Subject, globs};
use redfirst_sandbox::workspace::{Listing, Sources, withhold_test_material};

use super::lost::{is_among, skill_names};
use super::mocked::withdraw_servers;
use super::unread::unread_parts;
use super::unshown::unshown;
use super::{Parameters, Planned, Project, ReadyCheck};

pub struct Planner<'a> {
    project: &'a Project,
    parameters: &'a Parameters,
    variant: &'a Variant,
    sources: &'a Sources,
    pub is_hashing: bool,
    /// Cases share their fixture and subject, which need be read only once.
    listings: HashMap<Hash, Files>,
}

#[derive(Clone)]
struct Files {
    listing: Arc<Listing>,
    hash: Hash,
    /// What was left out with test material, and could be something else.
    withheld: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(
        project: &'a Project,
        parameters: &'a Parameters,
        variant: &'a Variant,
        sources: &'a Sources,
    ) -> Self {
        Self { project, parameters, variant, sources, is_hashing: true, listings: HashMap::new() }
    }

    pub fn plan_all(mut self, scenarios: &[&Scenario]) -> Result<Vec<Planned>, Diagnostics> {
        let mut mistakes = Diagnostics::default();
        let (columns, mut cells) = (self.parameters.options.columns(), Vec::new());
        for one in scenarios {
            let own = &columns[..if one.is_static() { 1 } else { columns.len() }];
            // A scenario's mistake is told once, and not again for each column.
            cells.extend(own.iter().map_while(|column| mistakes.take(self.plan(one, column))));
        }
        mistakes.or(cells)
    }

    fn plan(&mut self, written: &Scenario, column: &Column) -> Result<Planned, Diagnostics> {
        let scenario = self.altered(written, column)?.on(self.parameters.date);
        let is_kept =
            |path: &&str| scenario.subject.paths().any(|kept| below(kept, path).is_some());
        let removed: Vec<String> =
            written.subject.paths().filter(|path| !is_kept(path)).map(Into::into).collect();
        let mut mistakes = Diagnostics::default();
        let requires = scenario.requires.iter().map(|check| (check, Role::Requires));
        let all: Vec<_> =
            requires.chain(scenario.checks.iter().map(|check| (check, Role::Check))).collect();
        let project = self.project;
        let ready =
            parallel::map(&all, |(check, role)| ReadyCheck::new(project, &scenario, check, *role));
        let mut checks: Vec<_> = ready.into_iter().filter_map(|one| mistakes.take(one)).collect();
        let lost_skills = self.lost_skills(written, &scenario);
        let needs_lost = |skill: &String| is_among(skill, &lost_skills);
        checks.retain(|one| {
            one.role != Role::Requires || !one.prepared.plan.skills.iter().any(needs_lost)
        });
        let comparisons = scenario.judge.iter().map(|criterion| match &criterion.kind {
            CriterionKind::Question { compare: Some(selection), .. } => {
                mistakes.take(self.project.registry.prepare_selection(selection))
            }
            _ => None,
        });
        let comparisons = comparisons.collect();
        let files = self.files(&scenario, &checks, &written.subject, &removed);
        let files = mistakes.take(files.map_err(|mistake| mistake.at(&scenario.place)));
        let Some([fixture, subject]) = files else { return Err(mistakes) };
        let scripts = mistakes.take(self.scripts(&scenario, &checks)).flatten();
        let keys: Vec<_> = checks.iter().map(|check| check.key).chain(scripts).collect();
        // A command can call a script in either, so its record stands only while they do.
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
        let is_altered = match self.variant {
            Variant::Unaltered => false,
            Variant::Control(name) => written.controls.contains_key(name),
            _ => true,
        };
        if !is_altered {
            mistakes.0.extend(unread_parts(&project.suite.root, &scenario));
        }
        let agent = scenario.agent.as_ref();
        let ready =
            |check| mistakes.take(ReadyCheck::new(project, &scenario, check, Role::Requires));
        let stop_when: Vec<_> = scenario.stop_when.iter().filter_map(ready).collect();
        mistakes.0.extend(unshown(&scenario, &checks, &stop_when));
        let cell = Cell {
            scenario: scenario.id.clone(),
            agent: agent.map(|agent| agent.name.clone()),
            model: agent.and_then(|agent| agent.model.clone()),
            variant: self.variant.clone(),
            column: agent
                .filter(|_| !self.parameters.options.matrix.is_empty())
                .map(|_| column.label()),
        };
        let is_judged = !scenario.judge.is_empty() && !self.parameters.options.no_judge;
        mistakes.or(Planned {
            cell,
            scenario,
            checks,
            stop_when,
            comparisons,
            fixture,
            subject,
            withheld,
            hashes,
            is_judged,
            is_altered,
            lost_skills,
            seed: self.parameters.seed,
        })
    }

    /// The hash of what lies beside the scenario's file, if a command could read it.
    fn scripts(
        &mut self,
        scenario: &Scenario,
        checks: &[ReadyCheck],
    ) -> Result<Option<Hash>, Diagnostic> {
        if checks.iter().all(|check| check.prepared.plan.command.is_none()) {
            return Ok(None);
        }
        let folder = scenario.place.file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let (key, sources) = (Hash::of_json(&("beside", folder)), self.sources);
        let is_hashing = self.is_hashing;
        let list = || {
            // Commands are to get these files as they are now.
            is_hashing.then(|| sources.scenario_files()).transpose()?;
            sources.beside(folder)
        };
        Ok(Some(self.listing(key, "scenario's folder", true, None, list)?.hash))
    }

    /// The scenario as the flags and the variant would have it.
    fn altered(&self, written: &Scenario, column: &Column) -> Result<Scenario, Diagnostic> {
        let (options, config) = (&self.parameters.options, &self.project.suite.config);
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
        if let (Some(agent), Some(model)) = (&mut scenario.agent, &column.model) {
            agent.model = Some(model.clone());
        }
        if let Variant::Control(name) = self.variant
            && let Some(control) = written.controls.get(name)
        {
            scenario = scenario.under(control);
        }
        if let Some(trials) = options.trials.filter(|_| !scenario.is_static()) {
            if trials > config.limits.trials {
                return Err(mistake!(
                    "--trials {trials} is over the limit of {}",
                    config.limits.trials
                )
                .remedy("raise `trials` under [limits]"));
            }
            scenario.bar = scenario.bar.scaled(trials);
        }
        match self.variant {
            Variant::WithoutStep(name) => {
                scenario.steps.retain(|step| step.name.as_ref() != Some(name))
            }
            Variant::Revision(_) => {
                let lists = scenario.subject.lists();
                lists.into_iter().for_each(|paths| paths.retain(|path| self.sources.has(path)));
            }
            Variant::Bare => {
                scenario.subject = Subject { mount: scenario.subject.mount, ..Subject::default() }
            }
            // Rules are taken out of a cell that is planned already, as a study goes.
            Variant::Unaltered | Variant::Control(_) | Variant::WithoutRules(_) => {}
        }
        Ok(scenario)
    }

    fn lost_skills(&self, written: &Scenario, altered: &Scenario) -> Vec<String> {
        if *self.variant == Variant::Unaltered {
            return Vec::new();
        }
        let kept = skill_names(self.sources.root(), &altered.subject);
        let mut lost = skill_names(&self.project.suite.root, &written.subject);
        lost.retain(|name| !kept.contains(name));
        lost
    }

    /// The fixture and the subject, each with its hash.
    fn files(
        &mut self,
        scenario: &Scenario,
        checks: &[ReadyCheck],
        written: &Subject,
        removed: &[String],
    ) -> Result<[Files; 2], Diagnostic> {
        let commands = checks.iter().filter_map(|check| check.prepared.plan.command.as_ref());
        let overlays: Vec<_> = commands.filter_map(|command| command.overlay.clone()).collect();
        let sources = self.sources.hiding(&overlays);
        for folder in sources.never_staged() {
            if let Some(path) = scenario.subject.paths().find(|path| below(path, &folder).is_some())
            {
                return Err(mistake!(
                    "{path} cannot be part of the subject: agents never see {folder}/"
                )
                .remedy("move it to a folder of its own"));
            }
        }
        let is_static = scenario.is_static();
        let withheld = [parts_of(&scenario.subject), parts_of(written)].concat();
        let shaping =
            (scenario.fixture == Fixture::Project && !is_static).then_some((&overlays, &withheld));
        let tested = shaping.map(|_| &scenario.subject);
        let key = Hash::of_json(&(&scenario.fixture, scenario.git, is_static, shaping));
        let fixture = self
            .listing(key, "fixture", !is_static, tested, || sources.fixture(scenario, &withheld))?;
        let mocked: Vec<_> = scenario.mcp.keys().collect();
        let key = Hash::of_json(&(&scenario.subject, &overlays, removed, &mocked));
        let subject = self.listing(key, "subject", true, Some(&scenario.subject), || {
            let mut listing = sources.subject(&scenario.subject, removed)?;
            withdraw_servers(&mut listing, &scenario.subject.plugins, &mocked).map(|()| listing)
        })?;
        for pattern in &scenario.expand {
            let mut paths = fixture.listing.0.keys().chain(scenario.files.keys());
            let matches = |glob: globset::GlobSet| paths.any(|path| glob.is_match(path));
            if matches!(self.variant, Variant::Unaltered | Variant::Control(_))
                && !globs(std::slice::from_ref(pattern)).is_ok_and(matches)
            {
                return Err(mistake!("`expand: {pattern}` matches no file of the fixture")
                    .remedy("give the path from the fixture's own root"));
            }
        }
        Ok([fixture, subject])
    }

    /// A static scenario's tree is not hashed, since it is read only as far as its checks ask.
    /// With `tested`, an agent is to see the files, so they must hold no test material.
    fn listing(
        &mut self,
        key: Hash,
        what: &str,
        hashed: bool,
        tested: Option<&Subject>,
        list: impl FnOnce() -> std::io::Result<Listing>,
    ) -> Result<Files, Diagnostic> {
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
        let files = Files { listing: Arc::new(listing), hash, withheld };
        Ok(self.listings.entry(key).or_insert(files).clone())
    }
}

/// Where the project itself is the plugin or the skill, its parts stand for it.
fn parts_of(subject: &Subject) -> Vec<String> {
    const OF_A_PLUGIN: [&str; 7] =
        [".claude-plugin", ".codex-plugin", ".mcp.json", "agents", "commands", "hooks", "skills"];
    let is_whole = |paths: &[String]| paths.iter().any(String::is_empty);
    let of_plugin = OF_A_PLUGIN.into_iter().filter(|_| is_whole(&subject.plugins));
    let of_skill = is_whole(&subject.skills).then_some("SKILL.md");
    subject.paths().chain(of_plugin).chain(of_skill).map(Into::into).collect()
}
