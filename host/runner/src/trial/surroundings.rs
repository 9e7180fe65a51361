//! The surroundings that a trial's steps, agent and commands have in common.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use redfirst_core::documents::{Stubs, Trial};
use redfirst_core::evidence::CommandRun;
use redfirst_core::model::{Cause, TrialError};
use redfirst_core::shell::{Slip, guarded};
use redfirst_core::suite::Step;
use redfirst_sandbox::confine::next_port;
use redfirst_sandbox::confine::{Bounds, Ending, Launch, Policy, Sandbox};
use redfirst_sandbox::limits::Meter;
use redfirst_sandbox::workspace::{Slot, Staged, StubLog};

use super::fault::{last_words, record_of, require_no_excess};
use super::scripts::Ran;
use crate::trial::Site;

pub struct Surroundings<'a> {
    site: Site<'a>,
    pub env: BTreeMap<String, String>,
    pub policy: Policy,
    pub bounds: Bounds,
    /// It holds each program to the limits of a trial, and `meter` says which was passed.
    pub sandbox: Sandbox,
    pub meter: Arc<Meter>,
    pub workspace: PathBuf,
    pub subject: Staged,
    pub stubs: Option<StubLog>,
    /// The hosts that the proxy refused to the commands so far.
    pub refused: Vec<String>,
}

pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl<'a> Surroundings<'a> {
    /// Starts the clock, and gives the slot a new HOME, temp folder and stubs.
    pub fn new(site: Site<'a>, slot: &Slot, trial: &Trial) -> Result<Self, TrialError> {
        let Site { workspaces, planned } = site;
        let (sandbox, scenario) = (workspaces.sandbox()?, &planned.scenario);
        let provision = workspaces.provision(planned);
        let subject = workspaces.subject(planned, slot)?;
        slot.renew_home()?;
        let is_locale =
            |name: &str| name == "LANG" || name == "LANGUAGE" || name.starts_with("LC_");
        let callers = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut env: BTreeMap<_, _> = callers.filter(|(name, _)| is_locale(name)).collect();
        env.extend(sandbox.basic_env(&slot.home(), &slot.temp()));
        let basics = [
            // zsh ignores TMPDIR, and keeps its heredocs here.
            ("TMPPREFIX", text_of(&slot.temp().join("zsh"))),
            // The agent's `date` must agree with `{{today}}`, on every shard.
            ("TZ", "UTC".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", text_of(slot.path())),
        ];
        env.extend(basics.map(|(name, value)| (name.to_owned(), value)));
        env.extend(provision.into_iter().flat_map(|it| it.env.clone()));
        env.extend(scenario.env.clone());
        env.insert("REDFIRST_SUBJECT".into(), text_of(subject.path()));
        let loopback = slot.loopback.lock().clone();
        env.insert(
            "REDFIRST_PORT".into(),
            loopback.as_ref().map_or_else(next_port, |it| it.port).to_string(),
        );
        env.insert("REDFIRST_TRIAL".into(), trial.number.to_string());
        env.insert("REDFIRST_SEED".into(), trial.seed.to_string());
        let mut policy = provision.map(|it| it.policy.clone()).unwrap_or_default();
        policy.read.push(subject.path().to_owned());
        policy.write.extend(slot.writable());
        policy.loopback = loopback;
        policy.hosts.extend(scenario.allow_hosts.iter().cloned());
        let install = || StubLog::install(slot, &scenario.stubs, sandbox.own_program());
        let stubs = (!scenario.stubs.is_empty()).then(install).transpose()?;
        if let Some(stubs) = &stubs {
            let path = env.entry("PATH".into()).or_default();
            path.insert_str(0, &format!("{}:", text_of(&stubs.programs)));
            policy.read.push(stubs.readable.clone());
            policy.write.push(stubs.writable.clone());
        }
        let mut folders = slot.writable();
        folders.extend(stubs.iter().map(|stubs| stubs.writable.clone()));
        let meter = Arc::new(workspaces.meter(planned, slot, folders)?);
        let bounds = Bounds {
            // A century stands in for a timeout too long to add to the clock.
            deadline: Instant::now()
                + scenario.timeout.min(std::time::Duration::from_secs(1 << 32)),
            max_output: workspaces.limits.output_bytes,
            cancel: workspaces.cancel.clone(),
        };
        Ok(Self {
            site,
            env,
            policy,
            bounds,
            sandbox: sandbox.metered(meter.clone()),
            meter,
            workspace: slot.workspace(),
            subject,
            stubs,
            refused: Vec::new(),
        })
    }

    /// Runs a script in the workspace, confined. `what` names it in a sentence.
    pub fn run(
        &mut self,
        what: &str,
        script: &str,
        more_env: impl IntoIterator<Item = (String, String)>,
        stdin: &str,
    ) -> Result<Ran, TrialError> {
        let env = self.env.clone().into_iter().chain(more_env).collect();
        let script = String::from_utf8_lossy(&guarded(script.as_bytes())).into_owned();
        let launch = Launch::shell(&script, env, self.workspace.clone(), self.policy.clone());
        let mut finished = self.sandbox.run(&launch, stdin.as_bytes(), &self.bounds)?;
        self.refused.extend(finished.refused.iter().cloned());
        require_no_excess(what, &self.meter)?;
        let redactor = &self.site.workspaces.redactor;
        let slip =
            Slip::take_from(&mut finished.stderr, matches!(finished.ending, Ending::Exited(0)));
        Ok(Ran {
            record: record_of(what, &finished, self.site.planned.scenario.timeout, redactor)?,
            slip: slip.map(|slip| Slip { text: redactor.text(&slip.text), ..slip }),
        })
    }

    /// Redacted.
    pub fn stub_calls(&self) -> std::io::Result<Stubs> {
        let Site { workspaces, planned } = self.site;
        let Some(log) = &self.stubs else { return Ok(Stubs::default()) };
        let mut calls = log.calls(workspaces.limits.output_bytes)?;
        let words = calls.iter_mut().flat_map(|call| &mut call.args);
        words.for_each(|word| *word = workspaces.redactor.text(&word));
        Ok(Stubs { declared: planned.scenario.stubs.keys().cloned().collect(), calls })
    }

    /// Runs the scenario's steps up to the first that fails, and adds each to `runs`.
    pub fn run_steps(&mut self, runs: &mut Vec<CommandRun>) -> Result<(), TrialError> {
        self.run_in_order("step", &self.site.planned.scenario.steps, runs)
    }

    pub(super) fn run_in_order(
        &mut self,
        noun: &str,
        steps: &[Step],
        runs: &mut Vec<CommandRun>,
    ) -> Result<(), TrialError> {
        let scenario = &self.site.planned.scenario;
        for (number, step) in (1..).zip(steps) {
            let name =
                format!("{noun} {}", step.name.clone().unwrap_or_else(|| format!("{number}")));
            for record in step.rounds(&scenario.setup) {
                let fields = record.into_iter().flatten().map(setup_variable);
                let ran = self.run(&name, &step.run, fields, "")?;
                let Ran { record, slip } = &ran;
                let (place, code) = (&step.place, record.exit_code);
                let exited =
                    || format!("{name} ({place}) exited {code}{}", last_words(&record.stderr));
                let slipped = |slip: &Slip| format!("{name} ({}): {}", step.place, slip.message());
                let failure = (code != 0).then(exited).or_else(|| slip.as_ref().map(slipped));
                runs.push(ran.stored(name.clone(), None));
                failure
                    .map_or(Ok(()), |message| Err(TrialError::new(Cause::StepFailed, message)))?;
            }
        }
        self.stubs.iter().try_for_each(StubLog::clear).map_err(Into::into)
    }
}

fn setup_variable((field, value): (&String, &String)) -> (String, String) {
    let name = field.to_uppercase().replace(|c: char| !c.is_alphanumeric(), "_");
    (format!("SETUP_{name}"), value.clone())
}
