//! A judge that is the user's own program. It runs as they would run it: in the project, with their
//! environment, unconfined.

use std::path::Path;

use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::model::{TrialError, trial_error};
use redfirst_core::suite::JudgeConfig;
use redfirst_sandbox::confine::{Backend, Ending, Launch, Policy, Sandbox};

use super::api::env_value;
use super::request::{
    JudgeBackend, JudgeInfo, JudgeRequest, Reply, RequestLimits, excerpt, interrupted,
};

pub(super) struct CommandJudge {
    script: String,
    launch: Launch,
    /// It confines nothing, but it kills every process that the command leaves behind.
    supervisor: Sandbox,
    limits: RequestLimits,
    key_env: Option<String>,
}

impl CommandJudge {
    pub(super) fn new(
        script: &str,
        config: &JudgeConfig,
        root: &Path,
        limits: RequestLimits,
    ) -> Result<Self, Diagnostic> {
        let env = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Ok(Self {
            script: script.into(),
            launch: Launch::shell(script, env.collect(), root.into(), Policy::default()),
            supervisor: Sandbox::probe(Some(Backend::None), root, &[])?,
            limits,
            key_env: config.key_env.clone(),
        })
    }
}

impl JudgeBackend for CommandJudge {
    fn send(&self, request: &JudgeRequest, _: &mut f64) -> Result<Reply, TrialError> {
        let failure = |what| trial_error!(Judge, "the judge's command {what}");
        let RequestLimits { timeout, output_bytes, .. } = self.limits;
        let bounds = self.limits.bounds_from_now();
        let finished = self.supervisor.run(&self.launch, request.json().as_bytes(), &bounds);
        let finished =
            finished.map_err(|error| failure(format!("could not be started: {error}")))?;
        let stderr = String::from_utf8_lossy(&finished.stderr);
        // A traceback gives its reason last.
        let last_line = stderr.lines().rfind(|line| !line.trim().is_empty());
        let reason = last_line.map_or_else(String::new, |line| format!(": {}", excerpt(line)));
        Err(match finished.ending {
            Ending::Exited(0) => {
                return Ok(Reply::Text(String::from_utf8_lossy(&finished.stdout).into_owned()));
            }
            Ending::Cancelled => interrupted(),
            Ending::Exited(code) => failure(format!("exited with {code}{reason}")),
            Ending::Signalled(signal) => failure(format!("was killed by signal {signal}{reason}")),
            Ending::TimedOut => {
                failure(format!("timed out after {timeout:?}; raise `timeout` under [judge]"))
            }
            Ending::OutputLimit => failure(format!(
                "printed more than {output_bytes} bytes; raise `output-bytes` under [limits]"
            )),
        })
    }

    fn info(&self) -> JudgeInfo {
        const MAX_SHOWN_CHARS: usize = 40;
        let script = excerpt(&self.script);
        let is_short = script.chars().count() <= MAX_SHOWN_CHARS;
        let description = if is_short { format!("command `{script}`") } else { "command".into() };
        let secrets = self.key_env.iter().filter_map(|name| Some((name.clone(), env_value(name)?)));
        JudgeInfo { description, cost_is_known: true, secrets: secrets.collect() }
    }
}
