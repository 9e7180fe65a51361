//! The network of a trial's services, which on macOS is always the machine's.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;

use redfirst_core::files::Owner;
use rustix::process::Pid;

pub fn own_network() -> io::Result<OwnedFd> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn join_network(_: &mut Command, _: &OwnedFd) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// The TCP ports on which the process groups of these supervisors' programs listen.
pub fn listening_ports(supervisors: &[Pid], _: Owner) -> Vec<u16> {
    let lines = |program: &str, args: &[&str]| {
        let printed = Command::new(program).args(args).output().map(|output| output.stdout);
        let text = String::from_utf8_lossy(&printed.unwrap_or_default()).into_owned();
        text.lines().map(str::to_owned).collect::<Vec<_>>()
    };
    let groups =
        supervisors.iter().flat_map(|id| lines("/usr/bin/pgrep", &["-P", &id.to_string()]));
    let sockets = groups.flat_map(|group| {
        lines("/usr/sbin/lsof", &["-nP", "-a", "-g", &group, "-iTCP", "-sTCP:LISTEN", "-Fn"])
    });
    sockets.filter_map(|line| line.strip_prefix('n')?.rsplit_once(':')?.1.parse().ok()).collect()
}
