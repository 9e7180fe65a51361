//! The result of `ab` or `cover`, for a terminal.

use redfirst_core::evidence::StoredRun;
use redfirst_core::verdict::{StudySummary, Summary};

use crate::study::ab::{note_on_pooling, note_on_rates};
use crate::study::{StudyReport, Table};
use crate::style::{self, BOLD, DIM, PLAIN, YELLOW, paint};
use crate::text::{one_line, paragraphs, table};

pub fn text(run: &StoredRun, summary: &Summary, report: &StudyReport) -> String {
    let badge = paint(style::of_verdict(summary.verdict), &summary.verdict_name().to_uppercase());
    let painted =
        |tone, lines: &[String]| Vec::from_iter(lines.iter().map(|line| paint(tone, line)));
    let mut blocks = vec![vec![format!("{badge}  {}", paint(PLAIN, &report.sentence))]];
    blocks.extend(report.tables.iter().map(lines));
    if let Some(StudySummary::Ab(ab)) = &summary.study {
        let notes = note_on_rates(ab).into_iter().chain(note_on_pooling(ab));
        blocks.push(notes.map(|note| paint(DIM, note)).collect());
    }
    blocks.push([painted(PLAIN, &report.remarks), painted(YELLOW, &report.cautions)].concat());
    blocks.push(super::summary::footer(run, summary));
    paragraphs(blocks)
}

/// A table with a title needs no header.
fn lines(Table { title, header, rows }: &Table) -> Vec<String> {
    let header = title.is_none().then(|| header.iter().map(|name| paint(DIM, name)).collect());
    let rows =
        rows.iter().map(|row| row.iter().map(|cell| paint(PLAIN, &one_line(cell, 200))).collect());
    let rows = table(header.into_iter().chain(rows)).into_iter().map(|row| format!("  {row}"));
    title.iter().map(|title| paint(BOLD, title)).chain(rows).collect()
}
