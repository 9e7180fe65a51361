//! The only place that writes to the standard streams.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use redfirst_core::evidence::StoredRun;
use redfirst_core::verdict::Summary;
use serde::Serialize;

use super::formats::{annotations, json};
use super::terminal::summary;

/// Writes to stdout, with styles only where they are wanted, and ends the last line.
pub fn print(text: &str) {
    if let Err(error) = try_print(text) {
        print_aside(&format!("error: the output was cut short: {error}"));
    }
}

/// For a command whose output is all that it does.
pub fn try_print(text: &str) -> io::Result<()> {
    write_line(anstream::stdout().lock(), text)
}

pub fn print_json(document: &impl Serialize) {
    print(&json::to_text(document));
}

/// To stderr, whose own failure there is nowhere to report.
pub fn print_aside(text: &str) {
    let _ = write_line(anstream::stderr().lock(), text);
}

/// A reader that has gone away wants no more, which is no error.
pub fn write_line(mut stream: impl Write, text: &str) -> io::Result<()> {
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(stream, "{text}{ending}").and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// The result of `run`, `check`, `grade` or `merge`.
pub fn print_run(run: &StoredRun, summary: &Summary, root: Option<&Path>, json: bool) {
    let annotations = annotations::for_this_runner(run, summary, root);
    if json {
        print_aside(&annotations);
        print_json(&json::document(run, summary));
    } else {
        print(&annotations);
        let name = run.manifest.control.as_ref().map(|_| run.manifest.id.as_str());
        print(&summary::summary(run, summary, name));
    }
}
