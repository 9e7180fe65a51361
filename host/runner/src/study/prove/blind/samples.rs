//! The damage to try: a bounded sample of each kind.

use std::collections::HashMap;
use std::io;

use itertools::Itertools;
use redfirst_core::evidence::{AFTER, BEFORE, Evidence};
use redfirst_core::suite::globs;
use redfirst_core::suite::paths::split;

use super::file_damage::FileDamage;
use super::halves::partial_reverts;
use super::negations::{Negation, is_prose};
use super::trials::{PassingTrials, collapsed, is_regular};
use crate::plan::PlannedCell;
use crate::study::prove::BlindSpotKind as Kind;

const OTHER_FILES: usize = 12;
const CHANGED_FILES: usize = 4;
const PROSE_FILES: usize = 40;
const NEGATIONS: usize = 40;
/// Names for a stray file. The first that neither exists nor is under `ignore` is used.
const STRAYS: [&str; 3] = ["stray.txt", "stray.md", "stray"];

pub struct DamageSample {
    pub kind: Kind,
    pub damages: Vec<FileDamage>,
    /// How much was sampled, if not everything, as in `12 of 300 other files`.
    pub sampled_part: Option<String>,
}

pub fn samples(planned: &PlannedCell, passes: &PassingTrials) -> io::Result<Vec<DamageSample>> {
    let trial = passes.first();
    let files = trial.list_files(AFTER, "")?.unwrap_or_default();
    let paths = planned.checks.iter().flat_map(|check| check.prepared.plan.paths.clone());
    let named = globs(&paths.collect_vec()).unwrap_or_default();

    // Files that no check names come first, and one from each folder before a second from any.
    let mut seen = HashMap::<_, usize>::new();
    let files = files.iter().filter(|file| is_regular(file)).sorted_by_cached_key(|file| {
        let earlier = seen.entry(split(&file.path).0).and_modify(|count| *count += 1).or_default();
        (named.is_match(&file.path), *earlier, file.path.matches('/').count())
    });
    let files = files.collect_vec();
    let is_other = |path: &String| passes.changed.iter().all(|changed| !changed.contains(path));
    let others = |kind, text: Option<&str>| {
        let fit = files.iter().filter(|it| is_other(&it.path) && (text.is_none() || it.size > 0));
        let damages =
            fit.clone().take(OTHER_FILES).map(|file| FileDamage::whole(&file.path, text)).collect();
        DamageSample {
            kind,
            damages,
            sampled_part: sampled_part(OTHER_FILES, fit.count(), "other files"),
        }
    };
    let is_free = |name: &&str| {
        !trial.ignores(name) && trial.list_files(AFTER, name).is_ok_and(|there| there.is_none())
    };
    let stray =
        STRAYS.into_iter().find(is_free).map(|name| FileDamage::whole(name, Some("left behind\n")));

    // A negation matters most in a file that the agent worked on, or that some check is about.
    let prose = files.iter().map(|file| &*file.path).filter(|path| is_prose(path));
    let prose = prose.sorted_by_key(|it| (!passes.changed[0].contains(*it), !named.is_match(it)));
    let changed = &passes.changed[0];
    let undone =
        changed.iter().map(|path| partial_reverts(passes, path)).filter(|it| !it.is_empty());
    let undone = undone.take(CHANGED_FILES + 1).collect_vec();
    let files_tried = if undone.len() > CHANGED_FILES { CHANGED_FILES } else { changed.len() };
    Ok(vec![
        others(Kind::DeletedFile, None),
        others(Kind::EmptiedFile, Some("")),
        DamageSample { kind: Kind::StrayFile, damages: Vec::from_iter(stray), sampled_part: None },
        negations(passes, &prose.collect_vec()),
        DamageSample {
            kind: Kind::HalfUndone,
            sampled_part: sampled_part(files_tried, changed.len(), "changed files"),
            damages: undone.into_iter().take(CHANGED_FILES).flatten().collect(),
        },
    ])
}

fn sampled_part(taken: usize, all: usize, things: &str) -> Option<String> {
    (all > taken).then(|| format!("{taken} of {all} {things}"))
}

fn negations(passes: &PassingTrials, prose: &[&str]) -> DamageSample {
    let (mut damages, mut is_all) = (Vec::new(), prose.len() <= PROSE_FILES);
    for path in prose.iter().take(PROSE_FILES) {
        let Some(text) = passes.text(AFTER, path) else { continue };
        let (all, room) = (Negation::all_in(&text), NEGATIONS - damages.len());
        is_all &= all.len() <= room;
        if all.is_empty() || room == 0 {
            continue;
        }
        let before = collapsed(&passes.text(BEFORE, path).unwrap_or_default());
        let in_other_trials = passes.in_other_trials(path);
        // If the agent words a negation differently in each trial, no check could require it.
        let is_stable = |negation: &&Negation| {
            negation.is_in(&before) || in_other_trials.iter().all(|other| negation.is_in(other))
        };
        let spread = all.iter().step_by(all.len().div_ceil(room));
        damages.extend(spread.filter(is_stable).map(|negation| negation.dropped_from(path)));
    }
    let sampled_part = (!is_all).then(|| format!("only {} of the negations", damages.len()));
    DamageSample { kind: Kind::DroppedNegation, damages, sampled_part }
}
