//! An agent that is a shell command: the turn on stdin, the reply on stdout.

use redfirst_core::documents::{Turn, Usage};
use redfirst_core::evidence::Transcript;
use redfirst_core::model::{TrialError, trial_error};
use redfirst_core::suite::{Agent, AgentKind};
use redfirst_sandbox::confine::{Ending, Launch};

use super::Conversation;
use super::failure::{self, IoContext};
use super::session::{Session, SessionEvent};

struct Command<'a> {
    script: &'a str,
    conversation: Conversation<'a>,
    transcript: Transcript,
}

pub fn open<'a>(
    agent: &'a Agent,
    mut conversation: Conversation<'a>,
) -> Result<Box<dyn Session + 'a>, TrialError> {
    let AgentKind::Command(script) = &agent.kind else {
        return Err(trial_error!(
            Harness,
            "the kind of the agent `{}` is not registered",
            agent.name
        ));
    };
    if let Some(model) = &agent.model {
        conversation.set_env("REDFIRST_MODEL", model);
    }
    Ok(Box::new(Command { script, conversation, transcript: Transcript::default() }))
}

impl Session for Command<'_> {
    fn send(&mut self, prompt: &str, number: u32) -> Result<(), TrialError> {
        self.conversation.set_env("REDFIRST_TURN", number.to_string());
        let Conversation { sandbox, env, cwd, policy, bounds, .. } = self.conversation.clone();
        let launch = Launch::shell(self.script, env, cwd, policy);
        let finished =
            sandbox.run(&launch, prompt.as_bytes(), &bounds).context("start the agent")?;
        let reply = text(&finished.stdout, &finished.ending);
        self.transcript.turns.push(Turn {
            prompt: prompt.into(),
            replies: if reply.is_empty() { Vec::new() } else { vec![reply] },
            stderr: Some(text(&finished.stderr, &finished.ending)),
            exit_code: if let Ending::Exited(code) = finished.ending { Some(code) } else { None },
            answers: Vec::new(),
        });
        self.transcript.network.refused.extend_from_slice(&finished.refused);
        failure::require_exited(&finished)
    }

    fn next(&mut self) -> Result<SessionEvent, TrialError> {
        let went_well = self.transcript.turns.last().is_some_and(|turn| turn.exit_code == Some(0));
        let can_go_on = went_well || self.conversation.accepts_exit;
        Ok(SessionEvent::TurnEnded { usage: Usage::default(), can_go_on })
    }

    fn so_far(&mut self) -> Transcript {
        self.transcript.clone()
    }

    fn close(self: Box<Self>, error: Option<TrialError>) -> Transcript {
        Transcript { error, ..self.transcript }
    }
}

/// The limit may fall inside a secret, whose first half would then escape redaction.
fn text(bytes: &[u8], ending: &Ending) -> String {
    let end = match ending {
        Ending::OutputLimit => memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1),
        _ => bytes.len(),
    };
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}
