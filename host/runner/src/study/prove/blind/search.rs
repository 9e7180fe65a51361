//! Tries each piece of damage within a time limit, and describes what went unnoticed.

use std::time::{Duration, Instant};

use itertools::Itertools;
use redfirst_core::evidence::StoredRun;
use redfirst_core::model::{CheckRole, TrialError};

use super::advice::Advisor;
use super::samples::{DamageSample, samples};
use super::tester::{DamageTester, Detection};
use super::trials::PassingTrials;
use crate::assess::first_few;
use crate::run::Runner;
use crate::study::prove::capabilities::Capabilities;
use crate::study::prove::mutants::passing_trials;
use crate::study::prove::{BlindSpot, BlindSpotKind as Kind, ScenarioProof};
use crate::trial::CellRunner;

/// For each scenario. No new damage is tried after this time.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const TRIALS_COMPARED: usize = 20;
const NAMED: usize = 6;

/// Fills in the proof's `blind_spots` and `blind_spot_limits`, which do not affect its verdict.
pub fn find_blind_spots(
    runner: &Runner,
    cell: CellRunner<'_>,
    run: &StoredRun,
    proof: &mut ScenarioProof,
) -> Result<(), TrialError> {
    if cell.planned.scenario.is_static() {
        return Ok(());
    }
    if cell.planned.checks.iter().all(|check| check.role != CheckRole::Check || check.is_skipped())
    {
        proof.blind_spot_limits.push("it has no check that can be made on damage".into());
        return Ok(());
    }
    let trials = passing_trials(cell, run, TRIALS_COMPARED)?;
    if !trials.first().is_some_and(|trial| Capabilities::of(&**trial).can_write()) {
        return Ok(());
    }
    let passes = PassingTrials::new(trials)?;
    let samples = samples(cell.planned, &passes)?;
    let mut tester = DamageTester::new(cell, &passes);
    let mut results =
        samples.iter().map(|it| vec![Detection::Untried; it.damages.len()]).collect_vec();
    // The kinds take turns, so that each gets some tries before the time runs out.
    let all =
        results.iter().enumerate().flat_map(|(kind, all)| (0..all.len()).map(move |at| (at, kind)));
    let deadline = Instant::now() + TIME_LIMIT;
    for (at, kind) in all.sorted() {
        if Instant::now() < deadline && runner.signal().is_none() {
            results[kind][at] = tester.try_damage(&samples[kind].damages[at])?;
        }
    }

    let CellRunner { context, planned, .. } = cell;
    let advisor = Advisor { project: &runner.project, context, planned, passes: &passes };
    for (sample, results) in samples.iter().zip(&results) {
        let unnoticed = results.iter().positions(|result| *result == Detection::Unnoticed);
        let unnoticed = unnoticed.map(|at| &sample.damages[at]);
        let unnoticed = unnoticed.map(|damage| (damage, tester.apply(damage))).collect_vec();
        let mut remarks = gaps(sample, results);
        if !unnoticed.is_empty() {
            remarks.extend(tester.unused_checks());
            let given = proof.blind_spots.iter().flat_map(|spot| spot.checks.clone()).collect_vec();
            let checks = advisor.advise(sample.kind, &unnoticed, &given, &mut remarks);
            let labels = unnoticed.iter().map(|(damage, _)| &*damage.label).collect_vec();
            let noticed = results.iter().filter(|it| **it == Detection::Noticed).count();
            let finding = finding(sample.kind, &labels, noticed + unnoticed.len());
            proof.blind_spots.push(BlindSpot::new(sample.kind, &finding, &remarks, checks));
        } else {
            let limits = remarks.iter().map(|gap| format!("{}: {gap}", sample.kind));
            proof.blind_spot_limits.extend(limits);
        }
    }
    Ok(())
}

fn finding(kind: Kind, labels: &[&str], known: usize) -> String {
    let (count, named) = (labels.len(), first_few(labels, NAMED));
    match kind {
        Kind::DeletedFile => format!("nothing failed with another file deleted: {named}"),
        Kind::EmptiedFile => format!("nothing failed with another file emptied: {named}"),
        Kind::StrayFile => format!("nothing failed with {named} left behind"),
        Kind::DroppedNegation => {
            format!("nothing failed with a negation dropped, for {count} of {known}: {named}")
        }
        Kind::HalfUndone => format!("nothing failed with this undone: {named}"),
    }
}

/// Notes on what was not tried, or ended in an error, for one kind of damage.
fn gaps(sample: &DamageSample, results: &[Detection]) -> Vec<String> {
    let share = |result, what| {
        let count = results.iter().filter(|it| **it == result).count();
        (count > 0).then(|| format!("{count} of {} {what}", results.len()))
    };
    let sampled = sample.sampled_part.as_ref().map(|part| format!("sampled {part}"));
    let untried =
        share(Detection::Untried, "untried").map(|part| format!("sampled for time, {part}"));
    let errors = share(Detection::Unknown, "ended in an error");
    [sampled, untried, errors].into_iter().flatten().collect()
}
