//! Trying each thing that a run depends on.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redfirst_agents::{AgentRegistry, Driver};
use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::files::Scratch;
use redfirst_core::suite::Agent;
use redfirst_oracle::cache_folder;
use redfirst_sandbox::confine::{BACKENDS, Backend, Bounds, Ending, Launch, Policy, Sandbox};
use redfirst_sandbox::limits::bytes_in;
use serde::Serialize;

use super::rehearsal::rehearse;

const VERSION_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct Health {
    format: u32,
    /// The back end that a run would use.
    pub(super) sandbox: Option<Backend>,
    pub(super) backends: Vec<BackendHealth>,
    pub(super) git: Program,
    pub(super) agents: Vec<AgentHealth>,
    pub(super) cache: Cache,
}

/// Both are absent if all is well.
#[derive(Default, Serialize)]
pub struct Trouble {
    pub problem: Option<String>,
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct BackendHealth {
    pub name: Backend,
    pub enforced: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    pub trouble: Trouble,
}

#[derive(Default, Serialize)]
pub struct Program {
    pub path: Option<String>,
    pub version: Option<String>,
    #[serde(flatten)]
    pub trouble: Trouble,
}

#[derive(Serialize)]
pub struct AgentHealth {
    pub name: String,
    #[serde(flatten)]
    pub program: Program,
    /// Whether each variable is set.
    pub credentials: BTreeMap<&'static str, bool>,
}

#[derive(Serialize)]
pub struct Cache {
    pub path: Option<String>,
    pub bytes: u64,
    #[serde(flatten)]
    pub trouble: Trouble,
}

impl From<Diagnostic> for Trouble {
    fn from(Diagnostic { message, remedy, .. }: Diagnostic) -> Self {
        Self { problem: Some(message), fix: remedy }
    }
}

impl Health {
    /// Outside a project there is no `root`, and so nothing to hide but the cache.
    pub fn examine(root: Option<&Path>, agents: &[Agent], registry: &AgentRegistry) -> Self {
        let root = root.unwrap_or(Path::new("/nonexistent"));
        let probe = |backend| Sandbox::probe(Some(backend), root, cache_folder().as_slice());
        let probed: Vec<_> = BACKENDS.iter().copied().map(probe).collect();
        let best = probed.iter().flatten().next();
        // Programs are only ever started confined. With no sandbox they are just looked for.
        let finder = best.is_none().then(|| probe(Backend::None).ok()).flatten();
        let clinic = best.or(finder.as_ref()).map(|sandbox| Clinic { sandbox, root, registry });
        let backend = |(name, probed): (&Backend, &Result<Sandbox, Diagnostic>)| BackendHealth {
            name: *name,
            enforced: probed.as_ref().ok().map(Sandbox::enforced),
            trouble: probed.as_ref().err().cloned().map(Trouble::from).unwrap_or_default(),
        };
        Self {
            format: 1,
            sandbox: best.map(Sandbox::backend),
            backends: BACKENDS.iter().zip(&probed).map(backend).collect(),
            git: clinic.as_ref().map(Clinic::git).unwrap_or_default(),
            agents: agents.iter().filter_map(|agent| clinic.as_ref()?.agent(agent)).collect(),
            cache: cache(),
        }
    }

    /// A missing agent is no obstacle: a project may have no use for it.
    pub fn is_ready(&self) -> bool {
        self.sandbox.is_some() && self.git.trouble.problem.is_none()
    }
}

pub(super) struct Clinic<'a> {
    pub sandbox: &'a Sandbox,
    pub root: &'a Path,
    pub registry: &'a AgentRegistry,
}

impl Clinic<'_> {
    fn git(&self) -> Program {
        let remedy = "install it and put its folder on PATH, or name it by its full path";
        match self.sandbox.locate("git", &Policy::default(), remedy) {
            Ok(path) => self.program(&path, Vec::new()),
            Err(obstacle) => Program { trouble: obstacle.into(), ..Program::default() },
        }
    }

    fn agent(&self, agent: &Agent) -> Option<AgentHealth> {
        let descriptor = self.registry.descriptor(agent)?;
        let mut program = match Driver::new(agent, self.registry, self.root, self.sandbox) {
            // Nothing says that it knows `--version`.
            Ok(driver) if !descriptor.profile.is_preset => Program {
                path: Some(driver.program()?.0.display().to_string()),
                ..Program::default()
            },
            Ok(driver) => driver.program().map(|(path, read)| self.program(path, read))?,
            Err(obstacle) => Program { trouble: obstacle.into(), ..Program::default() },
        };
        let is_confined = self.sandbox.backend() != Backend::None;
        let can_rehearse =
            is_confined && agent.provider().is_some() && program.trouble.problem.is_none();
        if let Some(version) = program.version.as_ref().or(program.path.as_ref())
            && can_rehearse
            && let Err(mut obstacle) = rehearse(agent, self.registry, self.root, self.sandbox)
        {
            obstacle.message =
                format!("{version} does not start in the sandbox: {}", obstacle.message);
            program.trouble = obstacle.into();
        }
        if program.trouble.problem.is_none() {
            let missing = |(name, remedy): &(&str, &str)| {
                self.sandbox.locate(name, &Policy::default(), remedy).err()
            };
            program.trouble =
                descriptor.needs.iter().find_map(missing).map(Trouble::from).unwrap_or_default();
        }
        let is_set = |name: &str| {
            agent.env.contains_key(name) || std::env::var_os(name).is_some_and(|it| !it.is_empty())
        };
        let credentials =
            descriptor.login.variables(agent).map(|name| (name, is_set(name))).collect();
        Some(AgentHealth { name: agent.name.clone(), program, credentials })
    }

    fn program(&self, path: &Path, read: Vec<PathBuf>) -> Program {
        let shown = path.display().to_string();
        let is_confined = self.sandbox.backend() != Backend::None;
        let (version, trouble) = match is_confined.then(|| self.version(path, read)).transpose() {
            Ok(version) => (version, Trouble::default()),
            Err(error) => {
                let obstacle = mistake!("{shown} fails in the sandbox: {error}");
                (None, obstacle.remedy("add the folders that it needs to `expose`").into())
            }
        };
        Program { path: Some(shown), version, trouble }
    }

    fn version(&self, program: &Path, read: Vec<PathBuf>) -> io::Result<String> {
        let scratch = Scratch::new()?;
        let cwd = self.sandbox.folder_in(&scratch, "home")?;
        let (env, args) = (self.sandbox.basic_env(&cwd, &cwd), vec!["--version".into()]);
        let policy = Policy { read, write: vec![cwd.clone()], ..Policy::default() };
        let launch = Launch { program: program.into(), args, env, cwd, policy };
        let finished = self.sandbox.run(&launch, &[], &Bounds::within(VERSION_PATIENCE))?;
        let [stdout, stderr] =
            [&finished.stdout, &finished.stderr].map(|it| String::from_utf8_lossy(it));
        match finished.ending {
            Ending::Exited(0) => Ok(stdout.lines().next().unwrap_or_default().into()),
            Ending::TimedOut => Err(io::Error::other("it did not answer `--version` in time")),
            _ => Err(io::Error::other(stderr.trim().lines().last().unwrap_or("it gave no reason"))),
        }
    }
}

fn cache() -> Cache {
    let folder = cache_folder();
    let problem = match &folder {
        Some(folder) => {
            let nearest = folder.ancestors().find(|above| above.exists()).unwrap_or(folder);
            let failure = tempfile::tempfile_in(nearest).err();
            failure.map(|error| format!("cannot write to {}: {error}", nearest.display()))
        }
        None => Some("there is no home folder to keep it in".into()),
    };
    let fix = "set XDG_CACHE_HOME to a folder of your own, or every run compiles its oracles anew";
    Cache {
        path: folder.as_ref().map(|folder| folder.display().to_string()),
        bytes: bytes_in(folder.as_slice()),
        trouble: Trouble { fix: problem.is_some().then(|| fix.into()), problem },
    }
}
