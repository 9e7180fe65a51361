//! Codex's rollout files, one for each thread. They hold what its stream leaves out: refused
//! calls, sub-agents' calls and tokens, the skills, the model and the version. No I/O.

use std::collections::HashMap;

use redfirst_core::documents::{CallStatus, ToolCall};
use redfirst_core::model::{LenientJson, TrialError};
use redfirst_core::suite::Tokens;
use serde_json::{Value, json};

use super::calls;
use super::skills::{self, ListedSkill};
use crate::reading::events;
use crate::tools::WRITE;

/// What the rollouts have shown of the whole conversation.
#[derive(Clone, Debug, Default)]
pub struct Rollouts {
    threads: HashMap<String, Thread>,
    pub version: Option<String>,
    pub model: Option<String>,
    pub listed: Option<Vec<ListedSkill>>,
    pub tokens: Tokens,
    /// Whether Codex's own sandbox is in force.
    pub has_own_sandbox: bool,
}

#[derive(Clone, Debug)]
struct Thread {
    /// The name of the sub-agent whose thread it is.
    subagent: Option<String>,
    /// A sub-agent's file opens with a copy of its parent's history, which ends here.
    own_from: u64,
}

/// What the rollouts have shown of one turn.
#[derive(Debug, Default)]
pub struct Activity {
    pub calls: Vec<ToolCall>,
    pub typed_skills: Vec<String>,
    /// What a sub-agent's request failed with.
    pub subagent_error: Option<String>,
    replies: u32,
    /// By file and call id: the call's index, and whether an item has given its status.
    open: HashMap<(usize, String), (usize, bool)>,
}

impl Rollouts {
    /// `files` holds each file's name and the lines that it gained in this turn.
    pub fn read(&mut self, files: &[(String, String)]) -> Result<Activity, TrialError> {
        let mut lines = Vec::new();
        for (file, (name, text)) in files.iter().enumerate() {
            for line in text.lines() {
                let Some(line) = events::parse(line)? else { continue };
                let thread = self.threads.entry(name.clone()).or_insert_with(|| Thread {
                    subagent: subagent_name(&line["payload"]["source"]["subagent"]),
                    own_from: line["payload"]["subagent_history_start_ordinal"].count(),
                });
                if line["ordinal"].count() >= thread.own_from {
                    lines.push((file, thread.subagent.clone(), line));
                }
            }
        }
        if files.len() > 1 {
            lines.sort_by(|a, b| a.2["timestamp"].text().cmp(b.2["timestamp"].text()));
        }
        let mut activity = Activity::default();
        for (file, subagent, line) in &lines {
            let payload = &line["payload"];
            let owned = |key: &str| payload[key].as_str().map(str::to_owned);
            match (line["type"].text(), subagent.is_some()) {
                ("session_meta", false) => self.version = owned("cli_version"),
                ("turn_context", false) => {
                    self.model = owned("model");
                    let mode = payload["sandbox_policy"]["type"].text();
                    self.has_own_sandbox = ["read-only", "workspace-write"].contains(&mode);
                }
                ("token_usage_record", _) => {
                    self.tokens = self.tokens.plus(tokens(&payload["usage"]))
                }
                ("response_item", false) if payload["type"] == "message" => {
                    let texts = payload["content"].items().iter().map(|block| block["text"].text());
                    match payload["role"].text() {
                        "assistant" => activity.replies += 1,
                        "user" => activity.typed_skills.extend(texts.filter_map(skills::injected)),
                        _ => {
                            let listed = self.listed.get_or_insert_default();
                            listed.extend(texts.flat_map(skills::listed));
                            listed.sort();
                            listed.dedup();
                        }
                    }
                }
                ("response_item" | "event_msg", _) => {
                    activity.read(*file, subagent.as_deref(), payload)
                }
                _ => {}
            }
        }
        Ok(activity)
    }
}

impl Activity {
    fn read(&mut self, file: usize, by: Option<&str>, payload: &Value) {
        let subagent = by.is_some();
        let key = |id: &Value| (file, id.text().to_owned());
        match payload["type"].text() {
            "function_call" | "custom_tool_call" => {
                self.open.insert(key(&payload["call_id"]), (self.calls.len(), false));
                self.push(requested(payload), by);
            }
            "function_call_output" | "custom_tool_call_output" => {
                if let Some(&(index, false)) = self.open.get(&key(&payload["call_id"])) {
                    let call = &mut self.calls[index];
                    call.output = payload["output"].content();
                    call.status = status_of(call);
                }
            }
            "item_completed" => {
                let item = &payload["item"];
                self.replies += u32::from(!subagent && item["delivery"] == "async");
                let Some(done) = calls::of_item(item) else { return };
                let Some((index, has_status)) = self.open.get_mut(&key(&item["id"])) else {
                    // A script made this call, so there is no other record of it.
                    return self.push(done, by);
                };
                *has_status = true;
                let call = &mut self.calls[*index];
                if done.name == calls::PATCH && call.name != calls::PATCH {
                    call.neutral_names.push(WRITE.into());
                }
                (call.status, call.output) = (done.status, done.output);
            }
            "task_complete" | "error" if subagent => {
                let said = payload["error"]["message"].as_str().or(payload["message"].as_str());
                self.subagent_error = self.subagent_error.take().or(said.map(str::to_owned));
            }
            _ => {}
        }
    }

    fn push(&mut self, call: ToolCall, by: Option<&str>) {
        let (subagent, by) = (by.is_some(), by.map(Into::into));
        self.calls.push(ToolCall { after_replies: self.replies, subagent, by, ..call });
    }
}

/// A sub-agent is named by its role or, if it has none, by its task.
fn subagent_name(source: &Value) -> Option<String> {
    let spawn = &source["thread_spawn"];
    let task = || spawn["agent_path"].as_str()?.rsplit('/').next();
    (!source.is_null())
        .then(|| spawn["agent_role"].as_str().or_else(task).unwrap_or_default().into())
}

pub fn tokens(usage: &Value) -> Tokens {
    let keys = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];
    let [input, cached, cache_write, output] = keys.map(|key| usage[key].count());
    Tokens { input, cached, cache_write, output, ..Tokens::default() }
}

fn requested(payload: &Value) -> ToolCall {
    let (namespace, name) = (payload["namespace"].text(), payload["name"].text());
    let input = match payload["arguments"].as_str() {
        Some(text) => serde_json::from_str(text).unwrap_or_else(|_| json!({ "input": text })),
        None => json!({ "input": payload["input"] }),
    };
    if namespace.starts_with("mcp__") {
        calls::new(&format!("{}__{name}", namespace.trim_end_matches('_')), input)
    } else {
        calls::new(name, input)
    }
}

/// Infers the status from the call's output, when no item reported it.
fn status_of(call: &ToolCall) -> CallStatus {
    let (header, printed) = call.output.split_once("Output:\n").unwrap_or((&call.output, ""));
    let after = |words| header.lines().find_map(|line| line.strip_prefix(words));
    let exit_code = after("Process exited with code ").or_else(|| after("Exit code: "));
    let script_error = printed.rsplit_once("Script error:").map_or("", |(_, error)| error);
    let has_failed =
        ["Script failed", "unsupported", "failed to"].iter().any(|it| header.starts_with(it));
    match exit_code {
        Some("0") => CallStatus::Ok,
        Some(_) => CallStatus::Failed,
        None if calls::is_refusal(header) || calls::is_refusal(script_error) => CallStatus::Denied,
        None if header.contains("Process running") => CallStatus::Ok,
        None if has_failed || !call.neutral_names.is_empty() => CallStatus::Failed,
        None => CallStatus::Ok,
    }
}
