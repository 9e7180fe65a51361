//! `diverges`.

use redfirst_oracle::select::wording::{list, quote};
use redfirst_oracle::select::{Excerpt, Pattern, Reading, Selection, Whitespace};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result, Stop};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contains::removals;
use crate::group::Group;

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
    fn variants(&self) -> Result<(Vec<Selection>, Vec<Pattern>), String> {
        let variant = |Variant { text, selection }: &Variant| {
            selection.files.globs()?;
            let selection = Selection { whitespace: Whitespace::Collapse, ..selection.clone() };
            selection.literal("text", text).map(|text| (selection, text))
        };
        let variants: Result<_, String> = self.of.iter().map(variant).collect();
        variants.map_err(|error| format!("`of`: {error}"))
    }
}

fn judge(texts: &[Pattern], found: &[Vec<Excerpt>]) -> Result<Finding> {
    for (text, excerpts) in texts.iter().zip(found) {
        if let Some(excerpt) = excerpts.iter().find(|it| !text.is_match(it.text())) {
            return Ok(excerpt.fail(&format!("no longer says {}", quote(text.written()))));
        }
    }
    // One wording may hold the others, so that files which all adopt it still have each text.
    let all = || found.iter().flatten();
    let holds_the_rest = |one: &&Pattern| texts.iter().all(|other| other.is_match(one.written()));
    if let Some(longest) = texts.iter().find(holds_the_rest)
        && texts.iter().any(|text| text.written() != longest.written())
        && all().any(|it| it.name() != found[0][0].name())
        && all().all(|it| texts.iter().all(|text| only_within(text, longest, it)))
    {
        return Ok(Finding::fail(format!("every file now says {}", quote(longest.written()))));
    }
    let names: Vec<_> = all().map(Excerpt::name).collect();
    Ok(Finding::pass(format!("still differs in {}", list(&names))))
}

fn only_within(text: &Pattern, longer: &Pattern, excerpt: &Excerpt) -> bool {
    let count = |pattern: &Pattern, text| pattern.matches(text).count();
    count(text, excerpt.text()) == count(longer, excerpt.text()) * count(text, longer.written())
}

impl Oracle for Diverges {
    const NAME: &str = "diverges";
    const SUMMARY: &str = "A deliberate difference between files still exists.";
    const SHORTHAND: Option<&str> = Some("what");

    fn prepare(&self) -> Result<Plan, String> {
        if self.what.trim().is_empty() {
            return Err("`what`: say what is meant to differ".into());
        }
        Group::new(self.variants()?.0.iter(), Reading::Clean).plan()
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (selections, texts) = self.variants()?;
        let group = Group::new(selections.iter(), Reading::Clean);
        let mut finding = Stop::settle(group.check(evidence, &|found| judge(&texts, found)))?;
        let remedy = if finding.passed { "" } else { "; graduate or delete the entry" };
        finding.message = format!("{}: {}{remedy}", self.what, finding.message);
        Ok(finding)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let (selections, texts) = self.variants()?;
        Group::new(selections.iter(), Reading::Clean)
            .damage(evidence, &|found| removals(evidence, &found[0][0], &texts[..1]))
    }
}
