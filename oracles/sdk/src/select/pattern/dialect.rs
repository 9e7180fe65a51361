//! What `^`, `$`, `.` and a space mean in a regex, which depends on what it is tried on.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{
    Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition,
};

use crate::select::Case;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `^` and `$` match at each line.
    Lines,
    /// As `Lines`, and a space matches any run of whitespace.
    Wrapped,
    /// As `Lines`, and `.` matches a newline too.
    Arguments,
    /// `^` matches only at the start, and `$` at the end of any line.
    Message,
    /// `^` and `$` match only at the ends.
    Value,
}

impl Dialect {
    /// The error says what is wrong with the regex.
    pub(crate) fn parse(self, pattern: &str, case: Case) -> Result<Hir, String> {
        let parse = |multi_line| {
            let mut parser = ParserBuilder::new();
            parser.multi_line(multi_line).case_insensitive(case == Case::Ignore);
            parser.dot_matches_new_line(self == Self::Arguments);
            parser.build().parse(pattern).map_err(|error| match error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                _ => "it cannot be read".to_owned(),
            })
        };
        let hir = parse(self != Self::Value)?;
        let asks_for_lines = |hir: Hir| hir.properties().look_set().contains(Look::StartLF);
        Ok(match self {
            Self::Wrapped => with_any_gap(&hir),
            Self::Message if !asks_for_lines(parse(false)?) => anchored_to_start(&hir),
            _ => hir,
        })
    }
}

/// Changes each part that is directly inside the regex. A regex without any is returned as it is.
pub(crate) fn map_parts(hir: &Hir, change: &dyn Fn(&Hir) -> Hir) -> Hir {
    match hir.kind() {
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(change).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(change).collect()),
        HirKind::Repetition(repeated) => Hir::repetition(repeated.with(change(&repeated.sub))),
        HirKind::Capture(Capture { index, name, sub }) => {
            Hir::capture(Capture { index: *index, name: name.clone(), sub: change(sub).into() })
        }
        _ => hir.clone(),
    }
}

fn anchored_to_start(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Look(Look::StartLF) => Hir::look(Look::Start),
        _ => map_parts(hir, &anchored_to_start),
    }
}

fn with_any_gap(hir: &Hir) -> Hir {
    let HirKind::Literal(literal) = hir.kind() else { return map_parts(hir, &with_any_gap) };
    let spaces =
        [('\t', '\r'), (' ', ' ')].map(|(first, last)| ClassUnicodeRange::new(first, last));
    let sub = Hir::class(Class::Unicode(ClassUnicode::new(spaces))).into();
    let gap = Hir::repetition(Repetition { min: 1, max: None, greedy: true, sub });
    let runs = literal.0.chunk_by(|one, next| (*one == b' ') == (*next == b' '));
    Hir::concat(
        runs.map(|run| if run[0] == b' ' { gap.clone() } else { Hir::literal(run) }).collect(),
    )
}

/// Whether the regex counts on the ends of lines, as `^`, `$` and `.*` do.
pub(crate) fn needs_lines(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Look(look) => matches!(look, Look::StartLF | Look::EndLF),
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        HirKind::Repetition(Repetition { max: None, greedy: true, sub, .. })
            if spans_a_line(sub) =>
        {
            true
        }
        kind => kind.subs().iter().any(needs_lines),
    }
}

fn spans_a_line(hir: &Hir) -> bool {
    let HirKind::Class(Class::Unicode(class)) = hir.kind() else { return false };
    let holds = |char| class.iter().any(|it| (it.start()..=it.end()).contains(&char));
    holds(' ') && holds(char::MAX) && !holds('\n')
}
