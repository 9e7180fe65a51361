//! The page of a `cover` run: each file with its rules, and the trials that ran without them.

use itertools::Itertools;
use redfirst_core::evidence::{RuleFile, StudyDesign};
use redfirst_core::model::{Cell, Outcome, TrialId, Variant};
use redfirst_core::verdict::{CoverSummary, RuleStatus, RuleSummary, Verdict};
use serde_json::{Value, json};

use super::trials::{CellTrials, Page, Relevance};
use crate::study::cover::place;
use crate::text::{plural, short_list};
use crate::wording::tally;

struct CoverPage<'a, 'b> {
    page: &'b mut Page<'a>,
    cover: &'a CoverSummary,
}

pub(super) fn tables<'a>(page: &mut Page<'a>, cover: &'a CoverSummary) -> Value {
    let manifest = &page.view.run.manifest;
    let files = match manifest.study.as_ref().map(|study| &study.design) {
        Some(StudyDesign::Cover(book)) => &book.files[..],
        _ => &[],
    };
    let mut page = CoverPage { page, cover };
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
            let mut link = self.link(&pin.trial, "fails without it", Relevance::Suspect);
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
            links.extend(pass.map(|it| self.link(&it.id, "passes without it", Relevance::None)));
        }
        json!({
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

    fn link(&mut self, trial: &'a TrialId, words: &str, relevance: Relevance) -> Value {
        let trials = self.page.links(&self.group(&trial.cell, relevance), [trial.number]);
        json!({ "trials": trials, "words": format!("{} {words}", trial.cell.scenario) })
    }

    /// A scenario's trials with every rule in place, and then without each set of rules.
    fn scenario(&mut self, id: &str) -> Value {
        let is_green = self.cover.green.iter().any(|green| green == id);
        let relevance = if is_green { Relevance::None } else { Relevance::Undecided };
        let cells = self.page.view.summary.scenarios.iter().filter(|one| one.id == id).map(|one| {
            json!({
                "without": self.without(&one.cell),
                "trials": self.page.all_links(&self.group(&one.cell, relevance)),
                "passes": tally(one.tally),
            })
        });
        json!({ "id": id, "has_trouble": !is_green, "cells": Value::from_iter(cells) })
    }

    fn group(&self, cell: &'a Cell, relevance: Relevance) -> CellTrials<'a> {
        let note = Some(json!({ "tone": null, "text": self.without(cell) }));
        CellTrials { view: self.page.view, cell, control: None, relevance, note }
    }

    /// Such as `without 3 rules: SKILL.md:12, 14, 15`.
    fn without(&self, cell: &Cell) -> String {
        let gone = self.cover.rules.iter().enumerate().filter(|(at, _)| is_without(cell, *at));
        let gone = gone.map(|(_, one)| one).collect_vec();
        let files = gone.chunk_by(|one, next| one.file == next.file).map(|rules| {
            format!("{}:{}", rules[0].file, short_list(rules.iter().map(|one| one.rule.line)))
        });
        match gone.len() {
            0 => "with every rule in place".to_owned(),
            count => format!("without {}: {}", plural(count, "rule"), short_list(files)),
        }
    }
}

fn is_without(cell: &Cell, rule: usize) -> bool {
    matches!(&cell.variant, Variant::WithoutRules(rules) if rules.contains(rule))
}
