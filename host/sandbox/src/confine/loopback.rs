//! The loopback network on which a trial's programs reach its services.
//!
//! With namespaces, the first service's network namespace is kept, and later programs start inside
//! it. Without them, programs use the machine's own loopback. They may then connect only to the
//! services' ports, and trials run one at a time, since two may want the same port.

use std::fs::{File, TryLockError};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use redfirst_core::files::{Owner, temp_folder};
use redfirst_core::model::CancelToken;
use rustix::process::Pid;

use super::platform;

/// Below the kernel's ephemeral ports, so that no outgoing connection can take one before its
/// service does.
const PORTS: Range<u16> = 20_000..30_000;
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub struct Loopback {
    pub port: u16,
    pub(super) namespace: OnceLock<OwnedFd>,
    /// Each service's supervisor.
    services: Mutex<Vec<Pid>>,
    _lock: Option<File>,
}

/// Returns a different port at each call, and probably not one that another redfirst process is
/// using.
pub fn next_port() -> u16 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let first = std::process::id().wrapping_mul(7919);
    let offset = first.wrapping_add(CALLS.fetch_add(1, Ordering::Relaxed)) % PORTS.len() as u32;
    PORTS.start + offset as u16
}

impl Loopback {
    /// Returns None if the run is cancelled while this trial waits for the machine's loopback.
    pub fn reserve(has_own_network: bool, cancel: &CancelToken) -> io::Result<Option<Self>> {
        // Locking the temp folder itself works across runs, and leaves no file behind.
        let lock = (!has_own_network).then(|| File::open(temp_folder()?)).transpose()?;
        while let Some(Err(problem)) = lock.as_ref().map(File::try_lock) {
            match problem {
                TryLockError::Error(error) => return Err(error),
                TryLockError::WouldBlock if cancel.is_cancelled() => return Ok(None),
                TryLockError::WouldBlock => std::thread::sleep(RETRY_INTERVAL),
            }
        }
        let is_free =
            |port: &u16| lock.is_none() || TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
        let port = PORTS.map(|_| next_port()).find(is_free);
        let port = port.ok_or_else(|| io::Error::other("no port on loopback is free"))?;
        Ok(Some(Self { port, namespace: OnceLock::new(), services: Mutex::default(), _lock: lock }))
    }

    pub(super) fn add_service(&self, supervisor: Pid, namespace: Option<OwnedFd>) {
        self.services.lock().push(supervisor);
        namespace.map(|namespace| self.namespace.set(namespace));
    }

    /// The services' addresses, to be allowed when the loopback is the machine's own.
    pub(super) fn hosts(&self, owner: Owner) -> Vec<String> {
        let services = self.services.lock().clone();
        let held = platform::listening_ports(&services, owner);
        held.into_iter().chain([self.port]).map(|port| format!("localhost:{port}")).collect()
    }
}
