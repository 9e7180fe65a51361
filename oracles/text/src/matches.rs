//! `matches` and `not-matches`.

use std::ops::Range;

use redfirst_oracle::select::markdown::{bare, line_spans};
use redfirst_oracle::select::wording::{clip, plural};
use redfirst_oracle::select::{Counts, Excerpt, MARK, Pattern, Selection};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contains::insertions;

fn additions(
    evidence: &dyn Evidence,
    at: &Excerpt,
    pattern: &Pattern,
    times: usize,
) -> Vec<Damage> {
    let texts = pattern.examples().into_iter().map(|text| vec![text; times].join("\n\n"));
    texts.flat_map(|text| insertions(evidence, at, &text)).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Matches {
    /// A regex. `^` and `$` match at each line.
    pattern: String,
    #[serde(flatten)]
    counts: Counts,
    /// Each line must match, apart from blank ones and the heading of `section`.
    #[serde(default)]
    every_line: bool,
    #[serde(flatten)]
    selection: Selection,
}

impl Matches {
    fn regex(&self) -> Result<Pattern, String> {
        Pattern::regex("pattern", &self.pattern, self.selection.case)
    }

    fn judge(&self, pattern: &Pattern, excerpts: &[Excerpt]) -> Result<Finding> {
        let (name, regex) = (self.selection.name(excerpts), format!("/{}/", self.pattern));
        let (mut total, mut surplus) = (0, None);
        for excerpt in excerpts {
            let found: Vec<_> = match (self.every_line, self.counts.are_given()) {
                (true, _) => matching_lines(pattern, excerpt)?,
                (_, true) => pattern.matches(excerpt.text()).collect(),
                (_, false) => pattern.matches(excerpt.text()).take(1).collect(),
            };
            if found.is_empty() && !self.counts.are_given() {
                let problem =
                    if self.every_line { "has no line to match" } else { "does not match" };
                let finding = excerpt.fail(&format!("{problem} {regex}"));
                return Ok(finding.diff(regex, clip(excerpt.text().trim_end(), 400)));
            }
            let room = self.counts.most().and_then(|most| most.checked_sub(total));
            surplus = surplus.or(room.and_then(|room| Some((excerpt, found.get(room)?.start))));
            total += found.len();
        }
        if !self.counts.are_given() {
            let every = if self.every_line { "every line of " } else { "" };
            return Ok(Finding::pass(format!("{regex} matches {every}{name}")));
        }
        let tally = format!("{regex} matches {} in {name}", plural(total, "time"));
        if self.counts.allow(total) {
            return Ok(Finding::pass(tally));
        }
        let message = format!("{tally}; expected {}", self.counts);
        Ok(match (surplus, excerpts) {
            (Some((excerpt, offset)), _) => {
                let line = excerpt.context(offset);
                let message = format!("{message}. One too many, in {}: {line}", excerpt.name());
                Finding { message, ..excerpt.fail_at(offset, "") }
            }
            (None, [only]) => Finding { message, ..only.fail("") },
            (None, _) => Finding::fail(message),
        })
    }

    fn propose(&self, evidence: &dyn Evidence, regex: &Pattern, all: &[Excerpt]) -> Vec<Damage> {
        let (name, mut damage) = (self.selection.name(all), Vec::new());
        if self.counts.least() > 0 {
            let remove = |excerpt: &Excerpt| {
                let in_body = |found: &Range<usize>| !excerpt.is_heading(found.start);
                let spans: Vec<_> = regex.matches(excerpt.text()).filter(in_body).collect();
                excerpt.replace(evidence, &spans, "")
            };
            let damaged = if self.counts.are_given() { all } else { &all[..1] };
            let summary = format!("removed what matches /{}/ from {name}", self.pattern);
            damage.push(Damage::new(summary, damaged.iter().flat_map(remove)));
            let emptied = damaged.iter().flat_map(|excerpt| excerpt.clear(evidence));
            damage.push(Damage::new(format!("emptied {name}"), emptied));
        }
        let total = all.iter().map(|excerpt| regex.matches(excerpt.text()).count()).sum();
        if let Some(more) = self.counts.excess(total).map(|more| more.max(1)) {
            let first = all.iter().find_map(|it| Some((it, regex.matches(it.text()).last()?)));
            damage.extend(first.map(|(excerpt, span)| {
                let summary = format!("repeated a match in {}", excerpt.name());
                Damage::new(summary, excerpt.repeat(evidence, span, more))
            }));
            damage.extend(additions(evidence, &all[0], regex, more));
        }
        // A regex can forbid as well as require, as `\A[^?]*\z` does.
        let symbols: String = ('!'..='~').collect();
        damage.extend(insertions(evidence, &all[0], MARK));
        damage.extend(insertions(evidence, &all[0], &format!("{symbols} é\n").repeat(200)));
        damage
    }
}

/// Every line that has to match; the check fails at the first that does not.
fn matching_lines(pattern: &Pattern, excerpt: &Excerpt) -> Result<Vec<Range<usize>>> {
    let text = excerpt.text();
    let is_content = |line: &Range<usize>| {
        !bare(&text[line.clone()]).trim().is_empty() && !excerpt.is_heading(line.end - 1)
    };
    let lines: Vec<_> = line_spans(text, 0..text.len()).filter(is_content).collect();
    match lines.iter().find(|&line| !pattern.is_match(text[line.clone()].trim_end_matches('\n'))) {
        None => Ok(lines),
        Some(line) => {
            let (regex, shown) = (pattern.written(), excerpt.context(line.start));
            let problem = format!("has a line that does not match /{regex}/: {shown}");
            Err(excerpt.fail_at(line.start, &problem).into())
        }
    }
}

impl Oracle for Matches {
    const NAME: &str = "matches";
    const SUMMARY: &str = "The regex matches the selection that often (at least once).";
    const SHORTHAND: Option<&str> = Some("pattern");

    fn prepare(&self) -> Result<Plan, String> {
        self.regex()?;
        self.counts.validate()?;
        let plan = self.selection.plan()?;
        Ok(if self.counts.most() == Some(0) { plan.with(Trait::Absence) } else { plan })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let regex = self.regex()?;
        self.selection.check(evidence, regex.reading(), &|excerpts| self.judge(&regex, excerpts))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let regex = self.regex()?;
        let propose = |excerpts: &[Excerpt]| Ok(self.propose(evidence, &regex, excerpts));
        self.selection.damage(evidence, regex.reading(), &propose)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NotMatches {
    /// A regex. `^` and `$` match at each line.
    pattern: String,
    #[serde(flatten)]
    selection: Selection,
}

impl NotMatches {
    fn regex(&self) -> Result<Pattern, String> {
        Pattern::regex("pattern", &self.pattern, self.selection.case)
    }
}

impl Oracle for NotMatches {
    const NAME: &str = "not-matches";
    const SUMMARY: &str = "The regex matches nowhere in the selection.";
    const SHORTHAND: Option<&str> = Some("pattern");

    fn prepare(&self) -> Result<Plan, String> {
        self.regex()?;
        Ok(self.selection.plan()?.with(Trait::Absence))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (regex, written) = (self.regex()?, &self.pattern);
        self.selection.check(evidence, regex.reading(), &|excerpts| {
            Ok(
                match excerpts
                    .iter()
                    .find_map(|it| Some((it, regex.matches(it.text()).next()?.start)))
                {
                    Some((it, at)) => {
                        it.fail_at(at, &format!("matches /{written}/: {}", it.context(at)))
                    }
                    None => Finding::pass(format!(
                        "no /{written}/ in {}",
                        self.selection.name(excerpts)
                    )),
                },
            )
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let regex = self.regex()?;
        let propose = |excerpts: &[Excerpt]| Ok(additions(evidence, &excerpts[0], &regex, 1));
        self.selection.damage(evidence, regex.reading(), &propose)
    }
}
