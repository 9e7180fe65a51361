//! Runs the commands that checks ask for, each on its own untouched copy of the final state.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use redfirst_agents::holds_credential;
use redfirst_core::documents::Trial;
use redfirst_core::evidence::{
    Blobs, Capture, CommandRun, Redactor, Transcript, TrialEvidence, WORKSPACE, WORKSPACE_GIT,
    in_json,
};
use redfirst_core::files::{join, lay_text, open_regular, remove};
use redfirst_core::model::TrialError;
use redfirst_sandbox::workspace::{Frozen, Origin, Slot};

use super::liveness::error_of;
use super::masking::{given_to_commands, told_to_command};
use super::overlay::{Stray, Written, strays, written_by_agent};
use super::{in_fresh_scene, in_stored_scene};
use crate::plan::{Planned, ReadyCheck};
use crate::trial::{Ran, Site, Surroundings, text_of};

/// By the check's position.
pub type Commands = BTreeMap<usize, Result<Ran, TrialError>>;

/// What commands are told of the trial that they examine.
pub struct Context<'a> {
    pub trial: &'a Trial,
    pub transcript: &'a Transcript,
    pub base_commit: Option<String>,
    pub written: Vec<Written>,
}

impl<'a> Context<'a> {
    /// For a workspace that no agent has worked in.
    pub fn untouched(trial: &'a Trial, transcript: &'a Transcript, slot: &Slot) -> Self {
        Self { trial, transcript, base_commit: head_of(slot), written: Vec::new() }
    }

    pub fn of(planned: &Planned, evidence: &'a TrialEvidence) -> Result<Self, TrialError> {
        Ok(Self {
            trial: &evidence.capture.trial,
            transcript: evidence.transcript(),
            base_commit: evidence.base_commit()?,
            written: written_by_agent(planned, evidence)?,
        })
    }
}

/// For a trial that has just ended in this slot.
pub fn examine(site: Site<'_>, slot: &Slot, capture: &Capture, blobs: &Arc<Blobs>) -> Commands {
    if !site.planned.has_commands() || error_of(site.planned, capture).is_some() {
        return Commands::new();
    }
    let run = |evidence: TrialEvidence| {
        // A command that has the real key would look for that, and the agent leaked a placeholder.
        let mut keys = given_to_commands(site);
        keys.retain(|key| {
            capture.transcript.requests.is_some() && holds_credential(&[key.clone()].into())
        });
        evidence.rebuild_leaks(
            &slot.trial,
            slot.owner,
            &Redactor::new(keys).unwrap_or_default(),
        )?;
        run_commands(site, slot, &Context::of(site.planned, &evidence)?)
    };
    let evidence = TrialEvidence::new(blobs, capture.clone()).map_err(TrialError::from);
    evidence.and_then(run).unwrap_or_else(|error| none_run(site.planned, &error))
}

/// The results when no command could be run. The other checks can still fail the trial.
pub fn none_run(planned: &Planned, why: &TrialError) -> Commands {
    let with_commands = planned.checks.iter().filter(|check| check.command().is_some());
    with_commands.map(|check| (check.position, Err(why.clone()))).collect()
}

/// The slot holds the final state, and began as the scenario's image.
pub fn run_commands(
    site: Site<'_>,
    slot: &Slot,
    context: &Context<'_>,
) -> Result<Commands, TrialError> {
    run_each(site, slot, Origin::Image(&*site.workspaces.image(site.planned)?), context)
}

fn run_each(
    site: Site<'_>,
    slot: &Slot,
    origin: Origin<'_>,
    context: &Context<'_>,
) -> Result<Commands, TrialError> {
    let checks: Vec<_> =
        site.planned.checks.iter().filter(|check| check.command().is_some()).collect();
    let mut frozen = (checks.len() > 1).then(|| Frozen::of(slot, origin)).transpose()?;
    let mut results = Commands::new();
    for check in checks {
        if let Some(frozen) = frozen.as_mut().filter(|_| !results.is_empty()) {
            frozen.put_back(slot)?;
        }
        results.insert(check.position, run_one(site, check, slot, context));
    }
    slot.require_free_space()?;
    Ok(results)
}

/// The same on a stored trial's final state, with `files` laid over it.
pub fn on_stored_state(
    site: Site<'_>,
    evidence: &TrialEvidence,
    files: &BTreeMap<String, Option<String>>,
) -> Result<Commands, TrialError> {
    if !site.planned.has_commands() {
        return Ok(Commands::new());
    }
    in_stored_scene(site, evidence, |slot, origin| {
        lay_files(slot, files)?;
        run_each(site, slot, origin, &Context::of(site.planned, evidence)?)
    })
}

/// The same on what an idle agent would have left. If `ignore` kept files out of the store, they
/// are made again from the fixture and the steps: without them a command could fail in any event.
pub fn on_idle_state(site: Site<'_>, idle: &TrialEvidence) -> Result<Commands, TrialError> {
    if idle.capture.ignore.is_empty() || !site.planned.has_commands() {
        return on_stored_state(site, idle, &BTreeMap::new());
    }
    let trial = &idle.capture.trial;
    in_fresh_scene(site, trial, |slot, _| {
        run_commands(site, slot, &Context::untouched(trial, idle.transcript(), slot))
    })
}

/// The commit that is checked out. It is read, not asked of git, since steps can write git's config.
pub fn head_of(slot: &Slot) -> Option<String> {
    const MOST_BYTES: u64 = 16 << 20;
    let read = |name: &str| {
        let file = open_regular(&slot.trial, join(WORKSPACE_GIT, name)).ok()?;
        io::read_to_string(io::Read::take(file, MOST_BYTES)).ok()
    };
    let head = read("HEAD")?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else { return Some(head.trim().into()) };
    let packed = || {
        let refs = read("packed-refs")?;
        refs.lines().find_map(|line| line.strip_suffix(branch)?.strip_suffix(' ').map(Into::into))
    };
    read(branch).map(|commit| commit.trim().to_owned()).or_else(packed)
}

pub fn lay_files(slot: &Slot, files: &BTreeMap<String, Option<String>>) -> io::Result<()> {
    for (path, text) in files {
        let path = Path::new(WORKSPACE).join(path);
        lay_text(&slot.trial, &path, text.as_deref(), SystemTime::now())?;
    }
    slot.give_all()
}

/// HOME is new each time: nothing that the agent left outside the workspace can sway a check.
fn run_one(
    site: Site<'_>,
    check: &ReadyCheck,
    slot: &Slot,
    context: &Context<'_>,
) -> Result<Ran, TrialError> {
    let command = check.command().cloned().unwrap_or_default();
    slot.reopen()?;
    if let Some(overlay) = &check.overlay {
        let workspace = slot.trial.open_dir(WORKSPACE)?;
        overlay.copy_into(&workspace, SystemTime::now())?;
        let mut strays = strays(overlay, &context.written);
        strays.retain(|(fate, _)| *fate != Stray::Named);
        strays.iter().try_for_each(|(_, path)| remove(&workspace, path))?;
        slot.give_all()?;
    }
    let told = slot.side_folder("told", |dir| {
        let replies = context.transcript.turns.iter().flat_map(|turn| &turn.replies);
        let as_lines = |reply: &String| {
            if reply.ends_with('\n') { reply.clone() } else { format!("{reply}\n") }
        };
        let tell =
            |text, spell: fn(&str) -> String| told_to_command(site, &command.script, text, spell);
        dir.write("reply.txt", tell(replies.map(as_lines).collect(), str::to_owned))?;
        let transcript = serde_json::to_string_pretty(context.transcript)?;
        dir.write("transcript.json", tell(transcript, in_json))
    })?;
    let scenarios = site.workspaces.scenario_files(slot)?;
    let own_folder =
        Path::new(&*site.planned.scenario.place.file).parent().unwrap_or(Path::new(""));
    let mut env = command.env;
    env.insert("REDFIRST_REPLY".into(), text_of(&told.join("reply.txt")));
    env.insert("REDFIRST_TRANSCRIPT".into(), text_of(&told.join("transcript.json")));
    env.insert("REDFIRST_SCENARIO".into(), text_of(&scenarios.path().join(own_folder)));
    env.extend(context.base_commit.clone().map(|commit| ("REDFIRST_BASE".into(), commit)));
    let mut surroundings = Surroundings::new(site, slot, context.trial)?;
    surroundings.policy.read.extend([told, scenarios.path().to_owned()]);
    surroundings.run("the command", &command.script, env, &command.stdin)
}

/// The records to store with the trial.
pub fn runs_of(planned: &Planned, results: &Commands) -> impl Iterator<Item = CommandRun> {
    results.iter().filter_map(|(index, result)| {
        let check = &planned.checks[*index];
        Some(result.clone().ok()?.stored(check.name().to_owned(), Some(check.key)))
    })
}
