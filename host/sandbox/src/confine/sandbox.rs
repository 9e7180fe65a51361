//! A back end that has passed its probe, ready to start programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use redfirst_core::files::{Scratch, give, set_mode};

use super::Part;
use super::backend::Enforced;
use super::control::Sharing;
use super::control::{Network, Order};
use super::grants::{Grants, closed_to_others};
use super::platform::Method;
use super::view::{Access, View};
use super::{Backend, Bounds, Ending, Finished, Launch, Policy, Running, supervisor};
use crate::limits::{self, Meter};
use crate::net::Allowed;

/// What a shell exits with when it cannot start a program.
const CANNOT_EXECUTE: i32 = 126;
const NOT_FOUND: i32 = 127;

#[derive(Clone, Debug)]
pub struct Sandbox {
    /// Absent under `Backend::None`.
    method: Option<Method>,
    grants: Arc<Grants>,
    search_path: OsString,
    binary: PathBuf,
    /// Made on first use, and only if the unprivileged uid cannot reach `binary`.
    binary_copy: Arc<OnceLock<Option<(Scratch, PathBuf)>>>,
    meter: Option<Arc<Meter>>,
}

impl Sandbox {
    pub(super) fn untried(method: Option<Method>, grants: Grants, binary: PathBuf) -> Self {
        let search_path = std::env::join_paths(&grants.toolchains.search).unwrap_or_default();
        let (grants, binary_copy) = (Arc::new(grants), Arc::default());
        Self { method, grants, search_path, binary, binary_copy, meter: None }
    }

    /// The same sandbox, for the programs of one trial. One that passes a limit ends as if killed,
    /// and the meter says why.
    pub fn metered(&self, meter: Arc<Meter>) -> Self {
        Self { meter: Some(meter), ..self.clone() }
    }

    pub fn backend(&self) -> Backend {
        self.method.as_ref().map_or(Backend::None, Method::backend)
    }

    /// Whether a program can open a terminal of its own.
    pub fn has_terminals(&self) -> bool {
        self.method.as_ref().is_none_or(Method::has_terminals)
    }

    /// A sentence each on `files`, `processes`, `network` and `user`, and on each limit of a trial.
    pub fn enforced(&self) -> BTreeMap<String, String> {
        let confinement = self.method.as_ref().map_or_else(Enforced::nothing, Method::enforced);
        confinement.by_topic().into_iter().chain(limits::enforced()).collect()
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

    /// What any program needs: version managers' shims too, when `HOME` is not the user's.
    pub fn basic_env(&self, home: &Path, temp: &Path) -> BTreeMap<String, String> {
        let paths =
            [("PATH", self.search_path()), ("HOME", home.as_ref()), ("TMPDIR", temp.as_ref())];
        let paths = paths.map(|(name, path)| (name.into(), path.to_string_lossy().into_owned()));
        self.grants.toolchains.env.clone().into_iter().chain(paths).collect()
    }

    /// A new folder in `scratch` that confined programs can write to.
    pub fn folder_in(&self, scratch: &Scratch, name: &str) -> io::Result<PathBuf> {
        scratch.dir().create_dir(name)?;
        give(scratch.dir(), name.as_ref(), self.owner())?;
        self.owner().map_or(Ok(()), |_| set_mode(scratch.dir(), ".", 0o711))?;
        Ok(scratch.path().join(name))
    }

    /// Returns when the program has exited and all that it started is dead.
    pub fn run(&self, launch: &Launch, stdin: &[u8], bounds: &Bounds) -> io::Result<Finished> {
        let mut running = self.spawn(launch, bounds)?;
        running.send(stdin);
        Ok(self.explained(running.wait(None), &launch.policy))
    }

    /// Adds to the stderr of a program that could not start why that was.
    pub fn explained(&self, mut finished: Finished, policy: &Policy) -> Finished {
        if let Ending::Exited(CANNOT_EXECUTE | NOT_FOUND) = finished.ending
            && let Some(obstacle) = self.explain(&finished.stderr, policy)
        {
            finished.stderr.extend(format!("redfirst: {obstacle}\n").bytes());
        }
        finished
    }

    pub fn has_own_network(&self) -> bool {
        self.method.as_ref().is_some_and(Method::has_own_network)
    }

    pub fn spawn(&self, launch: &Launch, bounds: &Bounds) -> io::Result<Running> {
        self.spawn_as(Part::Plain, launch, bounds)
    }

    pub fn spawn_as(&self, part: Part, launch: &Launch, bounds: &Bounds) -> io::Result<Running> {
        let (mut hosts, loopback) = (launch.policy.hosts.clone(), launch.policy.loopback.as_ref());
        let sharing = Sharing {
            serves: matches!(part, Part::Service),
            has_joined: loopback.is_some_and(|it| it.has_namespace()),
        };
        if self.method.is_some() && !self.has_own_network() {
            hosts.extend(loopback.iter().flat_map(|it| it.hosts(self)));
        }
        let view = self.view(&launch.policy);
        let mut env = launch.env.clone();
        let allowed = Allowed::parse(&hosts).map_err(io::Error::other)?;
        let mut network = Network::NoProxy;
        let mut command = match &self.method {
            Some(method) => {
                if let Some(path) = env.get_mut("PATH") {
                    *path = self.without_hidden_entries(path, &view);
                }
                if !hosts.is_empty() {
                    network = Network::Proxy { services: allowed.loopback_services() };
                }
                method.supervisor(&self.binary, &view, sharing)
            }
            None => {
                if !hosts.is_empty() {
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
            sharing,
            is_attended: matches!(part, Part::Attended(_)),
            open_files: limits::callers_open_files(),
        };
        // Namespaces are entered by a fork, which leaves one more process of ours above the program.
        let supervisors = usize::from(self.has_own_network());
        let metered = self.meter.as_ref().map(|meter| meter.admit(&mut command, supervisors));
        loopback.map(|loopback| loopback.join(&mut command)).transpose()?;
        let mut running =
            Running::start(command, &order, part, allowed, bounds, metered.transpose()?)?;
        if let Some(loopback) = loopback.filter(|_| sharing.serves) {
            loopback.admit(running.root(), running.network.take());
        }
        Ok(running)
    }

    pub(super) fn view(&self, policy: &Policy) -> View {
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
}

fn copy_for_everyone(binary: &Path) -> io::Result<(Scratch, PathBuf)> {
    let folder = Scratch::new()?;
    fs::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
    let copy = folder.path().join("redfirst");
    if binary.metadata()?.mode() & 0o005 != 0o005 || fs::hard_link(binary, &copy).is_err() {
        fs::copy(binary, &copy)?;
        fs::set_permissions(&copy, Permissions::from_mode(0o755))?;
    }
    Ok((folder, copy))
}
