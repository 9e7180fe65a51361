//! Joins the network namespace of a trial's services, and finds the ports that they listen on.

use std::collections::HashSet;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{fs, io};

use redfirst_core::files::Owner;
use rustix::process::Pid;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::system::{ActingAs, checked};
use super::tree::descendants;

/// The state of a socket in `/proc/net/tcp`.
const LISTENING: &str = "0A";

pub fn own_network() -> io::Result<OwnedFd> {
    fs::File::open("/proc/self/ns/net").map(Into::into)
}

/// Makes a supervisor start in a network namespace. It must first enter the user namespace that
/// owns the network. It later creates a nested user namespace, so its program cannot reconfigure
/// the network.
pub fn join_network(supervisor: &mut Command, network: &OwnedFd) -> io::Result<()> {
    // SAFETY: this request reads no memory, and returns a new descriptor.
    let owner = checked(unsafe { libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS) }.into())?;
    // SAFETY: nothing else has it.
    let (owner, network) = (unsafe { OwnedFd::from_raw_fd(owner as _) }, network.try_clone()?);
    let enter = move || {
        move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User))?;
        Ok(move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?)
    };
    // SAFETY: the closure only makes system calls, on what was opened before the fork.
    unsafe { supervisor.pre_exec(enter) };
    Ok(())
}

/// The TCP ports that any descendant of these supervisors listens on.
pub fn listening_ports(supervisors: &[Pid], owner: Owner) -> Vec<u16> {
    let processes: Vec<_> = supervisors.iter().copied().flat_map(descendants).collect();
    let open = {
        let _user = ActingAs::new(owner);
        let tables = processes.iter().flat_map(|id| fs::read_dir(format!("/proc/{id}/fd")));
        let links = tables.flat_map(|table| table.map_while(Result::ok));
        links.flat_map(|link| fs::read_link(link.path())).collect::<HashSet<_>>()
    };
    let port_of = |row: &str| {
        let columns: Vec<_> = row.split_whitespace().collect();
        let [_, address, _, LISTENING, _, _, _, _, _, inode, ..] = columns[..] else { return None };
        open.get(std::path::Path::new(&format!("socket:[{inode}]")))?;
        u16::from_str_radix(address.rsplit_once(':')?.1, 16).ok()
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string);
    tables.collect::<String>().lines().filter_map(port_of).collect()
}
