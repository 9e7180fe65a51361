//! Everything that is stored about one trial, as one blob. File contents are separate blobs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Delta, Transcript};
use crate::documents::{CommandRecord, Stubs, Trial, Turn, Usage};
use crate::model::Hash;
use crate::shell::IgnoredFailure;
use crate::suite::{Ability, Scenario};

pub const BEFORE: &str = "before";
pub const AFTER: &str = "after";
pub const PROJECT: &str = "project";

pub fn turn_snapshot(turn: u32) -> String {
    format!("turn-{turn}")
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capture {
    pub trial: Trial,
    /// The blob that lists the fixture's files. A static scenario has none.
    pub fixture: Option<Hash>,
    /// Each snapshot's differences from the fixture, by name. The last finished turn's snapshot is
    /// stored only as `after`.
    pub snapshots: BTreeMap<String, Arc<Delta>>,
    /// The scenario's `ignore`.
    pub ignore: Vec<String>,
    /// Whether `ignore` kept anything out of `after`, so that the final state cannot be rebuilt.
    pub incomplete: bool,
    /// Where the trial ran, so that commands can run at the same path again.
    pub folder: PathBuf,
    /// What its programs called the folder that held the workspace, if they saw it elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_at: Option<PathBuf>,
    /// The folder where the agent started, from the workspace.
    pub cwd: String,
    /// Whether it was ended as soon as it broke a ban, so that it shows nothing else.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ended_by_ban: bool,
    /// Whether it was read from a session's log, which shows no files.
    #[serde(skip)]
    pub is_log: bool,
    /// How many turns the scenario had.
    pub planned_turns: u32,
    pub transcript: Transcript,
    pub stubs: Stubs,
    pub commands: Vec<CommandRun>,
    /// None if the scenario had none, or the trial was stored without this record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub services: Option<ServiceRecord>,
}

/// What a trial's services did in its workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServiceRecord {
    /// How long they ran beside the agent.
    pub millis: u64,
    /// The paths that they changed. None if they were not watched.
    pub changed: Option<BTreeSet<String>>,
}

/// A step, or a check's command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub name: String,
    /// A hash of a check's command and all of its inputs. None for a step.
    pub key: Option<Hash>,
    pub record: CommandRecord,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slip: Option<IgnoredFailure>,
}

impl Capture {
    /// Like `idle`, for use before any agent has run. The agent's abilities decide which records
    /// exist.
    pub fn idle_before_run(&self, scenario: &Scenario) -> Option<Self> {
        let mut like = self.clone();
        like.stubs.declared = scenario.stubs.keys().cloned().collect();
        let Transcript { turns, tool_calls, skills, vitals, .. } = &mut like.transcript;
        if scenario.agent.as_ref()?.can(Ability::ReportsCalls) {
            (*tool_calls, *skills, *vitals) =
                (Some(Vec::new()), Some(Default::default()), Some(Default::default()));
        } else {
            turns.push(Turn { stderr: Some(String::new()), exit_code: Some(0), ..Turn::default() });
        }
        like.idle(&scenario.turns)
    }

    /// What an agent that said and did nothing would have left. None if the trial never began.
    pub fn idle(&self, prompts: &[String]) -> Option<Self> {
        let before = self.snapshots.get(BEFORE)?;
        let real = &self.transcript;
        let like = real.turns.first().cloned().unwrap_or_default();
        let silent = |prompt: &String| Turn {
            prompt: prompt.clone(),
            replies: Vec::new(),
            stderr: like.stderr.as_ref().map(|_| String::new()),
            exit_code: like.exit_code.map(|_| 0),
            answers: Vec::new(),
        };
        let zero = |known: Option<u64>| known.map(|_| 0);
        let mut skills = real.skills.clone();
        // A `/name` that the user typed counts as a use, even if the agent then does nothing.
        skills.iter_mut().for_each(|skills| skills.used.retain(|used| used.typed));
        let names =
            (1..prompts.len() as u32).map(turn_snapshot).chain([BEFORE.into(), AFTER.into()]);
        Some(Self {
            trial: Trial { broken_off: false, stopped: false, ..self.trial.clone() },
            snapshots: names.map(|name| (name, before.clone())).collect(),
            transcript: Transcript {
                turns: prompts.iter().map(silent).collect(),
                tool_calls: real.tool_calls.as_ref().map(|_| Vec::new()),
                processes: real.processes.as_ref().map(|_| Vec::new()),
                tools: real.tools.clone(),
                skills,
                vitals: real.vitals.as_ref().map(|_| Default::default()),
                usage: Usage {
                    cost_usd: real.usage.cost_usd.map(|_| 0.0),
                    input_tokens: zero(real.usage.input_tokens),
                    cached_tokens: zero(real.usage.cached_tokens),
                    output_tokens: zero(real.usage.output_tokens),
                    estimated: false,
                },
                requests: real.requests.as_ref().map(|_| Vec::new()),
                ..Transcript::default()
            },
            stubs: Stubs { declared: self.stubs.declared.clone(), ..Stubs::default() },
            commands: Vec::new(),
            planned_turns: prompts.len() as u32,
            ..self.clone()
        })
    }
}
