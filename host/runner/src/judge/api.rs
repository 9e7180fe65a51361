//! A judge behind the Anthropic Messages API, or any server that speaks OpenAI's chat completions.

use std::sync::atomic::{AtomicUsize, Ordering};

use hyper::header::{HeaderMap, HeaderValue};
use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::model::{Cause, TrialError, fault};
use redfirst_core::suite::{JudgeConfig, Price, Tokens};
use serde_json::{Value, json};
use url::Url;

use super::http::{Endpoint, Failure, Response};
use super::request::{Allowed, Profile};
use super::request::{Backend, Reply, Request, excerpt, interrupted};

/// Room for a model that reasons first, and a bound on what one reply can cost.
const REPLY_TOKENS: u64 = 8192;

/// For a server that reports no usage. Text runs nearer four, so this errs toward the cap.
pub(super) const BYTES_PER_TOKEN: u64 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Anthropic,
    OpenAi,
}

struct Names {
    kind: &'static str,
    key_env: &'static str,
    base_url_env: &'static str,
    base_url: &'static str,
}

/// A field that we send until the server refuses it, as newer models refuse `temperature`.
struct Optional {
    /// Its names, in the order in which they are tried.
    names: &'static [&'static str],
    value: u64,
    /// How many of them have been refused.
    refused: AtomicUsize,
}

pub(super) struct ApiJudge {
    dialect: Dialect,
    model: String,
    price: Option<Price>,
    key_env: String,
    key: Option<String>,
    endpoint: Endpoint,
    optional: Vec<Optional>,
}

impl Dialect {
    fn names(self) -> Names {
        match self {
            Self::Anthropic => Names {
                kind: "anthropic",
                key_env: "ANTHROPIC_API_KEY",
                base_url_env: "ANTHROPIC_BASE_URL",
                base_url: "https://api.anthropic.com",
            },
            Self::OpenAi => Names {
                kind: "openai",
                key_env: "OPENAI_API_KEY",
                base_url_env: "OPENAI_BASE_URL",
                base_url: "https://api.openai.com/v1",
            },
        }
    }

    /// People write a base URL with `/v1`, without it, or as the whole address.
    fn url(self, base: &str) -> Option<Url> {
        let mut url =
            Url::parse(base).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
        let path = url.path().trim_end_matches('/');
        let path = match self {
            Self::Anthropic => {
                path.trim_end_matches("/messages").trim_end_matches("/v1").to_owned()
                    + "/v1/messages"
            }
            Self::OpenAi if path.is_empty() => "/v1/chat/completions".into(),
            Self::OpenAi => {
                format!("{}/chat/completions", path.trim_end_matches("/chat/completions"))
            }
        };
        url.set_path(&path);
        Some(url)
    }

    /// None if the key cannot go in a header.
    fn headers(self, key: Option<&str>) -> Option<HeaderMap> {
        let mut headers = HeaderMap::new();
        let (name, scheme) = match self {
            Self::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
                ("x-api-key", "")
            }
            Self::OpenAi => ("authorization", "Bearer "),
        };
        if let Some(key) = key {
            let mut value = HeaderValue::from_str(&format!("{scheme}{key}")).ok()?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Some(headers)
    }

    fn optional_fields(self, url: &Url) -> Vec<Optional> {
        let field =
            |names: &'static [&'static str], value| Optional { names, value, refused: 0.into() };
        let mut fields = vec![field(&["temperature"], 0)];
        // OpenAI refuses the two together, and the older name for its reasoning models. Ollama
        // ignores the newer one without a word, so elsewhere the older goes first.
        if self == Self::OpenAi {
            let names = if Some(url) == self.url(self.names().base_url).as_ref() {
                &["max_completion_tokens", "max_tokens"]
            } else {
                &["max_tokens", "max_completion_tokens"]
            };
            fields.push(field(names, REPLY_TOKENS));
        }
        fields
    }

    fn body(self, model: &str, request: &Request) -> Value {
        let (system, user) =
            (request.instructions(), json!({"role": "user", "content": request.prompt()}));
        match self {
            Self::Anthropic => json!({
                "model": model, "max_tokens": REPLY_TOKENS, "system": system, "messages": [user],
            }),
            Self::OpenAi => {
                json!({"model": model, "messages": [{"role": "system", "content": system}, user]})
            }
        }
    }

    /// What the model said, if it would not answer. Asking again would only cost more.
    fn declined(self, answer: &Value) -> Option<&str> {
        let choice = &answer["choices"][0];
        let (words, ending) = match self {
            Self::Anthropic => {
                let last = answer["content"].as_array().and_then(|blocks| blocks.last());
                (&last.unwrap_or(&Value::Null)["text"], &answer["stop_reason"])
            }
            Self::OpenAi => (&choice["message"]["refusal"], &choice["finish_reason"]),
        };
        let words = words.as_str().filter(|words| !words.is_empty());
        let is_refusal = ending == "refusal" || (self == Self::OpenAi && words.is_some());
        is_refusal.then(|| words.unwrap_or("refusal"))
    }

    fn reply(self, answer: &Value) -> Reply {
        let choice = &answer["choices"][0];
        let (content, ending) = match self {
            Self::Anthropic => (&answer["content"], &answer["stop_reason"]),
            Self::OpenAi => (&choice["message"]["content"], &choice["finish_reason"]),
        };
        match (ending.as_str(), content) {
            (Some(why @ ("max_tokens" | "length" | "model_context_window_exceeded")), _) => {
                Reply::Unusable(format!("it was cut off ({why})"))
            }
            (Some(why @ ("content_filter" | "pause_turn" | "error")), _) => {
                Reply::Unusable(format!("the model did not finish ({why})"))
            }
            (_, Value::String(text)) => Reply::Whole(text.clone()),
            (_, Value::Array(blocks)) => {
                let texts = blocks.iter().filter(|block| block["type"] == "text");
                Reply::Whole(texts.filter_map(|block| block["text"].as_str()).collect())
            }
            _ => Reply::Unusable("it holds no message".into()),
        }
    }

    /// Prompt tokens, how many of them were cached, and output tokens.
    fn tokens(self, usage: &Value) -> Option<Tokens> {
        let count = |pointer| usage.pointer(pointer).and_then(Value::as_u64);
        Some(match self {
            Self::Anthropic => {
                count("/input_tokens").and(count("/output_tokens"))?;
                Tokens::of_messages(usage)
            }
            Self::OpenAi => Tokens {
                input: count("/prompt_tokens")?,
                cached: count("/prompt_tokens_details/cached_tokens").unwrap_or(0),
                output: count("/completion_tokens")?,
                ..Tokens::default()
            },
        })
    }
}

impl ApiJudge {
    pub(super) fn new(
        dialect: Dialect,
        config: &JudgeConfig,
        allowed: Allowed,
    ) -> Result<Self, Diagnostic> {
        let names = dialect.names();
        let own_base = config.base_url.clone().or_else(|| variable(names.base_url_env));
        let base = own_base.as_deref().unwrap_or(names.base_url);
        let url = dialect.url(base).ok_or_else(|| {
            mistake!("the judge's base URL `{base}` is not an http or https address")
                .remedy("write it like `base-url = \"http://localhost:8080/v1\"`")
        })?;
        let optional = dialect.optional_fields(&url);
        let key_env = config.key_env.clone().unwrap_or_else(|| names.key_env.into());
        let key = variable(&key_env);
        let may_be_open = dialect == Dialect::OpenAi
            && config.key_env.is_none()
            && Some(&url) != dialect.url(names.base_url).as_ref();
        if key.is_none() && !may_be_open {
            return Err(mistake!("the judge needs a key, and {key_env} is not set")
                .remedy("set it, or name another variable with `key-env`; a run can do without, with --no-judge"));
        }
        let headers = dialect.headers(key.as_deref()).ok_or_else(|| {
            mistake!("{key_env} holds a line break or a control character")
                .remedy("set it to the key alone")
        })?;
        let endpoint = Endpoint::new(url, headers, allowed).map_err(|why| {
            mistake!("cannot set up a connection for the judge: {why}")
                .remedy("install the system's root certificates, or set SSL_CERT_FILE")
        })?;
        let (model, price) = (config.model.clone().unwrap_or_default(), config.price);
        Ok(Self { dialect, model, price, key_env, key, endpoint, optional })
    }

    fn cost(&self, tokens: Tokens) -> f64 {
        self.price.map_or(0.0, |price| price.of(tokens))
    }

    /// Servers repeat a bad key in their complaint, and an excerpt could cut it past redacting.
    fn complaint(&self, response: &Response) -> String {
        let body: Value = serde_json::from_str(&response.body).unwrap_or_default();
        let text = body["error"]["message"].as_str().unwrap_or(&response.body);
        match &self.key {
            Some(key) => excerpt(&text.replace(key, &format!("[redacted:{}]", self.key_env))),
            None => excerpt(text),
        }
    }

    fn refusal(&self, response: &Response) -> TrialError {
        let (cause, remedy) = match response.status {
            _ if response.is_out_of_credit() => (Cause::Auth, "add credit to the account".into()),
            401 | 403 => (Cause::Auth, format!("check the key in {}", self.key_env)),
            429 => (Cause::RateLimit, "wait for the rate limit to lift, or lower --jobs".into()),
            408 | 409 | 500.. => (Cause::Judge, "try again later".into()),
            _ => (Cause::Judge, "check `model` and `base-url` under [judge]".into()),
        };
        let (address, status) = (self.endpoint.address(), response.status);
        let complaint = self.complaint(response);
        TrialError::new(
            cause,
            format!("the judge at {address} answered {status}: {complaint}; {remedy}"),
        )
    }

    fn failure(&self, failure: Failure) -> TrialError {
        let what = match failure {
            Failure::Interrupted => return interrupted(),
            Failure::Unreachable(why) => format!("could not be reached: {why}"),
            Failure::TimedOut(limit) => {
                format!("timed out after {limit:?}; raise `timeout` under [judge]")
            }
            Failure::TooLong(limit) => {
                format!("sent more than {limit} bytes; raise `output-bytes` under [limits]")
            }
        };
        fault!(Judge, "the judge at {} {what}", self.endpoint.address())
    }
}

impl Backend for ApiJudge {
    fn send(&self, request: &Request, cost: &mut f64) -> Result<Reply, TrialError> {
        loop {
            let mut body = self.dialect.body(&self.model, request);
            let tried = self.optional.iter().map(|one| (one, one.refused.load(Ordering::Relaxed)));
            let sent: Vec<_> = tried.filter(|(field, index)| *index < field.names.len()).collect();
            sent.iter().for_each(|(field, index)| body[field.names[*index]] = field.value.into());
            let input = body.to_string().len() as u64 / BYTES_PER_TOKEN;
            let bill = || *cost += self.cost(Tokens { input, ..Tokens::default() });
            let response = self.endpoint.post(&body, request.cancel, bill);
            let response = response.map_err(|failure| self.failure(failure))?;
            if (200..300).contains(&response.status) {
                let answer: Value = serde_json::from_str(&response.body).unwrap_or_default();
                let output = response.body.len() as u64 / BYTES_PER_TOKEN;
                let estimate = Tokens { input, output, ..Tokens::default() };
                *cost += self.cost(self.dialect.tokens(&answer["usage"]).unwrap_or(estimate));
                if !answer.is_object() || !answer["error"].is_null() {
                    return Ok(Reply::Unusable(format!("it is {}", self.complaint(&response))));
                }
                if let Some(words) = self.dialect.declined(&answer) {
                    return Err(fault!(
                        Judge,
                        "the judge's model refused to grade this: \"{}\"; reword the criteria, or \
                         choose another `model` under [judge]",
                        excerpt(words)
                    ));
                }
                return Ok(self.dialect.reply(&answer));
            }
            let is_named = |(field, _): &(&Optional, usize)| {
                field.names.iter().any(|name| response.body.contains(name))
            };
            let named =
                sent.into_iter().find(is_named).filter(|_| matches!(response.status, 400 | 422));
            let (field, index) = named.ok_or_else(|| self.refusal(&response))?;
            field.refused.fetch_max(index + 1, Ordering::Relaxed);
        }
    }

    fn profile(&self) -> Profile {
        let description = format!("{} {}", self.dialect.names().kind, self.model);
        let secrets = self.key.iter().map(|key| (self.key_env.clone(), key.clone())).collect();
        Profile { description, cost_is_known: self.price.is_some(), secrets }
    }
}

/// CI systems set a secret that does not exist to the empty string.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_taken_as_people_write_it() {
        let url = |dialect: Dialect, base| dialect.url(base).map(String::from);
        for base in ["http://h:1", "http://h:1/v1/", "http://h:1/v1/messages"] {
            assert_eq!(url(Dialect::Anthropic, base).unwrap(), "http://h:1/v1/messages");
        }
        for base in ["http://h:1/", "http://h:1/v1", "http://h:1/v1/chat/completions"] {
            assert_eq!(url(Dialect::OpenAi, base).unwrap(), "http://h:1/v1/chat/completions");
        }
        let gateway = url(Dialect::OpenAi, "https://h/ai?version=2");
        assert_eq!(gateway.unwrap(), "https://h/ai/chat/completions?version=2");
        assert_eq!(url(Dialect::OpenAi, "localhost:8080"), None);
    }
}
