//! The errors that the gateway returns in place of the provider's answer.

use std::fmt;

use hyper::{Response, StatusCode};
use serde_json::json;

use super::routes::Protocol;
use crate::net::message::{Body, response, with_connection_close};

pub const MAX_REQUEST_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    WrongKey,
    /// With the method and path.
    OtherEndpoint(String),
    TooLarge,
    Unreachable {
        site: String,
        why: String,
    },
    /// With the message from the budget check.
    Budget(String),
    RecordFull,
    /// A script cannot count tokens, list models, or answer what is not JSON.
    NotScripted,
    ScriptRanOut,
    NoShell,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongKey => write!(f, "the gateway takes only the key that this trial was given"),
            Self::OtherEndpoint(request) => {
                write!(f, "the gateway serves only the model's endpoints, not {request}")
            }
            Self::TooLarge => write!(
                f,
                "a request to the model passed the gateway's limit of {} MiB",
                MAX_REQUEST_BYTES >> 20
            ),
            Self::Unreachable { site, why } => write!(
                f,
                "cannot reach the model at {site}: {why}; check the base URL and HTTPS_PROXY, and \
                 name a private certificate authority in SSL_CERT_FILE"
            ),
            Self::Budget(words) => f.write_str(words),
            Self::RecordFull => {
                write!(f, "the trial made more model requests than the gateway can record")
            }
            Self::NotScripted => write!(f, "a script answers only a conversation, sent as JSON"),
            Self::ScriptRanOut => {
                write!(f, "the script ran out, and the agent asked for more; add a step to it")
            }
            Self::NoShell => write!(
                f,
                "the script has a `shell` step, but the agent offers no shell; add shell to `tools`"
            ),
        }
    }
}

impl Refusal {
    pub(super) fn status(&self, protocol: Option<Protocol>) -> StatusCode {
        match self {
            Self::WrongKey => StatusCode::UNAUTHORIZED,
            Self::OtherEndpoint(_) => StatusCode::FORBIDDEN,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unreachable { .. } => StatusCode::BAD_GATEWAY,
            Self::NotScripted => StatusCode::NOT_FOUND,
            // These must end the agent without retries. Codex would retry a 402.
            Self::Budget(_) | Self::RecordFull | Self::ScriptRanOut | Self::NoShell => {
                match protocol {
                    Some(Protocol::Responses) => StatusCode::BAD_REQUEST,
                    _ => StatusCode::PAYMENT_REQUIRED,
                }
            }
        }
    }

    /// Every provider's client library finds the message under `error.message`.
    pub(super) fn response(&self, protocol: Option<Protocol>) -> Response<Body> {
        let status = self.status(protocol);
        let kind = match status.as_u16() {
            401 => "authentication_error",
            // Claude Code retries a 402 that has any other type.
            402 => "billing_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let error = json!({ "type": kind, "message": format!("redfirst: {self}") });
        let body = json!({ "type": "error", "error": error }).to_string();
        // Close the connection, since the request's body may not have been read.
        with_connection_close(response(status, "application/json", body))
    }
}
