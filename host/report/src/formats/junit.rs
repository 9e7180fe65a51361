//! JUnit XML. A test case is a scenario, since the bar decides and a single trial does not.

use std::time::Duration;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use redfirst_core::verdict::{ScenarioSummary, Verdict};
use redfirst_runner::study::prove::{ProofVerdict, ScenarioProof};

use crate::finding::{Finding, findings, label};
use crate::study::Digest;
use crate::text::{counted, harmless, listed, name_of, one_line};
use crate::{Reading, proof, terminal, wording};

const FINDINGS: usize = 50;

pub fn render(reading: &Reading) -> Result<String, quick_junit::SerializeError> {
    let Reading { run, summary, .. } = reading;
    let mut report = Report::new("redfirst");
    if let Some(digest) = Digest::of(run, summary) {
        let mut status = match summary.verdict {
            Verdict::Green => TestCaseStatus::success(),
            Verdict::Red => failure(),
            Verdict::Undecided => error(),
        };
        status.set_type(summary.word());
        let (name, mut suite) = (name_of(run.manifest.kind), TestSuite::new("study"));
        let mut whole = case("study", &name, status, &digest.sentence);
        whole.set_system_out(clean(&terminal::study::text(run, summary, &digest)));
        suite.add_test_case(whole);
        return report.add_test_suite(suite).to_string();
    }
    // In a matrix each cell has suites of its own. Static scenarios belong to none.
    let groups = summary.scenarios.iter().into_group_map_by(|one| (one.lane, &one.cell.column));
    for ((lane, column), members) in
        groups.into_iter().sorted_by_key(|((lane, _), all)| (*lane, all[0].index))
    {
        let own = summary.columns.iter().find(|it| Some(&it.label) == column.as_ref());
        let summary = own.map_or(summary, |it| &it.summary);
        let mut suite =
            TestSuite::new(clean(&[&lane.to_string()].into_iter().chain(column).join("@")));
        suite.add_property(("run", &*clean(&run.manifest.id)));
        suite.add_property(("conditions", &*clean(&wording::conditions(run, summary))));
        suite.set_time(members.iter().map(|one| Duration::from_millis(one.millis)).sum());
        for one in members {
            suite.add_test_case(scenario(reading, one)).add_test_cases(skipped(one));
        }
        report.add_test_suite(suite);
    }
    if let Some(proof) = &reading.proof {
        let mut suite = TestSuite::new("proof");
        suite.add_test_cases(proof.scenarios.iter().map(proved));
        report.add_test_suite(suite);
    }
    let mut whole = TestSuite::new("run");
    whole.add_test_cases(of_the_run(reading));
    if whole.tests > 0 {
        report.add_test_suite(whole);
    }
    report.to_string()
}

fn scenario(Reading { run, summary, .. }: &Reading, one: &ScenarioSummary) -> TestCase {
    let found = findings(run.ledger.trials_of(&one.cell));
    let mut story: Vec<_> = found.iter().take(FINDINGS).map(Finding::plain).collect();
    if found.len() > FINDINGS {
        story.push(format!("… {}", counted(found.len() - FINDINGS, "more finding")));
    }
    let command = |first: &Finding| {
        wording::show_command(Some(&run.manifest.id), &one.cell.trial(first.trials[0]))
    };
    story.extend(found.first().map(|first| format!("more: {}", command(first))));
    let story = clean(&story.join("\n"));
    let first = found.first().map(Finding::gist);
    let gist = [Some(wording::passes(summary, one)), first];
    let gist = listed(gist.into_iter().flatten().filter(|part| !part.is_empty()));
    let (mut status, message) = match (one.gate(run.manifest.options.strict), &one.known_red) {
        (_, Some(reason)) if one.is_excused() => {
            (TestCaseStatus::skipped(), format!("known-red: {reason}"))
        }
        (Verdict::Green, _) => (TestCaseStatus::success(), gist),
        (Verdict::Red, Some(_)) => {
            (failure(), "it is green; remove its known-red marker".to_owned())
        }
        (Verdict::Red, None) => (failure(), gist),
        (Verdict::Undecided, _) => (error(), gist),
    };
    status.set_type(one.verdict.to_string()).set_description(story.as_str());
    let mut case = case(&one.lane.to_string(), &one.name, status, &message);
    case.set_time(Duration::from_millis(one.millis));
    if one.verdict == Verdict::Green && !story.is_empty() {
        case.set_system_out(story);
    }
    case
}

fn proved(one: &ScenarioProof) -> TestCase {
    let objections = proof::objections(one);
    let mut status = match one.verdict() {
        ProofVerdict::Proved if one.known_red.is_some() => TestCaseStatus::skipped(),
        ProofVerdict::Proved => TestCaseStatus::success(),
        ProofVerdict::Unproved => failure(),
        ProofVerdict::Undecided => error(),
    };
    status.set_type(name_of(one.verdict())).set_description(clean(&objections.join("\n")));
    let message = objections.first().or(one.known_red.as_ref()).map_or("", String::as_str);
    case("proof", &one.id, status, message)
}

fn skipped(one: &ScenarioSummary) -> impl Iterator<Item = TestCase> {
    one.skipped.iter().map(|check| {
        let name = format!("{}: {}", one.name, label(check));
        case(&one.lane.to_string(), &name, TestCaseStatus::skipped(), &check.message)
    })
}

/// What is wrong with the run itself, which no scenario's case would show.
fn of_the_run(Reading { run, summary, .. }: &Reading) -> Vec<TestCase> {
    let breaches = run.manifest.breaches.iter().map(|breach| {
        let name = breach.place.as_ref().map_or("policy".to_owned(), ToString::to_string);
        case("run", &name, failure(), &breach.to_string())
    });
    let mut cases: Vec<_> = breaches.collect();
    if let Some((partial, reason)) = summary.partial.zip(wording::partial_reason(run, summary)) {
        cases.push(case("run", "whole run", error(), &format!("{}: {reason}", name_of(partial))));
    }
    if summary.scenarios.is_empty() {
        let status =
            if summary.verdict == Verdict::Undecided { error() } else { TestCaseStatus::skipped() };
        cases.push(case("run", "scenarios", status, &wording::closing(run, summary)));
    }
    cases
}

fn case(class: &str, name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(clean(&one_line(message, 400)));
    let mut case = TestCase::new(clean(name), status);
    case.set_classname(format!("redfirst.{class}"));
    case
}

fn failure() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Failure)
}

fn error() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Error)
}

fn clean(text: &str) -> String {
    harmless(text).into_owned()
}
