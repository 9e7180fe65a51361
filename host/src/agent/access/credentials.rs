//! An agent's credentials and endpoint, and who pays.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use url::Url;

use super::traffic::is_of_api;
use crate::agent::failure;
use crate::diagnostic::{Diagnostic, mistake};
use crate::evidence::{Billing, is_placeholder};
use crate::model::{Cause, TrialError};
use crate::suite::{Agent, AgentKind, Provider};

pub(super) type Env = BTreeMap<String, String>;

pub(super) const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

impl Provider {
    /// The variables that can hold an API key.
    pub(super) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::OpenAi => &["CODEX_API_KEY", "OPENAI_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        }
    }

    pub fn credentials(self) -> impl Iterator<Item = &'static str> {
        let others = ["CLAUDE_CODE_OAUTH_TOKEN", CUSTOM_HEADERS];
        let others = others.into_iter().filter(move |_| self == Self::Anthropic);
        self.keys().iter().copied().chain(others)
    }
}

impl Agent {
    /// Claude Code's own are of no use to the other programs that we know.
    pub fn credentials(&self) -> impl Iterator<Item = &'static str> {
        let provider = self.provider().into_iter();
        let is_usable = |name: &&str| !self.kind.speaks_acp() || *name != "CLAUDE_CODE_OAUTH_TOKEN";
        provider.flat_map(Provider::credentials).filter(is_usable)
    }
}

#[derive(Debug)]
pub struct Access {
    pub provider: Provider,
    /// The credentials and endpoint, from the agent's `env` or else the caller's.
    pub variables: Env,
    /// A Codex subscriber's `auth.json`, without its refresh token.
    pub login: Option<Value>,
}

impl Access {
    /// None for an agent that calls no model that we know of.
    pub fn of(agent: &Agent, agent_env: &Env) -> Result<Option<Self>, Diagnostic> {
        let Some(provider) = agent.provider() else { return Ok(None) };
        let names = agent.credentials().chain([provider.base_url_variable()]);
        let find = |name: &str| {
            let value = agent_env.get(name).cloned().or_else(|| std::env::var(name).ok());
            Some((name.to_owned(), value.filter(|value| !value.is_empty())?))
        };
        let variables: Env = names.filter_map(find).collect();
        let login = match std::env::var_os("CODEX_HOME") {
            Some(home) if agent.kind == AgentKind::Codex && variables.is_empty() => {
                read_login(&Path::new(&home).join("auth.json"))?
            }
            _ => None,
        };
        let access = Self { provider, variables, login };
        access.base_url(&access.variables)?;
        Ok(Some(access))
    }

    /// None leaves it to the provider.
    pub(super) fn base_url(&self, env: &Env) -> Result<Option<Url>, Diagnostic> {
        let variable = self.provider.base_url_variable();
        let parse = |address| {
            let url = Url::parse(address).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
            url.ok_or_else(|| {
                mistake!("{variable} is not a URL")
                    .remedy("write it as https://HOST[:PORT][/PATH], or unset it")
            })
        };
        value(env, variable).map(parse).transpose()
    }

    pub fn billing(&self, env: &Env) -> Billing {
        let has_token = value(env, "CLAUDE_CODE_OAUTH_TOKEN").is_some();
        if self.keys(env).next().is_some() {
            Billing::Api
        } else if self.login.is_some() || has_token && self.provider == Provider::Anthropic {
            Billing::Subscription
        } else {
            Billing::Unknown
        }
    }

    /// Each API key, with the name that it is redacted under.
    pub(super) fn keys<'a>(&'a self, env: &'a Env) -> impl Iterator<Item = (&'a str, &'a str)> {
        let saved = self.login.as_ref().and_then(|login| login["OPENAI_API_KEY"].as_str());
        let set = self.provider.keys().iter().filter_map(|name| Some((*name, value(env, name)?)));
        set.chain(saved.map(|key| ("OPENAI_API_KEY", key)))
    }

    /// When its login is turned down, Codex reports only that it could not renew it.
    pub fn explain(&self, error: TrialError) -> TrialError {
        let said = error.message.to_lowercase();
        let tried_to_renew = ["/oauth/token", "refresh token"].iter().any(|it| said.contains(it));

        if self.login.is_none() || !is_of_api(error.cause) || !tried_to_renew {
            return error;
        }
        let expired = "Codex's login has expired or was revoked, and a trial may not renew it";
        failure::reported(Cause::Auth, expired, "run `codex` once, or `codex login`")
    }

    pub fn secrets(&self) -> impl Iterator<Item = (String, String)> {
        let set = self.provider.credentials().map(|name| (name, value(&self.variables, name)));
        let saved = [
            ("OPENAI_API_KEY", "/OPENAI_API_KEY"),
            ("CODEX_ACCESS_TOKEN", "/tokens/access_token"),
            ("CODEX_ID_TOKEN", "/tokens/id_token"),
        ];
        let saved = saved.map(|(name, pointer)| {
            (name, self.login.as_ref().and_then(|login| login.pointer(pointer)?.as_str()))
        });
        let given = set.chain(saved).filter_map(|(name, value)| Some((name, value?)));
        given
            .filter(|(_, value)| !is_placeholder(value))
            .map(|(name, value)| (name.into(), value.into()))
    }
}

pub fn holds_credential(env: &Env) -> bool {
    let providers = [Provider::Anthropic, Provider::OpenAi, Provider::Gemini];
    let names = providers.into_iter().flat_map(Provider::credentials);
    let mut values = names.filter_map(|name| value(env, name));
    values.any(|value| !is_placeholder(value) && !value.contains("-redfirst-"))
}

pub fn value<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

/// A refresh token works once, so a trial that used it would log out the user and every other trial.
fn read_login(path: &Path) -> Result<Option<Value>, Diagnostic> {
    let unreadable = |error: &dyn std::fmt::Display| {
        mistake!("cannot read {}: {error}", path.display())
            .remedy("run `codex login` again, or set CODEX_API_KEY")
    };
    let mut login: Value = match std::fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(&error)),
    };
    if let Some(token) = login.pointer_mut("/tokens/refresh_token") {
        *token = "".into();
    }
    Ok(Some(login))
}
