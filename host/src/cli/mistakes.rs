//! Shows why nothing was run.

use std::io::Write;

use serde_json::json;

use super::Globals;
use crate::diagnostic::{Diagnostic, Diagnostics, annotation, render};

/// Write errors are ignored: there is nowhere left to report them.
pub fn show(mistakes: &Diagnostics, globals: &Globals) {
    let root = globals.root().ok();
    let on_github = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
    let mut stderr = anstream::stderr().lock();
    for mistake in &mistakes.0 {
        let _ = writeln!(stderr, "{}\n", render(mistake, root.as_deref()));
        if on_github {
            let _ = writeln!(stderr, "{}", annotation(mistake, root.as_deref()));
        }
    }
    if globals.json {
        let errors = mistakes.0.iter().map(|Diagnostic { message, place, remedy }| {
            let file = place.as_ref().map(|place| &place.file);
            let line = place.as_ref().map(|place| place.line).filter(|line| *line > 0);
            json!({"message": message, "file": file, "line": line, "remedy": remedy})
        });
        let document = json!({"format": 1, "errors": errors.collect::<Vec<_>>()});
        let _ = writeln!(std::io::stdout(), "{document:#}");
    }
}
