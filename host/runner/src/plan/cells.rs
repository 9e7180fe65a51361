//! The plan: exactly which cells and trials will be run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::{
    ControlArm, KeyParts, Manifest, PlannedScenario, RunKind, STORE_FORMAT, ScenarioHashes, run_id,
};
use redfirst_core::model::{Cell, CheckRole, Hash, Variant};
use redfirst_core::protocol::Trait;
use redfirst_core::suite::{Ability, Fixture, Scenario};
use redfirst_oracle::PreparedOracle;
use redfirst_sandbox::net::gateway::TracedFile;
use redfirst_sandbox::workspace::{Listing, Sources};

use super::planner::Planner;
use super::revision::Checkouts;
use super::revision::Revision;
use super::{AgentFiles, Parameters, PlannedCheck, Project};

pub struct Plan {
    pub parameters: Parameters,
    pub variant: Variant,
    pub cells: Vec<PlannedCell>,
    pub sources: Sources,
    /// The folders that other revisions' files are read from.
    revisions: Vec<Revision>,
    pub(super) checkouts: Checkouts,
}

/// A cell, with all that its trials need from the project.
#[derive(Clone)]
pub struct PlannedCell {
    pub cell: Cell,
    /// With its dates expanded, and the flags and any control applied.
    pub scenario: Scenario,
    /// The checks under `requires` come first.
    pub checks: Vec<PlannedCheck>,
    pub stop_when: Vec<PlannedCheck>,
    /// Whether a check is about questions, so that the agent must be able to ask.
    pub reads_questions: bool,
    /// For each criterion, the selection that it compares.
    pub comparisons: Vec<Option<PreparedOracle>>,
    pub fixture: Arc<Listing>,
    pub subject: Arc<Listing>,
    /// Files that were withheld from the fixture and subject as test material, but might not be.
    pub withheld: BTreeSet<String>,
    pub hashes: ScenarioHashes,
    /// None for a static scenario, and for a cell that `cover` derives.
    pub key: Option<KeyParts>,
    pub agent_files: AgentFiles,
    /// Whether it has criteria, and `--no-judge` was not given.
    pub is_judged: bool,
    /// Whether a variant applies, which may well take away a command or a hook's script.
    pub is_altered: bool,
    /// The skills and commands that the variant took away.
    pub removed_skills: Vec<String>,
    /// Stands for the subject that `prepare` gets. Cells with the same can share its result.
    pub prepared_subject: Hash,
    /// Whether a trial ends as soon as it breaks a ban on calls, since only its failure counts.
    pub ends_on_ban: bool,
    /// If set, the cell whose subject the checks' commands get.
    pub checked_as: Option<Arc<Self>>,
    /// The files of rules whose way to the model is followed.
    pub traced: Vec<TracedFile>,
    /// The seed of its first trial.
    pub seed: u64,
}

impl PlannedCell {
    /// Each trial has its own seed. Otherwise an agent that uses the seed would do the same every
    /// time.
    pub fn seed_of(&self, trial: u32) -> u64 {
        self.seed.wrapping_add(u64::from(trial) - 1)
    }

    pub fn accepts_exit(&self) -> bool {
        self.checks.iter().any(|check| check.has_trait(Trait::AcceptsExit) && !check.is_skipped())
    }

    pub fn accepts_denials(&self) -> bool {
        self.scenario.allow_denials
            || self
                .checks
                .iter()
                .chain(&self.stop_when)
                .any(|check| check.has_trait(Trait::AcceptsDenials))
    }

    /// A script costs nothing, and we cannot see the cost of a command agent that has no gateway.
    pub fn agent_costs_money(&self) -> bool {
        let Scenario { agent, script, .. } = &self.scenario;
        script.is_none() && agent.as_ref().is_some_and(|agent| agent.provider().is_some())
    }

    /// The bans that end a trial early. A requirement that runs a command cannot be checked that soon.
    pub fn ending_bans(&self) -> impl Iterator<Item = &PlannedCheck> {
        const BANS: [&str; 3] = ["tool-not-used", "skill-not-used", "not-before"];
        let can_end = self.ends_on_ban
            && self.scenario.agent.as_ref().is_some_and(|agent| agent.can(Ability::ReportsCalls))
            && self.requirements().all(|check| check.command().is_none());
        let is_ban = move |it: &&PlannedCheck| {
            can_end && it.role == CheckRole::Check && BANS.contains(&&*it.check.oracle)
        };
        self.checks.iter().filter(is_ban)
    }

    pub fn requirements(&self) -> impl Iterator<Item = &PlannedCheck> {
        self.checks.iter().filter(|check| check.role == CheckRole::Requires)
    }

    pub fn has_commands(&self) -> bool {
        self.checks.iter().any(|check| check.command().is_some())
    }

    /// Whether a trial starts any program.
    pub fn needs_workspace(&self) -> bool {
        !self.scenario.is_static() || !self.scenario.steps.is_empty() || self.has_commands()
    }
}

impl Plan {
    pub fn new(
        project: &Project,
        chosen: &[&Scenario],
        parameters: Parameters,
    ) -> Result<Self, Diagnostics> {
        let variant =
            parameters.options.control.clone().map_or(Variant::Unaltered, Variant::Control);
        Self::with_variant(project, chosen, parameters, variant)
    }

    /// A revision may be named in any way that git knows.
    pub fn with_variant(
        project: &Project,
        chosen: &[&Scenario],
        mut parameters: Parameters,
        mut variant: Variant,
    ) -> Result<Self, Diagnostics> {
        let mut revision = None;
        parameters.options.control = None;
        match &mut variant {
            Variant::Control(name) => parameters.options.control = Some(name.clone()),
            Variant::Revision(name) => {
                let exported = Revision::export(&project.suite, name, chosen)?;
                name.clone_from(&revision.insert(exported).name);
            }
            _ => {}
        }
        let sources = Sources::new(&project.suite, revision.as_ref().map(|it| &*it.folder));
        let plan = Self {
            parameters,
            variant,
            cells: Vec::new(),
            sources,
            revisions: Vec::from_iter(revision),
            checkouts: Checkouts::default(),
        };
        Ok(Self { cells: Planner::new(project, &plan, true).plan_all(chosen)?, ..plan })
    }

    /// The revision that the plan's variant names.
    pub fn revision(&self) -> Option<&Revision> {
        self.revisions.first()
    }

    /// Adds the cells of another variant's plan.
    pub fn merged_with(mut self, mut other: Self) -> Self {
        // Cells that share a fixture's listing also share its image, so a slot can be reused for
        // both.
        for theirs in &mut other.cells {
            let same = self.cells.iter().find(|ours| ours.hashes.fixture == theirs.hashes.fixture);
            theirs.fixture = same.map_or(&theirs.fixture, |ours| &ours.fixture).clone();
        }
        self.cells.append(&mut other.cells);
        self.revisions.append(&mut other.revisions);
        self.checkouts.append(other.checkouts);
        self
    }

    /// Finds the mistakes that planning would, without reading every byte of the fixtures.
    pub fn validate(
        project: &Project,
        all: &[&Scenario],
        by: &Parameters,
    ) -> Result<(), Diagnostics> {
        let empty = Self::with_variant(project, &[], by.clone(), Variant::Unaltered)?;
        Planner::new(project, &empty, false).plan_all(all).map(drop)
    }

    /// The plan's scenarios as they are written, with no flag or variant applied.
    pub fn written_scenarios<'a>(&self, project: &'a Project) -> Vec<&'a Scenario> {
        let is_planned = |one: &&Scenario| self.cells.iter().any(|it| it.scenario.id == one.id);
        project.suite.scenarios.iter().filter(is_planned).collect()
    }

    /// The trials in this run's shards, each as a cell and a trial number.
    pub fn trials(&self) -> impl Iterator<Item = (&PlannedCell, u32)> {
        let all = self.cells.iter().flat_map(|planned| {
            (1..=planned.scenario.bar.trials).map(move |number| (planned, number))
        });
        let shards = self.parameters.shards.as_ref();
        let is_in_shard =
            move |index: u32| shards.is_none_or(|ours| ours.held.contains(&(index % ours.of + 1)));
        (0..).zip(all).filter(move |(index, _)| is_in_shard(*index)).map(|(_, trial)| trial)
    }

    /// The same in the order in which to run them. Those whose prompts begin alike come together, so
    /// that the provider still has that part in its cache. Of those, `at_once` cells take turns, so that
    /// no trial waits for another to cache its scenario's own words.
    pub fn trials_in_order(&self, at_once: usize) -> impl Iterator<Item = (&PlannedCell, u32)> {
        let mut groups: HashMap<_, (usize, Vec<&Cell>)> = HashMap::new();
        let ranked = self.trials().enumerate().map(|(at, trial @ (planned, number))| {
            let (cell, subject) = (&planned.cell, planned.hashes.subject);
            let group = groups.entry((&cell.agent, &cell.model, subject));
            let (first, cells) = group.or_insert((at, Vec::new()));
            cells.extend((cells.last() != Some(&cell)).then_some(cell));
            let paid = (*first, (cells.len() - 1) / at_once, number);
            (if planned.agent_costs_money() { paid } else { (at, 0, 0) }, trial)
        });
        ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, trial)| trial)
    }

    pub fn require_judge(&self, project: &Project) -> Result<(), Diagnostic> {
        let judged = self.cells.iter().find(|one| one.is_judged);
        let (Some(PlannedCell { scenario, .. }), None) = (judged, &project.suite.config.judge)
        else {
            return Ok(());
        };
        Err(mistake!("{} has judged criteria, but no judge is configured", scenario.id)
            .at(scenario.judge.first().map_or(&scenario.place, |criterion| &criterion.place))
            .remedy("add a [judge] table to redfirst.toml, or skip the criteria with --no-judge"))
    }

    pub fn manifest(&self, project: &Project, kind: RunKind, baseline: Option<&str>) -> Manifest {
        let Parameters { options, seed, is_seed_fixed, date, shards, .. } = self.parameters.clone();
        let scenarios: Vec<_> = self.cells.iter().map(describe).collect();
        let hashes: Vec<_> = scenarios.iter().map(|one| &one.hashes).collect();
        let plugins = project.registry.hashes();
        let shard_count = shards.as_ref().map(|shards| shards.of);
        let started = start_time();
        let arm = |label| ControlArm { label, baseline: baseline.map(Into::into) };
        Manifest {
            format: STORE_FORMAT,
            id: run_id(started),
            kind,
            version: env!("CARGO_PKG_VERSION").into(),
            started,
            date,
            seed,
            fixed_seed: is_seed_fixed,
            plan: Hash::of_json(&(seed, date, &options, shard_count, hashes, &plugins)),
            options,
            shards,
            control: self.variant.label().map(arm),
            sources: Vec::new(),
            plugins,
            scenarios,
            breaches: Vec::new(),
            study: None,
        }
    }
}

/// A run's id is its start. The last digits come from the process's id, so that two commands that
/// start together get different ones.
fn start_time() -> Timestamp {
    let now = Timestamp::now();
    let micros = now.as_microsecond() / 100 * 100 + i64::from(std::process::id() % 100);
    Timestamp::from_microsecond(micros).unwrap_or(now)
}

fn describe(PlannedCell { cell, scenario, hashes, key, .. }: &PlannedCell) -> PlannedScenario {
    PlannedScenario {
        id: scenario.id.clone(),
        title: scenario.title.clone(),
        place: scenario.place.clone(),
        tags: scenario.tags.clone(),
        category: scenario.category.clone(),
        class: scenario.class,
        bar: scenario.bar,
        known_red: scenario.known_red.clone(),
        agent: cell.agent.clone(),
        model: cell.model.clone(),
        variant: cell.variant.clone(),
        column: cell.column.clone(),
        scripted: scenario.is_scripted(),
        fixture: match &scenario.fixture {
            Fixture::Folder(folder) => Some(folder.clone()),
            Fixture::Empty | Fixture::Project => None,
        },
        hashes: hashes.clone(),
        key: *key,
    }
}
