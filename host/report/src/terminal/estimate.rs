//! What `--dry-run` prints.

use redfirst_runner::run::{Estimate, StudyEstimate};

use crate::output::print_either;
use crate::study::ab::left_out;
use crate::study::set_aside;
use crate::text::{dollars, escape, plural};

pub fn print_estimate(estimate: &Estimate, json: bool) {
    let cost = |usd: Option<f64>| match usd {
        None => "cost unknown".into(),
        Some(0.0) => "no cost".into(),
        Some(usd) => format!("about {}", dollars(usd)),
    };
    let mut text = String::new();
    for one in &estimate.scenarios {
        let arm = one.control.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
        let cell = one.cell.as_ref().map(|label| format!("@{label}")).unwrap_or_default();
        let name = escape(&format!("{}{cell}{arm}", one.id));
        text +=
            &format!("  {name}   {}   {}\n", plural(one.trials, "trial"), cost(one.estimate_usd));
    }
    let basis = if estimate.estimate_usd.is_some() {
        "going by earlier runs"
    } else {
        "with no earlier run to go by"
    };
    let (trials, total) = (plural(estimate.trials, "trial"), cost(estimate.estimate_usd));
    let reused = reused(estimate.reused);
    text += &format!("\n{trials}{reused}, {total}, {basis}. Nothing was run.\n");
    print_either(json, estimate, &text);
}

fn reused(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" ({count} of them stored already)") }
}

/// For `ab` and `cover`, whose number of trials is known only as a range.
pub fn print_study_estimate(span: &StudyEstimate, json: bool) {
    let total = format!("{} Nothing was run.", study_range(span));
    let lines = [set_aside(&span.set_aside), left_out(&span.left_out), vec![total]].concat();
    print_either(json, span, &escape(&lines.join("\n")));
}

pub fn study_range(span: &StudyEstimate) -> String {
    let cost = match (span.least_usd, span.likely_usd, span.most_usd) {
        (_, _, Some(0.0)) => "No cost that redfirst can see".into(),
        (Some(least), Some(likely), Some(most)) => {
            let [least, likely, most] = [least, likely, most].map(dollars);
            format!("About {likely}, and from {least} to {most}, going by earlier runs")
        }
        _ => "Cost unknown, with no earlier run to go by".into(),
    };
    let StudyEstimate { least_trials, likely_trials, most_trials, .. } = span;
    let reused = reused(span.reused);
    format!(
        "Likely about {likely_trials} trials{reused}, and from {least_trials} to {most_trials}. {cost}."
    )
}
