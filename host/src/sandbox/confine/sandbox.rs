//! A back end that has passed its probe, ready to start programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tempfile::TempDir;

use super::backend::Enforced;
use super::control::{Network, Order};
use super::grants::{Grants, closed_to_others};
use super::platform::Method;
use super::proxy::Allowed;
use super::toolchains::installation_of;
use super::view::{Access, View};
use super::{Backend, Bounds, Finished, Launch, Policy, Running, supervisor};
use crate::diagnostic::Diagnostic;

#[derive(Debug)]
pub struct Sandbox {
    /// Absent under `Backend::None`.
    method: Option<Method>,
    grants: Grants,
    search_path: OsString,
    binary: PathBuf,
    /// Made on first use, and only if the unprivileged uid cannot reach `binary`.
    binary_copy: OnceLock<Option<(TempDir, PathBuf)>>,
}

impl Sandbox {
    pub(super) fn untried(method: Option<Method>, grants: Grants, binary: PathBuf) -> Self {
        let search_path = std::env::join_paths(&grants.toolchains.search).unwrap_or_default();
        Self { method, grants, search_path, binary, binary_copy: OnceLock::new() }
    }

    pub fn backend(&self) -> Backend {
        self.method.as_ref().map_or(Backend::None, Method::backend)
    }

    /// A sentence each on `files`, `processes`, `network` and `user`.
    pub fn enforced(&self) -> BTreeMap<String, String> {
        self.method.as_ref().map_or_else(Enforced::nothing, Method::enforced).by_topic()
    }

    /// The uid and gid that must own writable folders, if programs do not run as the caller.
    pub fn owner(&self) -> Option<(u32, u32)> {
        self.method.as_ref().and_then(Method::owner)
    }

    /// A path to this binary that programs launched from now on can run.
    pub fn own_program(&self) -> &Path {
        let copy = self.binary_copy.get_or_init(|| {
            self.owner().and_then(|_| closed_to_others(&self.binary))?;
            copy_for_everyone(&self.binary).ok()
        });
        copy.as_ref().map_or(&self.binary, |(_, copy)| copy)
    }

    pub fn search_path(&self) -> &OsStr {
        &self.search_path
    }

    /// What version managers' shims need when `HOME` is not the user's.
    pub fn toolchain_env(&self) -> Vec<(String, String)> {
        self.grants.toolchains.env.clone().into_iter().collect()
    }

    /// The program that confined code would start by this name or absolute path.
    pub fn locate(&self, program: &str, policy: &Policy) -> Result<PathBuf, Diagnostic> {
        let view = self.view(policy);
        let mut first_obstacle = None;
        for candidate in self.candidates(program) {
            match self.reach(&candidate, &view).and_then(|()| self.interpret(&candidate, &view)) {
                Ok(()) => return Ok(candidate),
                Err(obstacle) => first_obstacle = first_obstacle.or(Some(obstacle)),
            }
        }
        Err(first_obstacle.unwrap_or_else(|| {
            Diagnostic::new(format!("cannot find the program `{program}`"))
                .remedy("install it and put its folder on PATH, or name it by its full path")
        }))
    }

    /// Returns when the program has exited and all that it started is dead.
    pub fn run(&self, launch: &Launch, stdin: &[u8], bounds: &Bounds) -> io::Result<Finished> {
        let mut running = self.spawn(launch, bounds)?;
        running.send(stdin);
        Ok(running.wait(None))
    }

    pub fn spawn(&self, launch: &Launch, bounds: &Bounds) -> io::Result<Running> {
        let view = self.view(&launch.policy);
        let mut env = launch.env.clone();
        let allowed = Allowed::parse(&launch.policy.hosts).map_err(io::Error::other)?;
        let mut network = Network::NoProxy;
        let mut command = match &self.method {
            Some(method) => {
                if let Some(path) = env.get_mut("PATH") {
                    *path = self.without_hidden_entries(path, &view);
                }
                if !launch.policy.hosts.is_empty() {
                    network = Network::Proxy { services: allowed.loopback_services() };
                }
                method.supervisor(&self.binary, &view)
            }
            None => {
                if !launch.policy.hosts.is_empty() {
                    super::proxy::inherit_variables(&mut env);
                }
                Command::new(&self.binary)
            }
        };
        command.arg(supervisor::MODE);
        let order = Order {
            method: self.method.clone(),
            program: launch.program.clone(),
            args: launch.args.clone(),
            cwd: launch.cwd.clone(),
            env,
            view,
            network,
        };
        Running::start(command, &order, allowed, bounds)
    }

    fn view(&self, policy: &Policy) -> View {
        if self.method.is_none() {
            return View { rules: [("/".into(), Access::Write)].into(), ..View::default() };
        }
        match self.binary_copy.get() {
            Some(Some((_, copy))) => self.grants.view(policy, &[copy]),
            _ => self.grants.view(policy, &[&self.binary]),
        }
    }

    /// Some back ends let a shell see a program that it may not run, which would then shadow one
    /// further along.
    fn without_hidden_entries(&self, path: &str, view: &View) -> String {
        let is_hidden = |entry: &Path| {
            let real = entry.is_absolute().then(|| entry.canonicalize().ok()).flatten();
            real.is_some_and(|real| !view.reaches_into(&real))
        };
        path.split(':').filter(|entry| !is_hidden(Path::new(entry))).collect::<Vec<_>>().join(":")
    }

    fn candidates(&self, program: &str) -> Vec<PathBuf> {
        let mut paths = match program.contains('/') {
            true => vec![PathBuf::from(program)],
            false => self.grants.toolchains.search.iter().map(|it| it.join(program)).collect(),
        };
        paths.retain(|path| path.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0));
        paths
    }

    fn reach(&self, program: &Path, view: &View) -> Result<(), Diagnostic> {
        let mut links = Default::default();
        let real = super::view::resolve(program, &mut links).unwrap_or_else(|| program.into());
        let hidden_link = links
            .keys()
            .find(|link| view.access(link) == Access::Hidden && !view.links.contains_key(*link));
        let hidden_file = (view.access(&real) == Access::Hidden).then_some(&real);
        let shown = program.display();
        if let Some(hidden) = hidden_file.or(hidden_link) {
            let missing = installation_of(hidden).display();
            return Err(Diagnostic::new(format!("{shown} is out of the sandbox's reach"))
                .remedy(format!("add `expose = [\"{missing}\"]` to the agent")));
        }
        let Some((uid, _)) = self.owner() else { return Ok(()) };
        let Some(closed) = closed_to_others(program) else { return Ok(()) };
        let closed = closed.display();
        Err(Diagnostic::new(format!(
            "agents run as uid {uid} here, to which {closed} is closed, so {shown} cannot start"
        ))
        .remedy(format!("run `chmod o+x {closed}`, or install the program under /usr/local")))
    }

    /// A script is of no use without the program on its `#!` line.
    fn interpret(&self, script: &Path, view: &View) -> Result<(), Diagnostic> {
        let mut start = Vec::new();
        let _ = fs::File::open(script).and_then(|file| file.take(256).read_to_end(&mut start));
        let start = String::from_utf8_lossy(&start);
        let line = start.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let mut words = line.unwrap_or_default().split_whitespace();
        let is_name = |word: &&str| !word.ends_with("/env") && !word.starts_with('-');
        let candidates = words.find(is_name).map(|name| self.candidates(name)).unwrap_or_default();
        let attempts = candidates.iter().map(|interpreter| self.reach(interpreter, view));
        attempts.reduce(|first, next| if next.is_ok() { next } else { first }).unwrap_or(Ok(()))
    }
}

fn copy_for_everyone(binary: &Path) -> io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::Builder::new().prefix("redfirst-program-").tempdir()?;
    fs::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
    let copy = folder.path().join("redfirst");
    if binary.metadata()?.mode() & 0o005 != 0o005 || fs::hard_link(binary, &copy).is_err() {
        fs::copy(binary, &copy)?;
        fs::set_permissions(&copy, Permissions::from_mode(0o755))?;
    }
    Ok((folder, copy))
}
