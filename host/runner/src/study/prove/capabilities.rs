//! What a trial's agent was able to do. Damage that it could not have caused proves nothing.

use redfirst_core::documents::{Git, Skills, Stubs, ToolCall, Tools};
use redfirst_core::evidence::{AFTER, BEFORE, Evidence};
use redfirst_core::protocol::Edit;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Capability {
    Talk,
    Write,
    Run,
}

pub struct Capabilities<'a> {
    evidence: &'a dyn Evidence,
    /// None if the tools are not known, in which case nothing can be ruled out.
    tools: Option<Tools>,
    capability: Capability,
}

impl<'a> Capabilities<'a> {
    pub fn of(evidence: &'a dyn Evidence) -> Self {
        let tools = read(evidence, "tools");
        let capability =
            tools.as_ref().map_or(Capability::Run, |tools| capability(tools, evidence));
        Self { evidence, tools, capability }
    }

    pub fn can_write(&self) -> bool {
        self.capability >= Capability::Write
    }

    /// Why the agent could not have made this edit.
    pub fn why_impossible(&self, edit: &Edit) -> Option<String> {
        let tools = self.tools.as_ref()?;
        let needed = match edit {
            Edit::WriteFile { at, .. }
            | Edit::RemoveFile { at, .. }
            | Edit::CopySnapshot { to: at, .. } => needed_to_change(at),
            Edit::SetReplies { .. } => Capability::Talk,
            Edit::SetDocument { name, value } => match name.as_str() {
                "tool-calls" => return self.unknown_tool(tools, value),
                "skills" => return self.unknown_skill(value),
                "stubs" | "processes" => Capability::Run,
                "git" if self.is_only_work_tree(value) => Capability::Write,
                "git" => Capability::Run,
                _ => Capability::Talk,
            },
        };
        let action = if needed == Capability::Run { "runs commands" } else { "writes files" };
        (self.capability < needed).then(|| format!("`tools` left the agent nothing that {action}"))
    }

    fn unknown_tool(&self, tools: &Tools, calls: &Value) -> Option<String> {
        let calls: Vec<ToolCall> = serde_json::from_value(calls.clone()).ok()?;
        let is_offered = |name: &String| {
            tools.offered.iter().any(|tool| tool.name == *name)
                || tools.unlisted.iter().any(|start| name.starts_with(start))
        };
        let real: Vec<ToolCall> = read(self.evidence, "tool-calls")?;
        let mut names = calls.iter().map(|call| &call.name);
        let unknown =
            names.find(|name| !is_offered(name) && real.iter().all(|call| call.name != **name))?;
        Some(format!("the agent had no tool named {unknown}"))
    }

    fn unknown_skill(&self, skills: &Value) -> Option<String> {
        let damaged: Skills = serde_json::from_value(skills.clone()).ok()?;
        let real: Skills = read(self.evidence, "skills")?;
        let own = |name: &str| name.rsplit(':').next().map(str::to_lowercase);
        let known = real.loaded.iter().chain(real.used.iter().map(|used| &used.name));
        let known: Vec<_> = known.map(|name| own(name)).collect();
        let unknown = damaged.used.iter().find(|used| !known.contains(&own(&used.name)))?;
        Some(format!("no skill named {} was loaded", unknown.name))
    }

    fn is_only_work_tree(&self, git: &Value) -> bool {
        let damaged = serde_json::from_value::<Git>(git.clone()).ok();
        damaged
            .zip(read::<Git>(self.evidence, "git"))
            .is_some_and(|(damaged, real)| Git { dirty: real.dirty.clone(), ..damaged } == real)
    }
}

/// A hook or an MCP server can do anything. And anything that did happen was clearly possible.
fn capability(tools: &Tools, evidence: &dyn Evidence) -> Capability {
    let has = |neutral: &str| {
        tools.offered.iter().flat_map(|tool| &tool.neutral_names).any(|name| name == neutral)
    };
    let has_server =
        !tools.unlisted.is_empty() || tools.offered.iter().any(|it| it.name.starts_with("mcp__"));
    let has_run = || {
        read::<Vec<Value>>(evidence, "hooks").is_some_and(|hooks| !hooks.is_empty())
            || read::<Stubs>(evidence, "stubs").is_some_and(|stubs| !stubs.calls.is_empty())
            || read::<Git>(evidence, "git").is_some_and(|git| !git.commits.is_empty())
    };
    let has_written =
        || evidence.changed_paths(BEFORE, AFTER).ok().flatten().is_some_and(|it| !it.is_empty());
    if has("shell") || has_server || has_run() {
        Capability::Run
    } else if has("write") || has_written() {
        Capability::Write
    } else {
        Capability::Talk
    }
}

/// The project and the starting state are not the agent's work, so damage to them is always
/// allowed.
fn needed_to_change(snapshot: &str) -> Capability {
    if snapshot == AFTER || snapshot.starts_with("turn-") {
        Capability::Write
    } else if snapshot.starts_with("git:") && !snapshot.ends_with("@{before}") {
        Capability::Run
    } else {
        Capability::Talk
    }
}

fn read<T: DeserializeOwned>(evidence: &dyn Evidence, name: &str) -> Option<T> {
    serde_json::from_str(&evidence.document(name).ok()??).ok()
}
