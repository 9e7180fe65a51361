//! A trial's evidence, arranged for a person to read.

use std::collections::BTreeSet;
use std::io;

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, StubCall};
use redfirst_core::evidence::{
    CheckRecord, CommandRun, Evidence, EvidenceRead, FileDiff, StoredRun, TimelineEvent,
    Transcript, TrialRecord, timeline,
};
use serde::Serialize;
use serde_json::json;

use super::json_text::merge_objects;
use super::process_tree::{ProcessGroups, ProcessTree};
use super::text::{normalize_newlines, plural, serde_name, short_list};

/// Up to this many changed files are all listed, even if git ignores them.
const MOST_UNGROUPED: usize = 3;

/// Empty if the trial ended before there was anything to capture.
#[derive(Default, Serialize)]
pub(super) struct TrialDetails {
    pub transcript: Transcript,
    pub diff: Vec<FileDiff>,
    /// The files that git ignores. They are grouped into one line, or they would bury the others.
    #[serde(skip)]
    ignored: BTreeSet<String>,
    pub stub_calls: Vec<StubCall>,
    #[serde(serialize_with = "flatten_commands")]
    pub commands: Vec<CommandRun>,
}

/// A labelled piece of text.
pub(super) struct Message {
    pub speaker: Speaker,
    pub label: String,
    pub text: String,
    pub processes: ProcessTree,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Speaker {
    User,
    Agent,
    Program,
}

impl Speaker {
    fn message(self, label: &str, text: &str) -> Message {
        let (text, processes) = (normalize_newlines(text), ProcessTree::default());
        Message { speaker: self, label: label.into(), text, processes }
    }
}

impl TrialDetails {
    pub(super) fn of(run: &StoredRun, trial: &TrialRecord) -> io::Result<Self> {
        let Some(evidence) = run.evidence(trial)? else { return Ok(Self::default()) };
        let diff = evidence.diff()?;
        let is_long = diff.len() > MOST_UNGROUPED;
        let ignored =
            if is_long { evidence.document("git-ignored:after").ok().flatten() } else { None };
        let ignored = ignored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Ok(Self {
            transcript: evidence.transcript().clone(),
            diff,
            ignored,
            stub_calls: evidence.stubs().calls.clone(),
            commands: evidence.commands().to_vec(),
        })
    }

    /// Each changed file as a label and a patch. Files that git ignores come last, as one entry.
    pub(super) fn changes(&self) -> Vec<(String, String)> {
        let (ignored, shown): (Vec<_>, Vec<_>) =
            self.diff.iter().partition(|it| self.ignored.contains(&it.path));
        let places = BTreeSet::from_iter(ignored.iter().filter_map(|it| it.path.split('/').next()));
        let label =
            format!("{} that git ignores: {}", plural(ignored.len(), "file"), short_list(places));
        let ignored = (!ignored.is_empty()).then_some((label, "".into()));
        let shown = shown.into_iter().map(|file| {
            // The first two lines only repeat the path.
            let hunks = file.patch.splitn(3, '\n').nth(2).unwrap_or(&file.patch);
            (format!("{} {}", serde_name(file.change), file.path), normalize_newlines(hunks))
        });
        shown.chain(ignored).collect()
    }

    pub(super) fn conversation(&self) -> Vec<Message> {
        let groups = ProcessGroups::of(&self.transcript);
        let moments = timeline(&self.transcript);
        let turns = moments.chunk_by(|_, next| !matches!(next, TimelineEvent::Prompt { .. }));
        let mut messages = Vec::new();
        for (turn, moments) in (1..).zip(turns) {
            messages.extend(moments.iter().map(|moment| self.message(moment, &groups)));
            let processes = groups.of_turn(turn);
            if !processes.is_empty() {
                let label = format!("processes, turn {turn}");
                messages.push(Message { processes, ..Speaker::Program.message(&label, "") });
            }
        }
        let stop = Speaker::Program.message("stopped by `stop-when`", "");
        messages.extend(self.transcript.stopped.then_some(stop));
        messages
    }

    fn message(&self, moment: &TimelineEvent<'_>, groups: &ProcessGroups<'_>) -> Message {
        let message = match *moment {
            TimelineEvent::Prompt { turn, text } => {
                Speaker::User.message(&format!("user, turn {turn}"), text)
            }
            TimelineEvent::Reply(text) => Speaker::Agent.message("agent", text),
            TimelineEvent::Answer(text) => Speaker::User.message("user, by `answers`", text),
            TimelineEvent::Hook(hook) => {
                let label = format!("hook {} ({})", hook.event, serde_name(hook.outcome));
                Speaker::Program.message(&label, &hook.output)
            }
            TimelineEvent::Call(call) => {
                let name = call.by.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
                let by = if call.subagent { format!("sub-agent{name}'s ") } else { String::new() };
                let status = match call.status {
                    CallStatus::Ok => String::new(),
                    status => format!(" ({})", serde_name(status)),
                };
                let text = format!("{}\n{}", call.input, call.output);
                let label = format!("{by}tool {}{status}", call.name);
                let index = self.transcript.calls().element_offset(call);
                let processes = index.map(|index| groups.of_call(index)).unwrap_or_default();
                Message { processes, ..Speaker::Program.message(&label, &text) }
            }
            TimelineEvent::Stderr(text) => Speaker::Program.message("stderr", text),
            TimelineEvent::Exit(code) => Speaker::Program.message(&format!("exit {code}"), ""),
        };
        Message { text: message.text.trim_end().into(), ..message }
    }

    /// The steps, the `run` checks and the calls to stubs.
    pub(super) fn programs(&self) -> Vec<Message> {
        let commands = self.commands.iter().map(|CommandRun { name, record, .. }| {
            let streams = [record.stdout.trim_end(), record.stderr.trim_end()];
            let label = format!("{name}: exit {}", record.exit_code);
            Speaker::Program.message(&label, streams.join("\n").trim())
        });
        let stubs = self.stub_calls.iter().map(|StubCall { name, args, .. }| {
            Speaker::Program.message(&format!("stub {name}"), &args.join(" "))
        });
        commands.chain(stubs).collect()
    }
}

/// What a check read, so that a reader can see what a pass was based on. Empty if it read nothing.
pub(super) fn describe_reads(check: &CheckRecord) -> String {
    let has_content = check.reads.iter().any(|read| !matches!(read, EvidenceRead::Listing { .. }));
    let described = check.reads.iter().filter_map(|read| match read {
        EvidenceRead::Listing { .. } if has_content => None,
        EvidenceRead::Listing { at, folder } => Some(format!("the names in ./{folder} ({at})")),
        EvidenceRead::File { at, path } => Some(format!("{path} ({at})")),
        // A check compares a snapshot with itself only to find out whether it exists.
        EvidenceRead::Changes { old, new } if old == new => None,
        EvidenceRead::Changes { old, new } => Some(format!("what changed from {old} to {new}")),
        EvidenceRead::Replies { turn } => Some(format!("the reply in turn {turn}")),
        EvidenceRead::Document { name } => Some(format!("the `{name}` record")),
    });
    let text = short_list(described.unique());
    if check.read_count > check.reads.len() {
        return format!("{text}, of {} reads in all", check.read_count);
    }
    text
}

fn flatten_commands<S: serde::Serializer>(runs: &[CommandRun], into: S) -> Result<S::Ok, S::Error> {
    into.collect_seq(
        runs.iter().map(|it| merge_objects([json!({ "name": it.name }), json!(it.record)])),
    )
}
