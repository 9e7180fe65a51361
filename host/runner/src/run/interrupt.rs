//! Signals: the first one stops a run cleanly, and a second one at once.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use redfirst_core::model::CancelToken;
use tokio::signal::unix::{SignalKind, signal};

/// How long interruptible work is given to stop cleanly.
const GRACE: Duration = Duration::from_millis(700);

static IS_INTERRUPTIBLE: AtomicBool = AtomicBool::new(false);

/// Runs work that cannot poll for cancellation, such as copying a large workspace, and whose result
/// can be lost. A signal during it ends the process after a short grace period.
pub fn interruptible<T>(work: impl FnOnce() -> T) -> T {
    let was = IS_INTERRUPTIBLE.swap(true, Ordering::SeqCst);
    let result = work();
    IS_INTERRUPTIBLE.store(was, Ordering::SeqCst);
    result
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Signal {
    Interrupt = libc::SIGINT,
    Terminate = libc::SIGTERM,
}

#[derive(Clone, Default)]
pub struct Interrupt {
    pub cancel: CancelToken,
    pub first: Arc<OnceLock<Signal>>,
}

impl Interrupt {
    pub fn listen() -> io::Result<Self> {
        let runtime = redfirst_sandbox::net::runtime()?;
        let (mut interrupts, mut terminations) = {
            let _entered = runtime.enter();
            // With a handler, a write past `ulimit -f` fails as on a full disk, and we are not
            // killed.
            drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
        };
        let interrupt = Self::default();
        let shared = interrupt.clone();
        let listen = async move {
            loop {
                let signal = tokio::select! {
                    _ = interrupts.recv() => Signal::Interrupt,
                    _ = terminations.recv() => Signal::Terminate,
                };
                if shared.first.set(signal).is_ok() {
                    let is_interruptible = IS_INTERRUPTIBLE.load(Ordering::SeqCst);
                    shared.cancel.cancel();
                    if !is_interruptible {
                        continue;
                    }
                    std::thread::sleep(GRACE);
                }
                // The supervisors end the agents, and the next run removes the leftover workspaces.
                // SAFETY: `_exit` ends the process without running any of its code.
                unsafe { libc::_exit(128 + signal as i32) }
            }
        };
        runtime.spawn(listen);
        Ok(interrupt)
    }
}
