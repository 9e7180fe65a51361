//! Choosing a back end. None is trusted until it has allowed one access and denied another.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::files::{Scratch, give};

use super::grants::{Grants, Places, closed_to_others};
use super::platform::{self, BACKENDS};
use super::toolchains::Toolchains;
use super::{Backend, Bounds, Launch, Policy, Sandbox};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const PATIENCE: Duration = Duration::from_secs(60);
/// Shell built-ins only, so that the probe costs one launch and no more.
const SCRIPT: &str = "read -r word < word && echo \"$word\" > copy && echo allowed
read -r word < ../denied/word && echo leaked
echo x > ../denied/copy
echo over";

impl Sandbox {
    /// With no `choice`, the best back end that works, and never `Backend::None`. `hidden` names
    /// folders that, like the project, no program may see.
    pub fn probe(
        choice: Option<Backend>,
        project: &Path,
        hidden: &[PathBuf],
    ) -> Result<Self, Diagnostic> {
        let binary = std::env::current_exe()
            .and_then(fs::canonicalize)
            .map_err(|error| mistake!("cannot find the redfirst binary itself: {error}"))?;
        let places = Places::around(project, hidden);
        let path = std::env::var_os("PATH").filter(|path| !path.is_empty());
        let mut toolchains = Toolchains::on(&path.unwrap_or_else(|| DEFAULT_PATH.into()), &places);
        toolchains.trust_callers_authorities(&places)?;
        let grants = Grants::new(places, toolchains);
        let attempt = |backend| first_working(backend, &grants, &binary);
        if choice != Some(Backend::None) {
            // A sandbox is told in JSON which folders to hide.
            let mut folders = hidden.iter().map(PathBuf::as_path).chain([project]);
            if let Some(odd) = folders.find(|folder| folder.to_str().is_none()) {
                let why = format!("no sandbox can hide {}: its path is not UTF-8", odd.display());
                return Err(Diagnostic::new(why).remedy("rename the folder, or move it"));
            }
        }
        match choice {
            Some(Backend::None) => Ok(Self::untried(None, grants, binary)),
            Some(backend) => attempt(backend).map_err(|reason| {
                mistake!("the {backend} sandbox does not work here: {reason}")
                    .remedy(platform::fix(backend))
            }),
            None => {
                let mut reasons = Vec::new();
                for &backend in BACKENDS {
                    match attempt(backend) {
                        Ok(sandbox) => return Ok(sandbox),
                        Err(reason) => reasons.push(format!("{backend}: {reason}")),
                    }
                }
                let fixes: Vec<_> = BACKENDS.iter().map(|it| platform::fix(*it)).collect();
                Err(mistake!("no sandbox works here ({})", reasons.join("; ")).remedy(format!(
                    "{}; or pass `--sandbox none` to run agents unconfined",
                    fixes.join("; or ")
                )))
            }
        }
    }
}

fn first_working(backend: Backend, grants: &Grants, binary: &Path) -> io::Result<Sandbox> {
    let mut failure = io::Error::other("it is for another operating system");
    for method in platform::methods(backend, &grants.toolchains.search)? {
        let sandbox = Sandbox::untried(Some(method), grants.clone(), binary.into());
        match try_out(&sandbox) {
            Ok(()) => return Ok(sandbox),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn try_out(sandbox: &Sandbox) -> io::Result<()> {
    let folder = Scratch::new()?;
    let root = folder.path();
    fs::set_permissions(root, Permissions::from_mode(0o711))?;
    if let Some(((uid, _), closed)) = sandbox.owner().zip(closed_to_others(root)) {
        return Err(io::Error::other(format!(
            "agents run as uid {uid} here, to which {} is closed, so TMPDIR must be elsewhere",
            closed.display()
        )));
    }
    // Both belong to the confined user, so that only the sandbox can make the difference.
    let [allowed, denied] = ["allowed", "denied"].map(|side| {
        let path = sandbox.folder_in(&folder, side)?;
        fs::write(path.join("word"), "word\n")?;
        give(folder.dir(), &Path::new(side).join("word"), sandbox.owner()).map(|()| path)
    });
    let (allowed, denied) = (allowed?, denied?);
    let policy = Policy { write: vec![allowed.clone()], ..Policy::default() };
    let launch = Launch::shell(SCRIPT, BTreeMap::new(), allowed.clone(), policy);
    let finished = sandbox.run(&launch, &[], &Bounds::within(PATIENCE))?;
    let said = String::from_utf8_lossy(&finished.stdout);
    if said.contains("leaked") || denied.join("copy").exists() {
        Err(io::Error::other("it let a program reach a file that was not granted"))
    } else if said != "allowed\nover\n" || !allowed.join("copy").exists() {
        let complaint = String::from_utf8_lossy(&finished.stderr);
        let complaint = complaint.lines().next().unwrap_or("no message");
        Err(io::Error::other(format!("a program could not use a granted file ({complaint})")))
    } else {
        Ok(())
    }
}
