//! Shows why nothing was run.

use redfirst_core::diagnostic::{Diagnostic, Diagnostics};
use redfirst_report::{mistake_annotation, print_aside, print_json, render_mistake};
use serde_json::json;

use super::Globals;

pub fn show(mistakes: &Diagnostics, globals: &Globals) {
    let root = globals.root().ok();
    for mistake in &mistakes.0 {
        print_aside(&format!("{}\n\n", render_mistake(mistake, root.as_deref())));
        print_aside(&mistake_annotation(mistake, root.as_deref()));
    }
    if globals.json {
        let errors = mistakes.0.iter().map(|Diagnostic { message, place, remedy }| {
            let file = place.as_ref().map(|place| &place.file);
            let line = place.as_ref().map(|place| place.line).filter(|line| *line > 0);
            json!({"message": message, "file": file, "line": line, "remedy": remedy})
        });
        let document = json!({"format": 1, "errors": errors.collect::<Vec<_>>()});
        print_json(&document);
    }
}
