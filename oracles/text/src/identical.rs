//! `identical`.

use std::collections::BTreeSet;

use redfirst_oracle::select::markdown::{bare, line_spans};
use redfirst_oracle::select::wording::{clip, list, plural};
use redfirst_oracle::select::{Case, Excerpt, Reading, Selection};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::equals::alterations;
use crate::group::Group;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("x-shorthand" = "file"))]
struct Item {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Deserialize, JsonSchema)]
pub struct Identical {
    /// The selections to compare. Each file that one finds is a copy of its own.
    of: Vec<Item>,
    /// Passes if each line of the first selection is in every other copy, in any order.
    #[serde(default)]
    subset: bool,
}

fn names(excerpts: &[&Excerpt]) -> String {
    list(&excerpts.iter().map(|excerpt| excerpt.origin().name()).collect::<Vec<_>>())
}

impl Identical {
    fn group(&self) -> Group<'_> {
        let reading = if self.subset { Reading::Clean } else { Reading::Verbatim };
        Group::new(self.of.iter().map(|item| &item.selection), reading)
    }

    fn case(&self) -> Case {
        let ignores = self.of.iter().any(|item| item.selection.case == Case::Ignore);
        if ignores { Case::Ignore } else { Case::Exact }
    }

    fn all_same(&self, found: &[Vec<Excerpt>]) -> Finding {
        let mut camps: Vec<(String, Vec<&Excerpt>)> = Vec::new();
        for (item, excerpts) in self.of.iter().zip(found) {
            for excerpt in excerpts {
                let mut text = self.case().fold(excerpt.text());
                // The blank lines after a section depend on what follows it.
                while item.selection.section.is_some()
                    && let Some(ending) = ["\n\n", "\n\r\n"].iter().find(|it| text.ends_with(**it))
                {
                    text.truncate(text.len() + 1 - ending.len());
                }
                let is_itself =
                    |it: &&Excerpt| it.origin() == excerpt.origin() && it.name() == excerpt.name();
                match camps.iter_mut().find(|camp| camp.0 == text) {
                    Some(camp) if camp.1.iter().any(is_itself) => {}
                    Some(camp) => camp.1.push(excerpt),
                    None => camps.push((text, vec![excerpt])),
                }
            }
        }
        let largest = camps.iter().map(|camp| camp.1.len()).max().unwrap_or(0);
        let majority = camps.iter().position(|camp| camp.1.len() == largest).unwrap_or(0);
        let (text, agreed) = camps.remove(majority);
        let outliers: Vec<_> = camps.into_iter().flat_map(|camp| camp.1).collect();
        match (outliers.as_slice(), agreed.as_slice()) {
            ([], [only]) => only.fail("has no other copy to be compared with"),
            ([], _) if text.trim().is_empty() => agreed[0].fail("is empty, and so is each copy"),
            ([], _) => Finding::pass(format!("{} are the same", names(&agreed))),
            ([outlier, others @ ..], _) => {
                let problem = match agreed.as_slice() {
                    [only] => format!("differs from {}", only.origin().name()),
                    _ => format!("differs from the {} copies that agree", agreed.len()),
                };
                let mut finding = outlier.fail_against(agreed[0].text(), &problem);
                if !others.is_empty() {
                    finding.message += &format!("; so does {}", names(others));
                }
                finding
            }
        }
    }

    fn all_within(&self, firsts: &[Excerpt], others: &[&Excerpt]) -> Finding {
        let mut total = 0;
        for other in others {
            let known: BTreeSet<_> = other.text().lines().map(|it| self.case().fold(it)).collect();
            total = 0;
            for first in firsts {
                let text = first.text();
                let lines = line_spans(text, 0..text.len()).map(|it| (it.start, bare(&text[it])));
                let mut lines: Vec<_> = lines.filter(|it| !it.1.trim().is_empty()).collect();
                total += lines.len();
                lines.retain(|(_, line)| !known.contains(&self.case().fold(line)));
                if let Some((start, _)) = lines.first() {
                    let strays: Vec<_> = lines.iter().map(|it| clip(it.1, 120)).collect();
                    let (count, other) = (plural(strays.len(), "line"), other.origin().name());
                    let problem = format!("has {count} that {other} lacks: {}", list(&strays));
                    return first.fail_at(*start, &problem);
                }
            }
        }
        if total == 0 {
            return firsts[0].fail("has no line to look for");
        }
        let (lines, first) = (plural(total, "line"), self.of[0].selection.name(firsts));
        Finding::pass(format!("found {lines} of {first} in {}", names(others)))
    }
}

impl Oracle for Identical {
    const NAME: &str = "identical";
    const SUMMARY: &str =
        "The copies are all the same, or the lines of the first are all in the others.";
    const SHORTHAND: Option<&str> = Some("of");

    fn prepare(&self) -> Result<Plan, String> {
        if self.of.len() < 2
            && (self.subset || self.of.iter().all(|it| !it.selection.reads_files()))
        {
            return Err("`of`: give at least two selections to compare".into());
        }
        self.group().plan()
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.group().check(evidence, &|found| {
            let others: Vec<_> = found[1..].iter().flatten().collect();
            Ok(if self.subset { self.all_within(&found[0], &others) } else { self.all_same(found) })
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.group().damage(evidence, &|found| {
            let copies = found.iter().flatten().take(2);
            copies.flat_map(|copy| alterations(evidence, copy)).collect()
        })
    }
}
