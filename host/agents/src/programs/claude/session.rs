//! One Claude Code process for the whole conversation. Each message is sent only when the turn
//! before it has ended, since messages that arrive early are merged into one turn.

use std::path::Path;
use std::time::{Duration, Instant};

use redfirst_core::evidence::Transcript;
use redfirst_core::model::{LenientJson, TrialError, trial_error};
use redfirst_core::suite::Mode;
use redfirst_sandbox::confine::{Ending, NextLine, Running};
use serde_json::{Value, json};

use super::inventory::SkillSources;
use super::stream::{SERVERS, Stream, TurnProgress};
use super::{launch, logged_hooks, plugin_skills};
use crate::answering::UserResponse;
use crate::failure::{self, IoContext};
use crate::session::{Session, SessionEvent, stop_when_error};
use crate::setup::Setup;
use crate::subject::{StagedSubject, not_loaded};

/// How long to wait for an event that may never come, or for an exit.
const GRACE_PERIOD: Duration = Duration::from_secs(3);
/// The real program writes its first event within a second or two.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(8);
/// The program itself gives up on a server after 30 seconds.
const SERVER_TIMEOUT: Duration = Duration::from_secs(45);
const SERVER_POLL: Duration = Duration::from_millis(250);
const DEBUG_LOG_BYTES: u64 = 1 << 28;

struct Claude<'a> {
    setup: Setup<'a>,
    running: Running,
    stream: Stream,
    skills: SkillSources,
    /// Whether the program exited by itself.
    has_exited: bool,
    is_planning: bool,
}

pub fn open<'a>(mut setup: Setup<'a>) -> Result<Box<dyn Session + 'a>, TrialError> {
    let launch = launch::prepare(&mut setup).context("set up Claude Code's home")?;
    let (skills, conversation) = (SkillSources::read(&setup), &setup.conversation);
    let running = conversation.sandbox.spawn(&launch, &conversation.bounds);
    let running = running.context("start Claude Code")?;
    let stream = Stream::with_price(setup.agent.price);
    let is_planning = conversation.mode == Some(Mode::Plan);
    Ok(Box::new(Claude { setup, running, stream, skills, has_exited: false, is_planning }))
}

impl Session for Claude<'_> {
    fn send(&mut self, prompt: &str, number: u32) -> Result<(), TrialError> {
        self.setup.write_turn_file(number).context("write in Claude Code's home")?;
        self.stream.begin_turn(prompt);
        self.running.reset_output_count();
        self.write(json!({ "type": "user", "message": { "role": "user", "content": prompt } }));
        // A wrapper may read all of its input before it says anything.
        let conversation = &self.setup.conversation;
        let is_last = conversation.is_last_turn(number) && !conversation.answers_questions();
        if is_last && self.stream.start.is_none() && !self.read_within(Some(STARTUP_TIMEOUT)) {
            self.running.close_stdin();
        }
        Ok(())
    }

    fn next(&mut self) -> Result<SessionEvent, TrialError> {
        while let Some((call, prompt)) = self.stream.permissions.front() {
            let last_reply = self.stream.transcript.turns.last().and_then(|it| it.replies.last());
            if let Some(asked) = prompt.asked(last_reply) {
                return Ok(SessionEvent::WaitsForUser(*call as u32, asked));
            }
            self.write(prompt.permit(&self.setup.conversation, self.is_planning));
            self.stream.permissions.pop_front();
        }
        let results = self.stream.results;
        if !self.has_failed() && self.stream.progress() != TurnProgress::Ended && self.read() {
            let has_acted = self.stream.results > results;
            return Ok(if has_acted { SessionEvent::CallEnded } else { SessionEvent::Working });
        }
        self.stream.note_unknown_command();
        let is_stuck = self.stream.progress() == TurnProgress::Working;
        let can_go_on = !is_stuck && !self.has_failed() && !self.stream.is_unanswered();
        Ok(SessionEvent::TurnEnded { usage: self.stream.transcript.usage.clone(), can_go_on })
    }

    fn respond(&mut self, response: UserResponse) {
        let Some((call, prompt)) = self.stream.permissions.pop_front() else { return };
        self.is_planning &= !matches!(response, UserResponse::Approved);
        self.stream.answered.push(call);
        self.write(prompt.respond(response));
    }

    fn so_far(&mut self) -> Transcript {
        self.skills.complete(self.stream.clone().finish(), &self.setup.staged)
    }

    fn close(mut self: Box<Self>, error: Option<TrialError>) -> Transcript {
        // A server that is still starting when the trial stops is not dead.
        if error == Some(stop_when_error()) && self.stream.inventory.is_starting() {
            self.wait_for_servers();
        }
        self.stream.ignore_denials_of_open_calls();
        error.into_iter().for_each(|error| self.stream.set_error(error));
        self.wait_for_servers();
        if self.has_failed() {
            // Unlike a kill, an interrupt still produces a result event, with the cost.
            self.request("stop", "interrupt");
        }
        self.running.close_stdin();
        while self.read() {}
        let Self { setup: Setup { staged, config, .. }, running, stream, .. } = *self;
        let finished = running.finish(Duration::ZERO);
        let fault = match finished.ending {
            Ending::OutputLimit => failure::require_exited(&finished),
            _ if stream.progress() == TurnProgress::Working => {
                Err(failure::exited_early(&finished))
            }
            Ending::Exited(_) | Ending::Signalled(_) if self.has_exited => {
                failure::require_success(&finished)
            }
            // It was only slow to exit after its last result.
            _ => Ok(()),
        };
        let program_output =
            String::from_utf8_lossy(&finished.stderr).into_owned() + &stream.printed;
        let has_started = stream.start.is_some();
        let mut transcript = stream.finish();
        transcript.error = transcript.error.or(fault.err());
        transcript.network.refused = finished.refused;
        if has_started {
            plugin_skills::note_dead(&staged, &mut transcript);
        } else {
            transcript.error = transcript.error.or(missing_subject(&Value::Null, &staged));
        }
        // A wrapper may drop the flag for the log. Then the stream's hooks are all that we know of.
        let log = config.read_from(launch::DEBUG_LOG, 0, DEBUG_LOG_BYTES).unwrap_or_default();
        let (turn, log) = (transcript.turns.len() as u32, String::from_utf8_lossy(&log));
        logged_hooks::read(transcript.vitals.get_or_insert_default(), turn, &log, &program_output);
        self.skills.complete(transcript, &staged)
    }
}

impl Claude<'_> {
    fn has_failed(&self) -> bool {
        self.stream.transcript.error.is_some()
    }

    fn write(&mut self, message: Value) {
        self.running.send(format!("{message}\n").as_bytes());
    }

    fn request(&mut self, id: &str, subtype: &str) {
        let request = json!({ "subtype": subtype });
        self.write(json!({ "type": "control_request", "request_id": id, "request": request }));
    }

    /// Asks for the MCP servers' status. `init` does not wait for a slow server, nor report one
    /// that dies later.
    fn wait_for_servers(&mut self) {
        let until = Instant::now() + SERVER_TIMEOUT;
        while self.stream.inventory.has_servers() && !self.has_failed() && !self.has_exited {
            let listings = self.stream.server_listings;
            self.request(SERVERS, "mcp_status");
            while self.stream.server_listings == listings && self.read_within(Some(STARTUP_TIMEOUT))
            {
            }
            if !self.stream.inventory.is_starting() || Instant::now() > until {
                break;
            }
            self.read_within(Some(SERVER_POLL));
        }
    }

    /// Reads one line. Returns false when no more are expected.
    fn read(&mut self) -> bool {
        let must_wait = self.stream.progress() == TurnProgress::Working && !self.has_failed();
        self.read_within((!must_wait).then_some(GRACE_PERIOD))
    }

    fn read_within(&mut self, timeout: Option<Duration>) -> bool {
        let next = self.running.next_line(timeout);
        self.has_exited |= matches!(next, NextLine::End);
        let NextLine::Line(line) = next else { return false };
        let had_started = self.stream.start.is_some();
        self.stream.read_line(&String::from_utf8_lossy(&line));
        if !had_started
            && let Some(start) = &self.stream.start
            && let Some(error) =
                missing_subject(start, &self.setup.staged).or(missing_tool(start, &self.setup))
        {
            self.stream.set_error(error);
        }
        true
    }
}

/// `start` is its first `init` event.
fn missing_subject(start: &Value, staged: &StagedSubject) -> Option<TrialError> {
    let is_ours = |plugin: &str| !plugin.contains('@') || plugin.ends_with("@inline");
    let mut errors = start["plugin_errors"].items().iter();
    if let Some(error) = errors.find(|error| is_ours(error["plugin"].text())) {
        let said = error["message"].text();
        return Some(trial_error!(SubjectNotLoaded, "a plugin did not load: {said}"));
    }
    for plugin in &staged.plugins {
        let real = plugin.path.canonicalize().unwrap_or_default();
        let is_it = |path: &Path| path.starts_with(&plugin.path) || path == real;
        if !start["plugins"].items().iter().any(|loaded| is_it(loaded["path"].text().as_ref())) {
            let why = "Claude Code found no plugin there; it needs .claude-plugin/plugin.json";
            return Some(not_loaded("plugin", &plugin.project_path, why));
        }
    }
    let mut listable = staged.skills.iter().filter(|skill| skill.user_invocable);
    let listed = start["skills"].strings();
    let missing = listable.find(|it| !listed.contains(&it.folder) && !listed.contains(&it.name))?;
    let why = "Claude Code does not list it; its SKILL.md needs front matter with a `description`";
    Some(not_loaded("skill", &missing.project_path, why))
}

/// Claude Code silently ignores an unknown name in `--tools`, and an agent that lacks a tool would
/// pass any ban on it.
fn missing_tool(start: &Value, setup: &Setup<'_>) -> Option<TrialError> {
    let offered = start["tools"].as_array()?;
    let rules = launch::rules(setup)?;
    // MCP servers may still be starting.
    let certain = |name: &str| {
        launch::basic_tools().any(|(tool, _)| tool == name)
            || name.starts_with("mcp__")
            || ["Skill", "default"].contains(&name)
    };
    let is_offered =
        |name: &str| offered.iter().any(|tool| tool == name || tool == "Task" && name == "Agent");
    let missing =
        launch::tool_names(&rules).into_iter().find(|name| !certain(name) && !is_offered(name))?;
    Some(trial_error!(
        Harness,
        "Claude Code has no tool called `{missing}`; in `tools`, use shell, read, write or one of \
         its own names, such as WebFetch"
    ))
}
