//! A ChatGPT subscriber's `auth.json`, and the arguments that choose another provider.

use std::path::Path;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::model::{Cause, TrialError};
use serde_json::Value;

use crate::failure;
use crate::login::{Login, SavedLogin};

const OTHER_PROVIDERS: [&str; 3] = ["model_provider=", "openai_base_url=", "--oss"];
/// The name that each is redacted under, and where it is in the file.
const SECRETS: [(&str, &str); 3] = [
    ("OPENAI_API_KEY", "/OPENAI_API_KEY"),
    ("CODEX_ACCESS_TOKEN", "/tokens/access_token"),
    ("CODEX_ID_TOKEN", "/tokens/id_token"),
];

pub const LOGIN: Login = Login {
    reads_every_key: true,
    saved,
    goes_elsewhere: |agent, _| {
        let args = agent.args.concat().replace(' ', "");
        OTHER_PROVIDERS.iter().any(|arg| args.contains(arg))
    },
    side_request_may_come_first: false,
    ..Login::API_KEY
};

fn saved() -> Result<Option<SavedLogin>, Diagnostic> {
    let Some(home) = std::env::var_os("CODEX_HOME") else { return Ok(None) };
    let path = Path::new(&home).join("auth.json");
    let unreadable = |error: &dyn std::fmt::Display| {
        mistake!("cannot read {}: {error}", path.display())
            .remedy("run `codex login` again, or set CODEX_API_KEY")
    };
    let mut file: Value = match std::fs::read(&path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(&error)),
    };
    // A refresh token works once, so a trial that used it would log out the user and every other trial.
    if let Some(token) = file.pointer_mut("/tokens/refresh_token") {
        *token = "".into();
    }
    let text = |pointer| Some(file.pointer(pointer)?.as_str()?.to_owned());
    Ok(Some(SavedLogin {
        api_key: text("/OPENAI_API_KEY"),
        secrets: SECRETS.iter().filter_map(|(name, at)| Some((*name, text(at)?))).collect(),
        base_url: "https://chatgpt.com",
        explain,
        file,
    }))
}

/// When its login is rejected, Codex reports only that it could not renew it.
fn explain(error: TrialError) -> TrialError {
    let message = error.message.to_lowercase();
    if !["/oauth/token", "refresh token"].iter().any(|it| message.contains(it)) {
        return error;
    }
    let expired = "Codex's login has expired or was revoked, and a trial may not renew it";
    failure::reported_error(Cause::Auth, expired, "run `codex` once, or `codex login`")
}
