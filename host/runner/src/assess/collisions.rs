//! Which skill the model picked where a check wanted another.

use itertools::Itertools;
use redfirst_core::documents::SkillUse;
use redfirst_core::evidence::{CheckRecord, Collision};
use redfirst_core::model::CheckOutcome;

use crate::plan::{PlannedCell, is_among};

/// A skill that the user typed, or that some check asks for, is no rival.
pub fn collisions(
    planned: &PlannedCell,
    made: &[CheckRecord],
    used: &[SkillUse],
) -> Vec<Collision> {
    let asked_for =
        planned.checks.iter().flat_map(|it| it.prepared.plan.skills.clone()).collect_vec();
    let rivals = used.iter().filter(|it| !it.typed && !is_among(&it.name, &asked_for));
    let failed = planned.checks.iter().filter(|check| {
        made.iter().any(|it| it.place == check.check.place && it.outcome == CheckOutcome::Fail)
    });
    let missed = failed
        .flat_map(|check| &check.prepared.plan.skills)
        .filter(|wanted| !used.iter().any(|it| is_among(&it.name, std::slice::from_ref(wanted))));
    let pairs = missed.cartesian_product(rivals);
    pairs
        .map(|(wanted, it)| Collision { wanted: wanted.clone(), used: it.name.clone() })
        .unique()
        .collect()
}
