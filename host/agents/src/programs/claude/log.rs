//! Claude Code's log of a session. A rewound branch stays in it, since its calls were made.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use redfirst_core::documents::{Answer, CallStatus, Skills, ToolCall};
use redfirst_core::model::LenientJson;
use regex::regex;
use serde_json::{Value, json};

use super::calls::Calls;
use super::log_lines::{Block, Details, Entry, Kind, parsed};
use super::skill_uses::SkillUses;
use super::typed::typed_text;
use crate::logs::{Detail, FileEdit, Lines, LogFormat, LogHead, ObjectionKind, SessionLog};

pub const FORMAT: LogFormat = LogFormat {
    folders,
    companions: |log| log.with_extension("").join("subagents"),
    head,
    read,
    replay,
    instructions: &["CLAUDE.md", ".claude/CLAUDE.md"],
    skill_folders: &[".claude/skills"],
};

/// Kinds of line that hold nothing of the conversation.
const BOOKKEEPING: [&str; 16] = [
    "agent-name",
    "ai-title",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "call-started",
    "cost-state",
    "custom-title",
    "file-history-snapshot",
    "last-prompt",
    "pr-link",
    "queue-operation",
    "summary",
    "tools-used",
];
const CONVERSATION: [&str; 5] = ["user", "assistant", "attachment", "progress", "system"];
const USER_REFUSAL: &str = "The user doesn't want to";
/// The longest name that it gives a project's folder before it adds a hash.
const NAME_BYTES: usize = 200;

fn folders(roots: &[PathBuf]) -> Vec<PathBuf> {
    let config = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let config = config.or_else(|| Some(std::env::home_dir()?.join(".claude"))).unwrap_or_default();
    // Its name is the working folder's path, with a dash for each other character.
    let letters = |path: &Path| -> String {
        path.to_string_lossy()
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(NAME_BYTES / 2)
            .collect()
    };
    let all = config.join("projects").read_dir().into_iter().flatten().flatten();
    let may_be_ours = |name: String| roots.iter().any(|root| name.starts_with(&letters(root)));
    all.filter(|it| may_be_ours(letters(it.file_name().as_ref()))).map(|it| it.path()).collect()
}

fn head(path: &Path, line: &Value) -> Option<LogHead> {
    if !matches!(line["type"].text(), "user" | "assistant") || !line["message"].is_object() {
        return None;
    }
    let (stem, cwd) = (path.file_stem()?.to_string_lossy().into_owned(), line["cwd"].text().into());
    let session = line["sessionId"].as_str().map(str::to_owned);
    if line["isSidechain"] != true || !stem.starts_with("agent-") {
        // A resumed session may begin with another's lines, so its file's name is the surer id.
        let is_id = regex!(r"^[0-9a-f-]{36}$").is_match(&stem);
        let id = session.filter(|_| !is_id).unwrap_or(stem);
        return Some(LogHead { id, cwd, ..LogHead::default() });
    }
    let meta = std::fs::read(path.with_extension("meta.json")).unwrap_or_default();
    let meta: Value = serde_json::from_slice(&meta).unwrap_or_default();
    let [subagent, call] =
        ["agentType", "toolUseId"].map(|key| meta[key].as_str().map(str::to_owned));
    Some(LogHead { id: stem, cwd, parent: session, subagent, call })
}

struct Reader<'a> {
    log: &'a mut SessionLog,
    detail: Detail,
    calls: Calls,
    skills: SkillUses,
    loaded: Vec<String>,
    seen: HashSet<String>,
    /// The messages that a turn has followed.
    parents: HashSet<String>,
    /// The ids of the sub-agents whose messages are here, and of the calls that started them.
    shown: HashSet<String>,
    /// The id of the sub-agent that each call started.
    started: HashMap<String, String>,
    /// The calls that have no result yet.
    open: HashSet<usize>,
}

fn read(log: &mut SessionLog, heads: &[LogHead], lines: &mut Lines, detail: Detail) {
    let shown = heads.iter().filter_map(|head| head.call.clone()).collect();
    let (calls, skills, loaded, seen, parents, started, open) = Default::default();
    let mut reader =
        Reader { log, detail, calls, skills, loaded, seen, parents, shown, started, open };
    while let Some(line) = lines.next_line() {
        let entry = serde_json::from_slice::<Entry>(line.bytes);
        let kind = entry.as_ref().map(|it| it.r#type.clone());
        let kind = kind.or_else(|_| serde_json::from_slice(line.bytes).map(|it: Kind| it.r#type));
        match (kind.as_deref(), entry) {
            (Ok(kind), _) if BOOKKEEPING.contains(&kind) => {}
            (Ok(kind), _) if !CONVERSATION.contains(&kind) => reader.log.skip(kind),
            (_, Ok(entry)) => reader.read(entry, heads[line.file].subagent.as_deref()),
            (Ok("attachment" | "system"), _) => reader.log.skip_damaged(true),
            _ => reader.log.skip_damaged(line.is_torn()),
        }
    }
    reader.finish();
}

impl Reader<'_> {
    fn read(&mut self, entry: Entry<'_>, subagent: Option<&str>) {
        // A resumed session repeats entries.
        if entry.uuid.as_ref().is_some_and(|uuid| !self.seen.insert(uuid.clone())) {
            return;
        }
        let log = &mut *self.log;
        log.branch = log.branch.take().or(entry.git_branch.clone().filter(|it| !it.is_empty()));
        log.transcript.version = log.transcript.version.take().or(entry.version.clone());
        let is_main = !entry.is_sidechain && entry.parent_tool_use_id.is_none();
        if !is_main && matches!(&*entry.r#type, "user" | "assistant") {
            self.shown.extend(entry.agent_id.iter().chain(&entry.parent_tool_use_id).cloned());
        }
        match &*entry.r#type {
            "user" => self.read_user(&entry, is_main),
            "assistant" => self.read_assistant(entry, is_main, subagent),
            "attachment" => self.read_attachment(&entry, is_main),
            "system" => log.failed_hooks.extend(entry.hook_errors.iter().map(|_| "Stop".into())),
            _ => {
                let Some(data) = entry.data.filter(|it| it.r#type == "agent_progress") else {
                    return;
                };
                let inner: Entry = parsed(data.message);
                let (agent_id, parent_tool_use_id) = (data.agent_id, entry.parent_tool_use_id);
                if matches!(&*inner.r#type, "user" | "assistant") {
                    self.read(
                        Entry { is_sidechain: true, agent_id, parent_tool_use_id, ..inner },
                        None,
                    );
                }
            }
        }
    }

    fn read_user(&mut self, entry: &Entry<'_>, is_main: bool) {
        let blocks = &entry.message.content;
        let (results, others): (Vec<_>, Vec<_>) =
            blocks.iter().partition(|it| it.r#type == "tool_result");
        results.into_iter().for_each(|block| self.end_call(block, entry));
        if !is_main || others.is_empty() || entry.is_compact_summary || entry.is_synthetic {
            return;
        }
        let text = &others[0].text;
        if entry.is_meta {
            // A typed skill's text follows its command.
            let turn = self.log.transcript.turns.last().filter(|it| it.replies.is_empty());
            let command = turn.and_then(|it| it.prompt.strip_prefix('/'));
            let is_first = self.calls.list.last().is_none_or(|it| it.turn < self.log.turn());
            if let Some(command) =
                command.filter(|_| is_first && !text.starts_with("<local-command"))
            {
                let (name, args) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
                self.skills.note_typed(name, args.trim(), self.log.turn(), &self.calls.list);
            }
            return;
        }
        if text.starts_with("[Request interrupted by user") {
            self.log.object(ObjectionKind::Interrupted);
        }
        let content =
            others.iter().map(|it| json!({ "type": it.r#type, "text": it.text })).collect();
        self.begin_turn(&content, entry);
    }

    fn begin_turn(&mut self, content: &Value, entry: &Entry<'_>) {
        let (turn, log) = (self.log.turn(), &mut *self.log);
        let Some(prompt) = typed_text(content, &mut |what| log.remarks.push((turn, what.into())))
        else {
            return;
        };
        if entry.parent_uuid.as_ref().is_some_and(|it| !self.parents.insert(it.clone())) {
            let what = format!(
                "the rewind before turn {}: the turns that it undid are still listed",
                turn + 1
            );
            log.remarks.push((turn, what));
        }
        log.origin = log.origin.take().or(entry.uuid.clone());
        log.begin_turn(prompt, &entry.timestamp);
    }

    fn read_assistant(&mut self, entry: Entry<'_>, is_main: bool, subagent: Option<&str>) {
        let (message, log) = (entry.message, &mut *self.log);
        if entry.is_api_error_message || message.model.as_deref() == Some("<synthetic>") {
            return;
        }
        if is_main {
            log.transcript.model = log.transcript.model.take().or(message.model);
        }
        for block in message.content {
            if block.r#type == "text" && is_main {
                log.reply(&block.text);
            }
            if block.r#type != "tool_use" {
                continue;
            }
            if log.turn() == 0 {
                // A log may begin in the middle, as after a compaction.
                log.begin_turn(String::new(), &entry.timestamp);
            }
            // A call whose tool is not named may be of any tool.
            log.transcript.hides_calls |= block.name.is_empty();
            let parent =
                (!is_main).then(|| entry.parent_tool_use_id.as_deref().unwrap_or_default());
            let event = json!({ "message": { "id": message.id }, "parent_tool_use_id": parent, "subagent_type": subagent });
            self.calls.begin(
                &json!({ "id": block.id, "name": block.name }),
                &event,
                &log.transcript.turns,
            );
            let at = self.calls.list.len() - 1;
            let is_busy = |it: &usize| {
                let other = &self.calls.list[*it];
                !starts_agent(other) && (other.subagent || !is_main) && other.turn == log.turn()
            };
            let runs_alongside = self.open.iter().any(is_busy);
            let call = &mut self.calls.list[at];
            (call.input, call.parallel) = (block.input, call.parallel || runs_alongside);
            self.open.insert(at);
        }
    }

    fn end_call(&mut self, block: &Block<'_>, entry: &Entry<'_>) {
        let has_failed = block.is_error == Some(true);
        let content: Value = if has_failed || self.detail > Detail::Calls {
            parsed(block.content)
        } else {
            Value::Null
        };
        let result = json!({ "tool_use_id": block.id, "is_error": has_failed, "content": content });
        let Some(at) = self.calls.end(&result, &Value::Null) else { return };
        self.open.remove(&at);
        let (call, turn) = (&mut self.calls.list[at], self.log.turn());
        let denial = regex!(
            r"^(The user doesn't want to|Permission (to use|for this)|Claude requested permissions|This command requires approval|PreToolUse:\S+ hook|Hook PreToolUse)|requires? (explicit )?approval|was blocked\. For security"
        );
        if has_failed && !call.output.starts_with("Exit code") && denial.is_match(&call.output) {
            (call.status, call.rejected) = (CallStatus::Denied, true);
            if call.output.starts_with(USER_REFUSAL) {
                self.log.object(ObjectionKind::Refused);
            }
        }
        if !entry.executed_input.is_null() {
            let input = &entry.executed_input["input"];
            call.rewritten = Some(if input.is_object() { input.clone() } else { json!({}) });
        }
        if self.detail == Detail::Files && call.status == CallStatus::Ok {
            self.log.edits.extend(edit_of(call, &parsed(entry.tool_use_result)));
        }
        if !matches!(&*call.name, "Bash" | "Skill" | "AskUserQuestion") && !starts_agent(call) {
            return;
        }
        let details: Option<Details> = parsed(entry.tool_use_result);
        let shown = details.as_ref().map(|it| {
            json!({ "interrupted": it.interrupted, "backgroundTaskId": it.background_task_id, "returnCodeInterpretation": it.return_code_interpretation })
        });
        let (details, after_replies) = (details.unwrap_or_default(), call.after_replies);
        self.calls.read_exit_code(at, &json!({ "tool_use_result": shown }));
        self.started.extend(details.agent_id.map(|agent| (block.id.clone(), agent)));
        self.shown.extend((details.total_tool_use_count == Some(0)).then(|| block.id.clone()));
        for (question, answer) in details.answers.as_object().into_iter().flatten() {
            let text = answer.text().to_owned();
            self.log.answers.push((turn, question.clone(), text.clone()));
            let answer = Answer { after_replies, call: Some(at as u32), text };
            self.log
                .transcript
                .turns
                .last_mut()
                .into_iter()
                .for_each(|it| it.answers.push(answer.clone()));
        }
    }

    fn read_attachment(&mut self, entry: &Entry<'_>, is_main: bool) {
        let Some(Kind { r#type: kind }) = parsed(entry.attachment) else { return };
        let attachment = || parsed::<Value>(entry.attachment);
        match &*kind {
            // The user typed this while the agent was working.
            "queued_command" if is_main => self.begin_turn(&attachment()["prompt"], entry),
            "skill_listing" => self.loaded.extend(attachment()["names"].strings()),
            "hook_non_blocking_error" | "hook_error_during_execution" | "hook_cancelled" => {
                self.log.failed_hooks.push(attachment()["hookEvent"].text().into());
            }
            "hook_success" => {
                let hook = attachment();
                let said: Value = serde_json::from_str(hook["stdout"].text()).unwrap_or_default();
                let input = &said["hookSpecificOutput"]["updatedInput"];
                if let Some(at) =
                    self.calls.find(hook["toolUseID"].text()).filter(|_| input.is_object())
                {
                    self.calls.list[at].rewritten = Some(input.clone());
                }
            }
            _ => {}
        }
    }

    fn finish(self) {
        let Self { log, calls, skills, mut loaded, shown, started, .. } = self;
        let is_missing = |(call, state): (&ToolCall, &super::calls::CallState)| {
            let agent = started.get(&state.id);
            let is_shown = shown.contains(&state.id) || agent.is_some_and(|it| shown.contains(it));
            (starts_agent(call) || agent.is_some()) && !call.rejected && !is_shown
        };
        log.transcript.hides_calls |=
            calls.are_incomplete() || calls.list.iter().zip(&calls.states).any(is_missing);
        let used = skills.all(&calls.list, &[], &loaded);
        loaded.extend(used.iter().map(|it| it.name.clone()));
        loaded.sort();
        loaded.dedup();
        log.transcript.skills = Some(Skills { loaded, used, ..Skills::default() });
        log.transcript.tool_calls = Some(calls.list);
    }
}

fn starts_agent(call: &ToolCall) -> bool {
    matches!(&*call.name, "Agent" | "Task")
}

fn edit_of(call: &ToolCall, result: &Value) -> Option<FileEdit> {
    let input = &call.input;
    let original = result["originalFile"].as_str();
    let after = match &*call.name {
        "Write" => input["content"].as_str().map(str::to_owned),
        "Edit" => original.map(|text| {
            let count = if input["replace_all"] == true { usize::MAX } else { 1 };
            text.replacen(input["old_string"].text(), input["new_string"].text(), count)
        }),
        "MultiEdit" | "NotebookEdit" => None,
        _ => return None,
    };
    let before =
        if result["type"] == "create" { Some(None) } else { original.map(|it| Some(it.into())) };
    let path = input["file_path"].as_str().or(input["notebook_path"].as_str())?.into();
    Some(FileEdit { turn: call.turn, path, before, after: after.map(Some) })
}

fn replay(call: &ToolCall) -> Option<Vec<Value>> {
    let again = json!({ "tool": call.name, "input": call.input });
    match &*call.name {
        "Bash" => Some(vec![json!({ "shell": call.input["command"] })]),
        "Write" if call.output.starts_with("File created") => Some(vec![again]),
        // It changes only a file that it has read.
        "Edit" | "Write" => Some(vec![
            json!({ "tool": "Read", "input": { "file_path": call.input["file_path"] } }),
            again,
        ]),
        "Read" | "Skill" => Some(vec![again]),
        _ => None,
    }
}
