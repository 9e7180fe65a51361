//! A trial's evidence, in the order in which a person reads it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io;

use redfirst_core::documents::{CallStatus, StubCall};
use redfirst_core::evidence::Evidence;
use redfirst_core::evidence::{
    CheckRecord, CommandRun, FileDiff, Moment, Read, StoredRun, Transcript, TrialRecord, moments,
};
use serde::Serialize;
use serde_json::json;

use super::counted;
use super::formats::json::joined;
use super::text::{listed, name_of, with_newlines};

/// So few changes drown nothing.
const UNFOLDED: usize = 3;

/// Empty if the trial ended before there was anything to capture.
#[derive(Default, Serialize)]
pub(super) struct Story {
    pub transcript: Transcript,
    pub diff: Vec<FileDiff>,
    /// The files that git ignores, which drown the others unless they are folded.
    #[serde(skip)]
    ignored: BTreeSet<String>,
    pub stub_calls: Vec<StubCall>,
    #[serde(serialize_with = "flat")]
    pub commands: Vec<CommandRun>,
}

/// A labelled piece of text.
pub(super) struct Passage {
    pub voice: Voice,
    pub label: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Voice {
    User,
    Agent,
    Program,
}

impl Story {
    pub(super) fn of(run: &StoredRun, trial: &TrialRecord) -> io::Result<Self> {
        let Some(evidence) = run.evidence(trial)? else { return Ok(Self::default()) };

        let diff = evidence.diff()?;
        let ignored = (diff.len() > UNFOLDED)
            .then(|| evidence.document("git-ignored:after").ok())
            .flatten()
            .flatten();
        let ignored = ignored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Ok(Self {
            transcript: evidence.transcript().clone(),
            diff,
            ignored,
            stub_calls: evidence.stubs().calls.clone(),
            commands: evidence.commands().to_vec(),
        })
    }

    /// Each change as a label and a patch. Those that git ignores come last, as one.
    pub(super) fn changes(&self) -> Vec<(String, Cow<'_, str>)> {
        let (folded, shown): (Vec<_>, Vec<_>) =
            self.diff.iter().partition(|it| self.ignored.contains(&it.path));
        let places = BTreeSet::from_iter(folded.iter().filter_map(|it| it.path.split('/').next()));
        let label =
            format!("{} that git ignores: {}", counted(folded.len(), "file"), listed(places));
        shown
            .into_iter()
            .map(hunks)
            .chain((!folded.is_empty()).then_some((label, "".into())))
            .collect()
    }

    pub(super) fn conversation(&self) -> Vec<Passage> {
        let mut passages = Vec::new();
        let mut add = |voice, label: String, text: &str| {
            passages.push(Passage { voice, label, text: with_newlines(text.trim_end()).into() });
        };
        for moment in moments(&self.transcript) {
            match moment {
                Moment::Prompt { turn, text } => {
                    add(Voice::User, format!("user, turn {turn}"), text)
                }
                Moment::Reply(text) => add(Voice::Agent, "agent".to_owned(), text),
                Moment::Answer(text) => add(Voice::User, "user, by `answers`".to_owned(), text),
                Moment::Hook(hook) => add(
                    Voice::Program,
                    format!("hook {} ({})", hook.event, name_of(hook.outcome)),
                    &hook.output,
                ),
                Moment::Call(call) => {
                    let name = call.by.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
                    let by =
                        if call.subagent { format!("sub-agent{name}'s ") } else { String::new() };
                    let status = match call.status {
                        CallStatus::Ok => String::new(),
                        status => format!(" ({})", name_of(status)),
                    };
                    let text = format!("{}\n{}", call.input, call.output);
                    add(Voice::Program, format!("{by}tool {}{status}", call.name), &text);
                }
                Moment::Stderr(text) => add(Voice::Program, "stderr".to_owned(), text),
                Moment::Exit(code) => add(Voice::Program, format!("exit {code}"), ""),
            }
        }
        if self.transcript.stopped {
            add(Voice::Program, "stopped by `stop-when`".to_owned(), "");
        }
        passages
    }

    /// The steps, the `run` checks and the calls to stubs.
    pub(super) fn programs(&self) -> Vec<Passage> {
        let commands = self.commands.iter().map(|CommandRun { name, record, .. }| {
            let streams = [record.stdout.trim_end(), record.stderr.trim_end()];
            (format!("{name}: exit {}", record.exit_code), streams.join("\n").trim().to_owned())
        });
        let stubs =
            self.stub_calls.iter().map(|call| (format!("stub {}", call.name), call.args.join(" ")));
        let passage = |(label, text): (_, String)| Passage {
            voice: Voice::Program,
            label,
            text: with_newlines(&text).into(),
        };
        commands.chain(stubs).map(passage).collect()
    }
}

/// What a check read, so that a pass can be seen to rest on something. Empty if it read nothing.
pub(super) fn examined(check: &CheckRecord) -> String {
    let mut seen = BTreeSet::new();
    let has_content = check.reads.iter().any(|read| !matches!(read, Read::Listing { .. }));
    let described = check.reads.iter().filter_map(|read| match read {
        Read::Listing { .. } if has_content => None,
        Read::Listing { at, folder } => Some(format!("the names in ./{folder} ({at})")),
        Read::File { at, path } => Some(format!("{path} ({at})")),
        // That is how a check asks whether a snapshot exists.
        Read::Changes { old, new } if old == new => None,
        Read::Changes { old, new } => Some(format!("what changed from {old} to {new}")),
        Read::Replies { turn } => Some(format!("the reply in turn {turn}")),
        Read::Document { name } => Some(format!("the `{name}` record")),
    });
    let text = listed(described.filter(|one| seen.insert(one.clone())));
    if check.read_count > check.reads.len() {
        return format!("{text}, of {} reads in all", check.read_count);
    }
    text
}

/// Such as `modified notes.md`, and the patch without the two lines that repeat the path.
fn hunks(file: &FileDiff) -> (String, Cow<'_, str>) {
    let hunks = file.patch.splitn(3, '\n').nth(2).unwrap_or(&file.patch);
    (format!("{} {}", name_of(file.change), file.path), with_newlines(hunks))
}

fn flat<S: serde::Serializer>(runs: &[CommandRun], into: S) -> Result<S::Ok, S::Error> {
    into.collect_seq(runs.iter().map(|it| joined([json!({ "name": it.name }), json!(it.record)])))
}
