//! `survives`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use redfirst_oracle::select::markdown::{bare, collapse, line_spans, sections};
use redfirst_oracle::select::wording::{clip, plural};
use redfirst_oracle::select::{
    Excerpt, MARK, Moment, Pattern, Reading, Selection, Whitespace, difference,
};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::sentences::sentences;
use crate::changes::{nothing_to, same_section};

/// A finding quotes this many of the lost units.
const SHOWN: usize = 20;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Unit {
    #[default]
    Sentence,
    Line,
    Section,
}

#[derive(Deserialize, JsonSchema)]
pub struct Survives {
    /// A regex that marks the units to protect.
    pattern: String,
    /// A `sentence` (the default) may be wrapped anew; a `line` or `section` must keep every byte.
    #[serde(default)]
    unit: Unit,
    #[serde(flatten)]
    selection: Selection,
}

/// One sentence, line or section.
struct Piece {
    span: Range<usize>,
    /// Where its own text ends and its subsections begin.
    own_end: usize,
    text: String,
    is_last: bool,
    /// Inside an HTML comment, where no reader sees it.
    is_hidden: bool,
}

impl Unit {
    fn name(self) -> &'static str {
        match self {
            Self::Sentence => "sentence",
            Self::Line => "line",
            Self::Section => "section",
        }
    }

    fn pieces(self, excerpt: &Excerpt) -> Vec<Piece> {
        let text = excerpt.text();
        let is_commented = excerpt.commented();
        let piece = |span: Range<usize>, own_end| Piece {
            text: match self {
                Self::Sentence => collapse(&text[span.clone()]),
                Self::Line => text[span.clone()].trim_end_matches('\n').to_owned(),
                Self::Section => text[span.clone()].to_owned(),
            },
            is_hidden: is_commented(span.start),
            is_last: span.end == text.len() && excerpt.ends_file(),
            span,
            own_end,
        };
        let flat = |span: Range<usize>| piece(span.clone(), span.end);
        match self {
            Self::Sentence => sentences(text).into_iter().map(flat).collect(),
            Self::Line => line_spans(text, 0..text.len()).map(flat).collect(),
            Self::Section => {
                let all = sections(text);
                let start = |index: usize| all.get(index).map_or(text.len(), |it| it.span.start);
                let headed =
                    all.iter().zip(1..).map(|(it, next)| piece(it.span.clone(), start(next)));
                (start(0) > 0).then(|| flat(0..start(0))).into_iter().chain(headed).collect()
            }
        }
    }
}

impl Survives {
    fn regex(&self) -> Result<Pattern, String> {
        Pattern::regex("pattern", &self.pattern, self.selection.case)
    }

    /// The selection that the units are cut from.
    fn source(&self) -> (Selection, Reading) {
        let selection = self.selection.clone();
        match self.unit {
            Unit::Sentence if selection.capture.is_some() => {
                (Selection { keeps_lines: true, ..selection }, Reading::Clean)
            }
            Unit::Sentence => {
                (Selection { whitespace: Whitespace::Unwrap, ..selection }, Reading::Clean)
            }
            Unit::Line | Unit::Section => (selection, Reading::Verbatim),
        }
    }

    fn marked(&self, regex: &Pattern, excerpt: &Excerpt) -> Vec<Piece> {
        let mut pieces = self.unit.pieces(excerpt);
        pieces.retain(|piece| {
            let own = &excerpt.text()[piece.span.start..piece.own_end];
            match self.unit {
                Unit::Sentence => regex.is_match(&piece.text),
                Unit::Line => regex.is_match(bare(own)),
                Unit::Section => {
                    regex.is_match(&bare(own).replace("\r\n", "\n"))
                        || regex.is_match(&collapse(own))
                }
            }
        });
        pieces
    }

    /// Each file that has something to protect, and what.
    fn protected(&self, evidence: &dyn Evidence, at: &str) -> Result<Vec<(String, Vec<Piece>)>> {
        let (regex, (selection, reading)) = (self.regex()?, self.source());
        let old = Moment::baseline(evidence, at, selection.since)?;
        let excerpts = selection.read(evidence, &old, reading).map_err(nothing_to("protect"))?;
        let marked = |it: &Excerpt| Some((it.path()?.to_owned(), self.marked(&regex, it)));
        let files: Vec<_> =
            excerpts.iter().filter_map(marked).filter(|it| !it.1.is_empty()).collect();
        if files.is_empty() {
            let (unit, name) = (self.unit.name(), selection.name(&excerpts));
            let problem = format!("no {unit} matches /{}/ in {name}", self.pattern);
            return Err(nothing_to("protect")(Finding::fail(problem).into()));
        }
        Ok(files)
    }

    fn now(&self, evidence: &dyn Evidence, at: &str, path: &str) -> Result<Excerpt> {
        let (selection, reading) = self.source();
        let excerpt = selection.read_one(evidence, at, path, reading)?;
        let gone = || Finding::fail(format!("{} was removed", Moment::label(at, path))).path(path);
        Ok(excerpt.ok_or_else(gone)?)
    }

    /// Each survivor vouches for one protected unit, so a repeated sentence must survive each time.
    fn compare(&self, protected: &[Piece], now: &Excerpt) -> Result<()> {
        let key = |piece: &Piece| piece.text.trim_end_matches(['\r', '\n']).to_owned();
        let mut unclaimed = BTreeMap::<_, Vec<_>>::new();
        for piece in self.unit.pieces(now) {
            unclaimed.entry(key(&piece)).or_default().push(piece);
        }
        let mut lost = Vec::new();
        for old in protected {
            let is_same = |new: &Piece| match self.unit {
                Unit::Section => same_section((&old.text, old.is_last), (&new.text, new.is_last)),
                Unit::Line | Unit::Sentence => old.text == new.text,
            };
            let twins = unclaimed.entry(key(old)).or_default();
            let twin =
                |is_hidden| twins.iter().position(|it| it.is_hidden == is_hidden && is_same(it));
            match twin(old.is_hidden).or_else(|| twin(false)) {
                Some(twin) => drop(twins.swap_remove(twin)),
                None => lost.push(old),
            }
        }
        let Some(first) = lost.first() else { return Ok(()) };
        let problem = match lost.len() {
            1 => format!("lost a {}", self.unit.name()),
            many => format!("lost {}", plural(many, self.unit.name())),
        };
        let left = || unclaimed.values().flatten();
        if let Some(hidden) =
            left().find(|it| it.is_hidden && !first.is_hidden && it.text == first.text)
        {
            let finding = now.fail_at(hidden.span.start, &format!("{problem} to an HTML comment"));
            return Err(finding.diff(shown(lost.iter().copied()), "").into());
        }
        if lost.len() > 1 {
            let became: Vec<_> =
                lost.iter().take(SHOWN).filter_map(|it| closest(it, left())).collect();
            let finding = match became.first() {
                Some(new) => now.fail_at(new.span.start, &problem),
                None => now.fail(&problem),
            };
            return Err(finding.diff(shown(lost.into_iter()), shown(became.into_iter())).into());
        }
        let finding = match closest(first, left()) {
            Some(new) if self.unit == Unit::Sentence => now
                .fail_at(new.span.start, &problem)
                .diff(clip(&first.text, 600), clip(&new.text, 600)),
            Some(new) => {
                let found = difference(&first.text, &new.text);
                let title = clip(bare(first.text.lines().next().unwrap_or_default()), 80);
                let title =
                    if self.unit == Unit::Section { format!(", {title}") } else { String::new() };
                let problem = format!("{problem}{title}{}", found.remark);
                now.fail_at(new.span.start + found.offset, &problem).diff(found.old, found.new)
            }
            None => now.fail(&problem).diff(clip(first.text.trim_end(), 600), ""),
        };
        Err(finding.into())
    }
}

fn shown<'a>(pieces: impl Iterator<Item = &'a Piece>) -> String {
    pieces.take(SHOWN).map(|it| clip(it.text.trim_end(), 600)).collect::<Vec<_>>().join("\n")
}

/// What a lost unit most likely became.
fn closest<'a>(lost: &Piece, candidates: impl Iterator<Item = &'a Piece>) -> Option<&'a Piece> {
    let words = |piece: &Piece| -> BTreeSet<_> {
        let words = piece.text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        words.take(500).map(str::to_lowercase).collect()
    };
    let wanted = words(lost);
    let percent_shared = |piece: &'a Piece| {
        let found = words(piece);
        let shared = wanted.intersection(&found).count();
        (200 * shared / (wanted.len() + found.len()).max(1), piece)
    };
    let best = candidates.take(20_000).map(percent_shared).max_by_key(|scored| scored.0);
    best.filter(|scored| scored.0 >= 35).map(|scored| scored.1)
}

impl Oracle for Survives {
    const NAME: &str = "survives";
    const SUMMARY: &str = "Each sentence, line or section that matched before is still there.";
    const SHORTHAND: Option<&str> = Some("pattern");

    fn prepare(&self) -> Result<Plan, String> {
        self.regex()?;
        if self.unit != Unit::Sentence && self.selection.whitespace == Whitespace::Collapse {
            return Err("`whitespace`: `collapse` leaves no lines or sections; use `unwrap`".into());
        }
        Ok(self.selection.files.moment.as_invariant(self.selection.comparison_plan()?))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let files = &self.selection.files;
        files.moment.check_invariant(evidence, &|at| {
            let protected = self.protected(evidence, at)?;
            for (path, pieces) in &protected {
                self.compare(pieces, &self.now(evidence, at, path)?)?;
            }
            files.readable(evidence, at)?;
            let units = plural(protected.iter().map(|it| it.1.len()).sum(), self.unit.name());
            let name = Moment::label(at, &files.globs()?.name()) + &self.selection.qualifier();
            Ok(Finding::pass(format!("{units} survived in {name}")))
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let regex = self.regex()?;
        self.selection.files.moment.damage(evidence, &|at| {
            let now = self.now(evidence, at, &self.protected(evidence, at)?[0].0)?;
            let is_change = |it: &Range<usize>| !it.is_empty() && !now.is_heading(it.start);
            let spans: Vec<_> = regex.matches(now.text()).filter(is_change).collect();
            let mut damage = Vec::new();
            if let Some(first) = spans.first() {
                let word = clip(&now.text()[first.clone()], 60);
                let summary = format!("dropped \"{word}\" from {}", now.name());
                damage.push(Damage::new(summary, now.replace(evidence, &spans, "")));
            }
            let mut last_letters: Vec<_> = (self.marked(&regex, &now).iter())
                .map(|it| now.text()[..it.own_end].trim_end())
                .map(|text| text.floor_char_boundary(text.len().saturating_sub(1))..text.len())
                .collect();
            last_letters.dedup();
            let summary = format!("reworded each protected {} in {}", self.unit.name(), now.name());
            damage.push(Damage::new(summary, now.replace(evidence, &last_letters, MARK)));
            damage.push(Damage::new(format!("emptied {}", now.name()), now.clear(evidence)));
            Ok(damage)
        })
    }
}
