//! What the kernel says of a process.

use std::fs::{self, File};
use std::io::{self, Read};
use std::mem;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use rustix::process::Pid;

use super::super::tree::numbered_entries;

/// `PF_FORKNOEXEC`: the process has not run a program since it was forked.
const ONLY_FORKED: u64 = 0x40;

/// From `/proc/ID/stat`.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    state: u8,
    pub parent: Option<Pid>,
    pub threads: u64,
    is_only_forked: bool,
    /// The addresses of its code, stack, data, arguments and environment.
    layout: [u64; 10],
    exit_status: u64,
}

impl Status {
    pub fn of(process: Pid) -> io::Result<Self> {
        let mut line = [0; 2048];
        let length = File::open(format!("/proc/{process}/stat"))?.read(&mut line)?;
        Self::parse(&line[..length]).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    fn parse(line: &[u8]) -> Option<Self> {
        // The program's name comes before the last parenthesis, and may hold anything.
        let after_name = str::from_utf8(&line[memchr::memrchr(b')', line)? + 1..]).ok()?;
        let fields: Vec<_> = after_name.split_ascii_whitespace().collect();
        // As proc_pid_stat(5) numbers them.
        let field = |number: usize| fields.get(number - 3).and_then(|it| it.parse::<u64>().ok());
        Some(Self {
            state: fields.first()?.bytes().next()?,
            parent: Pid::from_raw(field(4)?.try_into().ok()?),
            threads: field(20)?,
            is_only_forked: field(9)? & ONLY_FORKED != 0,
            layout: [26, 27, 28, 45, 46, 47, 48, 49, 50, 51].map(|it| field(it).unwrap_or(0)),
            exit_status: field(52)?,
        })
    }

    pub fn has_run_a_program_since(&self, before: &Self) -> bool {
        if before.is_only_forked { !self.is_only_forked } else { self.layout != before.layout }
    }

    /// Whether it may be in the middle of a call on a file.
    pub fn is_busy(&self) -> bool {
        matches!(self.state, b'R' | b'D')
    }
}

pub fn process_of(thread: Pid) -> io::Result<Pid> {
    let mut table = [0; 512];
    let length = File::open(format!("/proc/{thread}/status"))?.read(&mut table)?;
    let table = String::from_utf8_lossy(&table[..length]);
    let id = table.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    id.and_then(Pid::from_raw).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// Empty on a kernel that was built without these lists.
pub fn children(process: Pid, threads: u64) -> Vec<Pid> {
    let threads = match threads {
        1 => vec![process],
        _ => numbered_entries(&format!("/proc/{process}/task")).collect(),
    };
    let mut lists = String::new();
    for list in
        threads.iter().flat_map(|it| File::open(format!("/proc/{process}/task/{it}/children")))
    {
        // Through `take`, the file is not first asked for a size that it does not have.
        let _ = list.take(u64::MAX).read_to_string(&mut lists);
    }
    lists.split_ascii_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

pub fn has_open(process: Pid, file: &Path) -> bool {
    let mut descriptors =
        fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    descriptors.any(|link| fs::read_link(link.path()).is_ok_and(|open| open == file))
}

/// How a dead process ended. Before Linux 6.15, that is lost once its parent has waited for it.
pub fn exit_status(process: Pid, handle: &OwnedFd) -> Option<ExitStatus> {
    // The field is also 0 if we may not read it.
    let of_zombie = Status::of(process).ok().filter(|it| it.state == b'Z' && it.exit_status != 0);
    let of_reaped = || {
        // SAFETY: all zeroes is a valid `pidfd_info`.
        let mut info: libc::pidfd_info = unsafe { mem::zeroed() };
        info.mask = libc::PIDFD_INFO_EXIT.into();
        // SAFETY: this request reads and writes one `pidfd_info`.
        let result = unsafe { libc::ioctl(handle.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info) };
        (result == 0 && info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0).then_some(info.exit_code)
    };
    of_zombie.map(|it| it.exit_status as i32).or_else(of_reaped).map(ExitStatus::from_raw)
}
