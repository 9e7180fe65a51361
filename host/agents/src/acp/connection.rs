//! JSON-RPC over a confined program's stdin and stdout. The protocol's own crate is async, while a
//! trial is a thread with a deadline, so only its message types are used.

use std::time::Duration;

use agent_client_protocol_schema::rpc::{JsonRpcMessage, Notification, Request, Response};
use agent_client_protocol_schema::v1::{Error, RequestId};
use redfirst_core::model::{TrialError, trial_error};
use redfirst_sandbox::confine::{NextLine, Running};
use regex::regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::reading::events;

pub struct Connection {
    pub running: Running,
    /// Only one request of ours is ever open.
    last_id: i64,
}

pub enum Incoming {
    Request {
        id: RequestId,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    Response(Result<Value, Error>),
    /// No message came, or none that is meant for us.
    Nothing,
    /// The program has exited.
    End,
}

impl Connection {
    pub fn new(running: Running) -> Self {
        Self { running, last_id: 0 }
    }

    pub fn request(&mut self, method: &str, params: impl Serialize) {
        self.last_id += 1;
        let id = self.last_id.into();
        self.write(Request { id, method: method.into(), params: Some(params) });
    }

    pub fn notify(&mut self, method: &str, params: impl Serialize) {
        self.write(Notification { method: method.into(), params: Some(params) });
    }

    pub fn respond(&mut self, id: RequestId, response: Result<impl Serialize, Error>) {
        self.write(Response::new(id, response));
    }

    /// Only a path that is not UTF-8 fails to serialise, and a trial's folders have none.
    fn write(&mut self, message: impl Serialize) {
        if let Ok(line) = serde_json::to_string(&JsonRpcMessage::wrap(message)) {
            self.running.send(format!("{line}\n").as_bytes());
        }
    }

    pub fn read(&mut self, timeout: Duration) -> Result<Incoming, TrialError> {
        let line = match self.running.next_line(Some(timeout)) {
            NextLine::Line(line) => line,
            NextLine::NotYet => return Ok(Incoming::Nothing),
            NextLine::End => return Ok(Incoming::End),
        };
        let line = String::from_utf8_lossy(&line);
        let Some(message) = events::parse(&line)? else {
            return require_no_message(&line).map(|()| Incoming::Nothing);
        };
        // A log line may be JSON too.
        let keys = ["jsonrpc", "method", "id", "result", "error"];
        Ok(match keys.map(|key| message.get(key).is_some()) {
            [false, false, false, ..] => Incoming::Nothing,
            [_, true, true, false, false] => {
                let Request { id, method, params } = unwrap(message)?;
                Incoming::Request { id, method: method.to_string(), params: structured(params)? }
            }
            [_, true, false, false, false] => {
                let Notification { method, params } = unwrap(message)?;
                Incoming::Notification { method: method.to_string(), params: structured(params)? }
            }
            [_, false, true, has_result, has_error] if has_result != has_error => {
                let open = RequestId::Number(self.last_id);
                match unwrap(message)? {
                    Response::Result { id, result } if id == open => Incoming::Response(Ok(result)),
                    // An error has no id if our request could not be read.
                    Response::Error { id, error } if id == open || id == RequestId::Null => {
                        Incoming::Response(Err(error))
                    }
                    _ => Incoming::Nothing,
                }
            }
            _ => return Err(protocol_error("invalid JSON-RPC message")),
        })
    }
}

/// A line that is not JSON may be a banner, or a message with other output in front of it. Since it
/// may also be a log's copy of a message, it can be neither dropped nor read.
fn require_no_message(line: &str) -> Result<(), TrialError> {
    let signs = regex!(
        r#""(sessionUpdate|stopReason|toolCallId)"\s*:|"method"\s*:\s*"(session\\?/update|elicit)"#
    );
    if !signs.is_match(line) {
        return Ok(());
    }
    Err(protocol_error("a line has other text before its message; send logs to stderr"))
}

fn unwrap<T: DeserializeOwned>(message: Value) -> Result<T, TrialError> {
    typed(message).map(JsonRpcMessage::into_inner)
}

fn structured(params: Option<Value>) -> Result<Value, TrialError> {
    match params.unwrap_or_default() {
        params @ (Value::Null | Value::Array(_) | Value::Object(_)) => Ok(params),
        _ => Err(protocol_error("JSON-RPC params must be an object or array")),
    }
}

pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, TrialError> {
    serde_json::from_value(value).map_err(protocol_error)
}

/// A malformed message is an error, because it may have been the call that a check is looking for.
fn protocol_error(reason: impl std::fmt::Display) -> TrialError {
    trial_error!(Crashed, "the agent broke the Agent Client Protocol: {reason}")
}
