//! What `--dry-run` prints.

use redfirst_runner::run::Estimate;

use crate::{counted, harmless, print, print_json};

pub fn print_estimate(estimate: &Estimate, json: bool) {
    if json {
        return print_json(estimate);
    }
    let cost =
        |usd: Option<f64>| usd.map_or("cost unknown".into(), |usd| format!("about ${usd:.2}"));
    let mut text = String::new();
    for one in &estimate.scenarios {
        let arm = one.control.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
        let cell = one.cell.as_ref().map(|label| format!("@{label}")).unwrap_or_default();
        let name = harmless(&format!("{}{cell}{arm}", one.id)).into_owned();
        text +=
            &format!("  {name}   {}   {}\n", counted(one.trials, "trial"), cost(one.estimate_usd));
    }
    let basis = if estimate.estimate_usd.is_some() {
        "going by earlier runs"
    } else {
        "with no earlier run to go by"
    };
    let (trials, total) = (counted(estimate.trials, "trial"), cost(estimate.estimate_usd));
    print(&format!("{text}\n{trials}, {total}, {basis}. Nothing was run.\n"));
}
