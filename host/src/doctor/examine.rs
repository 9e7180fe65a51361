//! Checks each thing that a run depends on.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redfirst_agents::{AgentRegistry, Driver};
use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::Billing;
use redfirst_core::files::Scratch;
use redfirst_core::suite::{Agent, Config};
use redfirst_oracle::cache_folder;
use redfirst_sandbox::confine::{BACKENDS, Backend, Bounds, Ending, Launch, Policy, Sandbox};
use redfirst_sandbox::limits::bytes_in;
use serde::Serialize;

use super::live::{LiveHealth, ask_model};
use super::smoke_test::smoke_test;

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct Health {
    /// The back end that a run would use.
    pub(super) sandbox: Option<Backend>,
    pub(super) backends: Vec<BackendHealth>,
    pub(super) git: ProgramHealth,
    pub(super) agents: Vec<AgentHealth>,
    pub(super) cache: CacheHealth,
    /// The result of `--live`.
    pub(super) live: Option<LiveHealth>,
}

/// A problem and its fix. Both are None if all is well.
#[derive(Default, Serialize)]
pub struct Diagnosis {
    pub problem: Option<String>,
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct BackendHealth {
    pub name: Backend,
    pub enforced: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

#[derive(Default, Serialize)]
pub struct ProgramHealth {
    pub path: Option<String>,
    pub version: Option<String>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

#[derive(Serialize)]
pub struct AgentHealth {
    pub name: String,
    #[serde(flatten)]
    pub program: ProgramHealth,
    /// Whether each variable is set.
    pub credentials: BTreeMap<&'static str, bool>,
    /// Where its model's requests go.
    pub endpoint: Option<String>,
    pub billing: Option<Billing>,
    /// Whether the project declares it, or uses it by default.
    #[serde(skip)]
    pub is_wanted: bool,
}

#[derive(Serialize)]
pub struct CacheHealth {
    pub path: Option<String>,
    pub bytes: u64,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

impl From<Diagnostic> for Diagnosis {
    fn from(Diagnostic { message, remedy, .. }: Diagnostic) -> Self {
        Self { problem: Some(message), fix: remedy }
    }
}

impl Health {
    /// `root` is None outside a project. The sandbox then has only the cache to hide.
    pub fn examine(
        root: Option<&Path>,
        config: &Config,
        registry: &AgentRegistry,
        live: Option<&Agent>,
    ) -> Self {
        let root = root.unwrap_or(Path::new("/nonexistent"));
        let probe = |backend| Sandbox::probe(Some(backend), root, cache_folder().as_slice());
        let probed: Vec<_> = BACKENDS.iter().copied().map(probe).collect();
        let best = probed.iter().flatten().next();
        // Programs are only started inside a sandbox. If none works, they are located but not run.
        let unconfined = if best.is_none() { probe(Backend::None).ok() } else { None };
        let checker =
            best.or(unconfined.as_ref()).map(|sandbox| Checker { sandbox, root, registry });
        let backend = |(name, probed): (&Backend, &Result<Sandbox, Diagnostic>)| BackendHealth {
            name: *name,
            enforced: probed.as_ref().ok().map(Sandbox::enforced),
            diagnosis: probed.as_ref().err().cloned().map(Diagnosis::from).unwrap_or_default(),
        };
        Self {
            sandbox: best.map(Sandbox::backend),
            backends: BACKENDS.iter().zip(&probed).map(backend).collect(),
            git: checker.as_ref().map(Checker::git).unwrap_or_default(),
            agents: config
                .agents
                .values()
                .filter_map(|agent| checker.as_ref()?.agent(agent, config))
                .collect(),
            cache: cache(),
            live: live
                .zip(checker.as_ref().filter(|it| it.is_confined()))
                .map(|(agent, checker)| ask_model(checker, agent)),
        }
    }

    /// A missing agent does not count, since a project may not use it.
    pub fn is_ready(&self) -> bool {
        self.sandbox.is_some()
            && self.git.diagnosis.problem.is_none()
            && self.live.iter().all(|it| it.diagnosis.problem.is_none())
    }
}

pub struct Checker<'a> {
    pub sandbox: &'a Sandbox,
    pub root: &'a Path,
    pub registry: &'a AgentRegistry,
}

impl Checker<'_> {
    fn is_confined(&self) -> bool {
        self.sandbox.backend() != Backend::None
    }

    fn git(&self) -> ProgramHealth {
        let remedy = "install it and put its folder on PATH, or name it by its full path";
        match self.sandbox.locate("git", &Policy::default(), remedy) {
            Ok(path) => self.program(&path, Vec::new()),
            Err(error) => ProgramHealth { diagnosis: error.into(), ..ProgramHealth::default() },
        }
    }

    fn agent(&self, agent: &Agent, config: &Config) -> Option<AgentHealth> {
        let descriptor = self.registry.descriptor(agent)?;
        let driver = Driver::new(agent, self.registry, self.root, self.sandbox);
        let (endpoint, billing) = driver.as_ref().ok().and_then(Driver::endpoint).unzip();
        let mut program = match driver {
            // A custom agent may not support `--version`.
            Ok(driver) if !descriptor.profile.is_preset => ProgramHealth {
                path: Some(driver.program()?.0.display().to_string()),
                ..ProgramHealth::default()
            },
            Ok(driver) => driver.program().map(|(path, read)| self.program(path, read))?,
            Err(error) => ProgramHealth { diagnosis: error.into(), ..ProgramHealth::default() },
        };
        if let Some(version) = program.version.as_ref().or(program.path.as_ref())
            && self.is_confined()
            && agent.provider().is_some()
            && program.diagnosis.problem.is_none()
            && let Err(mut error) = smoke_test(self, agent)
        {
            error.message = format!("{version} {}", error.message);
            program.diagnosis = error.into();
        }
        if program.diagnosis.problem.is_none() {
            let missing = |(name, remedy): &(&str, &str)| {
                self.sandbox.locate(name, &Policy::default(), remedy).err()
            };
            program.diagnosis =
                descriptor.needs.iter().find_map(missing).map(Diagnosis::from).unwrap_or_default();
        }
        let is_set = |name: &str| {
            agent.env.contains_key(name) || std::env::var_os(name).is_some_and(|it| !it.is_empty())
        };
        let credentials =
            descriptor.login.variables(agent).map(|name| (name, is_set(name))).collect();
        let is_wanted = agent.name == config.default_agent || !agent.place.file.is_empty();
        Some(AgentHealth {
            name: agent.name.clone(),
            program,
            credentials,
            endpoint,
            billing,
            is_wanted,
        })
    }

    fn program(&self, path: &Path, read: Vec<PathBuf>) -> ProgramHealth {
        let shown = path.display().to_string();
        let (version, diagnosis) =
            match self.is_confined().then(|| self.version(path, read)).transpose() {
                Ok(version) => (version, Diagnosis::default()),
                Err(error) => {
                    let error = mistake!("{shown} fails in the sandbox: {error}");
                    (None, error.remedy("add the folders that it needs to `expose`").into())
                }
            };
        ProgramHealth { path: Some(shown), version, diagnosis }
    }

    fn version(&self, program: &Path, read: Vec<PathBuf>) -> io::Result<String> {
        let scratch = Scratch::new()?;
        let cwd = self.sandbox.folder_in(&scratch, "home")?;
        let (env, args) = (self.sandbox.basic_env(&cwd, &cwd), vec!["--version".into()]);
        let policy = Policy { read, write: vec![cwd.clone()], ..Policy::default() };
        let launch = Launch { program: program.into(), args, env, cwd, policy };
        let finished = self.sandbox.run(&launch, &[], &Bounds::within(VERSION_TIMEOUT))?;
        let [stdout, stderr] =
            [&finished.stdout, &finished.stderr].map(|it| String::from_utf8_lossy(it));
        match finished.ending {
            Ending::Exited(0) => Ok(stdout.lines().next().unwrap_or_default().into()),
            Ending::TimedOut => Err(io::Error::other("it did not answer `--version` in time")),
            _ => Err(io::Error::other(stderr.trim().lines().last().unwrap_or("it gave no reason"))),
        }
    }
}

fn cache() -> CacheHealth {
    let folder = cache_folder();
    let problem = match &folder {
        Some(folder) => {
            let nearest = folder.ancestors().find(|above| above.exists()).unwrap_or(folder);
            let failure = tempfile::tempfile_in(nearest).err();
            failure.map(|error| format!("cannot write to {}: {error}", nearest.display()))
        }
        None => Some("there is no home folder to keep it in".into()),
    };
    let fix = "set XDG_CACHE_HOME to a folder of your own, or every run compiles its oracles again";
    CacheHealth {
        path: folder.as_ref().map(|folder| folder.display().to_string()),
        bytes: bytes_in(folder.as_slice()),
        diagnosis: Diagnosis { fix: problem.is_some().then(|| fix.into()), problem },
    }
}
