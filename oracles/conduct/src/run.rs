//! `run`. It proposes no damage, since the host reruns the command on the undone state.

use std::collections::BTreeMap;

use redfirst_oracle::protocol::Command;
use redfirst_oracle::select::wording::{clip, tail};
use redfirst_oracle::select::{Reading, clean_path};
use redfirst_oracle::{Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::regex;

#[derive(Deserialize, JsonSchema)]
pub struct Run {
    /// Run by `sh -c`, confined, on the final state of the workspace.
    command: String,
    /// The exit code that it must have.
    #[serde(default)]
    exit: u8,
    /// A regex that its stdout must match.
    stdout: Option<String>,
    /// A regex that its stderr must match.
    stderr: Option<String>,
    /// Further variables.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Its input.
    #[serde(default)]
    stdin: String,
    /// A project folder, such as hidden tests, to lay over the workspace first.
    overlay: Option<String>,
}

impl Oracle for Run {
    const NAME: &str = "run";
    const SUMMARY: &str = "A command, run on the final state, exits and prints as described.";
    const SHORTHAND: Option<&str> = Some("command");

    fn prepare(&self) -> Result<Plan, String> {
        if self.command.trim().is_empty() || self.command.contains('\0') {
            return Err("`command`: give a command for the shell".into());
        }
        regex("stdout", self.stdout.as_ref())?;
        regex("stderr", self.stderr.as_ref())?;
        if let Some(name) = self.env.keys().find(|it| it.is_empty() || it.contains(['=', '\0'])) {
            return Err(format!("`env`: \"{name}\" cannot be the name of a variable"));
        }
        let command = Command {
            script: self.command.clone(),
            env: self.env.clone(),
            stdin: self.stdin.clone(),
            overlay: self.overlay.as_ref().map(|path| clean_path("overlay", path)).transpose()?,
        };
        Ok(Plan { command: Some(command), ..Plan::default() })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let record = evidence.command()?;
        let command = clip(&self.command.trim().replace('\n', "; "), 80);
        let exited = format!("`{command}` exited {}", record.exit_code);
        if record.exit_code != i32::from(self.exit) {
            let (stdout, stderr) = (tail("stdout", &record.stdout), tail("stderr", &record.stderr));
            return Ok(Finding::fail(format!("{exited}, not {}{stdout}{stderr}", self.exit)));
        }
        let streams =
            [("stdout", &self.stdout, record.stdout), ("stderr", &self.stderr, record.stderr)];
        for (name, pattern, mut text) in streams {
            let Some(regex) = regex(name, pattern.as_ref())? else { continue };
            if regex.reading() == Reading::Clean {
                text = text.replace("\r\n", "\n");
            }
            if regex.matches(&text).next().is_none() {
                let (pattern, shown) = (regex.written(), tail(name, &text));
                let shown = if shown.is_empty() { "; it is empty" } else { &shown };
                let problem = format!("its {name} does not match /{pattern}/{shown}");
                return Ok(Finding::fail(format!("{exited}, but {problem}")));
            }
        }
        Ok(Finding::pass(exited))
    }
}
