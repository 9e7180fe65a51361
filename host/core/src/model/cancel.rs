//! A cancellation flag that can be polled together with file descriptors.

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::unix::pipe::Receiver;

#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<Mutex<State>>);

#[derive(Debug, Default)]
enum State {
    #[default]
    Unwatched,
    Watched {
        bell: Arc<PipeReader>,
        _closes_on_cancel: PipeWriter,
    },
    Cancelled,
}

impl CancelToken {
    pub fn cancel(&self) {
        *self.0.lock() = State::Cancelled;
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(*self.0.lock(), State::Cancelled)
    }

    /// A file descriptor that becomes readable on cancellation, and stays readable.
    pub fn wake_fd(&self) -> io::Result<Arc<PipeReader>> {
        let mut state = self.0.lock();
        if let State::Watched { bell, .. } = &*state {
            return Ok(bell.clone());
        }
        let (reader, writer) = io::pipe()?;
        let bell = Arc::new(reader);
        if let State::Unwatched = *state {
            *state = State::Watched { bell: bell.clone(), _closes_on_cancel: writer };
        }
        Ok(bell)
    }

    pub async fn cancelled(&self) -> io::Result<()> {
        // Tokio can register a descriptor only once, so each waiter needs its own copy.
        Receiver::from_owned_fd(self.wake_fd()?.try_clone()?.into())?.readable().await
    }
}
