//! The page of a `cover` run: each file with its rules, and the trials that ran without them.

use itertools::Itertools;
use redfirst_core::evidence::{RuleFile, StudyDesign};
use redfirst_core::model::{Cell, Outcome, TrialId, Variant};
use redfirst_core::verdict::{
    CoverSummary, CoverVerdict, RuleStatus, RuleSummary, ScenarioSummary, Verdict,
};
use serde_json::{Value, json};

use super::scenarios::agent_and_models;
use super::trials::{CellTrials, Note, Page, Relevance};
use crate::RunView;
use crate::study::cover::place;
use crate::text::{plural, short_list};
use crate::wording::{ran_to_its_end, tally};

struct CoverPage<'a, 'b> {
    page: &'b mut Page<'a>,
    cover: &'a CoverSummary,
    /// Each scenario with every rule in place, and without each set of rules.
    cells: Vec<(&'a ScenarioSummary, CellTrials<'a>)>,
}

pub(super) fn tables<'a>(page: &mut Page<'a>, cover: &'a CoverSummary) -> Value {
    let manifest = &page.view.run.manifest;
    let files = match manifest.study.as_ref().map(|study| &study.design) {
        Some(StudyDesign::Cover(book)) => &book.files[..],
        _ => &[],
    };
    let view = page.view;
    let cells = view.summary.scenarios.iter().map(|one| (one, group(view, cover, one))).collect();
    let mut page = CoverPage { page, cover, cells };
    let is_only_cited = |it: &RuleSummary| !it.status.is_pinned() && !it.rule.cited_by.is_empty();
    let cited = cover.rules.iter().positions(is_only_cited);
    let cited = Value::from_iter(cited.map(|at| page.rule(at, &cover.rules[at].rule.text)));
    let files = files.iter().enumerate().filter_map(|(at, file)| page.file(at, file));
    let files = Value::from_iter(files);
    let scenarios = manifest.scenarios.iter().map(|one| page.scenario(&one.id));
    json!({ "cover": {
        "cited": cited,
        "files": files,
        "count": plural(cover.trials, "trial"),
        "scenarios": Value::from_iter(scenarios),
    }})
}

impl<'a> CoverPage<'a, '_> {
    /// The file's whole text, in blocks: the rules, and the text between them. None if it has no
    /// rule.
    fn file(&mut self, position: usize, file: &RuleFile) -> Option<Value> {
        let lines: Vec<_> = file.text.lines().collect();
        let text = |from: usize, to: usize| lines.get(from..to).unwrap_or_default().join("\n");
        let between = |from: usize, to: usize| {
            let first =
                (from..to).find(|at| lines.get(*at).is_some_and(|it| !it.trim().is_empty()))?;
            Some(json!({ "line": first + 1, "text": text(first, to).trim_end() }))
        };
        let rules = self.cover.rules.iter().enumerate();
        let rules: Vec<_> = rules.filter(|(_, one)| one.rule.file == position).collect();
        let (mut blocks, mut done) = (Vec::new(), 0);
        for (at, RuleSummary { rule, .. }) in &rules {
            let start = rule.line.saturating_sub(1);
            blocks.extend(between(done, start));
            blocks.push(self.rule(*at, &text(start, rule.last_line)));
            done = rule.last_line;
        }
        blocks.extend(between(done, lines.len()));
        let pinned = rules.iter().filter(|(_, one)| one.status.is_pinned()).count();
        let count = format!("{pinned} of {} pinned", plural(rules.len(), "rule"));
        (!rules.is_empty()).then(|| json!({ "path": file.path, "count": count, "blocks": blocks }))
    }

    fn rule(&mut self, at: usize, text: &str) -> Value {
        let (cover, one) = (self.cover, &self.cover.rules[at]);
        let pins = one.pins.iter().map(|pin| {
            let together = short_list(pin.together.iter().map(|other| place(&cover.rules[*other])));
            let mut link = self.link(&pin.trial, "fails without it");
            link["together"] = together.into();
            link
        });
        let mut links: Vec<_> = pins.collect();
        let ledger = &self.page.view.run.ledger;
        let citing = if one.is_cited_but_unpinned() { &one.rule.cited_by[..] } else { &[] };
        for scenario in citing {
            let cells = ledger.trials.keys();
            let cells = cells.filter(|cell| cell.scenario == *scenario && is_without(cell, at));
            let pass =
                cells.flat_map(|it| ledger.trials_of(it)).find(|it| it.outcome == Outcome::Pass);
            links.extend(pass.map(|it| self.link(&it.id, "passes without it")));
        }
        let is_undecided = one.status == RuleStatus::Undecided;
        let cause = if is_undecided { self.cause(at) } else { None };
        let why = (is_undecided && !ran_to_its_end(&self.page.view.run))
            .then_some("the run stopped short");
        links.extend(cause.map(|(trial, words)| self.link(trial, words)));
        json!({
            "why": why,
            "file": one.file,
            "line": one.rule.line,
            "text": text,
            "is_code": text.contains("```") || text.contains("~~~") || text.starts_with("    "),
            "status": one.status,
            "tone": match one.status {
                RuleStatus::Pinned | RuleStatus::PinnedTogether => Verdict::Green,
                RuleStatus::Unpinned => Verdict::Red,
                RuleStatus::Undecided => Verdict::Undecided,
            },
            "cited_by": short_list(&one.rule.cited_by),
            "links": links,
        })
    }

    /// A trial that shows why a rule is undecided, and the words for a link to it.
    fn cause(&self, rule: usize) -> Option<(&'a TrialId, &'static str)> {
        let ledger = &self.page.view.run.ledger;
        // The set with the fewest rules says most about this one.
        let find = |is_wanted: &dyn Fn(&ScenarioSummary) -> bool, outcome| {
            let cells = self.cells.iter().map(|(one, _)| *one).filter(|one| is_wanted(one));
            let trials = cells
                .filter_map(|one| ledger.trials_of(&one.cell).find(|it| it.outcome == outcome));
            trials.map(|it| &it.id).min_by_key(|id| rules_without(self.cover, &id.cell).len())
        };
        let lacks_it = |one: &ScenarioSummary| is_without(&one.cell, rule);
        let is_not_green = |one: &ScenarioSummary| why_set_aside(self.cover, one).is_some();
        let causes = [
            (find(&lacks_it, Outcome::Error), "ends in an error without it"),
            (find(&is_not_green, Outcome::Fail), "fails with every rule in place"),
            (find(&is_not_green, Outcome::Error), "ends in an error with every rule in place"),
            (find(&lacks_it, Outcome::Fail), "failed without it, but that may be chance"),
        ];
        causes.into_iter().find_map(|(trial, words)| Some((trial?, words)))
    }

    fn link(&mut self, trial: &TrialId, words: &str) -> Value {
        let group = self.cells.iter().find(|(one, _)| one.cell == trial.cell);
        let trials = group.map_or(json!([]), |(_, it)| self.page.links(it, [trial.number]));
        json!({ "trials": trials, "words": format!("{} {words}", trial.cell.scenario) })
    }

    /// A scenario's trials with every rule in place, and then without each set of rules.
    fn scenario(&mut self, id: &str) -> Value {
        let is_green = self.cover.green.iter().any(|green| green == id);
        let cells = self.cells.iter().filter(|(one, _)| one.id == id).collect_vec();
        let rows = cells.iter().map(|(one, group)| {
            json!({
                "without": without(self.cover, &one.cell),
                "trials": self.page.all_links(group),
                "passes": tally(one.tally),
            })
        });
        json!({
            "id": id,
            "words": cells.first().map(|(one, _)| agent_and_models(one)).unwrap_or_default(),
            "has_trouble": !is_green || cells.iter().any(|(one, _)| one.tally.errored > 0),
            "cells": Value::from_iter(rows),
        })
    }
}

/// A cell's trials, with what they show about the rules that it lacks.
fn group<'a>(view: &'a RunView, cover: &CoverSummary, one: &'a ScenarioSummary) -> CellTrials<'a> {
    let cell = &one.cell;
    let gone = rules_without(cover, cell);
    let lacks = |status| gone.iter().any(|rule| rule.status == status);
    let under = |verdict, it| if cover.verdict == verdict { it } else { Relevance::None };
    let undecided = |why: &str| {
        (
            under(CoverVerdict::Undecided, Relevance::Undecided),
            Some(Verdict::Undecided),
            why.to_owned(),
        )
    };
    let (relevance, tone, meaning) = if let Some(why) = why_set_aside(cover, one) {
        undecided(&format!("It can pin no rule: {why}."))
    } else if gone.iter().flat_map(|rule| &rule.pins).any(|pin| pin.trial.cell == *cell) {
        let why =
            "Failures here are intended: they show that the scenario needs what was taken out.";
        (Relevance::Intended, Some(Verdict::Green), why.to_owned())
    } else if lacks(RuleStatus::Undecided) && one.tally.errored > 0 {
        undecided("An error is never a pin, so it leaves a rule undecided.")
    } else if lacks(RuleStatus::Undecided) && one.tally.failed > 0 {
        undecided("Chance has not been ruled out for these failures, so a rule is undecided.")
    } else if lacks(RuleStatus::Unpinned) && one.tally.passed == one.tally.total() {
        let is_short = cover.verdict == CoverVerdict::Short;
        let why = "It still passes, so it does not pin what was taken out.";
        let relevance = under(CoverVerdict::Short, Relevance::ShouldBeRed);
        (relevance, is_short.then_some(Verdict::Red), why.to_owned())
    } else {
        (Relevance::None, None, String::new())
    };
    let note = Note::new(tone, format!("This ran {}. {meaning}", without(cover, cell)).trim_end());
    CellTrials { view, cell, control: None, relevance, note: Some(note) }
}

/// Why the scenario could pin nothing, if this is its cell with every rule in place.
fn why_set_aside<'a>(cover: &'a CoverSummary, one: &ScenarioSummary) -> Option<&'a str> {
    let found = cover.not_green.iter().find(|it| it.id == one.id)?;
    (one.cell.variant == Variant::Unaltered).then_some(&found.why)
}

fn rules_without<'a>(cover: &'a CoverSummary, cell: &Cell) -> Vec<&'a RuleSummary> {
    let gone = cover.rules.iter().enumerate().filter(|(at, _)| is_without(cell, *at));
    gone.map(|(_, one)| one).collect()
}

/// Such as `without 3 rules: SKILL.md:12, 14, 15`.
fn without(cover: &CoverSummary, cell: &Cell) -> String {
    let gone = rules_without(cover, cell);
    let files = gone.chunk_by(|one, next| one.file == next.file).map(|rules| {
        format!("{}:{}", rules[0].file, short_list(rules.iter().map(|one| one.rule.line)))
    });
    match gone.len() {
        0 => "with every rule in place".to_owned(),
        count => format!("without {}: {}", plural(count, "rule"), short_list(files)),
    }
}

fn is_without(cell: &Cell, rule: usize) -> bool {
    matches!(&cell.variant, Variant::WithoutRules(rules) if rules.contains(rule))
}
