//! The result of `ab` or `cover`, for a terminal.

use redfirst_core::evidence::StoredRun;
use redfirst_core::verdict::Summary;
use redfirst_runner::run::Span;

use crate::study::{Digest, Table, set_aside};
use crate::style::{self, BOLD, DIM, PLAIN, YELLOW, paint};
use crate::text::{dollars, one_line, table};
use crate::{print, print_aside, print_json, wording};

pub fn text(run: &StoredRun, summary: &Summary, digest: &Digest) -> String {
    let badge = paint(style::of_verdict(summary.verdict), &summary.word().to_uppercase());
    let painted =
        |tone, lines: &[String]| Vec::from_iter(lines.iter().map(|line| paint(tone, line)));
    let mut blocks = vec![vec![format!("{badge}  {}", paint(PLAIN, &digest.sentence))]];
    blocks.extend(digest.tables.iter().map(lines));
    blocks.push([painted(PLAIN, &digest.remarks), painted(YELLOW, &digest.cautions)].concat());
    blocks.push(vec![
        paint(PLAIN, &wording::conditions(run, summary)),
        paint(DIM, &wording::identity(run)),
    ]);
    blocks.retain(|block| !block.is_empty());
    Vec::from_iter(blocks.iter().map(|block| block.join("\n"))).join("\n\n")
}

/// A table with a title needs no header.
fn lines(Table { title, header, rows }: &Table) -> Vec<String> {
    let header = title.is_none().then(|| header.iter().map(|name| paint(DIM, name)).collect());
    let rows =
        rows.iter().map(|row| row.iter().map(|cell| paint(PLAIN, &one_line(cell, 200))).collect());
    let rows = table(&Vec::from_iter(header.into_iter().chain(rows)));
    title
        .iter()
        .map(|title| paint(BOLD, title))
        .chain(rows.iter().map(|row| format!("  {row}")))
        .collect()
}

/// What is known to be wrong before any trial is paid for.
pub fn print_cautions(summary: &Summary) {
    for warning in wording::warnings(summary) {
        print_aside(&paint(YELLOW, &format!("warning: {warning}")));
    }
}

pub fn print_span(span: &Span, json: bool) {
    if json {
        return print_json(span);
    }
    let cost = match span.least_usd.zip(span.most_usd) {
        Some((least, most)) => {
            format!("about {} to {}, going by earlier runs", dollars(least), dollars(most))
        }
        None => "cost unknown, with no earlier run to go by".into(),
    };
    let total =
        format!("{} to {} trials, {cost}. Nothing was run.", span.least_trials, span.most_trials);
    print(&paint(PLAIN, &[set_aside(&span.set_aside), vec![total]].concat().join("\n")));
}
