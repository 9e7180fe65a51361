//! The calls for which a hook may have run. Its events name only the tool.

use super::calls::Calls;

#[derive(Clone, Debug)]
pub struct Scope {
    tool: String,
    /// The calls to that tool that were open while the hook ran.
    open: Vec<usize>,
    /// How many calls the stream had shown by then.
    seen: usize,
}

impl Scope {
    /// `hook_name` is `EVENT:TOOL`, and `since` is how many calls had ended when the hook started.
    pub fn of(hook_name: &str, since: usize, calls: &Calls) -> Self {
        let (tool, seen) = (hook_name.split_once(':').unwrap_or_default().1, calls.list.len());
        let was_open = |&index: &usize| {
            calls.list[index].name == tool
                && calls.states[index].result.is_none_or(|it| it >= since)
        };
        Self { tool: tool.into(), open: (0..seen).filter(was_open).collect(), seen }
    }

    pub fn includes(&self, index: usize, calls: &Calls) -> bool {
        // The calls of a typed skill's fork come only when it has ended, after all of their hooks.
        let call = &calls.list[index];
        let came_late = index >= self.seen && call.subagent && call.name == self.tool;
        self.open.contains(&index) || self.open.is_empty() && came_late
    }

    pub fn calls(&self, calls: &Calls) -> Vec<usize> {
        if !self.open.is_empty() {
            return self.open.clone();
        }
        (self.seen..calls.list.len()).filter(|&index| self.includes(index, calls)).collect()
    }

    /// Whether its call has ended, so that the program cannot have been waiting for the hook.
    pub fn has_ended(&self, calls: &Calls) -> bool {
        !self.open.is_empty() && self.open.iter().all(|&it| calls.states[it].result.is_some())
    }
}
