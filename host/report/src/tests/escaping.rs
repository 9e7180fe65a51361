//! Whatever an agent or an author wrote stays text, in every format.

use pulldown_cmark::{Event, Options, Parser, Tag};
use tempfile::TempDir;

use super::support::{
    assert_has, assert_lacks, first_trial, json, lettered_copy, render, unstyled,
};
use crate::terminal::trial;
use crate::trial_details::TrialDetails;
use crate::{Format, RunView};

/// Markup for every format, terminal escapes, and commands for a CI runner.
const HOSTILE: &str = "</pre><script>alert(1)</script><img src=x onerror=alert(2)>]]>&amp;\n\
    ```\n::error::forged\n##[error]forged \x1b[2J\x1b]0;title\x07\u{202e}\u{1}\u{ffff}end\n";

/// A failed trial with hostile text in its reply and its finding, beside a known-red scenario.
fn hostile_run() -> (TempDir, RunView) {
    let (folder, mut run) = lettered_copy(&[("a", 4, "fppp"), ("calm", 1, "p"), ("known", 1, "f")]);
    run.manifest.scenarios[0].title = Some(HOSTILE.into());
    run.manifest.scenarios[2].known_red = Some("<b>a|b</b> [x](y) *z* @team".into());
    let trial = first_trial(&mut run).clone();
    let mut capture = run.evidence(&trial).unwrap().unwrap().capture;
    capture.transcript.turns[0].replies = vec![HOSTILE.into()];
    let evidence = run.blobs.put_json(&capture).unwrap();
    let trial = first_trial(&mut run);
    trial.evidence = Some(evidence);
    trial.checks[0].message = HOSTILE.into();
    trial.checks[0].details.actual = Some(HOSTILE.into());
    (folder, RunView::of(run))
}

#[test]
fn no_output_can_control_a_terminal_or_a_ci_runner() {
    let (_folder, view) = hostile_run();
    let failed = view.run.ledger.attempts().next().unwrap();
    let shown = trial::text(&view, failed, &TrialDetails::of(&view.run, failed).unwrap());
    let formats = [Format::Text, Format::Json, Format::Junit, Format::Markdown, Format::Atif];
    for text in formats.map(|it| render(&view, it)).into_iter().chain([unstyled(&shown)]) {
        assert_has(&text, &["error::forged"]);
        assert_lacks(&text, &["\x1b", "\u{202e}", "\u{1}", "\u{ffff}", "##["]);
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
    }
}

#[test]
fn json_keeps_the_text_exactly() {
    let (_folder, view) = hostile_run();
    let document = json(&view, Format::Json);
    assert_eq!(document["scenarios"][0]["trials"][0]["checks"][0]["message"], HOSTILE);
    assert_eq!(json(&view, Format::Atif)[0]["steps"][1]["message"], HOSTILE);
}

#[test]
fn html_and_xml_gain_no_element() {
    let (_folder, view) = hostile_run();
    for (format, own_scripts) in [(Format::Html, 1), (Format::Junit, 0)] {
        let text = render(&view, format);
        assert_has(&text, &["&lt;script&gt;alert(1)", "&amp;amp;"]);
        assert_lacks(&text, &["<img", "<b>a|b", "]]>", "\x1b", "\u{202e}", "\u{1}"]);
        assert_eq!(text.matches("<script").count(), own_scripts);
    }
}

#[test]
fn markdown_keeps_what_agents_and_authors_wrote_as_text() {
    let text = render(&hostile_run().1, Format::Markdown);
    let row = "| a | 🔴 red (flaky) | 3/4, needs 4/4 |";
    assert_has(&text, &["## redfirst: red", row, "&lt;script&gt;"]);
    assert_lacks(&text, &["<script", "<b>", "@team"]);
    let events: Vec<_> = Parser::new_ext(&text, Options::ENABLE_TABLES).collect();
    let count = |wanted: fn(&Tag) -> bool| {
        events.iter().filter(|event| matches!(event, Event::Start(tag) if wanted(tag))).count()
    };
    assert_eq!(count(|tag| matches!(tag, Tag::Link { .. } | Tag::Emphasis | Tag::CodeBlock(_))), 0);
    assert_eq!(count(|tag| matches!(tag, Tag::TableRow)), 3);
}
