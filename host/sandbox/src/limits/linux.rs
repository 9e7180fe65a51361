//! A program's processes, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::Pid;

use super::disk::BLOCK;
use crate::confine::descendants;

pub const WHICH_PROCESSES: &str = "all of the agent's processes";

pub struct ProcessTree(Vec<Process>);

struct Process {
    id: i32,
    parent: u64,
    threads: u64,
    /// Counts each shared page in full. File pages are excluded, since the kernel can drop them.
    memory_bytes: u64,
}

impl ProcessTree {
    /// The descendants of `root`, except for the first `supervisors`, which are the sandbox's own.
    pub fn below(root: Pid, supervisors: usize) -> Self {
        let read = |process: Pid| {
            let id = process.as_raw_pid();
            let status = fs::read(format!("/proc/{id}/status")).ok()?;
            Some(Process {
                id,
                parent: sum(&status, &["PPid"])?,
                threads: sum(&status, &["Threads"])?,
                memory_bytes: sum(&status, &["RssAnon", "RssShmem", "VmSwap"]).unwrap_or(0) << 10,
            })
        };
        Self(descendants(root).into_iter().skip(supervisors).filter_map(read).collect())
    }

    pub fn processes(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn threads(&self) -> u64 {
        self.0.iter().map(|process| process.threads).sum()
    }

    /// Whether the processes use more memory than this. Dividing shared pages among them is slow,
    /// so it is done only when the plain sum is over. It is done twice, because the share of a
    /// process that exits midway would be counted again for the others.
    pub fn uses_more_memory_than(&self, bytes: u64) -> bool {
        let is_over = |of: fn(&Process) -> u64| self.0.iter().map(of).sum::<u64>() > bytes;
        is_over(|process| process.memory_bytes)
            && is_over(Process::proportional_bytes)
            && is_over(Process::proportional_bytes)
    }

    /// The size of open files that have been deleted, except those on the `counted` devices. Files
    /// that are open for writing in the machine's `/dev/shm` are added to `shared`.
    pub fn deleted_file_bytes(&self, counted: &[u64], shared: &mut HashSet<PathBuf>) -> u64 {
        let mut deleted = HashMap::new();
        let tables = self.0.iter().flat_map(|one| fs::read_dir(format!("/proc/{}/fd", one.id)));
        for link in tables.flat_map(|table| table.map_while(Result::ok)) {
            let Ok(file) = fs::metadata(link.path()) else { continue };
            if !file.is_file() || counted.contains(&file.dev()) {
                continue;
            }
            if file.nlink() == 0 {
                deleted.insert((file.dev(), file.ino()), file.blocks() * BLOCK);
            } else if link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0) {
                shared.extend(
                    fs::read_link(link.path()).ok().filter(|it| it.starts_with("/dev/shm")),
                );
            }
        }
        deleted.values().sum()
    }
}

impl Process {
    fn proportional_bytes(&self) -> u64 {
        const KCMP_VM: libc::c_long = 1;
        let (id, parent) = (libc::c_long::from(self.id), self.parent as libc::c_long);
        // Between `vfork` and `exec`, a child shows all of its parent's memory as its own.
        // SAFETY: the call takes only numbers.
        if unsafe { libc::syscall(libc::SYS_kcmp, id, parent, KCMP_VM, 0_usize, 0_usize) } == 0 {
            return 0;
        }
        match fs::read(format!("/proc/{id}/smaps_rollup")) {
            Ok(shares) => sum(&shares, &["Pss_Anon", "Pss_Shmem", "SwapPss"]).unwrap_or(0) << 10,
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => self.memory_bytes,
            Err(_) => 0,
        }
    }
}

/// Sums the lines that have one of these names, in a table of lines such as `RssAnon:  120 kB`.
fn sum(table: &[u8], names: &[&str]) -> Option<u64> {
    let table = String::from_utf8_lossy(table);
    let rows = table.lines().filter_map(|line| line.split_once(':'));
    rows.filter(|(name, _)| names.contains(name))
        .filter_map(|(_, figure)| figure.split_whitespace().next()?.parse::<u64>().ok())
        .reduce(|sum, figure| sum + figure)
}
