//! Markdown for a pull request, an issue or a step summary.

use redfirst_core::verdict::{ColumnSummary, Lane, ScenarioSummary, Verdict};

use crate::finding::{findings, label};
use crate::grid::Grid;
use crate::study::{Digest, Table};
use crate::text::{counted, dollars, harmless, listed, name_of, one_line};
use crate::{Reading, proof, wording};

/// GitHub refuses a comment of more than 65,536 characters, so each part has its share, in bytes.
const NOTES: usize = 6000;
const LANE: usize = 7000;
const CONTROLS: usize = 6000;
const FAILURES: usize = 24_000;
/// For one scenario with an agent.
const FINDINGS: usize = 5;

pub fn render(reading: &Reading, arms: &[Reading]) -> String {
    let Reading { run, summary, .. } = reading;
    if let Some(digest) = Digest::of(run, summary) {
        return study(reading, &digest);
    }
    let control = reading.control().map(|label| format!(" (control {})", inline(label)));
    let (headline, _) =
        proof::headline(summary.verdict, reading.proof.as_ref().map(|it| it.verdict));
    let mut blocks = vec![
        format!("## redfirst: {headline}{}", control.unwrap_or_default()),
        format!("**{}**", inline(&reading.closing())),
        inline(&format!("{}, run {}", wording::conditions(run, summary), run.manifest.id)),
        within(NOTES, "note", notes(reading).iter().map(|note| format!("- {}", inline(note)))),
    ];
    let mut worst_first: Vec<_> = summary.scenarios.iter().collect();
    worst_first.sort_by_key(|one| std::cmp::Reverse(one.verdict));
    if !summary.columns.is_empty() {
        let grid = Grid::of(summary);
        let rows = grid.rows(|one| format!("{} {}", verdict(one), grid.figures(one)), column_total);
        blocks.push(table(LANE * 3, &grid.header(), rows.into_iter()));
    }
    for lane in summary.lanes.keys().filter(|_| summary.columns.is_empty()) {
        let members = worst_first.iter().filter(|one| one.lane == *lane);
        blocks.push(format!("### {lane}: {}", wording::lane(summary, *lane)));
        blocks.push(lane_table(reading, *lane, members.copied()));
    }
    let figures = wording::standing(summary);
    if !figures.is_empty() {
        let rows = figures.into_iter().map(|(name, value)| vec![name, value]);
        blocks.extend(["### Scores".to_owned(), table(NOTES, &["Figure", "Value"], rows)]);
    }
    if !arms.is_empty() {
        blocks.extend(["### Controls".to_owned(), controls(reading, arms)]);
    }
    let failures = worst_first.iter().flat_map(|one| failures(reading, one));
    blocks.push(within(FAILURES, "finding", failures));
    joined(blocks)
}

fn study(Reading { run, summary, .. }: &Reading, digest: &Digest) -> String {
    let mut blocks = vec![
        format!("## redfirst {}: {}", name_of(run.manifest.kind), summary.word()),
        format!("**{}**", inline(&digest.sentence)),
    ];
    for Table { title, header, rows } in &digest.tables {
        blocks.extend(title.iter().map(|title| format!("### {title}")));
        blocks.push(table(LANE, header, rows.iter().cloned()));
    }
    let notes = digest.remarks.iter().chain(&digest.cautions);
    blocks.push(within(NOTES, "note", notes.map(|note| format!("- {}", inline(note)))));
    blocks.push(inline(&format!("{}, run {}", wording::conditions(run, summary), run.manifest.id)));
    joined(blocks)
}

fn joined(mut blocks: Vec<String>) -> String {
    blocks.retain(|block| !block.is_empty());
    harmless(&blocks.join("\n\n")).trim_end().to_owned() + "\n"
}

fn notes(Reading { run, summary, proof }: &Reading) -> Vec<String> {
    let breaches = run.manifest.breaches.iter().map(|breach| format!("breach: {breach}"));
    let warnings = wording::warnings(summary).into_iter().map(|text| format!("warning: {text}"));
    let skipped = summary.scenarios.iter().flat_map(|one| {
        let told = |check| format!("skipped in {}: {}: {}", one.name, label(check), check.message);
        one.skipped.iter().map(told)
    });
    let partial = wording::partial(run, summary).map(|text| text.replace('\n', "; "));
    let objections = proof.iter().flat_map(proof::all_objections);
    partial.into_iter().chain(breaches).chain(objections).chain(warnings).chain(skipped).collect()
}

fn lane_table<'a>(
    reading: &Reading,
    lane: Lane,
    members: impl Iterator<Item = &'a ScenarioSummary>,
) -> String {
    let columns = if lane == Lane::Static { 2 } else { 5 };
    let rows = members.map(|one| {
        let remarks = reading.remarks(one);
        let remarks =
            if remarks.is_empty() { String::new() } else { format!(" ({})", listed(remarks)) };
        let cells = [
            one.name.clone(),
            format!("{}{remarks}", verdict(one)),
            wording::passes(&reading.summary, one),
            wording::bound(one).unwrap_or_default(),
            dollars(one.cost_usd),
        ];
        cells[..columns].to_vec()
    });
    table(LANE, &["Scenario", "Verdict", "Passed", "Failure rate below", "Cost"][..columns], rows)
}

fn column_total(column: &ColumnSummary) -> String {
    format!("{} {}", column.summary.verdict, Grid::total(column))
}

fn verdict(one: &ScenarioSummary) -> String {
    let mark = match one.verdict {
        Verdict::Green => "🟢",
        Verdict::Red => "🔴",
        Verdict::Undecided => "🟡",
    };
    format!("{mark} {}", one.verdict)
}

fn controls(reading: &Reading, arms: &[Reading]) -> String {
    let sides: Vec<_> = [reading].into_iter().chain(arms).collect();
    let mut header = vec!["Scenario"];
    header.extend(sides.iter().map(|side| side.control().unwrap_or("as written")));
    let ids = reading.summary.scenarios.iter().map(|one| &one.name);
    let controlled = ids.filter(|id| arms.iter().any(|arm| arm.summary.scenario(id).is_some()));
    let rows = controlled.map(|id| {
        let cells = sides.iter().map(|side| {
            let fault = if reading.faults(side, id) { " (❌ should be red)" } else { "" };
            let told =
                |one| format!("{} {}{fault}", verdict(one), wording::passes(&side.summary, one));
            side.summary.scenario(id).map(told).unwrap_or_default()
        });
        [id.clone()].into_iter().chain(cells).collect()
    });
    table(CONTROLS, &header, rows)
}

fn failures(Reading { run, .. }: &Reading, one: &ScenarioSummary) -> Vec<String> {
    let found = findings(run.ledger.trials_of(&one.cell));
    let room = if one.lane == Lane::Static { found.len() } else { FINDINGS };
    let mut blocks = Vec::new();
    if !found.is_empty() {
        blocks.push(format!("### {}: {}\n", inline(&one.name), one.verdict));
        blocks.extend(one.known_red.iter().map(|why| format!("known-red: {}\n", inline(why))));
    }
    for finding in found.iter().take(room) {
        // No text can close this block, as it could close a fence.
        let body = entities(&finding.body()).replace('`', "&#96;");
        blocks.push(format!(
            "{}\n\n<pre lang=\"diff\">\n{body}\n</pre>\n",
            inline(&finding.heading())
        ));
    }
    if found.len() > room {
        blocks.push(format!("… {}\n", counted(found.len() - room, "more finding")));
    }
    blocks
}

fn table(room: usize, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rows = rows.map(|row| line(row.iter().map(|cell| inline(cell)).collect()));
    let names = line(header.iter().map(|name| inline(name)).collect());
    format!("{names}\n{}|\n{}", "|---".repeat(header.len()), within(room, "row", rows))
}

/// As many items as fit, one to a line, and a count of the rest.
fn within(room: usize, noun: &str, items: impl Iterator<Item = String>) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for item in items {
        if left_out == 0 && text.len() + item.len() <= room {
            text += &(item + "\n");
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!("\n… {} in the HTML report", counted(left_out, &format!("more {noun}")));
    }
    text.trim_end().to_owned()
}

fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// One line that makes no markup, link or mention, in a table or outside one.
pub fn inline(text: &str) -> String {
    let chars: Vec<_> = entities(&one_line(text, 600)).chars().collect();
    let is_word =
        |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut safe = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let is_inside_word = is_word(at.checked_sub(1)) && is_word(Some(at + 1));
        match c {
            '_' if is_inside_word => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' => safe.extend(['\\', c]),
            '@' => safe += "@<!-- -->",
            _ => safe.push(c),
        }
    }
    safe
}
