//! A proof's blind spots in brief: what would go unnoticed, and the check that would notice.

use itertools::Itertools;
use redfirst_runner::study::prove::{BlindSpot, BlindSpotKind as Kind, ScenarioProof};

use super::summary::INDENT;
use crate::style::{DIM, paint};
use crate::text::{escape, plural};

fn words(kind: Kind) -> &'static str {
    match kind {
        Kind::DeletedFile => "another file deleted",
        Kind::EmptiedFile => "another file emptied",
        Kind::StrayFile => "a stray file",
        Kind::DroppedNegation => "a dropped negation",
        Kind::HalfUndone => "part of the change undone",
    }
}

/// The kinds that most scenarios have, which are said once.
pub struct Common<'a>(Vec<(Kind, Vec<&'a BlindSpot>)>);

impl<'a> Common<'a> {
    pub fn of(scenarios: &'a [ScenarioProof]) -> Self {
        let all = || scenarios.iter().flat_map(|one| &one.blind_spots);
        let having_any = scenarios.iter().filter(|one| !one.blind_spots.is_empty()).count();
        let groups = all()
            .map(|it| it.kind)
            .dedup()
            .map(|kind| (kind, all().filter(|it| it.kind == kind).collect_vec()));
        let common = groups
            .unique_by(|it| words(it.0))
            .filter(|(_, spots)| spots.len() * 2 > having_any.max(2));
        Self(common.collect())
    }

    /// The lines for one scenario's other blind spots.
    pub fn rest_of(&self, proof: &ScenarioProof) -> Vec<String> {
        let own =
            proof.blind_spots.iter().filter(|it| self.0.iter().all(|common| common.0 != it.kind));
        let kinds = own.clone().map(|it| words(it.kind)).join(", ");
        let head =
            (!kinds.is_empty()).then(|| paint(DIM, &format!("no check would notice {kinds}")));
        let checks = own.flat_map(|it| &it.checks).unique().map(|it| advice(it));
        head.into_iter().chain(checks).map(|line| format!("{INDENT}{line}")).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        let lines = self.0.iter().flat_map(|(kind, spots)| {
            let head = format!(
                "In {}, no check would notice {}.",
                plural(spots.len(), "scenario"),
                words(*kind)
            );
            match spots.iter().map(|it| &it.checks).all_equal_value() {
                Ok(checks) => {
                    let checks = checks.iter().map(|it| format!("{INDENT}{}", advice(it)));
                    [paint(DIM, &head)].into_iter().chain(checks).collect()
                }
                Err(_) => {
                    vec![paint(DIM, &format!("{head} `redfirst report -v` has the checks to add."))]
                }
            }
        });
        lines.collect()
    }
}

/// It is meant to be pasted, so it is never cut.
pub fn advice(check: &str) -> String {
    format!("{} {}", paint(DIM, "add:"), escape(check))
}
