//! `matches` and `not-matches`.

use std::ops::Range;

use redfirst_oracle::select::markdown::{bare, line_spans};
use redfirst_oracle::select::wording::{clip, plural};
use redfirst_oracle::select::{Ban, Counts, Excerpt, MARK, Pattern, Selection};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result, Stop, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contains::{emptying, insertions};

/// Damage is proposed for this many regexes of a list.
const DAMAGED: usize = 4;

fn compile(patterns: &[String], selection: &Selection) -> Result<Vec<Pattern>, String> {
    let is_range = |pair: &[u8]| [b"0-9", b"a-z", b"A-Z"].iter().any(|range| pair == *range);
    match patterns {
        [] => Err("`pattern`: the list is empty, so nothing would be checked".into()),
        [only] if !only.is_empty() && only.as_bytes().chunks(3).all(is_range) => Err(format!(
            "`pattern`: without quotes [{only}] is a list; write '[{only}]', or '({only})' for that very text"
        )),
        _ => patterns.iter().map(|it| Pattern::regex("pattern", it, selection.case)).collect(),
    }
}

/// Every regex must hold on one snapshot, and each reads it in its own way.
fn check_each(
    evidence: &dyn Evidence,
    selection: &Selection,
    patterns: &[String],
    judge: &dyn Fn(&Pattern, &[Excerpt]) -> Result<Finding>,
) -> Result<Finding> {
    let regexes = compile(patterns, selection)?;
    selection.check_ceiling(evidence, &|at| {
        let mut outcomes = regexes.iter().map(|regex| {
            let excerpts = selection.read(evidence, at, regex.reading());
            Stop::settle(excerpts.and_then(|excerpts| judge(regex, &excerpts)))
        });
        let mut messages = Vec::new();
        while let Some(finding) = outcomes.next().transpose()? {
            if finding.details.lasting {
                return Ok(finding);
            } else if !finding.passed {
                // One regex's unmet floor must not hide another's broken ceiling.
                return Ok(outcomes.flatten().find(|it| it.details.lasting).unwrap_or(finding));
            }
            messages.push(finding.message);
        }
        Ok(Finding::pass(messages.join("; ")))
    })
}

fn damage_each(
    evidence: &dyn Evidence,
    selection: &Selection,
    patterns: &[String],
    propose: &dyn Fn(&Pattern, &[Excerpt]) -> Vec<Damage>,
) -> Result<Vec<Damage>> {
    let mut damage = Vec::new();
    for regex in compile(patterns, selection)?.iter().take(DAMAGED) {
        damage.extend(selection.damage(evidence, regex.reading(), &|all| Ok(propose(regex, all)))?);
    }
    Ok(damage)
}

fn additions(evidence: &dyn Evidence, at: &Excerpt, of: &Pattern, times: usize) -> Vec<Damage> {
    let texts = of.examples().into_iter().map(|text| vec![text; times].join("\n\n"));
    texts.flat_map(|text| insertions(evidence, at, &text)).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Matches {
    /// A regex, or a list of which each must hold. `^` and `$` match at each line.
    pattern: Vec<String>,
    #[serde(flatten)]
    counts: Counts,
    /// Each line must match, apart from blank ones and the heading of `section`.
    #[serde(default)]
    every_line: bool,
    #[serde(flatten)]
    selection: Selection,
}

impl Matches {
    fn selection(&self) -> Selection {
        Selection { keeps_lines: self.every_line, ..self.selection.clone() }
    }

    fn judge(&self, pattern: &Pattern, excerpts: &[Excerpt]) -> Result<Finding> {
        let (name, regex) = (self.selection.name(excerpts), format!("/{}/", pattern.written()));
        let ceiling = self.counts.most().map(|most| (most, Ban::new(pattern)));
        // The floor counts exact matches, and the ceiling all that read the same.
        let (mut total, mut alike, mut surplus) = (0, 0, None);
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
            total += found.len();
            let Some((most, ban)) = &ceiling else { continue };
            let starts = if self.every_line {
                found.iter().map(|line| line.start).collect()
            } else {
                let readings = excerpt.readings();
                readings.iter().map(|it| ban.starts(it)).max_by_key(Vec::len).unwrap_or_default()
            };
            let room = most.checked_sub(alike);
            surplus = surplus.or(room.and_then(|room| Some((excerpt, *starts.get(room)?))));
            alike += starts.len();
        }
        if !self.counts.are_given() {
            let every = if self.every_line { "every line of " } else { "" };
            return Ok(Finding::pass(format!("{regex} matches {every}{name}")));
        }
        let remark = if surplus.is_some() && alike > total { Ban::REMARK } else { "" };
        let total = if surplus.is_some() { alike } else { total };
        let tally = format!("{regex} matches {} in {name}{remark}", plural(total, "time"));
        if self.counts.allow(total) {
            return Ok(Finding::pass(tally));
        }
        let message = format!("{tally}; expected {}", self.counts);
        Ok(match (surplus, excerpts) {
            (Some((excerpt, offset)), _) => {
                let line = excerpt.context(offset);
                let message = format!("{message}. One too many, in {}: {line}", excerpt.name());
                Finding { message, ..excerpt.fail_at(offset, "") }
                    .lasting(pattern.outlasts(excerpt.text()))
            }
            (None, [only]) => Finding { message, ..only.fail("") },
            (None, _) => Finding::fail(message),
        })
    }

    fn propose(&self, evidence: &dyn Evidence, regex: &Pattern, all: &[Excerpt]) -> Vec<Damage> {
        let (name, mut damage) = (self.selection.name(all), Vec::new());
        let total = all.iter().map(|excerpt| regex.matches(excerpt.text()).count()).sum();
        if self.counts.is_beyond_damage(total) && !self.every_line {
            return damage;
        }
        if self.counts.least() > 0 {
            let remove = |excerpt: &Excerpt| {
                let in_body = |found: &Range<usize>| !excerpt.is_heading(found.start);
                let spans: Vec<_> = regex.matches(excerpt.text()).filter(in_body).collect();
                excerpt.replace(evidence, &spans, "")
            };
            let damaged = if self.counts.are_given() { all } else { &all[..1] };
            let summary = format!("removed what matches /{}/ from {name}", regex.written());
            damage.push(Damage::new(summary, damaged.iter().flat_map(remove)));
            let emptied = damaged.iter().flat_map(|excerpt| excerpt.clear(evidence));
            damage.push(Damage::new(format!("emptied {name}"), emptied));
            damage.extend(all[0].relevelled(evidence));
        }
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
            // A line with no end may have been cut short.
            let is_whole = text[line.clone()].ends_with('\n');
            Err(excerpt.fail_at(line.start, &problem).lasting(is_whole).into())
        }
    }
}

impl Oracle for Matches {
    const NAME: &str = "matches";
    const SUMMARY: &str = "The regex matches the selection that often (at least once).";
    const SHORTHAND: Option<&str> = Some("pattern");

    fn prepare(&self) -> Result<Plan, String> {
        compile(&self.pattern, &self.selection)?;
        self.counts.validate()?;
        let plan = self.selection.plan()?;
        Ok(if self.counts.most() == Some(0) { plan.with(Trait::Absence) } else { plan })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        check_each(evidence, &self.selection(), &self.pattern, &|regex, all| self.judge(regex, all))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let propose = |regex: &Pattern, all: &[Excerpt]| self.propose(evidence, regex, all);
        damage_each(evidence, &self.selection(), &self.pattern, &propose)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NotMatches {
    /// A regex, or a list of which none may match. `^` and `$` match at each line.
    pattern: Vec<String>,
    #[serde(flatten)]
    selection: Selection,
}

impl Oracle for NotMatches {
    const NAME: &str = "not-matches";
    const SUMMARY: &str = "The regex matches nowhere in the selection, raw or as a reader sees it.";
    const SHORTHAND: Option<&str> = Some("pattern");

    fn prepare(&self) -> Result<Plan, String> {
        compile(&self.pattern, &self.selection)?;
        Ok(self.selection.plan()?.with(Trait::Absence))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        check_each(evidence, &self.selection, &self.pattern, &|regex, all| {
            let (written, name) = (regex.written(), self.selection.name(all));
            let ban = Ban::new(regex);
            let first = |it: &Excerpt| it.readings().iter().find_map(|text| ban.first(text));
            let found = all.iter().find_map(|it| Some((it, first(it)?)));
            Ok(match found {
                Some((it, at)) => {
                    let remark = ban.remark(it.text(), at);
                    it.fail_at(at, &format!("matches /{written}/{remark}: {}", it.context(at)))
                        .lasting(regex.outlasts(it.text()))
                }
                None => Finding::pass(format!("no /{written}/ in {name}")),
            })
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        damage_each(evidence, &self.selection, &self.pattern, &|regex, all| {
            let mut damage = additions(evidence, &all[0], regex, 1);
            // A regex can forbid emptiness. But with no capture left, any check at all would fail.
            if self.selection.capture.is_none() {
                damage.push(emptying(evidence, &all[0]));
            }
            damage
        })
    }
}
