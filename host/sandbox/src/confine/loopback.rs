//! The loopback on which a trial's programs reach its services.
//!
//! With namespaces, the first service's network is kept, and later programs start inside it.
//! Without, it is the machine's own: a program may call only the ports that the services hold, and
//! trials take turns, since two may want the same port.

use std::fs::{File, TryLockError};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use redfirst_core::files::temp_folder;
use redfirst_core::model::Cancel;
use rustix::process::Pid;

use super::{Sandbox, platform};

/// Below those that the kernel hands out, so no connection can take one before its service does.
const PORTS: Range<u16> = 20_000..30_000;
const BETWEEN_TRIES: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub struct Loopback {
    pub port: u16,
    namespace: OnceLock<OwnedFd>,
    /// Each service's supervisor.
    services: Mutex<Vec<Pid>>,
    _turn: Option<File>,
}

/// Another at each call, and most likely not one that another redfirst is giving out.
pub fn next_port() -> u16 {
    static GIVEN: AtomicU32 = AtomicU32::new(0);
    let first = std::process::id().wrapping_mul(7919);
    let offset = first.wrapping_add(GIVEN.fetch_add(1, Ordering::Relaxed)) % PORTS.len() as u32;
    PORTS.start + offset as u16
}

impl Loopback {
    /// None if the run was cancelled while this trial waited for its turn.
    pub fn reserve(sandbox: &Sandbox, cancel: &Cancel) -> io::Result<Option<Self>> {
        // The lock is on the temp folder itself, so it holds between runs and leaves no file.
        let turn = (!sandbox.has_own_network()).then(|| File::open(temp_folder()?)).transpose()?;
        while let Some(Err(obstacle)) = turn.as_ref().map(File::try_lock) {
            match obstacle {
                TryLockError::Error(error) => return Err(error),
                TryLockError::WouldBlock if cancel.is_cancelled() => return Ok(None),
                TryLockError::WouldBlock => std::thread::sleep(BETWEEN_TRIES),
            }
        }
        let is_free =
            |port: &u16| turn.is_none() || TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
        let port = PORTS.map(|_| next_port()).find(is_free);
        let port = port.ok_or_else(|| io::Error::other("no port on loopback is free"))?;
        Ok(Some(Self { port, namespace: OnceLock::new(), services: Mutex::default(), _turn: turn }))
    }

    pub(super) fn admit(&self, supervisor: Pid, namespace: Option<OwnedFd>) {
        self.services.lock().push(supervisor);
        namespace.map(|namespace| self.namespace.set(namespace));
    }

    pub(super) fn has_namespace(&self) -> bool {
        self.namespace.get().is_some()
    }

    /// Makes a supervisor start in the services' network.
    pub(super) fn join(&self, supervisor: &mut Command) -> io::Result<()> {
        self.namespace.get().map_or(Ok(()), |network| platform::join_network(supervisor, network))
    }

    /// The services as hosts to allow, where the loopback is the machine's.
    pub(super) fn hosts(&self, sandbox: &Sandbox) -> Vec<String> {
        let services = self.services.lock().clone();
        let held = platform::listening_ports(&services, sandbox.owner());
        held.into_iter().chain([self.port]).map(|port| format!("localhost:{port}")).collect()
    }
}
