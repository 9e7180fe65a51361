//! Tries each damage, within a budget, and words what went unnoticed.

use std::time::{Duration, Instant};

use itertools::Itertools;
use redfirst_core::evidence::StoredRun;
use redfirst_core::model::{Role, TrialError};

use super::advice::{Advice, Adviser};
use super::bench::{Bench, Fate};
use super::harm::{Sample, samples};
use super::trials::Passes;
use crate::run::Runner;
use crate::study::prove::mutants::passing_trials;
use crate::study::prove::reach::Reach;
use crate::study::prove::{BlindSpot, BlindSpotKind as Kind, ScenarioProof};
use crate::trial::Site;

/// For one scenario. No damage is begun after it.
const PATIENCE: Duration = Duration::from_secs(10);
const TRIALS_COMPARED: usize = 20;
const NAMED: usize = 6;

/// Fills in the proof's `blind_spots` and `blind_spot_limits`, and nothing that bears on its verdict.
pub fn find_blind_spots(
    runner: &Runner,
    site: Site<'_>,
    run: &StoredRun,
    proof: &mut ScenarioProof,
) {
    if let Err(error) = search(runner, site, run, proof) {
        proof.blind_spot_limits.push(format!("the search failed: {}", error.message));
    }
}

fn search(
    runner: &Runner,
    site: Site<'_>,
    run: &StoredRun,
    proof: &mut ScenarioProof,
) -> Result<(), TrialError> {
    if site.planned.scenario.is_static() {
        return Ok(());
    }
    if site.planned.checks.iter().all(|check| check.role != Role::Check || check.is_skipped()) {
        proof.blind_spot_limits.push("it has no check that can be made on damage".into());
        return Ok(());
    }
    let trials = passing_trials(site, run, TRIALS_COMPARED)?;
    if !trials.first().is_some_and(|trial| Reach::of(&**trial).can_write()) {
        return Ok(());
    }
    let passes = Passes::new(trials)?;
    let samples = samples(site.planned, &passes)?;
    let mut bench = Bench::new(site, &passes);
    let mut fates = samples.iter().map(|it| vec![Fate::Untried; it.harms.len()]).collect_vec();
    // The kinds take turns, so that none is starved if the budget runs out.
    let all =
        fates.iter().enumerate().flat_map(|(kind, all)| (0..all.len()).map(move |at| (at, kind)));
    let deadline = Instant::now() + PATIENCE;
    for (at, kind) in all.sorted() {
        if Instant::now() < deadline && runner.signal().is_none() {
            fates[kind][at] = bench.fate_of(&samples[kind].harms[at])?;
        }
    }

    let unasked = bench.unasked();
    let adviser = Adviser { project: &runner.project, site, passes: &passes };
    for (sample, fates) in samples.iter().zip(&fates) {
        let unnoticed =
            sample.harms.iter().zip(fates).filter(|(_, fate)| **fate == Fate::Unnoticed);
        let unnoticed = unnoticed.map(|(harm, _)| (harm, bench.with(harm))).collect_vec();
        let gaps = gaps(sample, fates);
        if !unnoticed.is_empty() {
            let given = proof.blind_spots.iter().flat_map(|spot| spot.checks.clone()).collect_vec();
            let advice = adviser.advise(sample.kind, &unnoticed, &given);
            let labels = unnoticed.iter().map(|(harm, _)| &*harm.label).collect_vec();
            let known = fates.iter().filter(|it| matches!(it, Fate::Noticed | Fate::Unnoticed));
            let finding = finding(sample.kind, &labels, known.count());
            let remarks = gaps.iter().chain(&unasked).cloned().chain(reservations(&advice));
            proof.blind_spots.push(BlindSpot::new(sample.kind, &finding, remarks, advice.checks));
        } else {
            let limits = gaps.iter().map(|gap| format!("{}: {gap}", sample.kind));
            proof.blind_spot_limits.extend(limits);
        }
    }
    Ok(())
}

fn finding(kind: Kind, labels: &[&str], known: usize) -> String {
    let (count, more) = (labels.len(), labels.len().saturating_sub(NAMED));
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let named = labels.iter().take(NAMED).join(", ") + &more;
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

/// What is not known of one kind of damage.
fn gaps(sample: &Sample, fates: &[Fate]) -> Vec<String> {
    let share = |fate, what| {
        let count = fates.iter().filter(|it| **it == fate).count();
        (count > 0).then(|| format!("{count} of {} {what}", fates.len()))
    };
    let sampled = sample.shortfall.as_ref().map(|part| format!("sampled {part}"));
    let untried = share(Fate::Untried, "untried").map(|part| format!("sampled for time, {part}"));
    [sampled, untried, share(Fate::Unknown, "ended in an error")].into_iter().flatten().collect()
}

fn reservations(advice: &Advice) -> Vec<String> {
    let strict = advice.is_too_strict.then(|| "another trial that passed would fail this".into());
    let left = (advice.left > 0).then(|| format!("no check was found for {} of them", advice.left));
    strict.into_iter().chain(left).collect()
}
