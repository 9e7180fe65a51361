//! The only place that writes to the standard streams.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use serde::Serialize;

use super::{annotations, json, terminal};
use crate::evidence::StoredRun;
use crate::verdict::Summary;

/// Writes to stdout, with styles only where they are wanted, and ends the last line.
pub fn print(text: &str) {
    write_line(anstream::stdout().lock(), text);
}

pub fn print_json(document: &impl Serialize) {
    write_line(io::stdout().lock(), &json::to_text(document));
}

/// The same, to stderr.
pub fn print_aside(text: &str) {
    write_line(anstream::stderr().lock(), text);
}

/// A reader that has gone away wants no more. Any other loss of output is worth a word.
fn write_line(mut stream: impl Write, text: &str) {
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let written = write!(stream, "{text}{ending}").and_then(|()| stream.flush());
    if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        let _ = writeln!(io::stderr(), "error: the output was cut short: {error}");
    }
}

/// The result of `run`, `check`, `grade` or `merge`.
pub fn print_run(run: &StoredRun, summary: &Summary, json: bool) {
    let root = run.dir.ancestors().find(|dir| dir.join("redfirst.toml").exists());
    let annotations = annotations::for_this_runner(run, summary, root.unwrap_or(Path::new(".")));
    if json {
        print_aside(&annotations);
        print_json(&json::Document::of(run, summary));
    } else {
        print(&annotations);
        let name = run.manifest.control.as_ref().map(|_| run.manifest.id.as_str());
        print(&terminal::summary(run, summary, name));
    }
}
