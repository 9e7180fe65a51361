//! `diverges`.

use redfirst_oracle::select::wording::{list, quote};
use redfirst_oracle::select::{Excerpt, Pattern, Reading, Selection, Whitespace};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result, Stop};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::coherence::group::Group;
use crate::contains::removals;

#[derive(Deserialize, JsonSchema)]
struct Variant {
    /// This file's own wording. Line wraps do not matter.
    text: String,
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Deserialize, JsonSchema)]
pub struct Diverges {
    /// The difference that is meant to stay, in your own words.
    what: String,
    /// Each variant: a `file`, and the `text` that it has.
    of: Vec<Variant>,
}

impl Diverges {
    fn variants(&self) -> Result<(Group, Vec<Pattern>), String> {
        let variant = |Variant { text, selection }: &Variant| {
            selection.files.globs()?;
            let selection = Selection { whitespace: Whitespace::Collapse, ..selection.clone() };
            selection.literal("text", text).map(|text| (selection, text))
        };
        let variants: Result<_, String> = self.of.iter().map(variant).collect();
        let (selections, texts) = variants.map_err(|error| format!("`of`: {error}"))?;
        Ok((Group { selections, reading: Reading::Clean }, texts))
    }
}

fn judge(texts: &[Pattern], found: &[Vec<Excerpt>]) -> Result<Finding> {
    for (text, excerpts) in texts.iter().zip(found) {
        if let Some(excerpt) = excerpts.iter().find(|it| !text.is_match(it.text())) {
            return Ok(excerpt.fail(&format!("no longer says {}", quote(text.written()))));
        }
    }
    let all = || found.iter().flatten();
    let wordings = |excerpt: &Excerpt| -> Vec<_> {
        let own = texts.iter().filter(|text| stands_alone(text, texts, excerpt.text()));
        own.map(|text| quote(text.written())).collect()
    };
    let first = wordings(&found[0][0]);
    if all().any(|it| it.name() != found[0][0].name()) && all().all(|it| wordings(it) == first) {
        return Ok(Finding::fail(format!("every file now says {}", list(&first))));
    }
    let names: Vec<_> = all().map(Excerpt::name).collect();
    Ok(Finding::pass(format!("still differs in {}", list(&names))))
}

/// One wording may hold another, so that files which all adopt the longer still have each text.
fn stands_alone(text: &Pattern, all: &[Pattern], within: &str) -> bool {
    let longer = all.iter().filter(|other| other.written().len() > text.written().len());
    let taken: Vec<_> = longer.flat_map(|other| other.matches(within)).collect();
    text.matches(within).any(|it| !taken.iter().any(|by| by.start <= it.start && it.end <= by.end))
}

impl Oracle for Diverges {
    const NAME: &str = "diverges";
    const SUMMARY: &str = "A deliberate difference between files still exists.";
    const SHORTHAND: Option<&str> = Some("what");

    fn prepare(&self) -> Result<Plan, String> {
        if self.what.trim().is_empty() {
            return Err("`what`: say what is meant to differ".into());
        }
        let (group, texts) = self.variants()?;
        if texts.len() > 1 && texts.iter().all(|text| text.written() == texts[0].written()) {
            return Err("`of`: every `text` is the same; give each file's own wording".into());
        }
        group.plan()
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (group, texts) = self.variants()?;
        let mut finding = Stop::settle(group.check(evidence, &|found| judge(&texts, found)))?;
        let remedy = if finding.passed { "" } else { "; graduate or delete the entry" };
        finding.message = format!("{}: {}{remedy}", self.what, finding.message);
        Ok(finding)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let (group, texts) = self.variants()?;
        group.damage(evidence, &|found| removals(evidence, &found[0][0], &texts[..1]))
    }
}
