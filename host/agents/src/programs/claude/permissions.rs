//! The questions and permission prompts that Claude Code would show in a terminal. We get them as
//! control requests.

use redfirst_core::documents::ToolRole;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::Mode;
use serde_json::{Value, json};

use super::launch::DEFAULT_ALLOWED_TOOLS;
use super::profile::PROFILE;
use crate::answering::{Question, UserRequest, UserResponse};
use crate::{Conversation, tools};

pub const QUESTION: &str = "AskUserQuestion";
pub const PLAN: &str = "ExitPlanMode";

#[derive(Clone, Debug)]
pub struct PermissionRequest {
    pub id: Value,
    pub request: Value,
}

impl PermissionRequest {
    /// None if it asks only for permission. With no plan file, the plan is the last reply.
    pub fn asked(&self, last_reply: Option<&String>) -> Option<UserRequest> {
        let input = &self.request["input"];
        match self.request["tool_name"].text() {
            QUESTION => Some(UserRequest::Questions(
                input["questions"].items().iter().map(Question::of).collect(),
            )),
            PLAN => Some(UserRequest::Plan(
                input["plan"].as_str().map(Into::into).or(last_reply.cloned()).unwrap_or_default(),
            )),
            _ => None,
        }
    }

    /// Plan mode cannot be combined with bypassed permissions. So in that mode we allow every call
    /// that would otherwise have needed no prompt, except edits before the plan is approved.
    pub fn permit(&self, conversation: &Conversation<'_>, is_planning: bool) -> Value {
        let tool = self.request["tool_name"].text();
        let is_usual =
            conversation.is_confined() || DEFAULT_ALLOWED_TOOLS.split(',').any(|it| it == tool);
        let is_narrowed = conversation.tools.into_iter().flatten().any(|rule| rule.contains('('));
        let is_early_edit =
            is_planning && PROFILE.role(tool).map(tools::group) == Some(ToolRole::Write);
        let is_asked_by_hook = self.request["decision_reason_type"] == "hook";
        if conversation.mode == Some(Mode::Plan)
            && is_usual
            && !(is_narrowed || is_early_edit || is_asked_by_hook)
        {
            self.respond(UserResponse::Approved)
        } else {
            self.respond(UserResponse::Declined("The user did not allow this.".into()))
        }
    }

    pub fn respond(&self, response: UserResponse) -> Value {
        let mut input = self.request["input"].as_object().cloned().unwrap_or_default();
        if let UserResponse::Answers(answers) = &response {
            input.insert("answers".into(), answers.iter().cloned().collect());
        }
        let decision = match response {
            UserResponse::Declined(words) => json!({ "behavior": "deny", "message": words }),
            _ => json!({ "behavior": "allow", "updatedInput": input }),
        };
        let response = json!({ "subtype": "success", "request_id": self.id, "response": decision });
        json!({ "type": "control_response", "response": response })
    }
}
