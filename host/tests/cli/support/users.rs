//! Running the binary as an ordinary user, and on a system that allows no user namespace.

use std::fs::{self, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use super::{BINARY, Outcome, Project};

/// No account is likely to have it, so it owns nothing but what a test gives it.
const ORDINARY_ID: u32 = 54321;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// Whoever runs the tests.
    Current,
    Ordinary,
}

impl User {
    /// Only root can become another user, so anyone else tests as themselves alone.
    pub fn all() -> &'static [Self] {
        if is_root() { &[Self::Current, Self::Ordinary] } else { &[Self::Current] }
    }

    /// Like `Project::command`. Call it once the project's files are written: it hands them over.
    pub fn command(self, project: &Project, args: &[&str]) -> Command {
        if self == Self::Current {
            return project.command(args);
        }
        self.give(project.root());
        let path = std::env::var_os("PATH").unwrap();
        let path = std::env::split_paths(&path).filter(|folder| is_open_to_all(folder));
        let mut command = Command::new(open_to_all(Path::new(BINARY)));
        command.args(args).current_dir(project.root()).stdin(std::process::Stdio::null());
        command.env_clear().env("PATH", std::env::join_paths(path).unwrap());
        command.env("HOME", &*ORDINARY_HOME).env("XDG_CACHE_HOME", ORDINARY_HOME.join(".cache"));
        self.runs(&mut command);
        command
    }

    /// Makes any command run as this user.
    pub fn runs(self, command: &mut Command) -> &mut Command {
        match self {
            Self::Current => command,
            Self::Ordinary => command.uid(ORDINARY_ID).gid(ORDINARY_ID),
        }
    }

    /// Makes this user the owner of a file or tree.
    pub fn give(self, path: &Path) {
        if self == Self::Ordinary {
            lchown(path, Some(ORDINARY_ID), Some(ORDINARY_ID)).unwrap();
            if path.symlink_metadata().unwrap().is_dir() {
                fs::read_dir(path).unwrap().for_each(|entry| self.give(&entry.unwrap().path()));
            }
        }
    }
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A file or tree of the checkout, at a path that every user can reach: its own, or a mirror.
pub fn open_to_all(path: &Path) -> PathBuf {
    static MIRRORED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    if !is_root() || is_open_to_all(path) {
        return path.into();
    }
    let mirror = OPEN_FOLDER.join(path.file_name().unwrap());
    let mut mirrored = MIRRORED.lock().unwrap();
    if !mirrored.contains(&mirror) {
        let script = r#"rm -rf "$2"; cp -al "$1" "$2" || { rm -rf "$2"; cp -a "$1" "$2"; }"#;
        Outcome::of(Command::new("sh").args(["-c", script, "sh"]).args([path, &mirror])).exits(0);
        mirrored.push(mirror.clone());
    }
    mirror
}

/// Makes the command fail to get a user namespace, as Docker's default filter does.
#[cfg(target_os = "linux")]
pub fn without_user_namespaces(command: &mut Command) -> &mut Command {
    denying_flag(command, &[libc::SYS_unshare, libc::SYS_clone], 0, libc::CLONE_NEWUSER as u64)
}

/// Makes these system calls fail whenever the argument at that index has the flag.
#[cfg(target_os = "linux")]
pub fn denying_flag<'a>(
    command: &'a mut Command,
    calls: &[i64],
    index: u8,
    flag: u64,
) -> &'a mut Command {
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };
    let asks =
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag);
    let rule = vec![SeccompRule::new(vec![asks.unwrap()]).unwrap()];
    let rules = calls.iter().map(|call| (*call, rule.clone())).collect();
    let (denied, arch) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, denied, arch.try_into().unwrap());
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    let apply = move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other);
    // SAFETY: the closure only makes system calls, on what was built before the fork.
    unsafe { command.pre_exec(apply) }
}

fn is_open_to_all(path: &Path) -> bool {
    path.ancestors().all(|step| step.metadata().is_ok_and(|it| it.mode() & 0o001 != 0))
}

/// It outlives the tests, so that the ordinary user's compile cache stays warm.
static OPEN_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("open");
    if !is_open_to_all(folder.parent().unwrap()) {
        let mut checkout = DefaultHasher::new();
        folder.hash(&mut checkout);
        folder = std::env::temp_dir().join(format!("tests-of-redfirst-{:x}", checkout.finish()));
    }
    fs::create_dir_all(&folder).unwrap();
    assert_eq!(folder.symlink_metadata().unwrap().uid(), 0, "{folder:?} is someone else's");
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    folder
});

static ORDINARY_HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = OPEN_FOLDER.join("home");
    fs::create_dir_all(&home).unwrap();
    lchown(&home, Some(ORDINARY_ID), Some(ORDINARY_ID)).unwrap();
    home
});
