//! The inputs that hooks gave to calls in place of the model's.

use itertools::Itertools;
use redfirst_core::documents::CallStatus;
use serde_json::{Value, json};

use super::calls::Calls;
use super::scope::Scope;

/// Those that have not been matched with a call yet.
#[derive(Clone, Debug, Default)]
pub struct Rewrites(Vec<(Value, Scope)>);

impl Rewrites {
    /// `answer` is what a `PreToolUse` or `PermissionRequest` hook printed.
    pub fn note(&mut self, answer: &Value, scope: impl FnOnce() -> Scope) {
        let specific = &answer["hookSpecificOutput"];
        let inputs = [&specific["updatedInput"], &specific["decision"]["updatedInput"]];
        if let Some(input) = inputs.into_iter().find(|input| input.is_object()) {
            self.0.push((input.clone(), scope()));
        }
    }

    /// Sets the call's `rewritten`, to an empty object if it may have got any of several inputs.
    pub fn apply(&mut self, index: usize, calls: &mut Calls) {
        let (call, state) = (&calls.list[index], &calls.states[index]);
        let mut fitting: Vec<_> =
            self.0.iter().positions(|(_, scope)| scope.includes(index, calls)).collect();
        let is_changed = match state.has_details {
            true => state.input_changed,
            false => !call.rejected && call.status != CallStatus::Denied,
        };
        if !is_changed {
            // A hook may hand an input back as it was.
            if let Some(&same) = fitting.iter().find(|&&at| self.0[at].0 == call.input) {
                self.0.remove(same);
            }
            return;
        }
        fitting.retain(|&at| self.0[at].0 != call.input);
        calls.list[index].rewritten = match fitting.first() {
            // Our own answer to a question changes its input too.
            None if !state.input_changed || state.was_asked => None,
            Some(&first) if fitting.iter().map(|&at| &self.0[at].0).all_equal() => {
                Some(self.0.remove(first).0)
            }
            _ => Some(json!({})),
        };
    }

    /// A call may have acted on its new input, though the trial ended before its result.
    pub fn apply_to_open_calls(&mut self, calls: &mut Calls) {
        for index in 0..calls.list.len() {
            if calls.states[index].result.is_none() {
                self.apply(index, calls);
            }
        }
    }
}
