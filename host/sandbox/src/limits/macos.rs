//! A program's processes, as libproc shows them. This code has not been run on a Mac.

use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use libc::{c_int, c_void, pid_t};
use rustix::process::Pid;

pub const WHICH_PROCESSES: &str = "the agent's descendants and its process group";

/// More than macOS lets one user have.
const MAX_PROCESSES: usize = 1 << 15;

pub struct ProcessTree(HashSet<pid_t>);

impl ProcessTree {
    /// Orphans go to launchd, so they are found only while they stay in the program's group.
    pub fn below(root: Pid, _supervisors: usize) -> Self {
        let mut buffer: Vec<pid_t> = vec![0; MAX_PROCESSES];
        let mut list = |ask: unsafe extern "C" fn(pid_t, *mut c_void, c_int) -> c_int,
                        of: pid_t| {
            let size = size_of_val(buffer.as_slice()) as c_int;
            // SAFETY: the call writes at most `size` bytes, and returns how many ids it wrote.
            let count = unsafe { ask(of, buffer.as_mut_ptr().cast(), size) };
            buffer.iter().take(usize::try_from(count).unwrap_or(0)).copied().collect::<Vec<_>>()
        };
        let mut unvisited = list(libc::proc_listchildpids, root.as_raw_pid());
        for leader in unvisited.clone() {
            unvisited.extend(list(libc::proc_listpgrppids, leader));
        }
        let mut found = HashSet::new();
        while let Some(process) = unvisited.pop() {
            if process > 0 && found.insert(process) {
                unvisited.extend(list(libc::proc_listchildpids, process));
            }
        }
        Self(found)
    }

    pub fn processes(&self) -> u64 {
        self.0.len() as u64
    }

    /// Here threads take no process ids, and macOS limits them itself.
    pub fn threads(&self) -> u64 {
        self.processes()
    }

    /// Sums physical footprints, which exclude shared libraries and clean file pages.
    pub fn uses_more_memory_than(&self, bytes: u64) -> bool {
        let footprint = |process: &pid_t| {
            let mut usage = MaybeUninit::<libc::rusage_info_v0>::zeroed();
            // SAFETY: this flavour fills that struct, for which all zeroes are valid too.
            unsafe {
                libc::proc_pid_rusage(*process, libc::RUSAGE_INFO_V0, usage.as_mut_ptr().cast());
                usage.assume_init().ri_phys_footprint
            }
        };
        self.0.iter().map(footprint).sum::<u64>() > bytes
    }

    /// Deleted files are not looked for here, and there is no `/dev/shm`.
    pub fn deleted_file_bytes(&self, _counted: &[u64], _shared: &mut HashSet<PathBuf>) -> u64 {
        0
    }
}
