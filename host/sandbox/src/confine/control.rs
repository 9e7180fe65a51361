//! What the host and a supervisor say to each other.

use std::collections::BTreeMap;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::{Errno, FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::platform::{Method, RECEIVE_FLAGS};
use super::view::View;

/// The kernel carries no more than 253 descriptors in a message.
pub const MAX_DESCRIPTORS: usize = 252;

/// Sent with the program's stdin, because the supervisor's own is the control socket.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub method: Option<Method>,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    pub view: View,
    pub network: Network,
    pub sharing: Sharing,
    /// Whether its stdin, if that is a terminal, was made for it alone.
    pub is_attended: bool,
    /// The program's soft limit.
    pub open_files: Option<u64>,
}

/// A program's place among its trial's services.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sharing {
    /// It may listen on any port.
    pub serves: bool,
    /// Its supervisor starts in the services' network, and makes none.
    pub has_joined: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Network {
    NoProxy,
    /// With the allowed loopback services, which clients may call without asking a proxy.
    Proxy {
        services: Vec<SocketAddr>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// If a proxy was ordered, this comes with its listener, a socket on which to ask for
    /// connections to the sandbox's own ports, and a listener for each forwarded service.
    Started {
        /// The program's process group, unless its number means nothing outside the sandbox.
        group: Option<i32>,
        /// This many more descriptors come last: the file systems that are the sandbox's own.
        mounts: usize,
        /// Whether one more follows those: the network that a service has made.
        has_network: bool,
    },
    Failed(String),
    /// The tree is dead, and this was the program's wait status.
    Ended(i32),
}

pub fn send(
    mut socket: &UnixStream,
    message: &impl Serialize,
    descriptors: &[BorrowedFd],
) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() && !rights.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(io::Error::other("too many descriptors for one message"));
    }
    let parts = [IoSlice::new(&length), IoSlice::new(&body)];
    let sent = retry_on_intr(|| sendmsg(socket, &parts, &mut rights, SendFlags::empty()))?;
    socket.write_all(&length[sent.min(length.len())..])?;
    socket.write_all(&body[sent.saturating_sub(length.len())..])
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut length = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let received = retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut rights, RECEIVE_FLAGS)
    })?;
    let mut descriptors = Vec::new();
    for message in rights.drain() {
        if let RecvAncillaryMessage::ScmRights(found) = message {
            descriptors.extend(found);
        }
    }
    // The kernel drops those that we have no room for.
    if received.flags.contains(ReturnFlags::CTRUNC) {
        return Err(Errno::MFILE.into());
    }
    // macOS cannot mark them as they arrive.
    descriptors.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    socket.read_exact(&mut length[received.bytes..])?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body)?, descriptors))
}
