//! A study's result in words, whatever the format.

use itertools::Itertools;
use redfirst_core::evidence::{Design, FORMAT, SetAside, StoredRun};
use redfirst_core::verdict::{StudySummary, Summary};
use serde_json::{Value, json};

use super::{ab, cover};
use crate::finding::label;
use crate::formats::json::joined;
use crate::{listed, wording};

#[derive(Default)]
pub struct Digest {
    /// It stands by itself, in a pull request.
    pub sentence: String,
    pub tables: Vec<Table>,
    /// What the result does and does not mean, and where to look next.
    pub remarks: Vec<String>,
    /// What was left out, or went wrong.
    pub cautions: Vec<String>,
    pub document: Value,
}

pub struct Table {
    pub title: Option<String>,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Digest {
    /// None unless a study made the run.
    pub fn of(run: &StoredRun, summary: &Summary) -> Option<Self> {
        let (manifest, conditions) = (&run.manifest, &run.ledger.conditions);
        let study = manifest.study.as_ref()?;
        let mut set_aside = study.set_aside.clone();
        let mut digest = match (&summary.study, &study.design) {
            (Some(StudySummary::Ab(ab)), Design::Ab(question)) => ab::digest(run, question, ab),
            (Some(StudySummary::Cover(cover)), _) => {
                set_aside.extend(cover.not_green.clone());
                cover::digest(run, cover)
            }
            _ => Self {
                sentence: "Its manifest holds nothing to compare.".into(),
                ..Self::default()
            },
        };
        digest.tables.retain(|table| !table.rows.is_empty());
        digest.cautions.extend(self::set_aside(&set_aside));
        digest
            .cautions
            .extend(wording::warnings(summary).into_iter().map(|text| format!("warning: {text}")));
        let skipped = summary
            .scenarios
            .iter()
            .flat_map(|one| one.skipped.iter().map(|it| format!("{}: {}", one.id, label(it))));
        let skipped = listed(skipped.unique());
        digest.cautions.extend(
            (!skipped.is_empty()).then(|| format!("skipped, so no part of this result: {skipped}")),
        );
        digest.cautions.extend(wording::partial(run, summary));
        let head = json!({
            "format": FORMAT, "run": manifest.id, "dir": run.dir.to_string_lossy(), "kind": manifest.kind,
            "verdict": summary.word(), "summary": digest.sentence, "spend_usd": summary.spend_usd,
        });
        let tail = json!({
            "set_aside": set_aside, "warnings": summary.warnings, "skipped": summary.skipped,
            "partial": summary.partial, "partial_reason": wording::partial_reason(run, summary),
            "seed": manifest.seed, "date": manifest.date, "agents": summary.agents, "models": summary.models(),
            "sandbox": conditions.sandbox, "judge": conditions.judge, "key": summary.key,
            "max_spend_usd": conditions.max_spend_usd,
        });
        digest.document = joined([head, digest.document, tail]);
        Some(digest)
    }
}

/// A line for each reason.
pub fn set_aside(scenarios: &[SetAside]) -> Vec<String> {
    let reasons = scenarios.iter().map(|one| &one.why).unique();
    let told = |why: &String| {
        let ids = scenarios.iter().filter(|one| one.why == *why).map(|one| &one.id);
        format!("set aside: {}: {why}", listed(ids))
    };
    reasons.map(told).collect()
}
