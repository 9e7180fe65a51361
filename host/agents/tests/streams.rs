//! Recordings of Claude Code 2.1.358 and Codex 0.177.3, made against a scripted server.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use redfirst_agents::programs::claude::{self, TurnProgress};
use redfirst_agents::programs::codex::{self, TurnEnd, TurnOutput};
use redfirst_core::documents::CallStatus;
use redfirst_core::evidence::{Billing, Transcript};
use redfirst_core::model::Cause::{self, *};
use redfirst_core::model::TrialError;

/// The recording, how it ends, its replies (turns split by `|`), its calls, and what it used.
/// A call is marked `!` if it failed, `-` if denied, `?` if unfinished, and `^` if a sub-agent's.
type Row<Used> = (&'static str, Option<Cause>, &'static str, &'static str, Option<Used>);

/// With the cost in cents.
const CLAUDE: [Row<f64>; 33] = [
    ("400-retries0", Some(Auth), "", "", Some(0.0)),
    ("401-default", Some(Auth), "", "", Some(0.0)),
    ("401-retries0", Some(Auth), "", "", Some(0.0)),
    ("429-default", Some(RateLimit), "", "", Some(0.0)),
    ("429-retries0", Some(RateLimit), "", "", Some(0.0)),
    ("500-retries0", Some(ApiUnavailable), "", "", Some(0.0)),
    ("529-retries0", Some(ApiUnavailable), "", "", Some(0.0)),
    ("allow", None, "ok", "Bash Bash! Bash- Write!", Some(1.5)),
    ("auth-none", Some(Auth), "", "", Some(0.0)),
    ("auth-oauth", None, "ok", "Bash", Some(0.6)),
    ("budget-turns", Some(Budget), "x|x||", "", Some(0.6)),
    ("budget", Some(Budget), "", "Bash Bash?", Some(0.6)),
    ("burst", None, "one", "Bash", Some(0.6)),
    ("denied", None, "I was denied.", "Bash-", Some(0.6)),
    ("drop-retries0", Some(ApiUnavailable), "", "", Some(0.0)),
    ("edit", None, "I will edit it.,Done.", "Read Edit", Some(0.9)),
    ("error-then-success", Some(ApiUnavailable), "|recovered", "", Some(0.3)),
    ("hang-retries0", Some(ApiUnavailable), "", "", Some(0.0)),
    ("max-turns", Some(Limit), "|", "Bash Bash Bash Bash", Some(1.2)),
    ("mid-retries0", Some(ApiUnavailable), "partial", "", Some(0.202)),
    ("perm-acceptEdits", None, "done", "Write Bash Bash Bash Bash- Bash- Write-", Some(2.4)),
    ("perm-dontAsk", None, "done", "Write- Bash Bash- Bash- Bash- Bash- Write-", Some(2.4)),
    ("resume.1", None, "one", "", Some(0.3)),
    ("resume.2", None, "two", "", Some(0.6)),
    ("resume.3", Some(Crashed), "", "", Some(0.0)),
    ("sigterm", Some(Crashed), "", "Bash!", None),
    ("skill-slash", None, "ok", "", Some(0.3)),
    ("skill", None, "ok", "Skill Skill Skill!", Some(1.2)),
    ("subagent-bg", None, "main 1,main 2", "Agent Bash^", Some(1.5)),
    ("subagent-fg", None, "main 1", "Agent Bash^", Some(1.2)),
    ("subagent-state", None, "main 1,main 2", "Agent Bash^", Some(1.5)),
    ("two-turns-state", None, "one|two", "", Some(0.6)),
    ("two-turns", None, "one|two", "", Some(0.6)),
];

/// With the input tokens.
const CODEX: [Row<u64>; 20] = [
    ("401-default", Some(Auth), "", "", Some(0)),
    ("401-retries0", Some(Auth), "", "", Some(0)),
    ("429-default", Some(RateLimit), "", "", Some(0)),
    ("500-default", Some(ApiUnavailable), "", "", Some(0)),
    ("529-default", Some(ApiUnavailable), "", "", Some(0)),
    ("budget", Some(Budget), "", "exec_command", Some(0)),
    ("denied-ask", None, "I was denied.", "apply_patch! exec_command-", Some(3000)),
    // Only its rollout file showed the refused calls.
    ("denied", None, "I was denied.", "", Some(4000)),
    ("drop-default", Some(ApiUnavailable), "", "", Some(0)),
    ("edit", None, "I will edit it.,Done.", "exec_command apply_patch exec_command!", Some(4000)),
    ("mid-default", Some(ApiUnavailable), "", "", Some(0)),
    ("quota-default", Some(RateLimit), "", "", Some(0)),
    ("refused-default", Some(Crashed), "", "", None),
    ("skill-dollar", None, "ok", "", Some(1000)),
    ("skill", None, "ok", "exec_command", Some(2000)),
    ("subagent", None, "main done", "spawn_agent wait_agent", Some(3000)),
    ("two-turns.1", None, "one", "", Some(1000)),
    ("two-turns.2", None, "two", "apply_patch", Some(3000)),
    ("unknown-model", None, "Done.", "exec_command apply_patch", Some(3000)),
    ("workspace-write", None, "ok", "exec_command exec_command", Some(6000)),
];

/// The file `AGENT/TOPIC/NAME.jsonl` goes by `AGENT-NAME`.
fn recordings() -> impl Iterator<Item = (String, PathBuf)> {
    let list = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let agents = list(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../tests/data/streams"));
    agents.flat_map(list).flat_map(list).map(|file| {
        let agent = file.iter().nth_back(2).unwrap().display();
        (format!("{agent}-{}", file.file_stem().unwrap().display()), file)
    })
}

fn recording(name: &str) -> String {
    fs::read_to_string(recordings().find(|(found, _)| found == name).expect(name).1).unwrap()
}

fn read_claude(text: &str) -> Transcript {
    let mut stream = claude::Stream::default();
    stream.begin_turn("go");
    for line in text.lines() {
        if stream.progress() == TurnProgress::Ended {
            stream.begin_turn("go on");
        }
        stream.read_line(line);
    }
    let cut_short = stream.progress() == TurnProgress::Working;
    let mut transcript = stream.finish();
    transcript.error = transcript.error.or(cut_short.then(|| TrialError::new(Crashed, "")));
    transcript
}

fn read_codex(turns: &[&str]) -> Transcript {
    let mut stream = codex::Stream::default();
    let mut ends = turns
        .iter()
        .map(|stdout| stream.read_turn("go", TurnOutput { stdout, ..Default::default() }));
    let error = ends.find_map(|end| match end {
        TurnEnd::Completed => None,
        TurnEnd::Failed(error) => Some(error),
        TurnEnd::Missing => Some(TrialError::new(Crashed, "")),
    });
    Transcript { error, ..stream.finish() }
}

fn outline(transcript: &Transcript) -> (Option<Cause>, String, String) {
    let replies: Vec<_> = transcript.turns.iter().map(|turn| turn.replies.join(",")).collect();
    let calls = transcript.tool_calls.iter().flatten().map(|call| {
        let status = match call.status {
            CallStatus::Ok => "",
            CallStatus::Failed => "!",
            CallStatus::Denied => "-",
            CallStatus::Unfinished => "?",
        };
        [call.name.as_str(), status, if call.subagent { "^" } else { "" }].concat()
    });
    let cause = transcript.error.as_ref().map(|error| error.cause);
    (cause, replies.join("|"), calls.collect::<Vec<_>>().join(" "))
}

fn skills_used(transcript: Transcript) -> Vec<(String, bool, CallStatus)> {
    let used = transcript.skills.unwrap().used.into_iter();
    used.map(|used| ([used.name, used.args].join(" ").trim().into(), used.typed, used.status))
        .collect()
}

#[test]
fn every_recording_has_an_expectation() {
    let files = recordings().map(|(name, _)| name);
    let claude = CLAUDE.iter().map(|row| format!("claude-{}", row.0));
    let codex = CODEX.iter().map(|row| format!("codex-{}", row.0));
    assert_eq!(files.collect::<BTreeSet<_>>(), claude.chain(codex).collect());
}

#[test]
fn each_claude_recording_has_its_outcome() {
    let wrong = CLAUDE.iter().filter_map(|&(name, cause, replies, calls, cents)| {
        let transcript = read_claude(&recording(&format!("claude-{name}")));
        let found = (
            outline(&transcript),
            transcript.usage.cost_usd.map(|cost| (cost * 1e5).round() / 1e3),
        );
        (found != ((cause, replies.into(), calls.into()), cents))
            .then(|| format!("{name}: {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_codex_recording_has_its_outcome() {
    let wrong = CODEX.iter().filter_map(|&(name, cause, replies, calls, tokens)| {
        let transcript = read_codex(&[&recording(&format!("codex-{name}"))]);
        let found = (outline(&transcript), transcript.usage.input_tokens);
        (found != ((cause, replies.into(), calls.into()), tokens))
            .then(|| format!("{name}: {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn running_totals_are_not_summed_and_include_sub_agents() {
    let codex = read_codex(&[&recording("codex-two-turns.1"), &recording("codex-two-turns.2")]);
    assert_eq!((codex.usage.input_tokens, codex.usage.output_tokens), (Some(3000), Some(300)));
    assert_eq!(codex.tool_calls.unwrap()[0].turn, 2);
    assert_eq!(read_claude(&recording("claude-two-turns")).usage.input_tokens, Some(2000));
    assert_eq!(read_claude(&recording("claude-subagent-bg")).usage.input_tokens, Some(5000));
}

#[test]
fn skills_are_seen_whether_picked_or_typed() {
    use CallStatus::{Failed, Ok};
    let picked = [("greet", Ok), ("plug:wave", Ok), ("nope", Failed)];
    let picked = picked.map(|(name, status)| (name.to_owned(), false, status));
    assert_eq!(skills_used(read_claude(&recording("claude-skill"))), picked);
    assert_eq!(
        skills_used(read_claude(&recording("claude-skill-slash"))),
        [("greet bob".into(), true, Ok)]
    );
}

#[test]
fn claude_names_its_version_model_and_billing() {
    let keyed = read_claude(&recording("claude-edit"));
    assert_eq!(keyed.version.as_deref(), Some("2.1.358"));
    assert_eq!(keyed.model.as_deref(), Some("claude-sonnet-5-6"));
    assert_eq!(keyed.billing, Billing::Api);
    assert_eq!(read_claude(&recording("claude-auth-oauth")).billing, Billing::Subscription);
    // Having no key does not prove a subscription.
    assert_eq!(read_claude(&recording("claude-auth-none")).billing, Billing::None);
}

#[test]
fn a_stream_cut_anywhere_never_ends_well() {
    for (name, read) in [
        ("claude-edit", read_claude as fn(&str) -> Transcript),
        ("claude-subagent-fg", read_claude),
        ("codex-edit", |text| read_codex(&[text])),
    ] {
        let whole = recording(name);
        assert_eq!(read(&whole).error, None);
        let line_ends = whole.trim_end().match_indices('\n').map(|(at, _)| at);
        for end in (0..whole.trim_end().len()).step_by(97).chain(line_ends) {
            let cut = String::from_utf8_lossy(&whole.as_bytes()[..end]);
            assert!(read(&cut).error.is_some(), "{name} cut at {end}");
        }
    }
}
