//! Has the kernel enforce the limits, if a cgroup v2 subtree has been delegated to redfirst.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{ExceededLimit, ResourceLimits};

/// The kernel refuses a higher `pids.max`.
const MAX_TASKS: u64 = 1 << 22;

/// The root of our subtree, if we have one. The first call must come while this process has no
/// child.
pub fn delegated() -> Option<&'static Path> {
    static OURS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
        let own = memberships.lines().find_map(|line| line.strip_prefix("0::/"))?;
        take(&Path::new("/sys/fs/cgroup").join(own))
    });
    OURS.as_deref()
}

/// Takes over a cgroup if it was delegated to us. Write access is not enough, since root always
/// has it: the cgroup must have systemd's delegation attribute, and contain no other process.
fn take(root: &Path) -> Option<PathBuf> {
    let is_marked = ["user.delegate", "trusted.delegate"].into_iter().any(|name| {
        let mut value = [0_u8; 1];
        rustix::fs::getxattr(root, name, &mut value[..]).is_ok() && value == *b"1"
    });
    let read = |name| fs::read_to_string(root.join(name)).unwrap_or_default();
    let offers = |wanted| read("cgroup.controllers").split_whitespace().any(|it| it == wanted);
    let own_id = std::process::id().to_string();
    if !(is_marked && offers("memory") && offers("pids")) || read("cgroup.procs").trim() != own_id {
        return None;
    }
    // A cgroup that controls its children's memory cannot contain processes itself.
    let host = root.join("redfirst");
    fs::create_dir_all(&host).ok()?;
    fs::write(host.join("cgroup.procs"), own_id).ok()?;
    fs::write(root.join("cgroup.subtree_control"), "+memory +pids").ok()?;
    Some(root.to_owned())
}

/// One program's cgroup. It is removed when dropped, so its processes must be dead by then.
pub struct Cgroup {
    folder: PathBuf,
}

impl Cgroup {
    /// Creates a cgroup with these limits, and makes the command start in it.
    pub fn create(root: &Path, command: &mut Command, limits: ResourceLimits) -> io::Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        let folder = root.join(format!("program-{}-{number}", std::process::id()));
        fs::create_dir(&folder)?;
        let cgroup = Self { folder };
        let set = |name, value: u64| fs::write(cgroup.folder.join(name), value.to_string());
        set("memory.max", limits.memory_bytes)?;
        set("pids.max", limits.threads().min(MAX_TASKS))?;
        // A kernel without swap has no such file.
        let _ = set("memory.swap.max", 0);
        let members = File::create(cgroup.folder.join("cgroup.procs"))?;
        // SAFETY: the closure makes one system call, on a file that was opened before the fork.
        unsafe { command.pre_exec(move || (&members).write_all(b"0")) };
        Ok(cgroup)
    }

    /// The limit that the kernel has had to enforce, if any.
    pub fn excess(&self) -> Option<ExceededLimit> {
        let has_event = |file, event| {
            let events = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
            let mut counts = events.lines().filter_map(|line| line.split_once(' '));
            counts.any(|(name, count)| name == event && count != "0")
        };
        (has_event("memory.events", "oom").then_some(ExceededLimit::Memory))
            .or_else(|| has_event("pids.events", "max").then_some(ExceededLimit::Threads))
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.folder);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::fs::{XattrFlags, setxattr};

    use super::*;

    /// Plain files stand in for the kernel's, so this shows only what is read and written.
    #[test]
    fn a_cgroup_is_used_only_if_it_was_delegated_to_this_process_alone() {
        let own_id = std::process::id();
        let group = |mark: &[u8], controllers: &str, members: String| {
            let group = tempfile::tempdir().unwrap();
            fs::write(group.path().join("cgroup.controllers"), controllers).unwrap();
            fs::write(group.path().join("cgroup.procs"), members).unwrap();
            setxattr(group.path(), "user.delegate", mark, XattrFlags::empty()).unwrap();
            group
        };
        for foreign in [
            group(b"0", "memory pids", format!("{own_id}\n")),
            group(b"1", "cpu pids", format!("{own_id}\n")),
            group(b"1", "memory pids", format!("{own_id}\n1\n")),
        ] {
            assert!(take(foreign.path()).is_none());
            assert_eq!(fs::read_dir(foreign.path()).unwrap().count(), 2);
        }

        let ours = group(b"1", "cpu memory pids\n", format!("{own_id}\n"));
        let allowance = ResourceLimits { memory_bytes: 1 << 30, processes: 100, disk_bytes: 1 };
        let mut command = Command::new("true");
        let cgroup = Cgroup::create(&take(ours.path()).unwrap(), &mut command, allowance).unwrap();
        assert!(command.status().unwrap().success());
        let file = |name| ours.path().join(format!("program-{own_id}-0/{name}"));
        let written = ["memory.max", "pids.max", "cgroup.procs"]
            .map(|name| fs::read_to_string(file(name)).unwrap());
        assert_eq!(written, ["1073741824", "800", "0"]);
        fs::write(file("memory.events"), "max 7\noom 0\n").unwrap();
        assert_eq!(cgroup.excess(), None);
        fs::write(file("memory.events"), "max 9\noom 1\n").unwrap();
        assert_eq!(cgroup.excess(), Some(ExceededLimit::Memory));
    }
}
