//! What the runs of one command share. `prove` makes several.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use redfirst_agents::{AgentRegistry, Provision};
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::{Goals, Runs, is_placeholder};
use redfirst_core::files::Scratch;
use redfirst_core::model::Cancel;
use redfirst_oracle::cache_folder;
use redfirst_sandbox::confine::{Backend, Sandbox};

use super::budget::{require_prices, unpriced};
use super::event::{Event, Observer};
use super::interrupt::{Interrupt, Signal};
use crate::assess::{Assessor, require_earned_stop};
use crate::judge::Judge;
use crate::plan::{Plan, Planned, Project};
use crate::trial::{Agents, Workspaces};

/// The flags that change how trials are run, but not which or what they mean.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub jobs: Option<usize>,
    pub sandbox: Option<Backend>,
    pub max_spend: Option<f64>,
    /// The run's folder, if it is not to be among the project's own.
    pub out: Option<PathBuf>,
    pub goals: Goals,
}

pub struct Runner {
    pub project: Project,
    pub options: RunOptions,
    pub runs: Runs,
    interrupt: Interrupt,
    observer: Mutex<Box<dyn Observer>>,
    sandbox: OnceLock<Result<Arc<Sandbox>, Diagnostic>>,
    judge: OnceLock<Result<Arc<Judge>, Diagnostic>>,
    /// Set once the judge has repeated the frozen cases.
    pub(super) calibrated: OnceLock<()>,
    spent_usd: Mutex<f64>,
}

impl Runner {
    pub fn open(
        root: &Path,
        agents: AgentRegistry,
        options: RunOptions,
        observer: Box<dyn Observer>,
    ) -> Result<Self, Diagnostics> {
        let project = Project::open(root, agents)?;
        let interrupt =
            Interrupt::listen().map_err(|error| mistake!("cannot listen for signals: {error}"))?;
        Ok(Self {
            project,
            options,
            runs: Runs::of(root),
            interrupt,
            observer: Mutex::new(observer),
            sandbox: OnceLock::new(),
            judge: OnceLock::new(),
            calibrated: OnceLock::new(),
            spent_usd: Mutex::new(0.0),
        })
    }

    pub fn observe(&self, event: Event<'_>) {
        self.observer.lock().observe(event);
    }

    pub fn signal(&self) -> Option<Signal> {
        self.interrupt.signal()
    }

    pub fn cancel(&self) -> &Cancel {
        &self.interrupt.cancel
    }

    /// Agents mostly wait for their model, so even a small machine runs two; and each costs money
    /// and counts toward a rate limit, so even a large one runs only a few.
    pub fn jobs(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.options.jobs.unwrap_or_else(|| cores().clamp(2, 6))
    }

    /// Probed on first use, since a static check that runs no program needs none.
    fn sandbox(&self) -> Result<Arc<Sandbox>, Diagnostic> {
        let probe = || {
            Scratch::sweep();
            let out = self.options.out.as_deref().and_then(|out| std::path::absolute(out).ok());
            let hidden: Vec<_> = cache_folder().into_iter().chain(out).collect();
            Sandbox::probe(self.options.sandbox, &self.project.suite.root, &hidden).map(Arc::new)
        };
        self.sandbox.get_or_init(probe).clone()
    }

    /// What it takes to make a plan's trials.
    pub fn equip<'a>(&'a self, plan: &'a Plan) -> Result<(Agents<'a>, Assessor<'a>), Diagnostic> {
        plan.require_judge(&self.project)?;
        let first =
            plan.trials().next().map(|(planned, _)| planned).filter(|one| one.needs_workspace());
        let workspaces = self.workspaces(plan, Planned::needs_workspace, first)?;
        let agents = Agents::find(&plan.cells, &self.project, &workspaces)?;
        let assessor = self.assessor(plan, workspaces, agents.secrets())?;
        require_prices(&plan.cells, &agents, self.options.max_spend)?;
        plan.cells.iter().try_for_each(|one| require_earned_stop(assessor.workspaces.of(one)))?;
        Ok((agents, assessor))
    }

    /// What it takes to grade stored trials.
    pub(super) fn grader<'a>(&'a self, plan: &'a Plan) -> Result<Assessor<'a>, Diagnostic> {
        plan.require_judge(&self.project)?;
        self.assessor(plan, self.workspaces(plan, Planned::has_commands, None)?, [])
    }

    /// What it takes to make checks on evidence, with no agent and no judge.
    pub fn examiner<'a>(&'a self, plan: &'a Plan) -> Result<Workspaces<'a>, Diagnostic> {
        let mut workspaces = self.workspaces(plan, Planned::has_commands, None)?;
        // Damage can spell a secret out, and an agent's secrets are otherwise known only where it runs.
        let agents = plan.cells.iter().filter_map(|one| one.scenario.agent.as_ref());
        let provisions = agents.filter_map(|it| Provision::of(it, &self.project.suite.root).ok());
        workspaces.redact(provisions.flat_map(|it| it.secrets).collect()).map(|()| workspaces)
    }

    /// What it takes to open a workspace for a person.
    pub fn visitor<'a>(&'a self, plan: &'a Plan) -> Result<Workspaces<'a>, Diagnostic> {
        let mut workspaces = self.workspaces(plan, |_| true, None)?;
        workspaces.redact(Vec::new()).map(|()| workspaces)
    }

    fn workspaces<'a>(
        &'a self,
        plan: &'a Plan,
        starts_programs: fn(&Planned) -> bool,
        first: Option<&Planned>,
    ) -> Result<Workspaces<'a>, Diagnostic> {
        let cells: Vec<_> = plan.cells.iter().filter(|one| starts_programs(one)).collect();
        let (suite, cancel) = (&self.project.suite, self.cancel().clone());
        Workspaces::new(suite, plan, &cells, first, || self.sandbox(), cancel)
    }

    fn assessor<'a>(
        &self,
        plan: &'a Plan,
        mut workspaces: Workspaces<'a>,
        credentials: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Assessor<'a>, Diagnostic> {
        let is_judged = plan.cells.iter().any(|one| one.is_judged);
        let judge = if is_judged { self.judge()? } else { None };
        let secrets = judge.iter().flat_map(|judge| judge.profile.secrets.clone());
        let secrets = secrets.filter(|(_, value)| !is_placeholder(value));
        workspaces.redact(secrets.chain(credentials).collect())?;
        Ok(Assessor { workspaces, judge, options: &plan.parameters.options })
    }

    pub fn judge(&self) -> Result<Option<Arc<Judge>>, Diagnostic> {
        let Some(table) = &self.project.suite.config.judge else { return Ok(None) };
        let make = || {
            let judge = Judge::new(
                table,
                &self.project.suite,
                &self.project.agents,
                self.sandbox()?,
                self.cancel().clone(),
            )?;
            if self.options.max_spend.is_some() && !judge.profile.cost_is_known {
                return Err(unpriced("--max-spend", "the judge").at(&table.place));
            }
            Ok(Arc::new(judge))
        };
        self.judge.get_or_init(make).clone().map(Some)
    }

    /// What `--max-spend` leaves for the next run.
    pub(super) fn cap(&self) -> Option<f64> {
        let spent = *self.spent_usd.lock();
        self.options.max_spend.map(|cap| (cap - spent).max(0.0))
    }

    pub(super) fn charge(&self, usd: f64) {
        *self.spent_usd.lock() += usd;
    }
}
