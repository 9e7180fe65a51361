//! Which of this agent's tools a name means.

use redfirst_oracle::documents::{OfferedTool, ToolCall, Tools};
use redfirst_oracle::select::wording::list;
use redfirst_oracle::select::{Case, Pattern};
use redfirst_oracle::{Evidence, Result};
use serde_json::json;

use crate::calls::Meaning;

const NEUTRAL: [&str; 3] = ["shell", "read", "write"];

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Claude,
    Codex,
    /// Gemini CLI, OpenCode or Copilot CLI, whose tools vary with the model.
    Other,
    /// Only earlier versions had it.
    Nobody,
}

/// Some of an agent's tools; what stands in for them elsewhere; and, if only some calls to that
/// do, a regex for their input.
type Row = (Owner, &'static str, &'static str, Option<&'static str>);

const COUNTERPARTS: [Row; 22] = [
    (Owner::Claude, "Bash Monitor", "shell", None),
    (Owner::Claude, "Read", "read", None),
    (Owner::Claude, "Grep", "read", Some(r"\b(grep|rg)\b")),
    (Owner::Claude, "Glob", "read", Some(r"\b(find|ls|rg --files)\b")),
    (Owner::Claude, "Edit Write", "write", None),
    (Owner::Claude, "NotebookEdit", "write", Some(r"\.ipynb")),
    (Owner::Claude, "WebSearch WebFetch", "web_search", None),
    (Owner::Claude, "Agent Task", "spawn_agent", None),
    (Owner::Claude, "TodoWrite TaskCreate TaskUpdate", "update_plan", None),
    (Owner::Claude, "AskUserQuestion", "request_user_input", None),
    (Owner::Codex, "exec_command write_stdin", "shell", None),
    (Owner::Codex, "apply_patch", "write", None),
    (Owner::Codex, "view_image", "read", Some(r"(?i)\.(png|jpe?g|gif|webp)\b")),
    (Owner::Codex, "web_search", "WebSearch WebFetch", None),
    (Owner::Codex, "spawn_agent", "Agent", None),
    (Owner::Codex, "update_plan", "TodoWrite TaskCreate TaskUpdate", None),
    (Owner::Codex, "request_user_input", "AskUserQuestion", None),
    (Owner::Other, "run_shell_command bash", "shell", None),
    (Owner::Other, "read_file view", "read", None),
    (Owner::Other, "write_file replace create", "write", None),
    (Owner::Nobody, "shell_command local_shell", "shell", None),
    (Owner::Nobody, "MultiEdit", "Edit apply_patch", None),
];

/// Tools that do the same job. A name that is not the agent's own means those that it has.
const ALIKE: [&str; 6] = [
    "Grep grep grep_search rg",
    "WebSearch WebFetch web_search web_fetch websearch webfetch google_web_search",
    "Agent Task spawn_agent task invoke_agent",
    "TodoWrite update_plan todowrite write_todos",
    "AskUserQuestion request_user_input elicitation",
    "Skill skill activate_skill",
];

/// One way to tell that a call is to the tool that was meant.
#[derive(Clone)]
struct Reading {
    name: String,
    input: Option<Pattern>,
}

struct Offer {
    tools: Tools,
    /// False in a trial that recorded only the calls that were made.
    is_whole: bool,
}

pub fn meaning(evidence: &dyn Evidence, name: &str) -> Result<Meaning<ToolCall>> {
    let offer = Offer::of(evidence)?;
    let itself = Reading { name: name.into(), input: None };
    let others = match offer.example(&itself) {
        Some(_) => Vec::new(),
        None => offer.counterparts(name)?,
    };
    let names: Vec<_> = others.iter().map(|other| format!("`{}`", other.name)).collect();
    let remark = (!names.is_empty())
        .then(|| format!("this agent has no {name}, so it means {}", names.join(" or ")));
    let readings = [vec![itself], others].concat();
    let example = match readings.iter().find_map(|reading| offer.example(reading)) {
        Some(call) => Ok(call),
        None if offer.is_whole => Err(offer.lack(name)),
        None => Ok(ToolCall { name: name.replace('*', "x"), ..ToolCall::default() }),
    };
    let covers = Box::new(move |call: &ToolCall| readings.iter().any(|it| it.covers(call)));
    Ok(Meaning { name: name.into(), covers, example, remark })
}

impl Reading {
    /// A neutral name must match exactly: `Write` is one tool, and `write` any that writes.
    fn covers(&self, call: &ToolCall) -> bool {
        let is_named =
            call.neutral_names.contains(&self.name) || fits(&fold(&self.name), &fold(&call.name));
        let has_input =
            |regex: &Pattern| crate::inputs::of(&call.input).iter().any(|it| regex.is_match(it));
        is_named && self.input.as_ref().is_none_or(has_input)
    }
}

impl Offer {
    fn of(evidence: &dyn Evidence) -> Result<Self> {
        if let Ok(tools) = evidence.tools() {
            return Ok(Self { tools, is_whole: true });
        }
        let made = evidence.tool_calls()?.into_iter().filter(|call| !call.rejected);
        let offered =
            made.map(|call| OfferedTool { name: call.name, neutral_names: call.neutral_names });
        let tools = Tools { offered: offered.collect(), ..Tools::default() };
        Ok(Self { tools, is_whole: false })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.offered.iter().map(|tool| tool.name.as_str())
    }

    fn is_of(&self, owner: Owner) -> bool {
        let has_tool_of = |owner| {
            let rows = COUNTERPARTS.iter().filter(|row| row.0 == owner);
            rows.flat_map(|row| row.1.split(' ')).any(|own| self.names().any(|name| name == own))
        };
        // Others have an `apply_patch` too.
        matches!(owner, Owner::Claude | Owner::Codex)
            && has_tool_of(owner)
            && !has_tool_of(Owner::Other)
    }

    /// A call that the agent could have made.
    fn example(&self, reading: &Reading) -> Option<ToolCall> {
        let pattern = fold(&reading.name);
        let head = pattern.split('*').next().unwrap_or_default();
        let unlisted = self.tools.unlisted.iter().map(|start| {
            let rest = pattern.strip_prefix(&fold(start)).unwrap_or(&pattern[head.len()..]);
            OfferedTool { name: start.clone() + &rest.replace('*', "x"), ..OfferedTool::default() }
        });
        let words = reading.input.as_ref().and_then(|regex| regex.examples().into_iter().next());
        let input = words.map_or_else(|| json!({}), |words| json!({ "command": words }));
        let mut calls = self.tools.offered.iter().cloned().chain(unlisted).map(|tool| ToolCall {
            name: tool.name,
            neutral_names: tool.neutral_names,
            input: input.clone(),
            ..ToolCall::default()
        });
        calls.find(|call| reading.covers(call))
    }

    /// None for one of this agent's own tools that was taken away: `Write` never means `Edit`.
    fn counterparts(&self, name: &str) -> Result<Vec<Reading>> {
        if name.eq_ignore_ascii_case("Skill") && self.is_of(Owner::Codex) {
            return Err(
                "this agent has no `Skill` tool; use `skill-used` or `skill-not-used`".into()
            );
        }
        if name.starts_with("mcp__") {
            return Ok(self.in_or_out_of_a_plugin(name));
        }
        let has_name = |names: &str| names.split(' ').any(|it| it.eq_ignore_ascii_case(name));
        let row = COUNTERPARTS.iter().find(|row| has_name(row.1));
        if NEUTRAL.contains(&name) || row.is_some_and(|row| self.is_of(row.0)) {
            return Ok(Vec::new());
        }
        let (others, input) = row.map_or(("", None), |row| (row.2, row.3));
        let input = input.map(|regex| Pattern::regex("name", regex, Case::Exact)).transpose()?;
        let others: Vec<_> = others.split_whitespace().collect();
        let alike = ALIKE.into_iter().filter(|it| has_name(it)).flat_map(|it| it.split(' '));
        let alike = alike.filter(|it| !others.contains(it) && self.names().any(|own| own == *it));
        let alike = alike.map(|name| Reading { name: name.into(), input: None });
        let reading = |name: &&str| Reading { name: (*name).into(), input: input.clone() };
        Ok(others.iter().map(reading).chain(alike).collect())
    }

    /// Claude Code puts a plugin's name in those of its servers' tools, and Codex does not.
    fn in_or_out_of_a_plugin(&self, name: &str) -> Vec<Reading> {
        let pattern = fold(name);
        let is_meant = |tool: &&str| without_plugin(tool).iter().any(|it| fits(&pattern, it));
        let names = self.names().filter(is_meant).map(String::from).chain(without_plugin(name));
        let readings = names.map(|name| Reading { name, input: None });
        readings.filter(|reading| self.example(reading).is_some()).collect()
    }

    fn lack(&self, name: &str) -> String {
        let is_served = |name: &&str| name.starts_with("mcp__");
        let served: Vec<_> = self.names().filter(is_served).collect();
        match name {
            "*" => "the agent had no tools".into(),
            _ if !is_served(&name) => {
                format!(
                    "the agent had no tool named {name}: it is misspelt, or `tools` leaves it out"
                )
            }
            _ if served.is_empty() => format!("no MCP server had a tool named {name}"),
            _ => format!("no MCP server had a tool named {name}, only {}", list(&served)),
        }
    }
}

/// Each way to read `mcp__plugin_PLUGIN_SERVER__TOOL` as `mcp__SERVER__TOOL`.
fn without_plugin(name: &str) -> Vec<String> {
    let rest = name.strip_prefix("mcp__plugin_").unwrap_or_default();
    let owner = rest.split("__").next().unwrap_or_default();
    owner.match_indices('_').map(|(at, _)| fold(&format!("mcp__{}", &rest[at + 1..]))).collect()
}

/// Codex writes a dash in a server's name both ways.
fn fold(name: &str) -> String {
    name.to_ascii_lowercase().replace('-', "_")
}

/// Whether a name fits a pattern in which `*` stands for anything.
pub fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inner = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    let find_all = |inner| {
        middle.split('*').try_fold(inner, |rest: &str, part| Some(rest.split_once(part)?.1))
    };
    inner.and_then(find_all).is_some()
}
