//! An agent's credentials and endpoint, and who pays.

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::{Billing, is_placeholder};
use redfirst_core::model::TrialError;
use redfirst_core::suite::{Agent, Provider};
use url::Url;

use super::traffic::is_api_error;
use crate::login::{Env, Login, SUBSCRIPTION_TOKEN, SavedLogin, credential_variables, value};

#[derive(Debug)]
pub struct ModelAccess {
    pub provider: Provider,
    pub login: &'static Login,
    /// The credentials and endpoint, from the agent's `env` or else the caller's.
    pub variables: Env,
    /// Used only when no variable is set.
    pub saved: Option<SavedLogin>,
}

impl ModelAccess {
    /// Returns None if the agent calls no provider that we know of.
    pub fn of(
        agent: &Agent,
        login: &'static Login,
        agent_env: &Env,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(provider) = agent.provider() else { return Ok(None) };
        let names = login.variables(agent).chain([provider.base_url_variable()]);
        let find = |name: &str| {
            let value = agent_env.get(name).cloned().or_else(|| std::env::var(name).ok());
            Some((name.to_owned(), value.filter(|value| !value.is_empty())?))
        };
        let variables: Env = names.filter_map(find).collect();
        let saved = if variables.is_empty() { (login.saved)()? } else { None };
        let access = Self { provider, login, variables, saved };
        access.base_url(&access.variables)?;
        Ok(Some(access))
    }

    /// None means the provider's default.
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
        let has_token = value(env, SUBSCRIPTION_TOKEN).is_some();
        if self.keys(env).next().is_some() {
            Billing::Api
        } else if self.saved.is_some() || has_token && self.provider == Provider::Anthropic {
            Billing::Subscription
        } else {
            Billing::Unknown
        }
    }

    /// Each API key, with the name that it is redacted under.
    pub(super) fn keys<'a>(&'a self, env: &'a Env) -> impl Iterator<Item = (&'a str, &'a str)> {
        let saved = self.saved.as_ref().and_then(|saved| saved.api_key.as_deref());
        let names = self.provider.key_variables().iter();
        let set = names.filter_map(|name| Some((*name, value(env, name)?)));
        set.chain(saved.map(|key| (self.provider.key_variable(), key)))
    }

    /// Lets a saved login reword an API error, for instance to say that the login has expired.
    pub fn explain(&self, error: TrialError) -> TrialError {
        match &self.saved {
            Some(saved) if is_api_error(error.cause) => (saved.explain)(error),
            _ => error,
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = (String, String)> {
        let set = credential_variables(self.provider)
            .filter_map(|name| Some((name, value(&self.variables, name)?)));
        let saved = self.saved.iter().flat_map(|it| &it.secrets).map(|(name, it)| (*name, &**it));
        let real = set.chain(saved).filter(|(_, value)| !is_placeholder(value));
        real.map(|(name, value)| (name.into(), value.into()))
    }
}

/// Whether `env` has a real credential, as opposed to a placeholder.
pub fn holds_credential(env: &Env) -> bool {
    let names = Provider::ALL.into_iter().flat_map(credential_variables);
    let mut values = names.filter_map(|name| value(env, name));
    values.any(|value| !is_placeholder(value) && !value.contains("-redfirst-"))
}
