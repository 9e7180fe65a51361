//! The project as it was at a git revision, in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::diagnostic::Diagnostic;
use crate::files::Scratch;
use crate::sandbox::workspace::own_git;

pub struct Revision {
    /// The commit's short id.
    pub name: String,
    pub folder: PathBuf,
    _scratch: Scratch,
}

impl Revision {
    /// Goes through an index of its own, so the user's working tree and index are not touched.
    /// `git archive` would leave out what is marked `export-ignore`.
    pub fn export(root: &Path, revision: &str) -> Result<Self, Diagnostic> {
        let cannot = |cause: String| {
            Diagnostic::new(format!("cannot prove against `{revision}`: {cause}"))
                .remedy("name a commit that holds this project; in CI, fetch enough history")
        };
        let output = |git: &mut Command| {
            let output = git.output().map_err(|error| cannot(format!("git: {error}")))?;
            let text = |bytes| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
            if output.status.success() {
                Ok(text(&output.stdout))
            } else {
                Err(cannot(text(&output.stderr)))
            }
        };
        let parse = |arguments: &[&str]| output(own_git(root).arg("rev-parse").args(arguments));
        let (repository, prefix) = (parse(&["--absolute-git-dir"])?, parse(&["--show-prefix"])?);
        let commit = parse(&["--verify", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        let scratch =
            Scratch::new().and_then(|scratch| scratch.dir().create_dir("files").map(|()| scratch));
        let scratch = scratch.map_err(|error| cannot(error.to_string()))?;
        let folder = scratch.path().join("files");
        for arguments in [["read-tree", &format!("{commit}:{prefix}")], ["checkout-index", "--all"]]
        {
            let mut git = own_git(&folder);
            git.env("GIT_DIR", &repository)
                .env("GIT_WORK_TREE", &folder)
                .env("GIT_INDEX_FILE", scratch.path().join("index"));
            for setting in ["core.sparseCheckout", "core.splitIndex", "core.fsmonitor"] {
                git.args(["-c", &format!("{setting}=false")]);
            }
            output(git.args(["-c", "core.hooksPath=/dev/null"]).args(arguments))?;
        }
        Ok(Self { name: parse(&["--short", &commit])?, folder, _scratch: scratch })
    }
}
