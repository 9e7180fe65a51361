//! `identical`.

use std::collections::{BTreeMap, BTreeSet};

use redfirst_oracle::select::markdown::{bare, line_spans};
use redfirst_oracle::select::wording::{clip, list, plural};
use redfirst_oracle::select::{Case, Excerpt, Reading, Selection};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::coherence::group::Group;
use crate::equals::alterations;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("x-shorthand" = "file"))]
struct Item {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Deserialize, JsonSchema)]
pub struct Identical {
    /// The selections to compare. Each file that one finds is a copy of its own. A selection
    /// argument beside `of` applies to each that does not give it.
    of: Vec<Item>,
    /// Passes if each line of the first selection is in every other copy, in any order.
    #[serde(default)]
    subset: bool,
    #[serde(flatten)]
    shared: Selection,
}

impl Identical {
    /// The selections of `of`, each with the shared arguments.
    fn copies(&self) -> Group {
        let complete =
            |item: &Item| Selection { keeps_lines: self.subset, ..item.selection.or(&self.shared) };
        let reading = if self.subset { Reading::Clean } else { Reading::Verbatim };
        Group { selections: self.of.iter().map(complete).collect(), reading }
    }
}

/// Two selections may find the very same copy.
fn identity(excerpt: &Excerpt) -> (String, &str) {
    (format!("{:?}", excerpt.origin()), excerpt.name())
}

/// The comparisons, which only `identical` makes.
impl Group {
    fn case(&self) -> Case {
        let ignores = self.selections.iter().any(|selection| selection.case == Case::Ignore);
        if ignores { Case::Ignore } else { Case::Exact }
    }

    /// The part of each file is named only if it tells the copies apart.
    fn names(&self, excerpts: &[&Excerpt]) -> String {
        let are_alike =
            self.selections.iter().all(|it| it.qualifier() == self.selections[0].qualifier());
        let name =
            |it: &&Excerpt| if are_alike { it.origin().name() } else { it.name().to_owned() };
        list(&excerpts.iter().map(name).collect::<Vec<_>>())
    }

    fn all_same(&self, found: &[Vec<Excerpt>]) -> Finding {
        let (mut camps, mut met) = (Vec::<Vec<&Excerpt>>::new(), BTreeSet::new());
        let mut camp_of = BTreeMap::new();
        for (selection, excerpts) in self.selections.iter().zip(found) {
            for excerpt in excerpts {
                let mut text = self.case().fold(excerpt.text());
                // The line endings after a section depend on what follows it.
                if selection.section.is_some() {
                    text.truncate(text.trim_end_matches(['\r', '\n']).len());
                }
                let camp = *camp_of.entry(text).or_insert_with(|| {
                    camps.push(Vec::new());
                    camps.len() - 1
                });
                if met.insert((camp, identity(excerpt))) {
                    camps[camp].push(excerpt);
                }
            }
        }
        let largest = camps.iter().map(Vec::len).max().unwrap_or(0);
        let majority = camps.iter().position(|camp| camp.len() == largest).unwrap_or(0);
        let agreed = camps.remove(majority);
        let outliers: Vec<_> = camps.into_iter().flatten().collect();
        match (outliers.as_slice(), agreed.as_slice()) {
            ([], [only]) => only.fail("has no other copy to be compared with"),
            ([], _) if agreed[0].text().trim().is_empty() => {
                agreed[0].fail("is empty, and so is each copy")
            }
            ([], _) => Finding::pass(format!("{} are the same", self.names(&agreed))),
            ([outlier, others @ ..], _) => {
                let problem = match agreed.as_slice() {
                    [_] => format!("differs from {}", self.names(&agreed)),
                    _ => format!("differs from the {} copies that agree", agreed.len()),
                };
                let mut finding = outlier.fail_against(agreed[0].text(), &problem);
                if !others.is_empty() {
                    finding.message += &format!("; so does {}", self.names(others));
                }
                finding
            }
        }
    }

    fn all_within(&self, firsts: &[Excerpt], others: &[&Excerpt]) -> Finding {
        let own: BTreeSet<_> = firsts.iter().map(identity).collect();
        if own.len() == 1 && others.iter().all(|other| own.contains(&identity(other))) {
            return firsts[0].fail("has no other copy to be compared with");
        }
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
                    let (count, other) = (plural(strays.len(), "line"), self.names(&[other]));
                    let problem = format!("has {count} that {other} lacks: {}", list(&strays));
                    return first.fail_at(*start, &problem);
                }
            }
        }
        if total == 0 {
            return firsts[0].fail("has no line to look for");
        }
        let (lines, first) = (plural(total, "line"), self.selections[0].name(firsts));
        Finding::pass(format!("found {lines} of {first} in {}", self.names(others)))
    }
}

impl Oracle for Identical {
    const NAME: &str = "identical";
    const SUMMARY: &str =
        "The copies are all the same, or the lines of the first are all in the others.";
    const SHORTHAND: Option<&str> = Some("of");

    fn prepare(&self) -> Result<Plan, String> {
        let copies = self.copies();
        if self.of.len() < 2
            && (self.subset || !copies.selections.iter().any(Selection::reads_files))
        {
            return Err("`of`: give at least two selections to compare".into());
        }
        copies.plan()
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let copies = self.copies();
        copies.check(evidence, &|found| {
            let others: Vec<_> = found[1..].iter().flatten().collect();
            Ok(match self.subset {
                true => copies.all_within(&found[0], &others),
                false => copies.all_same(found),
            })
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.copies().damage(evidence, &|found| {
            let copies = found.iter().flatten().take(2);
            copies.flat_map(|copy| alterations(evidence, copy)).collect()
        })
    }
}
