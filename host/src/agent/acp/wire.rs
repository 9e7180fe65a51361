//! JSON-RPC over a confined program's stdin and stdout. The protocol's crate gives the messages.
//! Its connections are async and own their streams, where a trial is a thread that must keep its bounds.

use std::time::Duration;

use agent_client_protocol::{
    Error, JsonRpcNotification, JsonRpcRequest, RawJsonRpcError, RawJsonRpcId, RawJsonRpcMessage,
    RawJsonRpcParams, RawJsonRpcResponse,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::agent::reading::events;
use crate::model::{TrialError, fault};
use crate::sandbox::confine::{Next, Running};

pub struct Wire {
    pub running: Running,
    /// The id of our last request. Only one is ever open.
    sent: i64,
}

pub enum Incoming {
    Request {
        id: RawJsonRpcId,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    Response(Result<Value, RawJsonRpcError>),
    /// No message came, or none that is meant for us.
    Nothing,
    /// The program is over.
    End,
}

impl Wire {
    pub fn new(running: Running) -> Self {
        Self { running, sent: 0 }
    }

    pub fn request(&mut self, request: &impl JsonRpcRequest) {
        self.sent += 1;
        let (id, message) = (RawJsonRpcId::Number(self.sent), request.to_untyped_message());
        self.write(message.and_then(|it| RawJsonRpcMessage::request(it.method, it.params, id)));
    }

    pub fn notify(&mut self, notification: &impl JsonRpcNotification) {
        let message = notification.to_untyped_message();
        self.write(message.and_then(|it| RawJsonRpcMessage::notification(it.method, it.params)));
    }

    pub fn respond(&mut self, id: RawJsonRpcId, response: Result<impl Serialize, Error>) {
        self.write(Ok(RawJsonRpcMessage::response(id, response.map(|it| json!(it)))));
    }

    /// Only a path that is not UTF-8 cannot be written, and a trial's folders have none.
    fn write(&mut self, message: Result<RawJsonRpcMessage, Error>) {
        if let Ok(message) = message {
            self.running.send(format!("{}\n", json!(message)).as_bytes());
        }
    }

    pub fn read(&mut self, patience: Duration) -> Result<Incoming, TrialError> {
        let line = match self.running.next_line(Some(patience)) {
            Next::Line(line) => line,
            Next::Quiet => return Ok(Incoming::Nothing),
            Next::End => return Ok(Incoming::End),
        };
        // A line of a log may be JSON too.
        let is_message =
            |it: &Value| ["jsonrpc", "method", "id"].iter().any(|key| it.get(key).is_some());
        let Some(message) = events::parse(&String::from_utf8_lossy(&line))?.filter(is_message)
        else {
            return Ok(Incoming::Nothing);
        };
        let value =
            |params: Option<RawJsonRpcParams>| params.map_or(Value::Null, |it| it.into_value());
        let open = RawJsonRpcId::Number(self.sent);
        Ok(match typed(message)? {
            RawJsonRpcMessage::Request(it) => Incoming::Request {
                id: it.id,
                method: it.method.to_string(),
                params: value(it.params),
            },
            RawJsonRpcMessage::Notification(it) => {
                Incoming::Notification { method: it.method.to_string(), params: value(it.params) }
            }
            RawJsonRpcMessage::Response(RawJsonRpcResponse::Result { id, result })
                if id == open =>
            {
                Incoming::Response(Ok(result))
            }
            // An error has no id if our request could not be read.
            RawJsonRpcMessage::Response(RawJsonRpcResponse::Error { id, error })
                if id == open || id == RawJsonRpcId::Null =>
            {
                Incoming::Response(Err(*error))
            }
            RawJsonRpcMessage::Response(_) => Incoming::Nothing,
        })
    }
}

/// A damaged message is an error, because it may have been the call that a check is looking for.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, TrialError> {
    serde_json::from_value(value)
        .map_err(|error| fault!(Crashed, "the agent broke the Agent Client Protocol: {error}"))
}
