//! Markdown for a pull request, an issue or a step summary.

use redfirst_core::verdict::{ColumnSummary, Lane, ScenarioSummary, Verdict};
use redfirst_runner::study::prove::{ProofVerdict, ScenarioProof};

use crate::finding::{findings, label};
use crate::markdown_text::{entities, inline};
use crate::study::{self, StudyReport, Table};
use crate::text::{dollars, escape, more, serde_name, short_list};
use crate::{RunView, matrix, proof, wording};

/// GitHub refuses a comment of more than 65,536 characters, so each part has its share, in bytes.
const NOTES: usize = 6000;
const LANE: usize = 7000;
const CONTROLS: usize = 6000;
const FAILURES: usize = 24_000;
/// The most findings shown for one scenario with an agent.
const FINDINGS: usize = 5;

pub fn render(view: &RunView, arms: &[RunView]) -> String {
    let RunView { run, summary, .. } = view;
    if let Some(report) = study::report(run, summary) {
        return study_page(view, &report);
    }
    let control = view.control().map(|label| format!(" (control {})", inline(label)));
    let mut blocks = vec![
        format!("## redfirst: {}{}", view.headline().0, control.unwrap_or_default()),
        format!("**{}**", inline(&view.closing_line())),
        conditions(view),
        bullets(&notes(view)),
    ];
    let mut worst_first: Vec<_> = summary.scenarios.iter().collect();
    worst_first.sort_by_key(|one| std::cmp::Reverse(one.verdict));
    if summary.columns.is_empty() {
        for lane in summary.lanes.keys() {
            blocks.push(format!("### {lane}: {}", wording::lane_verdicts(summary, *lane)));
            blocks.push(lane_table(view, *lane, &worst_first));
        }
    } else {
        let result = |one: &_| format!("{} {}", verdict(one), matrix::figures(summary, one));
        let total = |it: &ColumnSummary| format!("{} {}", it.summary.verdict, matrix::total(it));
        let rows = matrix::rows(summary, result, total);
        blocks.push(table(LANE * 3, &matrix::header(summary), rows.into_iter()));
    }
    let figures = wording::score_rows(summary);
    if !figures.is_empty() {
        let rows = figures.into_iter().map(|(name, value)| vec![name, value]);
        blocks.extend(["### Scores".to_owned(), table(NOTES, &["Figure", "Value"], rows)]);
    }
    if !arms.is_empty() {
        blocks.extend(["### Controls".to_owned(), controls(view, arms)]);
    }
    let failures = worst_first.iter().flat_map(|one| failures(view, one));
    blocks.push(as_many_as_fit(FAILURES, "finding", failures));
    join_blocks(blocks)
}

fn study_page(view: &RunView, report: &StudyReport) -> String {
    let (kind, verdict) = (serde_name(view.run.manifest.kind), view.summary.verdict_name());
    let mut blocks =
        vec![format!("## redfirst {kind}: {verdict}"), format!("**{}**", inline(&report.sentence))];
    for Table { title, header, rows } in &report.tables {
        blocks.extend(title.iter().map(|title| format!("### {title}")));
        blocks.push(table(LANE, header, rows.iter().cloned()));
    }
    blocks.extend([bullets(report.remarks.iter().chain(&report.cautions)), conditions(view)]);
    join_blocks(blocks)
}

fn conditions(RunView { run, summary, .. }: &RunView) -> String {
    inline(&format!("{}, run {}", wording::conditions(run, summary), run.manifest.id))
}

fn bullets<'a>(notes: impl IntoIterator<Item = &'a String>) -> String {
    as_many_as_fit(NOTES, "note", notes.into_iter().map(|note| format!("- {}", inline(note))))
}

fn join_blocks(mut blocks: Vec<String>) -> String {
    blocks.retain(|block| !block.is_empty());
    escape(&blocks.join("\n\n")).trim_end().to_owned() + "\n"
}

fn notes(RunView { run, summary, proof }: &RunView) -> Vec<String> {
    let breaches = run.manifest.breaches.iter().map(|breach| format!("breach: {breach}"));
    let warnings = wording::warning_lines(summary);
    let skipped = summary.scenarios.iter().flat_map(|one| {
        let told = |check| format!("skipped in {}: {}: {}", one.name, label(check), check.message);
        one.skipped.iter().map(told)
    });
    let partial = wording::partial_note(run, summary).map(|text| text.replace('\n', "; "));
    let objections = proof.iter().flat_map(proof::all_objections);
    partial.into_iter().chain(breaches).chain(objections).chain(warnings).chain(skipped).collect()
}

fn lane_table(view: &RunView, lane: Lane, scenarios: &[&ScenarioSummary]) -> String {
    let columns = if lane == Lane::Static { 2 } else { 5 };
    let rows = scenarios.iter().filter(|one| one.lane == lane).map(|one| {
        let proved = view.proof_of(&one.name).map(ScenarioProof::verdict);
        let failed = proved.filter(|verdict| *verdict != ProofVerdict::Proved);
        let failed = failed.map(|verdict| proof::headline(Verdict::Green, Some(verdict)).0);
        let remarks = short_list(failed.into_iter().chain(wording::remarks(one)));
        let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
        let cells = [
            one.name.clone(),
            format!("{}{remarks}", verdict(one)),
            wording::passes(&view.summary, one),
            wording::failure_bound(one).unwrap_or_default(),
            dollars(one.cost_usd),
        ];
        cells[..columns].to_vec()
    });
    table(LANE, &["Scenario", "Verdict", "Passed", "Failure rate below", "Cost"][..columns], rows)
}

fn verdict(one: &ScenarioSummary) -> String {
    let mark = match one.verdict {
        Verdict::Green => "🟢",
        Verdict::Red => "🔴",
        Verdict::Undecided => "🟡",
    };
    format!("{mark} {}", one.verdict)
}

fn controls(view: &RunView, arms: &[RunView]) -> String {
    let sides: Vec<_> = [view].into_iter().chain(arms).collect();
    let mut header = vec!["Scenario"];
    header.extend(sides.iter().map(|side| side.control().unwrap_or("as written")));
    let ids = view.summary.scenarios.iter().map(|one| &one.name);
    let controlled = ids.filter(|id| arms.iter().any(|arm| arm.summary.scenario(id).is_some()));
    let rows = controlled.map(|id| {
        let cells = sides.iter().map(|side| {
            let fault = if view.should_be_red_in(side, id) { " (❌ should be red)" } else { "" };
            let told =
                |one| format!("{} {}{fault}", verdict(one), wording::passes(&side.summary, one));
            side.summary.scenario(id).map(told).unwrap_or_default()
        });
        [id.clone()].into_iter().chain(cells).collect()
    });
    table(CONTROLS, &header, rows)
}

fn failures(RunView { run, .. }: &RunView, one: &ScenarioSummary) -> Vec<String> {
    let found = findings(run, &one.cell);
    let limit = if one.lane == Lane::Static { found.len() } else { FINDINGS };
    let mut blocks = Vec::new();
    if !found.is_empty() {
        blocks.push(format!("### {}: {}\n", inline(&one.name), one.verdict));
        blocks.extend(one.known_red.iter().map(|why| format!("known-red: {}\n", inline(why))));
    }
    for finding in found.iter().take(limit) {
        // Escaped text cannot close a `<pre>` block, whereas it could close a code fence.
        let body = entities(&finding.body()).replace('`', "&#96;");
        let heading = inline(&finding.heading());
        blocks.push(format!("{heading}\n\n<pre lang=\"diff\">\n{body}\n</pre>\n"));
    }
    blocks.extend(more(found.len().saturating_sub(limit), "finding").map(|line| line + "\n"));
    blocks
}

fn table(limit: usize, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rows = rows.map(|row| line(row.iter().map(|cell| inline(cell)).collect()));
    let names = line(header.iter().map(|name| inline(name)).collect());
    format!("{names}\n{}|\n{}", "|---".repeat(header.len()), as_many_as_fit(limit, "row", rows))
}

/// As many items as fit, one to a line, and a count of the rest.
fn as_many_as_fit(limit: usize, noun: &str, items: impl Iterator<Item = String>) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for item in items {
        if left_out == 0 && text.len() + item.len() <= limit {
            text += &(item + "\n");
        } else {
            left_out += 1;
        }
    }
    text.extend(more(left_out, noun).map(|more| format!("\n{more} in the HTML report")));
    text.trim_end().to_owned()
}
