//! The project as it was at a git revision, in a folder of its own.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::files::{FIXTURE_TIME, Scratch, system_time};
use redfirst_sandbox::workspace::{GitIgnore, Listing, git_output, isolated_git};

const FILES: &str = "files";

pub struct Revision {
    /// The commit's short id.
    pub name: String,
    pub folder: PathBuf,
    _scratch: Scratch,
}

impl Revision {
    /// Uses a temporary index, so the user's working tree and index are not touched. `git archive`
    /// would leave out files marked `export-ignore`. Files in `subjects` that git ignores are in no
    /// revision, so they are copied as they are now, as a checkout would leave them.
    pub fn export(
        root: &Path,
        revision: &str,
        subjects: &BTreeSet<&str>,
    ) -> Result<Self, Diagnostic> {
        let cannot = |cause: String| {
            mistake!("cannot test against `{revision}`: {cause}")
                .remedy("name a commit that holds this project; in CI, fetch enough history")
        };
        let output = |git: &mut Command| git_output(git).map_err(cannot);
        let parse =
            |arguments: &[&str]| output(isolated_git(root).arg("rev-parse").args(arguments));
        let (repository, prefix) = (parse(&["--absolute-git-dir"])?, parse(&["--show-prefix"])?);
        let commit = parse(&["--verify", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        let scratch =
            Scratch::new().and_then(|scratch| scratch.dir().create_dir(FILES).map(|()| scratch));
        let scratch = scratch.map_err(|error| cannot(error.to_string()))?;
        let folder = scratch.path().join(FILES);
        for arguments in [["read-tree", &format!("{commit}:{prefix}")], ["checkout-index", "--all"]]
        {
            let mut git = isolated_git(&folder);
            git.env("GIT_DIR", &repository)
                .env("GIT_WORK_TREE", &folder)
                .env("GIT_INDEX_FILE", scratch.path().join("index"));
            for setting in ["core.sparseCheckout", "core.splitIndex", "core.fsmonitor"] {
                git.args(["-c", &format!("{setting}=false")]);
            }
            output(git.args(["-c", "core.hooksPath=/dev/null"]).args(arguments))?;
        }
        for subject in subjects.iter().filter(|path| !path.is_empty()) {
            let mut git = isolated_git(root);
            git.args(["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored"]);
            let ignored = output(git.args(["--exclude-standard", "--", subject]))?;
            copy_ignored(root, subject, &ignored, &scratch)
                .map_err(|error| cannot(error.to_string()))?;
        }
        Ok(Self { name: parse(&["--short", &commit])?, folder, _scratch: scratch })
    }
}

/// `ignored` is git's list, with a NUL after each path.
fn copy_ignored(root: &Path, subject: &str, ignored: &str, into: &Scratch) -> io::Result<()> {
    let ignored: BTreeSet<_> = ignored.split_terminator('\0').collect();
    if ignored.is_empty() {
        return Ok(());
    }
    let (mut listing, files) = (Listing::default(), into.dir().open_dir(FILES)?);
    listing.add(&root.join(subject), Path::new(subject), GitIgnore::Disregard, |_, _| false)?;
    // Git names only the link or the folder if the subject is behind a symlink or is a repository.
    let is_whole = ignored.iter().any(|path| path.trim_end_matches('/') == subject);
    listing
        .0
        .retain(|path, _| (is_whole || ignored.contains(path.as_str())) && !files.exists(path));
    listing.copy_into(&files, system_time(FIXTURE_TIME))
}
