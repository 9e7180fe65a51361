//! Chooses the scenarios of `ab`, and which pairs of trials to run.

use itertools::Itertools;
use std::collections::BTreeSet;

use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::evidence::{
    AbDesign, AbThresholds, ExcludedScenario, Manifest, RunKind, SIDES, Study, StudyDesign,
};
use redfirst_core::model::{TrialId, Variant};
use redfirst_core::suite::{Scenario, Subject};
use redfirst_core::verdict::{Experiment, KnownTrials, Pairing, Score, default_max_trials};

use super::sides::{EQUAL, Sides};
use crate::plan::{Changes, Parameters, Plan, PlannedCell, Project};
use crate::run::{self, Reuse, Runner, Strategy, TrialRange};
use crate::study::exclusions::Exclusions;

/// The limit on a run's trials. Scenarios' seeds are this far apart, so that no two scenarios share
/// a seed, since the pairs of a round must be independent.
pub const MOST_TRIALS: u32 = 100_000;

pub struct Ab {
    plan: Plan,
    manifest: Manifest,
    pairing: Option<Pairing>,
    terms: AbThresholds,
    pub max_trials: u32,
    /// A user who resumes a run wants more trials, even if no trial has passed.
    is_resumed: bool,
}

pub enum Planned {
    Trials(Box<Ab>),
    /// The change since `commit` touches no scenario that could be compared.
    Equal {
        commit: String,
        set_aside: Vec<ExcludedScenario>,
    },
}

impl Ab {
    /// The baseline's agent and the candidate's, wherever the revision named another.
    pub fn changed_agents(&self) -> BTreeSet<[&str; 2]> {
        let cells = || self.plan.cells.iter().map(|it| &it.cell);
        let old = cells().filter(|it| matches!(it.variant, Variant::Revision(_)));
        let pairs = old.filter_map(|old| {
            let new = cells().find(|it| it.scenario == old.scenario && it.agent != old.agent)?;
            Some([old.agent.as_deref()?, new.agent.as_deref()?])
        });
        pairs.collect()
    }

    pub fn prepare(
        project: &Project,
        mut chosen: Vec<&Scenario>,
        parameters: Parameters,
        mut question: AbDesign,
    ) -> Result<Planned, Diagnostics> {
        let mut exclusions = Exclusions::default();
        exclusions.exclude(&mut chosen, Exclusions::without_model);
        exclusions.exclude(&mut chosen, |one| {
            let Subject { skills, plugins, instructions, .. } = &one.subject;
            let is_bare = skills.is_empty() && plugins.is_empty() && instructions.is_empty();
            (is_bare && question.variant == Variant::Bare)
                .then_some("it has no skills, plugins or instructions to remove")
        });
        let Sides { mut plan, unfit } = Sides::new(project, &chosen, parameters, &mut question)?;
        exclusions.exclude(&mut chosen, |one| unfit.get(&one.id));
        if let (Variant::Revision(commit), Ok(EQUAL), []) =
            (&question.variant, unfit.values().map(String::as_str).all_equal_value(), &chosen[..])
        {
            if Changes::since(&project.suite.root, Some(commit))?.is_empty() {
                Err(mistake!("nothing in the repository differs from {commit}, so there is nothing to compare")
                    .remedy("name the revision before your change, such as `--against HEAD~1` or `main`"))?;
            }
            return Ok(Planned::Equal { commit: commit.clone(), set_aside: exclusions.0 });
        }
        if chosen.is_empty() {
            let remedy = "give one a subject and a check of its result, or name a baseline with `--against`, `--control` or two `--model`s";
            Err(exclusions.nothing_left("compare", remedy))?;
        }
        plan.cells.retain(|planned| chosen.iter().any(|one| one.id == planned.scenario.id));
        let terms = question.terms;
        let study = Some(Study { design: StudyDesign::Ab(question), set_aside: exclusions.0 });
        let manifest = Manifest { study, ..plan.manifest(project, RunKind::Ab, None) };
        Ok(Planned::Trials(Self::of(plan, manifest, terms, false).into()))
    }

    pub fn resumed(
        runner: &Runner,
        run: &Manifest,
        question: &AbDesign,
    ) -> Result<Self, Diagnostics> {
        let chosen = run::scenarios_of(runner, run)?;
        let Sides { plan, .. } =
            Sides::new(&runner.project, &chosen, Parameters::of(run), &mut question.clone())?;
        Ok(Self::of(run::unchanged(runner, run, plan)?, run.clone(), question.terms, true))
    }

    fn of(mut plan: Plan, manifest: Manifest, terms: AbThresholds, is_resumed: bool) -> Self {
        let scenarios = plan.cells.len() / SIDES.len();
        for (at, planned) in plan.cells.iter_mut().enumerate() {
            planned.seed =
                planned.seed.wrapping_add((at % scenarios) as u64 * u64::from(MOST_TRIALS));
        }
        let max_trials = default_max_trials(scenarios).min(MOST_TRIALS);
        Self {
            pairing: Pairing::of(&manifest, terms),
            plan,
            manifest,
            terms,
            max_trials,
            is_resumed,
        }
    }

    pub fn scenario_count(&self) -> usize {
        self.plan.cells.len() / SIDES.len()
    }
}

impl Strategy for Ab {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn wanted(&self, known: &KnownTrials<'_>) -> Vec<TrialId> {
        self.pairing
            .iter()
            .filter_map(|it| it.next(known, self.max_trials, self.is_resumed))
            .flatten()
            .collect()
    }

    /// Only a new trial shows which model answers today. If the candidate's will not, one of the
    /// baseline's must.
    fn reuse(&self, TrialId { cell, number }: &TrialId) -> Option<Reuse> {
        let asks_same = |other: &&PlannedCell| {
            (&other.cell.agent, &other.cell.model) == (&cell.agent, &cell.model)
        };
        let is_witness = || {
            let first = self.plan.cells.iter().find(asks_same);
            first.is_some_and(|first| first.cell == *cell && first.agent_costs_money())
        };
        let is_reusable = cell.is_in_column(SIDES[0]) && !(*number == 1 && is_witness());
        is_reusable.then_some(Reuse::Baselines)
    }

    /// The fewest trials are needed when the candidate loses every pair.
    fn trial_ranges(&self) -> Vec<TrialRange> {
        let cells = self.plan.cells.len();
        let mut started = vec![0; self.scenario_count()];
        let mut experiment =
            Experiment::new(self.terms, self.manifest.options.measure, started.len());
        while let Some(next) = experiment.next(&started, self.max_trials) {
            started[next] += 1;
            experiment.scenarios[next].push([Score::PASS, Score::FAIL]);
        }
        let (least, most) = (started.iter().sum(), self.max_trials as usize / 2);
        let pairs = [least, experiment.likely_pairs().clamp(least, most), most];
        let trials = pairs.map(|pairs| 2.0 * pairs as f64 / cells as f64);
        vec![TrialRange { trials, reusable: trials[1] }; cells]
    }
}
