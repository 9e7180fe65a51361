//! What `review` prints, and the comment that it writes for a pull request.

use std::fmt::Write;

use redfirst_runner::judge::Passage;
use redfirst_runner::study::review::{Review, ReviewStatus};

use crate::markdown_text::code_span;
use crate::output::print_either;
use crate::style::{BOLD, DIM, YELLOW, paint};
use crate::text::{dollars, escape, one_line, plural, short_list};

const TEXT_WIDTH: usize = 600;
/// With `TEXT_WIDTH`, this keeps a comment within the 65,536 characters that GitHub takes.
const FINDINGS_IN_COMMENT: usize = 12;
const CAVEAT: &str = "This is a judge's opinion, and an experiment. It blocks nothing.";

pub fn print_review(review: &Review, json: bool) {
    let plain = |text: &str| one_line(text, TEXT_WIDTH);
    let mut text = String::new();
    for finding in &review.found.findings {
        let _ = writeln!(text, "{} {}", paint(YELLOW, "warning:"), escape(&plain(&finding.why)));
        for (label, passage) in [("changed:", &finding.changed), ("against:", &finding.contradicts)]
        {
            let line = format!("{} \"{}\"", plain(&place(passage)), plain(&passage.quotation));
            let _ = writeln!(text, "  {} {}", paint(DIM, label), escape(&line));
        }
        text.push('\n');
    }
    let _ = writeln!(text, "{}", paint(BOLD, &headline(review)));
    notes(review, plain).iter().for_each(|note| text += &format!("{}\n", escape(note)));
    print_either(json, review, &text);
}

/// Markdown in which all text from a judge or a file is inside code spans.
pub fn review_comment(review: &Review) -> String {
    let mut text = format!("## redfirst review: {}\n\n", headline(review));
    let findings = &review.found.findings;
    for finding in findings.iter().take(FINDINGS_IN_COMMENT) {
        let [changed, other] = [&finding.changed, &finding.contradicts].map(|passage| {
            format!("{}: {}", code_span(&place(passage)), code_span(&passage.quotation))
        });
        let why = code_span(&finding.why);
        let _ = writeln!(text, "- Changed at {changed}\n  - Against {other}\n  - Why: {why}\n");
    }
    if let more @ 1.. = findings.len().saturating_sub(FINDINGS_IN_COMMENT) {
        let _ = writeln!(text, "The job's log has {more} more.\n");
    }
    notes(review, code_span).iter().for_each(|note| text += &format!("{note}\n\n"));
    text
}

fn place(passage: &Passage) -> String {
    format!("{}:{}", passage.file, passage.line)
}

fn headline(review: &Review) -> String {
    match (review.status, review.found.findings.len()) {
        (ReviewStatus::Unchanged, _) => "nothing to review".into(),
        (ReviewStatus::TooLarge, _) => "not reviewed, since the change is too large".into(),
        (ReviewStatus::DryRun, _) => "not reviewed, since this is a dry run".into(),
        (ReviewStatus::Failed, _) => "not reviewed, since the judge gave no answer".into(),
        (ReviewStatus::Reviewed, 0) if !review.unread.is_empty() => {
            "no contradiction found in what was read".into()
        }
        (ReviewStatus::Reviewed, 0) => "no contradiction found".into(),
        (ReviewStatus::Reviewed, count) => plural(count, "possible contradiction"),
    }
}

/// `quote` escapes the text that comes from a judge or a file.
fn notes(review: &Review, quote: impl Fn(&str) -> String) -> Vec<String> {
    let Review { against, changed, unread, found, .. } = review;
    let mut notes = vec![match review.status {
        ReviewStatus::Unchanged => {
            format!("No line of Markdown was added or edited since {against:.12}.")
        }
        _ => format!("Changed since {against:.12}: {}", quote(&short_list(changed))),
    }];
    notes.extend(review.error.iter().map(|error| format!("Error: {}", quote(error))));
    if found.dropped > 0 {
        let count = plural(found.dropped, "finding");
        notes.push(format!("Dropped {count} whose quotations are not in the files."));
    }
    if !unread.is_empty() {
        let names = quote(&short_list(unread));
        notes.push(format!("Unread, in whole or in part: {names}"));
        notes.push("To send more, raise `judge-material-bytes` under `[limits]`.".into());
    }
    if review.status == ReviewStatus::DryRun {
        let cost = review.estimate_usd.map(|usd| format!("about {} and the reply", dollars(usd)));
        let cost = cost.unwrap_or("cost unknown".into());
        notes.push(format!("One request of {}, {cost}.", plural(review.material_bytes, "byte")));
    }
    if let Some(judge) = &review.judge {
        let is_priced = review.estimate_usd.is_some() || review.spend_usd > 0.0;
        let cost = if is_priced { dollars(review.spend_usd) } else { "cost unknown".into() };
        notes.push(format!("Judge: {}, {cost}. {CAVEAT}", quote(judge)));
    }
    notes
}
