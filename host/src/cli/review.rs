use std::fs;
use std::path::PathBuf;

use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_report as report;
use redfirst_runner::run::RunOptions;
use redfirst_runner::study::review::{Review, ReviewStatus};
use redfirst_sandbox::confine::Backend;

use super::running::flags::{dollars, open_runner};
use super::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// Review what differs from this git revision [default: the merge base with the remote's
    /// default branch, or HEAD with no remote]
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Also write the result to this file, as Markdown for a pull request
    #[arg(long, value_name = "FILE")]
    comment: Option<PathBuf>,
    /// Send no request that would take the spend past this many dollars, its reply aside
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_spend: Option<f64>,
    /// Print what would be sent and its likely cost, and ask nothing
    #[arg(long)]
    dry_run: bool,
    /// The confinement of a judge that is an agent [default: the best that works here, never none]
    #[arg(long, value_name = "BACKEND")]
    sandbox: Option<Backend>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let Args { against, comment, max_spend, dry_run, sandbox } = args;
    let options = RunOptions { max_spend, sandbox, ..RunOptions::default() };
    let runner = open_runner(options, globals)?;
    let mut review = Review::prepare(&runner, against.as_deref())?;
    let write = |text: &str| {
        let Some(file) = &comment else { return Ok(()) };
        fs::write(file, text).map_err(|error| {
            mistake!("cannot write {}: {error}", file.display())
                .remedy("name a file in a folder that exists")
        })
    };
    // Emptying the file finds a bad path before the judge is paid, and removes any old comment.
    write("")?;
    if !dry_run {
        review.ask(&runner)?;
    }
    report::print_review(&review, globals.json);
    let written = write(&report::review_comment(&review));
    if let Err(mistake) = &written {
        report::print_stderr(&report::escape(&format!("error: {}", mistake.message)));
    }
    Ok(match runner.signal() {
        Some(signal) => signal.into(),
        None if review.status == ReviewStatus::Failed || written.is_err() => Exit::UNDECIDED,
        None => Exit::GREEN,
    })
}
