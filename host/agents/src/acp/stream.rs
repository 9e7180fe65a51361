//! The updates that an ACP agent sends, collected as they arrive.

use agent_client_protocol_schema::v1::{
    ContentBlock, MessageId, SessionId, SessionNotification, SessionUpdate, ToolCall,
    ToolCallStatus, ToolCallUpdate,
};
use redfirst_core::model::{LenientJson, TrialError};
use serde_json::{Value, json};

use super::connection::typed;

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
    pub messages: Vec<SentPrompt>,
    pub chunks: Vec<ReplyChunk>,
    pub calls: Vec<ReportedCall>,
    /// The agent's slash commands. None until it lists them.
    pub commands: Option<Vec<String>>,
    pub cost_usd: Option<f64>,
}

pub struct SentPrompt {
    pub prompt: String,
    /// How many requests the gateway had seen by then.
    pub requests_before: usize,
}

pub struct ReplyChunk {
    pub turn: u32,
    pub text: String,
    pub message: Option<MessageId>,
    pub calls_before: usize,
    /// Whether the main conversation was waiting for a call.
    pub is_during_call: bool,
}

pub struct ReportedCall {
    pub turn: u32,
    pub call: ToolCall,
    /// An update may replace the title, which at first is often the tool's name.
    pub first_title: String,
    pub is_subagent: bool,
    /// Whether we refused it permission.
    pub is_denied: bool,
}

impl ReportedCall {
    pub fn has_ended(&self) -> bool {
        matches!(self.call.status, ToolCallStatus::Completed | ToolCallStatus::Failed)
    }
}

impl Stream {
    /// Applies an update, and returns whether it ended a call.
    pub fn update(&mut self, params: Value) -> Result<bool, TrialError> {
        if !READ.contains(&params["update"]["sessionUpdate"].text()) {
            return Ok(false);
        }
        let SessionNotification { session_id, update, .. } = typed(params)?;
        let (turn, is_main) = (self.messages.len() as u32, self.is_main(&session_id));
        match update {
            SessionUpdate::AgentMessageChunk(chunk) if is_main && turn > 0 => {
                let ContentBlock::Text(content) = chunk.content else { return Ok(false) };
                let mut own = self.calls.iter().filter(|it| it.turn == turn && !it.is_subagent);
                self.chunks.push(ReplyChunk {
                    turn,
                    text: content.text,
                    message: chunk.message_id,
                    calls_before: self.calls.len(),
                    is_during_call: own.any(|it| !it.has_ended()),
                });
            }
            SessionUpdate::ToolCall(call) if turn > 0 => {
                // Some providers use an id again in each answer.
                let open = self.calls.iter().rfind(|it| it.call.tool_call_id == call.tool_call_id);
                if open.is_none_or(|it| it.has_ended()) {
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
        let known = self.calls.iter().rposition(|it| it.call.tool_call_id == *id);
        known.unwrap_or_else(|| {
            let mut call = ToolCall::new(id.clone(), "").meta(update.meta.clone());
            call.update(update.fields.clone());
            self.begin(session, call)
        })
    }

    /// Returns whether the call has ended.
    fn apply_update(&mut self, session: &SessionId, update: ToolCallUpdate) -> bool {
        let index = self.find(session, &update);
        self.calls[index].call.update(update.fields);
        self.calls[index].has_ended()
    }

    /// Adds a call, and returns its index.
    pub fn begin(&mut self, session: &SessionId, call: ToolCall) -> usize {
        let is_marked = json!(call.meta)["github.com/copilot"]["agentId"].is_string();
        self.calls.push(ReportedCall {
            turn: self.messages.len().max(1) as u32,
            first_title: call.title.clone(),
            call,
            is_subagent: is_marked || !self.is_main(session),
            is_denied: false,
        });
        self.calls.len() - 1
    }

    /// Updates may come before the session's id does.
    fn is_main(&self, session: &SessionId) -> bool {
        self.session.as_ref().is_none_or(|main| main == session)
    }
}
