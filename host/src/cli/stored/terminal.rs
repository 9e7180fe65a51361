//! The standard streams of `redfirst shell`. At a terminal, the shell gets a pseudo-terminal of its
//! own, which is relayed to the user's.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

const RESIZE_INTERVAL: Duration = Duration::from_millis(200);
/// On macOS a process can outlive the shell, and keep its terminal open.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping it restores the settings of the user's terminal.
pub struct Streams(Option<(Termios, JoinHandle<()>)>);

impl Streams {
    /// Also returns the stdin, stdout and stderr to give to the program.
    pub fn open() -> io::Result<(Self, [OwnedFd; 3])> {
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        let ours = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
        if !ours.iter().all(IsTerminal::is_terminal) {
            let [stdin, stdout, stderr] = ours.map(|stream| stream.try_clone_to_owned());
            return Ok((Self(None), [stdin?, stdout?, stderr?]));
        }
        let original = tcgetattr(&stdin)?;
        let (master, slave) = open_pty()?;
        tcsetattr(&slave, OptionalActions::Now, &original)?;
        let (keys, sizes) = (master.clone(), master.clone());
        copy_size(&master);
        thread::Builder::new().spawn(move || io::copy(&mut io::stdin(), &mut &*keys))?;
        thread::Builder::new().spawn(move || {
            loop {
                thread::sleep(RESIZE_INTERVAL);
                copy_size(&sizes);
            }
        })?;
        // `Stdout` is line-buffered, so it would hold back a prompt.
        let mut screen = File::from(ours[1].try_clone_to_owned()?);
        let output =
            thread::Builder::new().spawn(move || drop(io::copy(&mut &*master, &mut screen)))?;
        let mut raw = original.clone();
        raw.make_raw();
        tcsetattr(&stdin, OptionalActions::Now, &raw)?;
        let streams = Self(Some((original, output)));
        Ok((streams, [slave.try_clone()?, slave.try_clone()?, slave]))
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        let Some((original, output)) = &self.0 else { return };
        let since = Instant::now();
        while !output.is_finished() && since.elapsed() < DRAIN_TIMEOUT {
            thread::sleep(Duration::from_millis(1));
        }
        let _ = tcsetattr(io::stdin(), OptionalActions::Drain, original);
    }
}

/// Returns our end of a new pseudo-terminal, and the program's.
fn open_pty() -> io::Result<(Arc<File>, OwnedFd)> {
    let (mut master, mut slave) = (0, 0);
    // SAFETY: if it succeeds, the call gives two descriptors that nothing else has.
    let (master, slave) = unsafe {
        if libc::openpty(&mut master, &mut slave, null_mut(), null_mut(), null_mut()) < 0 {
            return Err(io::Error::last_os_error());
        }
        (OwnedFd::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
    };
    [&master, &slave].iter().try_for_each(|end| fcntl_setfd(end, FdFlags::CLOEXEC))?;
    Ok((Arc::new(master.into()), slave))
}

fn copy_size(to: &File) {
    let _ = tcgetwinsize(io::stdin()).and_then(|size| tcsetwinsize(to, size));
}
