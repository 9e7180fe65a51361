//! A search for what must not be there, in the raw text and in the text as a reader sees it.

use std::cell::OnceCell;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use super::pattern::dialect::map_parts;
use super::{Pattern, Visible};

/// Among words, a reader takes the members of each for one character.
const LOOKALIKES: [&str; 4] = ["'‘’‛ʼ", "\"“”„‟", SPACES, "-\u{2010}\u{2011}"];
const SPACES: &str = " \u{a0}\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\u{2006}\u{2007}\u{2008}\u{2009}\u{200a}\u{202f}\u{205f}\u{3000}";
/// A class this small is one letter in each of its cases.
const CASES: usize = 4;

/// A pattern that is forbidden, or limited by a ceiling.
pub struct Ban<'a> {
    exact: &'a Pattern,
    is_ascii: bool,
    /// Made on first use, since plain text does not need it.
    loose: OnceCell<Option<Pattern>>,
}

impl<'a> Ban<'a> {
    /// For a message about a match that the raw text does not have.
    pub const REMARK: &'static str = " (as a reader sees it; a `run` check can compare bytes)";

    pub fn new(exact: &'a Pattern) -> Self {
        let is_ascii = exact.written().is_ascii() && has_ascii_literals(&exact.hir);
        Self { exact, is_ascii, loose: OnceCell::new() }
    }

    /// The pattern to try on [`Visible`] text.
    pub fn loose(&self) -> &Pattern {
        let loose = || self.exact.composed_and(|hir| widen(hir, false));
        self.loose.get_or_init(loose).as_ref().unwrap_or(self.exact)
    }

    /// Whether this could be found in what a reader sees, and not in the raw text.
    pub fn may_hide_in(&self, text: &Visible) -> bool {
        !self.is_ascii || !text.is_plain()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.exact.is_match(text) || !self.seen(&Visible::of(text), 1).is_empty()
    }

    /// Where in the raw text the first match starts.
    pub fn first(&self, text: &Visible) -> Option<usize> {
        let raw = self.exact.matches(text.raw()).next().map(|found| found.start);
        raw.or_else(|| self.seen(text, 1).pop())
    }

    /// Where each match starts, in whichever reading has more of them.
    pub fn starts(&self, text: &Visible) -> Vec<usize> {
        let raw: Vec<_> = self.exact.matches(text.raw()).map(|found| found.start).collect();
        let seen = self.seen(text, usize::MAX);
        if seen.len() > raw.len() { seen } else { raw }
    }

    fn seen(&self, text: &Visible, most: usize) -> Vec<usize> {
        if !self.may_hide_in(text) {
            return Vec::new();
        }
        let found = self.loose().matches(text.text()).take(most);
        found.map(|found| text.raw_offset(found.start)).collect()
    }

    /// [`REMARK`](Self::REMARK), unless the raw text has a match at this offset.
    pub fn remark(&self, raw: &str, offset: usize) -> &'static str {
        if self.exact.matches(raw).any(|found| found.start == offset) { "" } else { Self::REMARK }
    }
}

pub(super) fn has_lookalike(text: &str) -> bool {
    text.chars().any(|char| !char.is_ascii() && lookalikes(char).is_some())
}

fn lookalikes(char: char) -> Option<&'static str> {
    LOOKALIKES.into_iter().find(|kin| kin.contains(char))
}

/// Lets each quote mark, space and hyphen stand for its lookalikes, but only in a phrase that has
/// words. Without any, the ban is about the mark itself.
fn widen(hir: &Hir, among_words: bool) -> Hir {
    match hir.kind() {
        HirKind::Literal(literal) if among_words || has_words(hir) => {
            Hir::concat(String::from_utf8_lossy(&literal.0).chars().map(any_lookalike).collect())
        }
        HirKind::Concat(_) if !among_words && has_words(hir) => widen(hir, true),
        _ => map_parts(hir, &|part| widen(part, among_words)),
    }
}

fn any_lookalike(char: char) -> Hir {
    // Nobody types a no-break space or hyphen unless that very character is meant.
    let is_meant = char.is_whitespace() && char != ' ' || matches!(char, '\u{2010}' | '\u{2011}');
    match lookalikes(char).filter(|_| !is_meant) {
        Some(kin) => {
            let members = kin.chars().map(|it| ClassUnicodeRange::new(it, it));
            Hir::class(Class::Unicode(ClassUnicode::new(members)))
        }
        None => Hir::literal(char.to_string().into_bytes()),
    }
}

fn has_words(hir: &Hir) -> bool {
    let is_letter = |char: char| char.is_alphanumeric() && lookalikes(char).is_none();
    match hir.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().any(is_letter),
        HirKind::Class(Class::Unicode(class)) => {
            let members = || class.iter().flat_map(|range| range.start()..=range.end());
            members().nth(CASES).is_none() && members().all(is_letter)
        }
        kind => kind.subs().iter().any(has_words),
    }
}

fn has_ascii_literals(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.is_ascii(),
        kind => kind.subs().iter().all(has_ascii_literals),
    }
}
