//! The terminal's colours. Whatever a colour says is also said in words or by a shape.

use anstyle::{AnsiColor, Style};
use redfirst_core::model::Outcome;
use redfirst_core::verdict::Verdict;

use crate::text::escape;

pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

/// The text, escaped and styled.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", escape(text))
}

pub(super) fn of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Green => GREEN.bold(),
        Verdict::Red => RED.bold(),
        Verdict::Undecided => YELLOW.bold(),
    }
}

pub(super) fn of_outcome(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => GREEN,
        Outcome::Fail => RED,
        Outcome::Error => YELLOW,
    }
}

pub(super) fn diff_line(line: &str) -> String {
    match line.chars().next() {
        Some('+') => paint(GREEN, line),
        Some('-') => paint(RED, line),
        Some('@') => paint(DIM, line),
        _ => paint(PLAIN, line),
    }
}

/// Such as a red `RED`.
pub(super) fn badge(verdict: Verdict) -> String {
    paint(of_verdict(verdict), &verdict.to_string().to_uppercase())
}
