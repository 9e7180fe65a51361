//! The kernel's own limits, where redfirst has been given a cgroup v2 subtree to manage.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Allowance, Excess};

/// The kernel refuses a higher `pids.max`.
const MOST_TASKS: u64 = 1 << 22;

pub struct Cgroups {
    root: PathBuf,
    made: AtomicU64,
}

impl Cgroups {
    /// The first call must come while this process has no child.
    pub fn delegated() -> Option<&'static Self> {
        static OURS: LazyLock<Option<Cgroups>> = LazyLock::new(|| {
            let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
            let own = memberships.lines().find_map(|line| line.strip_prefix("0::/"))?;
            Cgroups::take(&Path::new("/sys/fs/cgroup").join(own))
        });
        OURS.as_ref()
    }

    /// Being able to write to a cgroup does not make it ours, as root always can. It must bear
    /// systemd's mark of delegation, and hold no other process.
    pub fn take(root: &Path) -> Option<Self> {
        let is_marked = ["user.delegate", "trusted.delegate"].into_iter().any(|name| {
            let mut value = [0_u8; 1];
            rustix::fs::getxattr(root, name, &mut value[..]).is_ok() && value == *b"1"
        });
        let read = |name| fs::read_to_string(root.join(name)).unwrap_or_default();
        let offers = |wanted| read("cgroup.controllers").split_whitespace().any(|it| it == wanted);
        let own_id = std::process::id().to_string();
        if !(is_marked && offers("memory") && offers("pids"))
            || read("cgroup.procs").trim() != own_id
        {
            return None;
        }
        // A cgroup that shares out memory among its children may hold no process itself.
        let host = root.join("redfirst");
        fs::create_dir_all(&host).ok()?;
        fs::write(host.join("cgroup.procs"), own_id).ok()?;
        fs::write(root.join("cgroup.subtree_control"), "+memory +pids").ok()?;
        Some(Self { root: root.to_owned(), made: AtomicU64::new(0) })
    }

    /// A new cgroup, in which the command will start.
    pub fn enclose(&self, command: &mut Command, allowance: Allowance) -> io::Result<Cgroup> {
        let number = self.made.fetch_add(1, Ordering::Relaxed);
        let folder = self.root.join(format!("program-{}-{number}", std::process::id()));
        fs::create_dir(&folder)?;
        let cgroup = Cgroup { folder };
        let set = |name, value: u64| fs::write(cgroup.folder.join(name), value.to_string());
        set("memory.max", allowance.memory_bytes)?;
        set("pids.max", allowance.threads().min(MOST_TASKS))?;
        // A kernel without swap has no such file.
        let _ = set("memory.swap.max", 0);
        let members = File::create(cgroup.folder.join("cgroup.procs"))?;
        // SAFETY: the closure makes one system call, on a file that was opened before the fork.
        unsafe { command.pre_exec(move || (&members).write_all(b"0")) };
        Ok(cgroup)
    }
}

/// Removed when dropped, which its processes must not outlive.
pub struct Cgroup {
    folder: PathBuf,
}

impl Cgroup {
    /// The limit that the kernel has had to enforce, if any.
    pub fn excess(&self) -> Option<Excess> {
        let has_met = |file, event| {
            let events = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
            let mut counts = events.lines().filter_map(|line| line.split_once(' '));
            counts.any(|(name, count)| name == event && count != "0")
        };
        (has_met("memory.events", "oom").then_some(Excess::Memory))
            .or_else(|| has_met("pids.events", "max").then_some(Excess::Threads))
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.folder);
    }
}
