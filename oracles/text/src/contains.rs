//! `contains` and `not-contains`.

use redfirst_oracle::select::wording::{clip, list, quote};
use redfirst_oracle::select::{
    Ban, Case, Excerpt, Pattern, Reading, Selection, Whitespace, markdown,
};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

/// `any: true` beside `text`, or the texts themselves.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`any`: give `true`, or a list of texts")]
enum Any {
    Flag(bool),
    Texts(Vec<String>),
}

#[derive(Deserialize, JsonSchema)]
struct Texts {
    /// One text or a list, taken literally.
    text: Option<Vec<String>>,
    /// `true` if one of `text` is enough; or a list of texts, of which one is enough.
    #[schemars(with = "Option<Vec<String>>", extend("type" = ["boolean", "array"]))]
    any: Option<Any>,
    #[serde(flatten)]
    selection: Selection,
}

impl Texts {
    /// One text of each group must be there.
    fn groups(&self) -> Result<Vec<Vec<Pattern>>, String> {
        let compile = |key: &str, texts: &[String]| -> Result<Vec<_>, String> {
            if texts.is_empty() {
                return Err(format!("`{key}`: the list is empty, so nothing would be checked"));
            }
            texts.iter().map(|text| self.selection.literal(key, text)).collect()
        };
        let texts = self.text.as_deref().map(|texts| compile("text", texts)).transpose()?;
        let mut groups: Vec<_> = match (texts, &self.any) {
            (Some(texts), Some(Any::Flag(true))) => vec![texts],
            (Some(texts), _) => texts.into_iter().map(|text| vec![text]).collect(),
            (None, Some(Any::Texts(_))) => Vec::new(),
            (None, _) => return Err("`text` is missing: say what to look for".into()),
        };
        if let Some(Any::Texts(texts)) = &self.any {
            groups.push(compile("any", texts)?);
        }
        Ok(groups)
    }
}

fn reading(groups: &[Vec<Pattern>]) -> Reading {
    let is_verbatim = groups.iter().flatten().any(|text| text.reading() == Reading::Verbatim);
    if is_verbatim { Reading::Verbatim } else { Reading::Clean }
}

fn quoted<'a>(texts: impl IntoIterator<Item = &'a Pattern>) -> String {
    list(&texts.into_iter().map(|text| quote(text.written())).collect::<Vec<_>>())
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Contains(Texts);

impl Contains {
    fn lack(&self, excerpt: &Excerpt, group: &[Pattern]) -> Finding {
        let selection = &self.0.selection;
        let but_for = |loosen: fn(&str) -> String| {
            let text = loosen(excerpt.text());
            group.iter().any(|wanted| text.contains(&loosen(wanted.written())))
        };
        let hint = if selection.whitespace != Whitespace::Collapse && but_for(markdown::collapse) {
            "; it would with `whitespace: collapse`"
        } else if selection.case == Case::Exact && but_for(str::to_lowercase) {
            "; it would with `case: ignore`"
        } else if excerpt.text().trim().is_empty() {
            "; it is empty"
        } else {
            ""
        };
        let which = if group.len() > 1 { "any of " } else { "" };
        let finding = excerpt.fail(&format!("does not contain {which}{}{hint}", quoted(group)));
        finding.diff(clip(group[0].written(), 400), clip(excerpt.text().trim_end(), 400))
    }
}

impl Oracle for Contains {
    const NAME: &str = "contains";
    const SUMMARY: &str = "Every text (or any one of them) is in the selection.";
    const SHORTHAND: Option<&str> = Some("text");

    fn prepare(&self) -> Result<Plan, String> {
        self.0.groups()?;
        self.0.selection.plan()
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (groups, selection) = (self.0.groups()?, &self.0.selection);
        selection.check(evidence, reading(&groups), &|excerpts| {
            let mut found = Vec::new();
            for excerpt in excerpts {
                found.clear();
                for group in &groups {
                    let text = group.iter().find(|text| text.is_match(excerpt.text()));
                    found.push(text.ok_or_else(|| self.lack(excerpt, group))?);
                }
            }
            Ok(Finding::pass(format!("found {} in {}", quoted(found), selection.name(excerpts))))
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let groups = self.0.groups()?;
        self.0.selection.damage(evidence, reading(&groups), &|excerpts| {
            Ok(removals(evidence, &excerpts[0], &groups[0]))
        })
    }
}

/// Damage that takes these texts out of an excerpt.
pub fn removals(evidence: &dyn Evidence, excerpt: &Excerpt, texts: &[Pattern]) -> Vec<Damage> {
    let mut spans: Vec<_> = texts.iter().flat_map(|text| text.matches(excerpt.text())).collect();
    spans.sort_unstable_by_key(|span| span.start);
    let summary = format!("removed {} from {}", quoted(texts), excerpt.name());
    let removal = Damage::new(summary, excerpt.replace(evidence, &spans, ""));
    let mut damage = vec![removal, emptying(evidence, excerpt)];
    damage.extend(excerpt.relevelled(evidence));
    damage
}

pub fn emptying(evidence: &dyn Evidence, excerpt: &Excerpt) -> Damage {
    Damage::new(format!("emptied {}", excerpt.name()), excerpt.clear(evidence))
}

/// Damage that puts this text into an excerpt.
pub fn insertions(evidence: &dyn Evidence, excerpt: &Excerpt, text: &str) -> Vec<Damage> {
    let summary = format!("put {} in {}", quote(text), excerpt.name());
    let ways = excerpt.insertions(evidence, text);
    ways.into_iter().map(|edits| Damage::new(&summary, edits)).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct NotContains(Texts);

impl Oracle for NotContains {
    const NAME: &str = "not-contains";
    const SUMMARY: &str = "None of the texts is in the selection, raw or as a reader sees it.";
    const SHORTHAND: Option<&str> = Some("text");

    fn prepare(&self) -> Result<Plan, String> {
        self.0.groups()?;
        Ok(self.0.selection.plan()?.with(Trait::Absence))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (groups, selection) = (self.0.groups()?, &self.0.selection);
        let bans: Vec<_> = groups.iter().flatten().map(|text| (text, Ban::new(text))).collect();
        selection.check_ceiling(evidence, &|at| {
            let excerpts = &selection.read(evidence, at, reading(&groups))?;
            for excerpt in excerpts {
                let readings = excerpt.readings();
                for (text, ban) in &bans {
                    if let Some(at) = readings.iter().find_map(|it| ban.first(it)) {
                        let (text, line) = (quote(text.written()), excerpt.context(at));
                        let remark = ban.remark(excerpt.text(), at);
                        let problem = format!("contains {text}{remark}: {line}");
                        return Ok(excerpt.fail_at(at, &problem).lasting(true));
                    }
                }
            }
            let texts = quoted(groups.iter().flatten());
            Ok(Finding::pass(format!("no {texts} in {}", selection.name(excerpts))))
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let groups = self.0.groups()?;
        self.0.selection.damage(evidence, reading(&groups), &|excerpts| {
            let texts = groups.iter().flatten().take(4).map(|text| match text.written() {
                // Collapsing drops a space at either end of the selection.
                edged if edged.trim_matches(' ') != edged => format!("x{edged}x"),
                text => text.to_owned(),
            });
            Ok(texts.flat_map(|text| insertions(evidence, &excerpts[0], &text)).collect())
        })
    }
}
