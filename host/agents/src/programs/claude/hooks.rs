//! The hooks in Claude Code's stream. Their events do not say which call a hook ran for, or whether
//! it was obeyed, so each objection waits here for its effect to show.

use std::collections::HashMap;

use redfirst_core::documents::{HookOutcome, HookRun};
use redfirst_core::evidence::{PartKind, SessionHealth};
use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::calls::Calls;
use super::rewrites::Rewrites;
use super::scope::Scope;
use crate::reading::hooks::{self, BLOCK, HookExit, Objection, Target};

/// What Claude Code says when it obeys a hook that is set to block if it fails.
const FAILED_CLOSED: &str = "blocking because onFailure is";

#[derive(Clone, Debug, Default)]
pub struct Hooks {
    /// For each hook that is running, how many calls had ended when it started.
    running: HashMap<String, usize>,
    against_calls: Vec<(Objection, Scope)>,
    /// Failures of hooks that ran before a call.
    failures: Vec<(Objection, Scope)>,
    waiting: Vec<Waiting>,
    upheld: Vec<Objection>,
    pub rewrites: Rewrites,
}

/// An objection to anything but a call.
#[derive(Clone, Debug)]
struct Waiting {
    objection: Objection,
    /// The agent to which its reason was sent: a sub-agent's parent call, or empty for the main one.
    sent_to: Option<String>,
    is_answered: bool,
}

impl Hooks {
    pub fn start(&mut self, event: &Value, calls: &Calls) {
        self.running.insert(event["hook_id"].text().into(), calls.results);
    }

    pub fn end(&mut self, response: &Value, turn: u32, calls: &Calls, vitals: &mut SessionHealth) {
        let (event, outcome) = (response["hook_event"].text(), response["outcome"].text());
        let (stdout, stderr) = (response["stdout"].text(), response["stderr"].text());
        let since = self.running.remove(response["hook_id"].text()).unwrap_or(calls.results);
        let code = if outcome == "success" { Some(0) } else { response["exit_code"].as_i64() };
        // A background hook is cancelled when the session ends, and a timeout is reported
        // separately. An error with code 0 is an answer that the program threw away.
        if outcome == "cancelled" || outcome == "error" && code == Some(0) {
            let (event, output) = (event.into(), [stdout, stderr].concat());
            return vitals.hooks.push(HookRun {
                turn,
                event,
                outcome: HookOutcome::Failed,
                output,
            });
        }
        let exit = HookExit { code, stdout, stderr };
        let objection = hooks::record_run(vitals, turn, event, &exit, &calls.list);
        let scope = || Scope::of(response["hook_name"].text(), since, calls);
        if Target::of(event) == Some(Target::Call) {
            self.rewrites.note(&exit.answer(), scope);
            match objection {
                Some(objection) => self.against_calls.push((objection, scope())),
                None => self
                    .failures
                    .extend(Objection::from_last_failure(vitals, stderr).map(|it| (it, scope()))),
            }
        } else if let Some(objection) = objection {
            if objection.target == Target::Other {
                // No event shows its effect, but the program always obeys it.
                self.upheld.push(objection);
            } else if code == Some(BLOCK) || !scope().has_ended(calls) {
                // Of a hook that ran in the background, the model gets only what came with code 2.
                self.waiting.push(Waiting { objection, sent_to: None, is_answered: false });
            }
        }
    }

    /// Reads an `informational` event.
    pub fn notice(&mut self, event: &Value, vitals: &mut SessionHealth) {
        if event["prevent_continuation"] == true {
            self.uphold(|it| matches!(it.objection.target, Target::Prompt | Target::Halt));
        }
        let hook = &event["hook_no_verdict"];
        if hook["timed_out"] == true {
            let (name, said) = (hook["hook_event"].text(), event["content"].text());
            vitals.record_failure(PartKind::Hook, name, said);
        }
    }

    /// Notes that the reasons of objections with this target go into that agent's next request.
    pub fn send(&mut self, target: Target, agent: &str) {
        for waiting in self.waiting.iter_mut().filter(|it| it.objection.target == target) {
            waiting.sent_to.get_or_insert_with(|| agent.into());
        }
    }

    /// A new prompt has come, so it is too late for an objection to the last one or to its end.
    pub fn begin_turn(&mut self) {
        self.waiting.retain(|it| it.objection.target == Target::Feedback || it.sent_to.is_some());
    }

    pub fn note_answer(&mut self, agent: &str) {
        let heard = self.waiting.iter_mut().filter(|it| it.sent_to.as_deref() == Some(agent));
        heard.for_each(|waiting| waiting.is_answered = true);
        self.uphold(|it| it.is_answered && it.objection.target == Target::Feedback);
    }

    /// An agent has stopped of its own accord. If the last objection to that went unanswered, the
    /// program overrode the hook, so none of its objections kept the agent from stopping.
    pub fn note_stop(&mut self, agent: &str) {
        let is_its = |it: &Waiting| {
            it.objection.target == Target::Stop && it.sent_to.as_deref() == Some(agent)
        };
        if self.waiting.iter().any(|it| is_its(it) && !it.is_answered) {
            self.waiting.retain(|it| !is_its(it));
        }
        self.uphold(is_its);
    }

    pub fn note_halt(&mut self) {
        self.uphold(|it| it.objection.target == Target::Halt);
    }

    /// Marks as blocked each run whose objection took effect.
    pub fn settle(&self, calls: &Calls, vitals: &mut SessionHealth) {
        let refusals = |scope: &Scope| {
            let all = scope.calls(calls);
            let refused = all.iter().filter(|&&index| calls.states[index].is_refused_by_hook);
            (refused.map(|&index| &*calls.list[index].output).collect::<Vec<_>>(), all.len())
        };
        let obeyed = self.against_calls.iter().filter(|(objection, scope)| {
            // A refusal quotes only one of the hooks that objected.
            let (refusals, count) = refusals(scope);
            refusals.iter().any(|said| refusals.len() == count || objection.is_quoted_in(said))
        });
        let failed_closed = self.failures.iter().filter(|(objection, scope)| {
            let blames_it =
                |said: &&str| said.contains(FAILED_CLOSED) && objection.is_quoted_in(said);
            refusals(scope).0.iter().any(blames_it)
        });
        let others = self.waiting.iter().filter(|it| it.is_answered);
        let on_calls = obeyed.chain(failed_closed).map(|(objection, _)| objection);
        for objection in on_calls.chain(others.map(|it| &it.objection)).chain(&self.upheld) {
            objection.uphold(vitals);
        }
    }

    fn uphold(&mut self, took_effect: impl Fn(&Waiting) -> bool) {
        let done = self.waiting.extract_if(.., |waiting| took_effect(waiting));
        self.upheld.extend(done.map(|waiting| waiting.objection));
    }
}
