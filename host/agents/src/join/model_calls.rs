//! The calls in the model's answers, each with the result that a later request held.

use std::collections::HashMap;
use std::sync::Arc;

use redfirst_core::documents::ModelCall;
use redfirst_sandbox::net::gateway::{CallResult, ExchangeOutcome};
use serde_json::Value;

use super::results::bare_id;
use super::timeline::Step;

pub struct MadeCall<'a> {
    pub step: &'a Step<'a>,
    /// The index of that step.
    pub answer: usize,
    pub call: &'a ModelCall,
    pub result: Option<&'a CallResult>,
    /// Its index in the agent's account, if that has it.
    pub reported_at: Option<usize>,
}

impl<'a> MadeCall<'a> {
    /// Gemini's models give no id, so the agent makes one up for the result.
    pub fn id(&self) -> Option<&'a str> {
        let id = self.call.id.as_ref().or(self.result.map(|it| &it.id))?;
        (!id.is_empty()).then(|| bare_id(id))
    }

    /// The gateway leaves a very long input out of an answer, but not out of a result.
    pub fn input(&self) -> Option<&'a Value> {
        self.call.input.as_ref().or(self.result.map(|it| &it.input).filter(|it| !it.is_null()))
    }

    /// Whether it came to nothing, because the agent dropped its answer or got the same call again.
    pub fn is_void(&self) -> bool {
        let Step { exchange, retry, is_discarded, .. } = self.step;
        let mut again = retry.iter().flat_map(|it| it.calls.iter().flatten());
        let is_repeated = again.any(|it| it.name == self.call.name && it.input == self.call.input);
        let has_failed = matches!(exchange.outcome, ExchangeOutcome::Failed(_));
        self.result.is_none() && (has_failed || *is_discarded || is_repeated)
    }

    fn is_answered_by(&self, result: &CallResult) -> bool {
        let is_same_conversation = self.step.exchange.conversation == result.conversation;
        // A new conversation may open with a copy of another's history, so an id is not enough.
        self.call.id.is_some() && is_same_conversation
            || self.call.name == result.name
                && self.call.input.as_ref().is_none_or(|input| *input == result.input)
    }
}

/// Each result goes to the latest answer before it that still waits for one like it.
pub fn made_calls<'a>(steps: &'a [Step<'a>], results: &'a [Arc<CallResult>]) -> Vec<MadeCall<'a>> {
    let mut calls = Vec::new();
    for (answer, step) in steps.iter().enumerate() {
        let made = |call| MadeCall { step, answer, call, result: None, reported_at: None };
        calls.extend(step.exchange.calls.iter().flatten().map(made));
    }
    // By id or, for those without, by name.
    let mut waiting = HashMap::<_, Vec<usize>>::new();
    for (index, MadeCall { call, .. }) in calls.iter().enumerate().rev() {
        let call: &ModelCall = call;
        waiting.entry(call.id.as_deref().map_or(&*call.name, bare_id)).or_default().push(index);
    }
    for result in results {
        for key in [bare_id(&result.id), &result.name] {
            let Some(indexes) = waiting.get_mut(key) else { continue };
            let earlier =
                indexes.iter().enumerate().rev().take_while(|(_, index)| {
                    calls[**index].step.exchange.started_us < result.seen_us
                });
            let best = earlier.filter(|(_, index)| calls[**index].is_answered_by(result));
            let best = best.max_by_key(|(at, index)| {
                let call = &calls[**index];
                let is_here = call.step.exchange.conversation == result.conversation;
                (is_here, call.call.input.as_ref() == Some(&result.input), call.answer, *at)
            });
            if let Some((at, _)) = best {
                calls[indexes.remove(at)].result = Some(result);
                break;
            }
        }
    }
    calls
}
