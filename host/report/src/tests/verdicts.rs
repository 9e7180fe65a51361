//! The wording of verdicts, which must never look greener than they are.

use redfirst_core::evidence::StoredRun;
use redfirst_core::verdict::{Interval, Verdict};
use redfirst_runner::study::prove::{Proof, ProofVerdict};

use super::support::{assert_has, assert_lacks, lettered, render};
use crate::proof::headline;
use crate::study::ab::range;
use crate::{Format, RunView};

fn closing_line(run: StoredRun) -> String {
    render(&RunView::of(run), Format::Text).lines().last().unwrap().to_owned()
}

#[test]
fn the_closing_line_counts_each_verdict() {
    for (second, line) in [
        ("pp", "GREEN  all 2 scenarios are green"),
        ("pf", "RED  2 scenarios: 1 green, 1 red"),
        ("pe", "UNDECIDED  2 scenarios: 1 green, 1 undecided"),
    ] {
        assert_eq!(closing_line(lettered(&[("a", 1, "p"), ("b", 2, second)])), line);
    }
    assert_eq!(closing_line(lettered(&[("a", 1, "pf")])), "GREEN  1 scenario: 1 green (1 flaky)");
    assert_eq!(closing_line(lettered(&[])), "UNDECIDED  no scenario was run");
}

#[test]
fn a_killed_run_is_not_green_and_says_how_to_finish() {
    let mut run = lettered(&[("s", 1, "p")]);
    run.ledger.ending = None;
    let view = RunView::of(run);
    let text = render(&view, Format::Text);
    assert_has(&text, &[&format!("redfirst run --resume {}", view.run.manifest.id)]);
    assert!(
        text.ends_with("\nUNDECIDED  1 scenario: 1 green; partial run (interrupted)"),
        "{text}"
    );
    assert_has(&render(&view, Format::Junit), &["name=\"whole run\"", "<error"]);
}

#[test]
fn a_finding_is_listed_once_with_failures_before_errors() {
    let text = render(&RunView::of(lettered(&[("s", 4, "efpf")])), Format::Text);
    assert_has(&text, &["!○●○  1/4, needs 4/4, 1 error", " s:2\n"]);
    let findings = "trials 2, 4: matches   scenarios/sorts.yaml:12
         it is not sorted
       trial 1: error (timed-out)
         it took too long";
    assert_has(&text, &[findings]);
}

#[test]
fn junit_follows_the_bar_and_known_red_excuses_only_a_red() {
    let tags = ["<failure", "<error", "<skipped"];
    for (letters, is_known_red, is_strict, expected) in [
        ("pfp", false, false, None),
        ("pff", false, false, Some("<failure")),
        ("pee", false, false, Some("<error")),
        ("fff", true, false, Some("<skipped")),
        ("eee", true, false, Some("<error")),
        ("ppp", true, false, None),
        ("ppp", true, true, Some("<failure")),
    ] {
        let mut run = lettered(&[("s", 2, letters)]);
        run.manifest.scenarios[0].known_red = is_known_red.then(|| "later".into());
        run.manifest.options.strict = is_strict;
        let xml = render(&RunView::of(run), Format::Junit);
        let found: Vec<_> = tags.into_iter().filter(|tag| xml.contains(tag)).collect();
        assert_eq!(found, expected.as_slice(), "{xml}");
    }
}

#[test]
fn a_green_run_is_not_called_green_unless_its_proof_held() {
    for (proof, words, colour) in [
        (ProofVerdict::Proved, "green, proved", Verdict::Green),
        (ProofVerdict::Unproved, "unproved", Verdict::Red),
        (ProofVerdict::Undecided, "proof undecided", Verdict::Undecided),
    ] {
        assert_eq!(headline(Verdict::Green, Some(proof)), (words.to_owned(), colour));
    }
    let mut view = RunView::of(lettered(&[("s", 1, "p")]));
    view.proof = Some(Proof::begun(&view.run));
    assert_has(&render(&view, Format::Text), &["UNDECIDED: 0 proved, 1 undecided"]);
    assert_has(&render(&view, Format::Markdown), &["## redfirst: proof undecided"]);
    assert_has(&render(&view, Format::Junit), &["redfirst.proof", "<error"]);
    assert_lacks(&render(&view, Format::Html), &["<title>green"]);
}

#[test]
fn an_interval_is_rounded_outward_and_keeps_its_sign() {
    assert_eq!(range(Interval { low: -0.101, high: 0.201 }), "-11 to +21");
    assert_eq!(range(Interval { low: 0.0045, high: 0.5 }), "+0.4 to +50");
}

#[test]
fn ten_thousand_trials_make_a_short_summary() {
    let view = RunView::of(lettered(&[("s", 10_000, &"ppfp".repeat(2500))]));
    for format in [Format::Text, Format::Markdown, Format::Junit] {
        let text = render(&view, format);
        assert_has(&text, &["7500/10000", "and 2492 more"]);
        assert!(text.len() < 4000, "{text}");
    }
}
