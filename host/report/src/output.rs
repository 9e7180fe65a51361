//! Writing to stdout and stderr. Everything that the program prints goes through here.

use std::io::{self, ErrorKind, Write};

use serde::Serialize;

use crate::json_text::to_text;

/// Writes to stdout and adds a final newline. Styles are stripped unless colour is enabled.
pub fn print(text: &str) {
    if let Err(error) = write_line(anstream::stdout().lock(), text) {
        print_stderr(&format!("error: the output was cut short: {error}"));
    }
}

pub fn print_json(document: &impl Serialize) {
    print(&to_text(document));
}

/// Prints the document if `--json` was given, and otherwise the text.
pub fn print_either(json: bool, document: &impl Serialize, text: &str) {
    if json { print_json(document) } else { print(text) }
}

/// Writes to stderr. A failure is ignored, since there is nowhere left to report it.
pub fn print_stderr(text: &str) {
    let _ = write_line(anstream::stderr().lock(), text);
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
