//! Signals: the first one stops a run cleanly, and a second one at once.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use redfirst_core::model::Cancel;
use tokio::signal::unix::{SignalKind, signal};

/// How long work that loses nothing by an exit is given to stop cleanly.
const GRACE: Duration = Duration::from_millis(700);

static IS_INTERRUPTIBLE: AtomicBool = AtomicBool::new(false);

/// For work that cannot look up while it copies or checks a large workspace, and whose result is
/// not missed: a signal that comes meanwhile ends the process after a short grace.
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
    pub cancel: Cancel,
    first: Arc<OnceLock<Signal>>,
}

impl Interrupt {
    pub fn listen() -> io::Result<Self> {
        let runtime = redfirst_sandbox::net::runtime()?;
        let (mut interrupts, mut terminations) = {
            let _entered = runtime.enter();
            // With a handler, a write past `ulimit -f` fails like one to a full disk, and kills nothing.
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
                // The supervisors end the agents, and the next run sweeps the workspaces.
                // SAFETY: `_exit` takes no pointer and runs no handler that another thread could be in.
                unsafe { libc::_exit(128 + signal as i32) }
            }
        };
        runtime.spawn(listen);
        Ok(interrupt)
    }

    pub fn signal(&self) -> Option<Signal> {
        self.first.get().copied()
    }
}
