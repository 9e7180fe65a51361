//! Writes texts that a regex is likely to match.

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::select::Reading;

const LONGEST: usize = 1 << 20;
const PREFERRED: [&str; 3] = ["xabcdefghijklmnopqrstuvwyz1 ", "1X xa-.", " -.9Zz"];

pub(crate) fn texts(hir: &Hir) -> impl Iterator<Item = String> {
    (0..6).map(|variant| {
        let mut text = String::new();
        write(hir, variant, &mut text);
        text
    })
}

fn write(hir: &Hir, variant: usize, text: &mut String) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => *text += &String::from_utf8_lossy(&literal.0),
        HirKind::Class(class) => text.extend(member(class, PREFERRED[variant / 2])),
        HirKind::Capture(group) => write(&group.sub, variant, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| write(part, variant, text)),
        HirKind::Alternation(choices) => write(&choices[variant % choices.len()], variant, text),
        HirKind::Repetition(repeated) => {
            let times = repeated.min.max(variant as u32 % 2).min(repeated.max.unwrap_or(u32::MAX));
            for _ in 0..times {
                if text.len() < LONGEST {
                    write(&repeated.sub, variant, text);
                }
            }
        }
    }
}

fn member(class: &Class, preferred: &str) -> Option<char> {
    let ranges: Vec<(char, char)> = match class {
        Class::Unicode(class) => class.iter().map(|it| (it.start(), it.end())).collect(),
        Class::Bytes(class) => {
            class.iter().map(|it| (it.start().into(), it.end().into())).collect()
        }
    };
    let holds = |char: &char| ranges.iter().any(|(start, end)| (start..=end).contains(&char));
    preferred.chars().chain('!'..='~').find(holds).or(ranges.first().map(|range| range.0))
}

/// Verbatim if the regex asks for a character that a clean reading drops.
pub(crate) fn reading(hir: &Hir) -> Reading {
    let needs_it = match hir.kind() {
        HirKind::Literal(literal) => return Reading::to_find(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            // As in `[\t\r]`, but not `\s` or `[\r\n]`, which a plain line ending satisfies.
            let holds = |char| class.iter().any(|it| (it.start()..=it.end()).contains(&char));
            holds('\r') && !holds('\n') && class.iter().map(|it| it.len()).sum::<usize>() < 64
        }
        HirKind::Repetition(repeated) if repeated.min == 0 => false,
        kind => kind.subs().iter().any(|part| reading(part) == Reading::Verbatim),
    };
    if needs_it { Reading::Verbatim } else { Reading::Clean }
}
