//! Codex's rollouts of an everyday session, which are the files that a trial's calls are read from too.

use std::path::{Path, PathBuf};

use redfirst_core::documents::{CallStatus, SkillUse, Skills, ToolCall};
use redfirst_core::model::LenientJson;
use redfirst_core::shell::{self, programs::reads_files};
use serde_json::{Value, json};

use super::activity::Activity;
use super::rollout::subagent_name;
use super::{calls, skills};
use crate::logs::{Detail, FileEdit, Lines, LogFormat, LogHead, ObjectionKind, SessionLog};

pub const FORMAT: LogFormat = LogFormat {
    folders: |_| {
        let home = std::env::var_os("CODEX_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(std::env::home_dir()?.join(".codex"))).unwrap_or_default();
        vec![home.join("sessions"), home.join("archived_sessions")]
    },
    companions: |log| match log
        .file_name()
        .is_some_and(|it| it.to_string_lossy().starts_with("rollout-"))
    {
        true => log.with_file_name("."),
        false => PathBuf::new(),
    },
    head,
    read,
    replay,
    instructions: &["AGENTS.md"],
    skill_folders: &[".agents/skills", ".codex/skills"],
};

/// Kinds of line that hold nothing of the conversation.
const BOOKKEEPING: [&str; 4] =
    ["compacted", "inter_agent_communication_metadata", "token_usage_record", "world_state"];

fn head(_: &Path, line: &Value) -> Option<LogHead> {
    let meta = Some(&line["payload"]).filter(|_| line["type"] == "session_meta")?;
    let source = &meta["source"]["subagent"];
    let parent =
        source["thread_spawn"]["parent_thread_id"].as_str().or(meta["session_id"].as_str());
    let subagent = subagent_name(source);
    let parent = subagent.as_ref().map(|_| parent.unwrap_or_default().into());
    Some(LogHead {
        id: meta["id"].text().into(),
        cwd: meta["cwd"].text().into(),
        parent,
        subagent,
        call: None,
    })
}

#[derive(Default)]
struct Reader {
    activity: Activity,
    calls: Vec<ToolCall>,
    listed: Vec<skills::ListedSkill>,
    used: Vec<SkillUse>,
}

fn read(log: &mut SessionLog, heads: &[LogHead], lines: &mut Lines, detail: Detail) {
    // A sub-agent's file opens with a copy of its parent's history.
    let (mut reader, mut own_from) = (Reader::default(), vec![0; heads.len()]);
    while let Some(raw) = lines.next_line() {
        let Ok(line) = serde_json::from_slice::<Value>(raw.bytes) else {
            log.skip_damaged(raw.is_torn());
            continue;
        };
        let (payload, by) = (&line["payload"], heads[raw.file].subagent.as_deref());
        let owned = |value: &Value| value.as_str().map(str::to_owned);
        match line["type"].text() {
            "session_meta" if by.is_some() => {
                own_from[raw.file] =
                    payload["subagent_history_start_ordinal"].count().max(own_from[raw.file]);
            }
            "session_meta" => {
                log.transcript.version = owned(&payload["cli_version"]);
                log.commit = log.commit.take().or(owned(&payload["git"]["commit_hash"]));
                log.branch = log.branch.take().or(owned(&payload["git"]["branch"]));
            }
            "turn_context" => {
                log.transcript.model = log.transcript.model.take().or(owned(&payload["model"]))
            }
            "response_item" | "event_msg" if line["ordinal"].count() < own_from[raw.file] => {}
            "response_item" | "event_msg" => {
                if by.is_none() {
                    reader.read_talk(log, &line, detail);
                }
                if detail == Detail::Files && payload["item"]["status"] == "completed" {
                    log.edits.extend(edits_of(&payload["item"]["changes"], log.turn()));
                }
                // Only the oldest versions log a command so, and its result is not read.
                log.transcript.hides_calls |= payload["type"] == "local_shell_call";
                reader.activity.read(raw.file, by, &line);
            }
            kind if BOOKKEEPING.contains(&kind) => {}
            kind => log.skip(kind),
        }
    }
    reader.end_turn(log, detail);
    let Reader { calls, listed, used, .. } = reader;
    let spawned = calls.iter().filter(|it| it.name == "spawn_agent" && it.status == CallStatus::Ok);
    log.transcript.hides_calls |= spawned.count() >= heads.len();
    let mut loaded: Vec<_> =
        listed.into_iter().map(|it| it.name).chain(used.iter().map(|it| it.name.clone())).collect();
    loaded.sort();
    loaded.dedup();
    log.transcript.skills = Some(Skills { loaded, used, ..Skills::default() });
    log.transcript.tool_calls = Some(calls);
}

impl Reader {
    /// The user's own words are only in events. Messages from the user hold injected context too.
    fn read_talk(&mut self, log: &mut SessionLog, line: &Value, detail: Detail) {
        let (payload, item) = (&line["payload"], &line["payload"]["item"]);
        let texts = || payload["content"].items().iter().map(|block| block["text"].text());
        let prompt = match (payload["type"].text(), payload["role"].text()) {
            ("user_message", _) => payload["message"].text().to_owned(),
            ("item_completed", _) if item["type"] == "UserMessage" => item["content"].content(),
            ("turn_aborted", _) if payload["reason"] == "interrupted" => {
                return log.object(ObjectionKind::Interrupted);
            }
            ("message", "assistant") => {
                self.activity.replies += 1;
                return log.reply(&texts().collect::<String>());
            }
            ("message", role) => {
                self.listed.extend(texts().flat_map(skills::listed));
                return self
                    .activity
                    .typed_skills
                    .extend(texts().filter(|_| role == "user").filter_map(skills::injected));
            }
            _ => return,
        };
        // Some versions log both kinds of event.
        let last = log
            .transcript
            .turns
            .last()
            .filter(|it| it.replies.is_empty() && self.activity.is_idle());
        if last.is_none_or(|it| it.prompt != prompt) {
            self.end_turn(log, detail);
            log.begin_turn(prompt, line["timestamp"].text());
        }
    }

    fn end_turn(&mut self, log: &mut SessionLog, detail: Detail) {
        if log.turn() == 0 {
            return;
        }
        let (mut activity, turn) = (std::mem::take(&mut self.activity), log.turn());
        let used = |name, position: usize| SkillUse {
            turn,
            position: position as u32,
            name,
            status: CallStatus::Ok,
            ..SkillUse::default()
        };
        let typed = activity.typed_skills.drain(..).map(|name| used(name, self.calls.len()));
        self.used.extend(typed.map(|it| SkillUse { typed: true, ..it }));
        for mut call in activity.into_calls().into_iter().map(|it| ToolCall { turn, ..it.call }) {
            let read = self.listed.iter().filter(|skill| reads_skill(&call, skill));
            let mut names: Vec<_> = read.map(|it| it.name.clone()).collect();
            names.sort();
            names.dedup();
            self.used.extend(names.into_iter().map(|name| used(name, self.calls.len())));
            if call.status == CallStatus::Denied && call.output.contains("rejected by user") {
                log.object(ObjectionKind::Refused);
            }
            if detail == Detail::Calls {
                call.output = String::new();
            }
            self.calls.push(call);
        }
    }
}

/// The file is gone by now, so its path or the name in its front matter must show.
fn reads_skill(call: &ToolCall, skill: &skills::ListedSkill) -> bool {
    let Some(script) = calls::script(call).filter(|it| it.contains("SKILL.md")) else {
        return false;
    };
    let path = format!("{}/SKILL.md", skill.folder);
    let name = skill.name.rsplit(':').next().unwrap_or_default();
    let is_printed =
        |it: &shell::Command| reads_files(it) && it.words.iter().any(|word| word.ends_with(&path));
    call.output.lines().any(|line| line.trim_end().ends_with(&format!("name: {name}")))
        || call.status == CallStatus::Ok && shell::commands(script).iter().any(is_printed)
}

fn edits_of(changes: &Value, turn: u32) -> impl Iterator<Item = FileEdit> {
    changes.as_object().into_iter().flatten().map(move |(path, change)| {
        let content = Some(change["content"].as_str().map(str::to_owned));
        let (before, after) = match change["type"].text() {
            "add" => (None, content),
            "delete" => (content, Some(None)),
            _ => (None, None),
        };
        FileEdit { turn, path: path.into(), before, after }
    })
}

fn replay(call: &ToolCall) -> Option<Vec<Value>> {
    if let Some(script) = calls::script(call) {
        let folder =
            call.input["workdir"].as_str().map(|it| format!("cd {} && ", shell::shell_word(it)));
        return Some(vec![json!({ "shell": folder.unwrap_or_default() + script })]);
    }
    // Its shell takes a patch whatever tools the model is offered.
    let patch = call.input["input"].as_str().filter(|_| call.name == calls::PATCH)?;
    Some(vec![
        json!({ "shell": format!("apply_patch <<'END_OF_PATCH'\n{}\nEND_OF_PATCH", patch.trim_end()) }),
    ])
}
