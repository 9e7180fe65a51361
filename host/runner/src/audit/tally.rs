//! Reads the sessions in parallel, and adds up what the rules say of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use itertools::Itertools;
use jiff::{Timestamp, ToSpan};
use redfirst_agents::logs::{FoundLogs, LogFiles, Objection, SessionLog};
use redfirst_core::documents::{CallStatus, ToolCall};
use redfirst_core::evidence::{CheckRecord, without_likely_secrets};
use redfirst_core::files::truncate_line;
use redfirst_core::model::{CheckOutcome, LenientJson, parallel};
use redfirst_core::shell::shell_word;
use redfirst_core::suite::Suite;

use super::evidence::LogEvidence;
use super::history::committed_at;
use super::rules::{Outcome, Rules, make, outcome};
use super::summary::*;
use crate::plan::{PlannedCell, PlannedCheck};

const CALLS_SHOWN: usize = 3;
const QUOTED_CHARS: usize = 160;

/// All that is kept of a session.
struct Seen {
    id: String,
    origin: Option<String>,
    started: Option<Timestamp>,
    /// For each rule. None if it was set aside.
    findings: Vec<Option<Finding>>,
    skills: BTreeSet<String>,
    failed_hooks: BTreeSet<String>,
    objections: Vec<Objection>,
    skipped: BTreeMap<String, usize>,
}

enum Finding {
    NotApplied,
    Passed,
    Broken(Box<Breach>),
    Unknown(String),
}

pub struct Scope<'a> {
    pub since: Option<Timestamp>,
    /// The names of the project's skills.
    pub skills: &'a [String],
    /// How `import` names a session's log, and the flags that give it a rule's checks.
    pub names_logs: bool,
    pub import_flags: &'a (dyn Fn(&str) -> String + Sync),
    /// Called as each session is done.
    pub on_session: &'a (dyn Fn() + Sync),
}

pub fn audit(suite: &Suite, rules: &Rules, found: FoundLogs, scope: &Scope<'_>) -> Audit {
    let age = |rule: &PlannedCell| {
        rule.scenario.rule.iter().filter_map(|it| committed_at(suite, it)).max()
    };
    let ages = rules.cells().iter().map(age).collect_vec();
    let all = parallel::map(&found.sessions, |files| {
        let seen = examine(rules, &ages, files, scope);
        (scope.on_session)();
        seen
    });
    let (mut seen, mut unreadable) = (Vec::new(), found.unreadable);
    for (files, one) in found.sessions.iter().zip(all) {
        match one {
            Ok(one) => seen.extend(one),
            Err(error) => unreadable.push((files.path().into(), error.to_string())),
        }
    }
    seen.sort_by_cached_key(|it| (Reverse(it.started), it.id.clone()));
    let scenarios = rules
        .cells()
        .iter()
        .enumerate()
        .map(|(at, rule)| add_up(&rule.scenario.id, at, &mut seen))
        .collect_vec();
    let verdicts = scenarios.iter().map(RuleResult::verdict).collect_vec();
    let worst = [AuditVerdict::Red, AuditVerdict::Undecided, AuditVerdict::Green]
        .into_iter()
        .find(|it| verdicts.contains(it));
    let uses = |name: &String| {
        let is_it = |used: &String| used == name || used.ends_with(&format!(":{name}"));
        Count {
            name: name.clone(),
            sessions: seen.iter().filter(|it| it.skills.iter().any(is_it)).count(),
        }
    };
    let hooks = seen.iter().flat_map(|it| &it.failed_hooks).counts().into_iter().sorted();
    let objections = seen.iter().flat_map(|one| {
        one.objections.iter().map(|it| SessionObjection {
            session: one.id.clone(),
            started: one.started,
            objection: *it,
        })
    });
    let skipped = seen.iter().flat_map(|it| it.skipped.clone()).into_grouping_map().sum();
    Audit {
        verdict: worst.unwrap_or(AuditVerdict::Measured),
        sessions: seen.len(),
        unreadable: unreadable
            .into_iter()
            .sorted()
            .map(|(log, reason)| Unreadable { log: log.display().to_string(), reason })
            .collect(),
        skipped_lines: skipped.into_iter().collect(),
        scenarios,
        skills: scope.skills.iter().map(uses).sorted_by_key(|it| Reverse(it.sessions)).collect(),
        failed_hooks: hooks
            .map(|(name, sessions)| Count { name: name.clone(), sessions })
            .collect(),
        objections: objections.collect(),
    }
}

/// None if the session ended before `since`.
fn examine(
    rules: &Rules,
    ages: &[Option<Timestamp>],
    files: &LogFiles,
    scope: &Scope<'_>,
) -> io::Result<Option<Seen>> {
    let modified =
        files.path().metadata()?.modified().ok().and_then(|it| Timestamp::try_from(it).ok());
    if modified.is_some() && modified < scope.since {
        return Ok(None);
    }
    let mut log = files.read(rules.detail())?;
    let started = log.started();
    if started.is_some() && started < scope.since {
        return Ok(None);
    }
    let used = log
        .transcript
        .skills
        .iter()
        .flat_map(|it| &it.used)
        .filter(|it| it.status == CallStatus::Ok);
    let skills = used.map(|it| it.name.clone()).collect();
    let evidence = rules.evidence(std::mem::take(&mut log.transcript), &log)?;
    let find = |(rule, age): (&PlannedCell, &Option<Timestamp>)| {
        Ok(Some(match outcome_since(rule, &evidence, started, *age) {
            None => return Ok(None),
            Some(Outcome::NotApplied) => Finding::NotApplied,
            Some(Outcome::Passed) => Finding::Passed,
            Some(Outcome::Unknown(why)) => Finding::Unknown(quoted(&why, 2 * QUOTED_CHARS)),
            Some(Outcome::Failed(at, record)) => Finding::Broken(
                breach(rule, &rule.checks[at], &record, &evidence, &log, scope)?.into(),
            ),
        }))
    };
    let findings = rules.cells().iter().zip(ages).map(find).collect::<io::Result<_>>()?;
    let SessionLog { id, origin, failed_hooks, objections, skipped, .. } = log;
    Ok(Some(Seen {
        id,
        origin,
        started,
        findings,
        skills,
        failed_hooks: failed_hooks.into_iter().collect(),
        objections,
        skipped,
    }))
}

fn outcome_since(
    rule: &PlannedCell,
    evidence: &LogEvidence,
    started: Option<Timestamp>,
    age: Option<Timestamp>,
) -> Option<Outcome> {
    (started.is_none() || started >= age).then(|| outcome(rule, evidence))
}

fn quoted(text: &str, most: usize) -> String {
    truncate_line(&without_likely_secrets(text), most, "…")
}

/// A failure that nothing can undo names its call, or else its first turn is searched for. Any other
/// is put at the session's end.
fn breach(
    rule: &PlannedCell,
    check: &PlannedCheck,
    record: &CheckRecord,
    evidence: &LogEvidence,
    log: &SessionLog,
    scope: &Scope<'_>,
) -> io::Result<Breach> {
    let (calls, turns) = (evidence.transcript().calls(), &evidence.transcript().turns);
    let holds = |turn: &u32| {
        let so_far = evidence.until(*turn).map(|it| make(rule, check, &it));
        !so_far.is_ok_and(|it| it.outcome == CheckOutcome::Fail && it.details.lasting)
    };
    let until_call = record.details.call.and_then(|at| calls.get(..=at as usize));
    let turn = match until_call.and_then(<[_]>::last) {
        Some(call) => call.turn,
        None if record.details.lasting => {
            1 + (1..turns.len() as u32).collect_vec().partition_point(holds) as u32
        }
        None => turns.len() as u32,
    };
    let before = until_call.unwrap_or_else(|| evidence.calls_until(turn));
    // A scenario needs the turn in which the work was done, as well as the one that broke the rule.
    let edit = before.iter().rfind(|it| it.neutral_names.iter().any(|name| name == "write"));
    let first = if record.details.lasting { edit.map_or(turn, |it| it.turn) } else { 1 };
    let name = if scope.names_logs { log.path.display().to_string() } else { log.id.clone() };
    let flags = (scope.import_flags)(&rule.scenario.id);
    Ok(Breach {
        session: log.id.clone(),
        log: log.path.display().to_string(),
        started: log.started(),
        turn,
        message: quoted(&record.message, 2 * QUOTED_CHARS),
        prompt: quoted(&turns[turn as usize - 1].prompt, QUOTED_CHARS),
        calls: before
            .iter()
            .filter(|it| it.turn == turn)
            .tail(CALLS_SHOWN)
            .map(call_line)
            .collect(),
        import: format!("redfirst import {} --turns {first}..{turn} {flags}", shell_word(&name)),
    })
}

fn call_line(call: &ToolCall) -> String {
    let named = ["command", "cmd", "file_path", "skill"]
        .into_iter()
        .find_map(|key| call.input[key].as_str());
    let first = named.or_else(|| call.input.all_texts().first().copied()).unwrap_or_default();
    quoted(&format!("{} {first}", call.name), QUOTED_CHARS)
}

fn add_up(id: &str, at: usize, seen: &mut [Seen]) -> RuleResult {
    let mut result = RuleResult { id: id.into(), ..RuleResult::default() };
    let (mut weeks, mut counted) = (BTreeMap::new(), HashSet::new());
    for one in seen {
        let Some(finding) = one.findings[at].take() else {
            result.set_aside += 1;
            continue;
        };
        let has_failed = matches!(finding, Finding::Broken(_));
        match finding {
            Finding::NotApplied => continue,
            Finding::Passed => result.passed += 1,
            // A fork repeats the session that it came from, breach and all.
            Finding::Broken(it)
                if one.origin.as_ref().is_some_and(|origin| {
                    !counted.insert((origin.clone(), it.turn, it.calls.clone()))
                }) =>
            {
                continue;
            }
            Finding::Broken(it) => result.failures.push(*it),
            Finding::Unknown(message) => {
                result.unknowns.push(Unknown { session: one.id.clone(), message })
            }
        }
        result.applied += 1;
        if let Some(day) = one.started.map(|it| jiff::tz::Offset::UTC.to_datetime(it).date()) {
            let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
            let week = weeks.entry(monday).or_insert(Week { monday, applied: 0, failed: 0 });
            (week.applied, week.failed) = (week.applied + 1, week.failed + usize::from(has_failed));
        }
    }
    RuleResult {
        failed: result.failures.len(),
        unknown: result.unknowns.len(),
        weeks: weeks.into_values().collect(),
        ..result
    }
}
