//! The updates that an ACP agent sends, collected as they arrive.

use std::collections::{HashMap, HashSet};

use agent_client_protocol_schema::v1::{
    ContentBlock, SessionId, SessionNotification, SessionUpdate, ToolCall, ToolCallStatus,
    ToolCallUpdate,
};
use redfirst_core::model::{LenientJson, TrialError, now_us};
use serde_json::{Value, json};

use super::connection::typed;
use crate::join::Chunk;

/// The kinds of update that are read. Others are not needed, and may be from a later protocol
/// version.
const READ: [&str; 5] = [
    "agent_message_chunk",
    "tool_call",
    "tool_call_update",
    "available_commands_update",
    "usage_update",
];

#[derive(Default)]
pub struct Stream {
    pub session: Option<SessionId>,
    pub prompts: Vec<String>,
    /// When each prompt was sent, by `now_us`.
    pub sent_us: Vec<u64>,
    pub chunks: Vec<Chunk>,
    /// The ids of the messages that the agent wrote to shorten its own history.
    pub summaries: HashSet<String>,
    pub calls: Vec<ReportedCall>,
    /// The index of the latest call with each id.
    latest: HashMap<String, usize>,
    /// The indexes of this turn's calls by the main agent that have not ended.
    running: HashSet<usize>,
    /// The agent's slash commands. None until it lists them.
    pub commands: Option<Vec<String>>,
    pub cost_usd: Option<f64>,
}

pub struct ReportedCall {
    pub turn: u32,
    pub call: ToolCall,
    /// An update may replace the title, which at first is often the tool's name.
    pub first_title: String,
    pub is_subagent: bool,
    /// Whether it began while the call before it was running.
    pub overlaps: bool,
    /// Whether the agent has ever said that it was running.
    pub has_run: bool,
    /// Whether we refused it permission.
    pub is_denied: bool,
}

impl ReportedCall {
    pub fn has_ended(&self) -> bool {
        matches!(self.call.status, ToolCallStatus::Completed | ToolCallStatus::Failed)
    }
}

impl Stream {
    pub fn begin_turn(&mut self, prompt: &str) {
        self.prompts.push(prompt.into());
        self.sent_us.push(now_us());
        self.running.clear();
    }

    /// Applies an update, and returns whether it ended a call.
    pub fn update(&mut self, params: Value) -> Result<bool, TrialError> {
        if !READ.contains(&params["update"]["sessionUpdate"].text()) {
            return Ok(false);
        }
        let SessionNotification { session_id, update, .. } = typed(params)?;
        let (turn, is_main) = (self.prompts.len() as u32, self.is_main(&session_id));
        match update {
            SessionUpdate::AgentMessageChunk(chunk) if is_main && turn > 0 => {
                let ContentBlock::Text(content) = chunk.content else { return Ok(false) };
                self.chunks.push(Chunk {
                    turn,
                    text: content.text,
                    message: chunk.message_id.map(|id| id.0.to_string()),
                    calls_before: self.calls.len(),
                    is_during_call: !self.running.is_empty(),
                    read_us: now_us(),
                });
            }
            SessionUpdate::ToolCall(call) if turn > 0 => {
                // Some providers use an id again in each answer.
                let known = self.latest.get(&*call.tool_call_id.0);
                if known.is_none_or(|index| self.calls[*index].has_ended()) {
                    self.begin(&session_id, call.clone());
                }
                return Ok(self.apply_update(&session_id, call.into()));
            }
            SessionUpdate::ToolCallUpdate(update) if turn > 0 => {
                return Ok(self.apply_update(&session_id, update));
            }
            SessionUpdate::AvailableCommandsUpdate(update) if is_main => {
                self.commands =
                    Some(update.available_commands.into_iter().map(|it| it.name).collect());
            }
            SessionUpdate::UsageUpdate(update) if is_main => {
                let cost = update.cost.filter(|it| it.currency == "USD" && it.amount >= 0.0);
                self.cost_usd = cost.map(|it| it.amount).or(self.cost_usd);
            }
            _ => {}
        }
        Ok(false)
    }

    /// Returns a call's index, adding it if it is new: a call may first appear in an update or a
    /// permission request.
    pub fn find(&mut self, session: &SessionId, update: &ToolCallUpdate) -> usize {
        let id = &update.tool_call_id;
        self.latest.get(&*id.0).copied().unwrap_or_else(|| {
            let mut call = ToolCall::new(id.clone(), "").meta(update.meta.clone());
            call.update(update.fields.clone());
            self.begin(session, call)
        })
    }

    /// Returns whether the call has ended.
    fn apply_update(&mut self, session: &SessionId, update: ToolCallUpdate) -> bool {
        let index = self.find(session, &update);
        self.calls[index].call.update(update.fields);
        self.note_change(index)
    }

    /// Call it after changing a call. Returns whether the call has ended.
    pub fn note_change(&mut self, index: usize) -> bool {
        let call = &mut self.calls[index];
        call.has_run |=
            !matches!(call.call.status, ToolCallStatus::Pending | ToolCallStatus::Failed);
        let has_ended = call.has_ended();
        if has_ended {
            self.running.remove(&index);
        }
        has_ended
    }

    /// Adds a call, and returns its index.
    pub fn begin(&mut self, session: &SessionId, call: ToolCall) -> usize {
        let is_marked = json!(call.meta)["github.com/copilot"]["agentId"].is_string();
        let (index, is_subagent) = (self.calls.len(), is_marked || !self.is_main(session));
        let follows_own = index.checked_sub(1).is_some_and(|last| self.running.contains(&last));
        self.latest.insert(call.tool_call_id.0.to_string(), index);
        self.calls.push(ReportedCall {
            turn: self.prompts.len().max(1) as u32,
            first_title: call.title.clone(),
            call,
            is_subagent,
            overlaps: follows_own && !is_subagent,
            has_run: false,
            is_denied: false,
        });
        if !is_subagent && !self.calls[index].has_ended() {
            self.running.insert(index);
        }
        index
    }

    /// Updates may come before the session's id does.
    fn is_main(&self, session: &SessionId) -> bool {
        self.session.as_ref().is_none_or(|main| main == session)
    }
}
