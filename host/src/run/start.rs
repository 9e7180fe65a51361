//! New runs: of chosen scenarios, or of the static ones for `check`.

use std::path::Path;

use super::bench::Purpose;
use super::execute::Ready;
use super::schedule::Job;
use super::{Bench, Observer, Plan, Recipe, Session};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::evidence::{Manifest, RunKind, RunWriter, StoredRun};
use crate::suite::Scenario;

/// `baseline` is the run that a control's is to be read beside.
pub fn start(
    session: &Session,
    plan: &Plan,
    out: Option<&Path>,
    baseline: Option<&str>,
    observer: &mut (dyn Observer + Send),
) -> Result<StoredRun, Diagnostics> {
    begin(session, plan, out, &plan.manifest(session, RunKind::Run, baseline), observer)
}

/// Validates every scenario, and runs the static ones.
pub fn check(
    session: &Session,
    recipe: Recipe,
    observer: &mut (dyn Observer + Send),
) -> Result<StoredRun, Diagnostics> {
    let suite = &session.suite;
    let active = suite.scenarios.iter().filter(|scenario| scenario.archived.is_none());
    let (fixed, with_agent): (Vec<&Scenario>, Vec<_>) =
        active.partition(|scenario| scenario.is_static());
    if suite.scenarios.is_empty() {
        Err(Diagnostic::new("there is no scenario to check").remedy(format!(
            "write one under {}/, or start with `redfirst init`",
            suite.config.scenarios
        )))?;
    }
    let mut mistakes = Diagnostics::default();
    mistakes.take(session.registry.validate_all());
    mistakes.take(suite.calibration());
    mistakes.take(Plan::validate(session, &with_agent, &recipe));
    let Some(plan) = mistakes.take(Plan::new(session, &fixed, recipe)) else {
        return Err(mistakes);
    };
    mistakes.or(())?;
    let breaches = suite.breaches().into_iter().map(|breach| breach.diagnostic).collect();
    let manifest = Manifest { breaches, ..plan.manifest(session, RunKind::Check, None) };
    begin(session, &plan, session.settings.out.as_deref(), &manifest, observer)
}

fn begin(
    session: &Session,
    plan: &Plan,
    out: Option<&Path>,
    manifest: &Manifest,
    observer: &mut (dyn Observer + Send),
) -> Result<StoredRun, Diagnostics> {
    let bench = Bench::new(session, plan, Purpose::Run)?;
    let ready = Ready::new(&bench)?;
    let jobs = plan.trials().map(|(scenario, number)| Job::new(scenario, number, None)).collect();
    let writer = RunWriter::create(&session.runs, out, manifest)?;
    Ok(ready.execute(writer, jobs, observer, |_| None))
}
