//! What git says has become of the files since a revision.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::STATE_FOLDER;
use redfirst_core::files::path_text;
use redfirst_sandbox::workspace::{answer_of, own_git};

/// Tried in this order. A clone made by CI often lacks the first.
const DEFAULT_BRANCHES: [&str; 3] = ["HEAD", "main", "master"];
/// With the user's own values of these, git could miss a change or report one that is none.
const SETTINGS: [&str; 3] =
    ["core.fileMode=true", "core.fsmonitor=false", "diff.autoRefreshIndex=true"];
/// Ignored by git, and left in any folder by tools.
const LITTER: [&str; 4] = [STATE_FOLDER, ".DS_Store", "__pycache__", ".pytest_cache"];

/// Paths are absolute, and anywhere in the repository. A submodule stands for all that is in it.
pub struct Changes {
    /// The commit that the files are compared with.
    pub base: String,
    pub(super) top: PathBuf,
    /// Edited, added, removed or untracked, or marked so that git does not look.
    pub(super) differing: BTreeSet<PathBuf>,
    /// In no revision, so nobody can say that they are as they were.
    pub(super) ignored: BTreeSet<PathBuf>,
}

impl Changes {
    /// By default, since the merge base with the remote's default branch, or `HEAD` with no remote.
    pub fn since(root: &Path, revision: Option<&str>) -> Result<Self, Diagnostic> {
        let up = ask(root, &["rev-parse", "--show-cdup"])
            .map_err(|why| cannot_tell(why).remedy("the project must be in a git repository"))?;
        let top = root.join(up).canonicalize().map_err(cannot_tell)?;
        let base = revision.map_or_else(|| default_base(root), |name| commit(root, name))?;
        let paths = |question: &[&str]| -> Result<BTreeSet<_>, Diagnostic> {
            Ok(names(&top, question)?.iter().map(|name| path_in(&top, name)).collect())
        };
        let edited = ["--name-only", "--no-renames", "--ignore-submodules=none", &base, "--"];
        let mut differing = paths(&[&["diff", "-z"], &edited[..]].concat())?;
        let others = ["ls-files", "-z", "--others", "--exclude-standard"];
        differing.extend(paths(&others)?);
        // Any tag but `H` is `assume-unchanged`, `skip-worktree` or a conflict.
        let tagged = names(&top, &["ls-files", "-z", "-v"])?;
        let unwatched = tagged.iter().filter(|line| !line.starts_with(b"H"));
        let unwatched = unwatched.filter_map(|line| Some(path_in(&top, line.get(2..)?)));
        differing.extend(unwatched.filter(|path| path.symlink_metadata().is_ok()));
        let mut ignored = paths(&[&others[..], &["--ignored", "--directory"]].concat())?;
        ignored.retain(|path| {
            !path.iter().skip(top.iter().count()).any(|name| LITTER.iter().any(|it| name == *it))
        });
        Ok(Self { base, top, differing, ignored })
    }

    pub fn differs(&self, path: &Path) -> bool {
        self.differing.contains(path)
    }

    /// The files below `root` that git tracks or would track, by their paths from there.
    pub fn files(&self, root: &Path) -> Result<BTreeSet<String>, Diagnostic> {
        if root.ancestors().any(|folder| self.ignored.contains(folder)) {
            return Err(cannot_tell("git ignores the whole project").remedy("commit it"));
        }
        let all = names(root, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        Ok(all.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    /// The files that were below `root` and are gone.
    pub fn removed(&self, root: &Path) -> impl Iterator<Item = String> {
        let gone = self.differing.iter().filter(|path| path.symlink_metadata().is_err());
        gone.filter_map(move |path| path.strip_prefix(root).ok()).map(path_text)
    }

    /// A file below `root` as it was, if it was there.
    pub fn at_base(&self, root: &Path, file: &str) -> Option<Vec<u8>> {
        output(root, &["cat-file", "blob", &format!("{}:./{file}", self.base)]).ok()
    }
}

fn cannot_tell(why: impl Display) -> Diagnostic {
    mistake!("cannot tell what has changed: {why}")
}

fn ask(folder: &Path, question: &[&str]) -> Result<String, String> {
    answer_of(own_git(folder).args(question))
}

/// Bytes, since a file's name need not be text.
fn output(folder: &Path, question: &[&str]) -> Result<Vec<u8>, Diagnostic> {
    let mut git = own_git(folder);
    git.arg("--no-optional-locks").args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    let output = git.args(question).output().map_err(cannot_tell)?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(cannot_tell(String::from_utf8_lossy(&output.stderr).trim())),
    }
}

fn names(folder: &Path, question: &[&str]) -> Result<Vec<Vec<u8>>, Diagnostic> {
    let listed = output(folder, question)?;
    Ok(listed.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect())
}

fn path_in(folder: &Path, name: &[u8]) -> PathBuf {
    folder.join(OsStr::from_bytes(name)).components().collect()
}

fn commit(root: &Path, name: &str) -> Result<String, Diagnostic> {
    let verify = |name: &str| ask(root, &["rev-parse", "--verify", "--end-of-options", name]);
    verify(name).and_then(|object| verify(&format!("{object}^{{commit}}"))).map_err(|_| {
        cannot_tell(format!("`{name}` is not a commit"))
            .remedy("name one that this repository has; in CI, fetch enough history")
    })
}

fn default_base(root: &Path) -> Result<String, Diagnostic> {
    let remotes = ask(root, &["remote"]).map_err(cannot_tell)?;
    let Some(remote) = remotes.lines().find(|name| *name == "origin").or(remotes.lines().next())
    else {
        return commit(root, "HEAD").map_err(|mistake| mistake.remedy("make a first commit"));
    };
    let tip = |name: &&str| commit(root, &format!("refs/remotes/{remote}/{name}")).ok();
    let branch = DEFAULT_BRANCHES.iter().find_map(tip).ok_or_else(|| {
        cannot_tell(format!("the default branch of {remote} is not known here")).remedy(format!(
            "name a revision, or run `git fetch {remote} && git remote set-head {remote} --auto`"
        ))
    })?;
    ask(root, &["merge-base", "HEAD", &branch]).map_err(|_| {
        cannot_tell(format!("HEAD shares no commit with the default branch of {remote}"))
            .remedy("name a revision, or fetch the history, as with `git fetch --unshallow`")
    })
}
