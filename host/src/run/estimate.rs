//! What a plan would cost, going by earlier runs.

use std::collections::HashMap;

use serde::Serialize;

use super::bench::no_judge;
use super::{Plan, Session};
use crate::diagnostic::Diagnostic;
use crate::evidence::{FORMAT, Outcome, RunKind, StoredRun};
use crate::suite::AgentKind;

const RUNS_CONSULTED: usize = 50;

#[derive(Serialize)]
pub struct Estimate {
    format: u32,
    dry_run: bool,
    pub trials: usize,
    /// None unless every scenario has one.
    pub estimate_usd: Option<f64>,
    pub scenarios: Vec<ScenarioEstimate>,
}

#[derive(Serialize)]
pub struct ScenarioEstimate {
    pub id: String,
    pub control: Option<String>,
    pub trials: usize,
    /// None if no earlier run has a finished trial of it with this agent and model.
    pub estimate_usd: Option<f64>,
}

pub fn estimate(session: &Session, plans: &[&Plan]) -> Result<Estimate, Diagnostic> {
    let mut judged =
        plans.iter().flat_map(|plan| plan.scenarios.iter().filter(|one| plan.is_judged(one)));
    if let (Some(planned), None) = (judged.next(), &session.suite.config.judge) {
        return Err(no_judge(planned));
    }
    let mut mean_costs = HashMap::new();
    let earlier = session
        .runs
        .newest_first()
        .filter(|(_, run)| run.kind != RunKind::Check)
        .take(RUNS_CONSULTED);
    for run in earlier.filter_map(|(dir, _)| StoredRun::open(&dir).ok()) {
        for one in &run.manifest.scenarios {
            let finished =
                run.ledger.trials_of(&one.id).filter(|trial| trial.outcome != Outcome::Error);
            let costs: Vec<_> = finished.map(|trial| trial.cost_usd).collect();
            if !costs.is_empty() {
                let key = (one.id.clone(), one.agent.clone(), one.model.clone());
                mean_costs.entry(key).or_insert(costs.iter().sum::<f64>() / costs.len() as f64);
            }
        }
    }
    let mut scenarios = Vec::new();
    for plan in plans {
        let mut counts = vec![0; plan.scenarios.len()];
        plan.trials().for_each(|(scenario, _)| counts[scenario] += 1);
        for (planned, trials) in plan.scenarios.iter().zip(counts) {
            let (id, agent) = (planned.scenario.id.clone(), planned.scenario.agent.as_ref());
            let is_free = agent.is_none_or(|agent| matches!(agent.kind, AgentKind::Command(_)))
                && !plan.is_judged(planned);
            let key = (
                id.clone(),
                agent.map(|agent| agent.name.clone()),
                agent.and_then(|agent| agent.model.clone()),
            );
            let mean = if is_free { Some(0.0) } else { mean_costs.get(&key).copied() };
            let estimate_usd = mean.map(|usd| usd * trials as f64);
            scenarios.push(ScenarioEstimate {
                id,
                control: plan.recipe.label(),
                trials,
                estimate_usd,
            });
        }
    }
    Ok(Estimate {
        format: FORMAT,
        dry_run: true,
        trials: scenarios.iter().map(|one| one.trials).sum(),
        estimate_usd: scenarios.iter().map(|one| one.estimate_usd).sum(),
        scenarios,
    })
}
