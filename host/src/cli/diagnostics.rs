//! Prints the errors that stopped a command.

use redfirst_core::diagnostic::{Diagnostic, Diagnostics};
use redfirst_report::{
    diagnostic_annotation, print_json, print_stderr, render_diagnostic, versioned,
};
use serde_json::json;

use super::Globals;

pub fn show(mistakes: &Diagnostics, globals: &Globals) {
    let root = globals.root().ok();
    for mistake in &mistakes.0 {
        print_stderr(&format!("{}\n\n", render_diagnostic(mistake, root.as_deref())));
        print_stderr(&diagnostic_annotation(mistake, root.as_deref()));
    }
    if globals.json {
        let errors = mistakes.0.iter().map(|Diagnostic { message, place, remedy }| {
            let file = place.as_ref().map(|place| &place.file);
            let line = place.as_ref().map(|place| place.line).filter(|line| *line > 0);
            json!({"message": message, "file": file, "line": line, "remedy": remedy})
        });
        print_json(&versioned(json!({"errors": errors.collect::<Vec<_>>()})));
    }
}
