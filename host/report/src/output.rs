//! Writing to stdout and stderr. Everything that the program prints goes through here.

use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use crate::json_text::to_text;
use crate::terminal::wrap::{width_of, wrap};

/// It is set once, and holds for the whole process, as the choice of colour does.
static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

pub fn set_verbose(is_verbose: bool) {
    IS_VERBOSE.store(is_verbose, Ordering::Relaxed);
}

pub(crate) fn is_verbose() -> bool {
    IS_VERBOSE.load(Ordering::Relaxed)
}

/// Writes text for a person to stdout, wrapped to the terminal.
pub fn print(text: &str) {
    print_exact(&fit_to_stdout(text));
}

pub fn fit_to_stdout(text: &str) -> String {
    wrap(text, width_of(io::stdout()))
}

/// Writes to stdout and adds a final newline. Styles are stripped unless colour is enabled.
pub fn print_exact(text: &str) {
    if let Err(error) = write_line(anstream::stdout().lock(), text) {
        print_stderr(&format!("error: the output was cut short: {error}"));
    }
}

pub fn print_json(document: &impl Serialize) {
    print_exact(&to_text(document));
}

/// Prints the document if `--json` was given, and otherwise the text.
pub fn print_either(json: bool, document: &impl Serialize, text: &str) {
    if json { print_json(document) } else { print(text) }
}

/// Writes to stderr. A failure is ignored, since there is nowhere left to report it.
pub fn print_stderr(text: &str) {
    let _ = write_line(anstream::stderr().lock(), &wrap(text, width_of(io::stderr())));
}

/// Writes the text with a final newline. A broken pipe is not an error: it means that the reader
/// wants no more.
pub fn write_line(mut stream: impl Write, text: &str) -> io::Result<()> {
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(stream, "{text}{ending}").and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
