//! The errors that stopped a command, each with its source line.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, Place};
use redfirst_core::suite::{Limits, read_text};
use serde_json::{Value, json};

use super::wrap::{width_of, wrap};
use crate::formats::annotations::diagnostic_annotation;
use crate::formats::json::position;
use crate::json_text::versioned;
use crate::output::{print_json, print_stderr};
use crate::text::escape;

/// Given the project's `root`, it quotes the source lines.
pub fn print_diagnostics(mistakes: &Diagnostics, root: Option<&Path>, json: bool) {
    for mistake in &mistakes.0 {
        print_stderr(&format!("{}\n\n", render(mistake, root)));
        print_stderr(&diagnostic_annotation(mistake, root));
    }
    if json {
        let errors = mistakes.0.iter().map(|Diagnostic { message, place, remedy }| {
            let (file, line) = place.as_ref().map(position).unzip();
            json!({ "message": message, "file": file, "line": line, "remedy": remedy })
        });
        print_json(&versioned(json!({ "errors": Value::from_iter(errors) })));
    }
}

fn render(diagnostic: &Diagnostic, root: Option<&Path>) -> String {
    // There must be room for `error: ` or ` = help: ` beside each line.
    let fitted = |text: &str| wrap(&escape(text), width_of(std::io::stderr()).map(|it| it - 12));
    let mut group = Group::with_title(Level::ERROR.primary_title(fitted(&diagnostic.message)));
    if let Some(place) = &diagnostic.place {
        group = match root.and_then(|root| source_line(root, place)) {
            Some(line) => {
                let marked = AnnotationKind::Primary.span(word_at(&line, place.column));
                let snippet = Snippet::source(line).line_start(place.line as usize);
                group.element(snippet.path(escape(&place.file)).annotation(marked))
            }
            None => group.element(Origin::path(escape(&place.to_string()))),
        };
    }
    if let Some(remedy) = &diagnostic.remedy {
        group = group.element(Level::HELP.message(fitted(remedy)));
    }
    Renderer::styled().render(&[group])
}

fn source_line(root: &Path, place: &Place) -> Option<String> {
    const LONGEST: usize = 2000;
    let index = place.line.checked_sub(1)?;
    let text = read_text(root, &place.file, Limits::default().file_bytes).ok()?;
    let line = text.lines().nth(index as usize)?;
    (line.len() <= LONGEST && !line.trim().is_empty()).then(|| escape(line))
}

/// The word at the column, or the whole line.
fn word_at(line: &str, column: u32) -> std::ops::Range<usize> {
    match column.checked_sub(1).and_then(|column| line.char_indices().nth(column as usize)) {
        Some((start, first)) => {
            let rest = start + first.len_utf8();
            let length = line[rest..].find([' ', ':', ',', '}', ']']).unwrap_or(line.len() - rest);
            start..rest + length
        }
        None => line.len() - line.trim_start().len()..line.trim_end().len(),
    }
}
