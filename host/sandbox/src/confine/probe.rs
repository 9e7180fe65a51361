//! Chooses a back end. Each is tested first: it must allow one access and deny another.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::files::{Scratch, chown};

use super::grants::{Grants, UserFolders, closed_to_others};
use super::platform::{self, BACKENDS};
use super::toolchains::Toolchains;
use super::{Backend, Bounds, Launch, Policy, Sandbox};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const TIMEOUT: Duration = Duration::from_secs(60);
/// Shell built-ins only, so that the probe costs one launch and no more.
const SCRIPT: &str = "read -r word < word && echo \"$word\" > copy && echo allowed
read -r word < ../denied/word && echo leaked
echo x > ../denied/copy
echo over";

impl Sandbox {
    /// Without a `choice`, picks the best back end that works, which is never `Backend::None`. No
    /// program may see the project or the `hidden` folders.
    pub fn probe(
        choice: Option<Backend>,
        project: &Path,
        hidden: &[PathBuf],
    ) -> Result<Self, Diagnostic> {
        let binary = std::env::current_exe()
            .and_then(fs::canonicalize)
            .map_err(|error| mistake!("cannot find the redfirst binary itself: {error}"))?;
        let user = UserFolders::around(project, hidden);
        let path = std::env::var_os("PATH").filter(|path| !path.is_empty());
        let mut toolchains = Toolchains::on(&path.unwrap_or_else(|| DEFAULT_PATH.into()), &user);
        toolchains.add_callers_certificates(&user)?;
        let grants = Grants::new(user, toolchains);
        if choice == Some(Backend::None) {
            return Ok(Self::new(None, grants, binary));
        }
        // The folders to hide are sent to the supervisor as JSON.
        let mut folders = hidden.iter().map(PathBuf::as_path).chain([project]);
        if let Some(odd) = folders.find(|folder| folder.to_str().is_none()) {
            return Err(mistake!("no sandbox can hide {}: its path is not UTF-8", odd.display())
                .remedy("rename the folder, or move it"));
        }
        if let Some(backend) = choice {
            return first_working(backend, &grants, &binary).map_err(|reason| {
                mistake!("the {backend} sandbox does not work here: {reason}")
                    .remedy(platform::remedy(backend))
            });
        }
        let mut reasons = Vec::new();
        for &backend in BACKENDS {
            match first_working(backend, &grants, &binary) {
                Ok(sandbox) => return Ok(sandbox),
                Err(reason) => reasons.push(format!("{backend}: {reason}")),
            }
        }
        let remedies = BACKENDS.iter().map(|it| platform::remedy(*it)).join("; or ");
        Err(mistake!("no sandbox works here ({})", reasons.join("; "))
            .remedy(format!("{remedies}; or pass `--sandbox none` to run agents unconfined")))
    }
}

fn first_working(backend: Backend, grants: &Grants, binary: &Path) -> io::Result<Sandbox> {
    let mut failure = io::Error::other("it is for another operating system");
    for method in platform::methods(backend, &grants.toolchains.search)? {
        let sandbox = Sandbox::new(Some(method), grants.clone(), binary.into());
        match self_test(&sandbox) {
            Ok(()) => return Ok(sandbox),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn self_test(sandbox: &Sandbox) -> io::Result<()> {
    let folder = Scratch::new()?;
    let root = folder.path();
    fs::set_permissions(root, Permissions::from_mode(0o711))?;
    if let Some(((uid, _), closed)) = sandbox.owner().zip(closed_to_others(root)) {
        return Err(io::Error::other(format!(
            "agents run as uid {uid} here, to which {} is closed, so TMPDIR must be elsewhere",
            closed.display()
        )));
    }
    // The confined user owns both folders, so only the sandbox can deny access to one.
    let [allowed, denied] = ["allowed", "denied"].map(|side| {
        let path = sandbox.folder_in(&folder, side)?;
        fs::write(path.join("word"), "word\n")?;
        chown(folder.dir(), &Path::new(side).join("word"), sandbox.owner()).map(|()| path)
    });
    let (allowed, denied) = (allowed?, denied?);
    let policy = Policy { write: vec![allowed.clone()], ..Policy::default() };
    let launch = Launch::shell(SCRIPT, BTreeMap::new(), allowed.clone(), policy);
    let finished = sandbox.run(&launch, &[], &Bounds::within(TIMEOUT))?;
    let stdout = String::from_utf8_lossy(&finished.stdout);
    if stdout.contains("leaked") || denied.join("copy").exists() {
        Err(io::Error::other("it let a program reach a file that was not granted"))
    } else if stdout != "allowed\nover\n" || !allowed.join("copy").exists() {
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let stderr = stderr.lines().next().unwrap_or("no message");
        Err(io::Error::other(format!("a program could not use a granted file ({stderr})")))
    } else {
        Ok(())
    }
}
