//! A seccomp filter that denies the system calls that could bypass the rest of the sandbox.

use std::collections::BTreeMap;
use std::io;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::system::FIRST_X32_CALL;
use super::tree::numbered_entries;

/// `libc` does not define this for every target. It is the same on all that seccompiler supports.
const F_SETSIG: c_int = 10;
const SOCKET_TYPE_MASK: c_int = 0xf;

/// What neither namespaces nor Landlock protect on this machine, so that the filter must.
#[derive(Clone, Copy, Default)]
pub struct Gaps {
    /// The host's sockets could be reached by their paths.
    pub unix_sockets: bool,
    /// Any file of the user's could be emptied.
    pub truncation: bool,
    /// There are no namespaces: the network and the processes are the host's.
    pub shared_machine: Option<Tcp>,
}

#[derive(Clone, Copy)]
pub enum Tcp {
    Denied,
    Allowed,
}

#[derive(Clone, Copy)]
enum Argument {
    Is(u8, c_int),
    IsNot(u8, c_int),
    Masked { index: u8, mask: c_int, is: c_int },
}
use Argument::{Is, IsNot, Masked};

/// A call is denied if all the conditions in any one of its lists hold.
#[derive(Default)]
struct Denials(BTreeMap<c_long, Vec<Vec<Argument>>>);

pub fn filter(gaps: Gaps) -> io::Result<BpfProgram> {
    let mut denials = Denials::default();
    // io_uring makes system calls that no filter sees, and keyrings are shared with the caller.
    denials.always(&[libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key]);
    denials.always(&[libc::SYS_request_key, libc::SYS_syslog]);
    denials.when(libc::SYS_ioctl, &[Is(1, libc::TIOCSTI as c_int)]);
    denials.when(libc::SYS_ioctl, &[Is(1, libc::TIOCLINUX as c_int)]);
    // Other families, such as vsock, ignore network namespaces.
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    denials.when(libc::SYS_socket, &families.map(|family| IsNot(0, family)));
    denials.when(libc::SYS_socketpair, &[IsNot(0, libc::AF_UNIX)]);
    if gaps.unix_sockets {
        denials.when(libc::SYS_socket, &[Is(0, libc::AF_UNIX)]);
        // One of a pair of datagram sockets can still send to any path.
        denials.when(libc::SYS_socketpair, &[socket_type(libc::SOCK_DGRAM)]);
        denials.when(libc::SYS_socketpair, &[socket_type(libc::SOCK_RAW)]);
    }
    if gaps.truncation {
        denials.truncation();
    }
    if let Some(tcp) = gaps.shared_machine {
        denials.network(tcp);
        denials.signals_and_ipc();
    }
    denials.compile().map_err(io::Error::other)
}

fn socket_type(is: c_int) -> Argument {
    Masked { index: 1, mask: SOCKET_TYPE_MASK, is }
}

impl Denials {
    fn when(&mut self, call: c_long, conditions: &[Argument]) {
        self.0.entry(call).or_default().push(conditions.into());
    }

    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    fn truncation(&mut self) {
        self.always(&[libc::SYS_truncate, libc::SYS_openat2]);
        let mask = libc::O_ACCMODE | libc::O_TRUNC;
        for mode in [libc::O_RDONLY, libc::O_ACCMODE] {
            let is = mode | libc::O_TRUNC;
            self.when(libc::SYS_openat, &[Masked { index: 2, mask, is }]);
            #[cfg(target_arch = "x86_64")]
            self.when(libc::SYS_open, &[Masked { index: 1, mask, is }]);
        }
    }

    /// Landlock's port rules apply only to `connect` on plain TCP, so every other way to send is
    /// denied.
    fn network(&mut self, tcp: Tcp) {
        self.when(libc::SYS_socket, &[Is(0, libc::AF_NETLINK), IsNot(2, libc::NETLINK_ROUTE)]);
        for family in [Is(0, libc::AF_INET), Is(0, libc::AF_INET6)] {
            if let Tcp::Denied = tcp {
                self.when(libc::SYS_socket, &[family]);
                continue;
            }
            // Of all the types, only SOCK_STREAM (1) has none of these bits.
            for bit in [2, 4, 8] {
                self.when(libc::SYS_socket, &[family, Masked { index: 1, mask: bit, is: bit }]);
            }
            self.when(libc::SYS_socket, &[family, IsNot(2, 0), IsNot(2, libc::IPPROTO_TCP)]);
        }
        let sends = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
        for (call, index) in sends {
            self.when(call, &[Masked { index, mask: libc::MSG_FASTOPEN, is: libc::MSG_FASTOPEN }]);
        }
    }

    /// Stops the program from signalling the supervisor or redfirst, even where Landlock does not
    /// scope signals, and from using the machine's System V IPC objects.
    fn signals_and_ipc(&mut self) {
        let (everyone, our_group) = (-1, -rustix::process::getpid().as_raw_pid());
        self.when(libc::SYS_kill, &[Is(0, everyone)]);
        self.when(libc::SYS_kill, &[Is(0, our_group)]);
        let targeted = [
            libc::SYS_kill,
            libc::SYS_tkill,
            libc::SYS_tgkill,
            libc::SYS_rt_sigqueueinfo,
            libc::SYS_rt_tgsigqueueinfo,
            libc::SYS_prlimit64,
        ];
        for target in numbered_entries("/proc/self/task").chain(rustix::process::getppid()) {
            targeted.iter().for_each(|call| self.when(*call, &[Is(0, target.as_raw_pid())]));
        }
        self.when(libc::SYS_fcntl, &[Is(1, F_SETSIG), Is(2, libc::SIGKILL)]);
        self.when(libc::SYS_fcntl, &[Is(1, F_SETSIG), Is(2, libc::SIGSTOP)]);
        self.always(&[libc::SYS_pidfd_send_signal]);
        self.always(&[libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_semget]);
        self.always(&[libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl, libc::SYS_msgget]);
        self.always(&[libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl]);
    }

    fn compile(self) -> Result<BpfProgram, BackendError> {
        let mut rules = BTreeMap::new();
        for (call, lists) in self.0 {
            let rule = |list: Vec<Argument>| {
                SeccompRule::new(list.into_iter().map(condition).collect::<Result<_, _>>()?)
            };
            rules.insert(call, lists.into_iter().map(rule).collect::<Result<_, _>>()?);
        }
        let (denied, arch) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH);
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, denied, arch.try_into()?)?;
        Ok([deny_x32().into(), BpfProgram::try_from(filter)?].concat())
    }
}

fn condition(argument: Argument) -> Result<SeccompCondition, BackendError> {
    let word = |value: c_int| u64::from(value.cast_unsigned());
    let (index, comparison, value) = match argument {
        Is(index, value) => (index, SeccompCmpOp::Eq, value),
        IsNot(index, value) => (index, SeccompCmpOp::Ne, value),
        Masked { index, mask, is } => (index, SeccompCmpOp::MaskedEq(word(mask)), is),
    };
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, word(value))
}

/// Denies x32 system calls. They report the same architecture but have other numbers, so no rule
/// would match them.
fn deny_x32() -> [sock_filter; 3] {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, FIRST_X32_CALL),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ]
}
