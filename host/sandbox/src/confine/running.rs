//! The host's end of a confined program: its streams, its bounds and its end.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionbio;
use rustix::process::{Pid, Signal, kill_process_group};

use super::Part;
use super::control::{self, Order, Report};
use super::platform::Method;
use super::{Bounds, Ending, Finished, Next, proxy};
use crate::limits::Metered;
use crate::net::{Allowed, Proxy};

/// How long a supervisor may take to start a program or to end its tree. It takes milliseconds.
const SUPERVISOR_PATIENCE: Duration = Duration::from_secs(30);
/// macOS refuses a longer wait than fits in an `int` of milliseconds.
const LONGEST_POLL: Duration = Duration::from_secs(3600);

/// Dropping it ends the program's tree.
pub struct Running {
    supervisor: Supervisor,
    /// Dropped after the supervisor, when its cgroup is empty.
    metered: Option<Metered>,
    proxy: Option<Proxy>,
    /// The network that a service has made.
    pub(super) network: Option<OwnedFd>,
    bounds: Bounds,
    cancelled: Arc<PipeReader>,
    stdin: Input,
    stdout: Output,
    stderr: Output,
    /// How much of stdout has been given out as lines, and how much is known to hold no other.
    given: usize,
    searched: usize,
    output_count: u64,
    ending: Option<Ending>,
}

struct Supervisor {
    process: Child,
    control: UnixStream,
    group: Option<Pid>,
    ending: Option<Ending>,
}

struct Input {
    pipe: Option<PipeWriter>,
    queued: VecDeque<u8>,
    closes_when_sent: bool,
}

struct Output {
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Running {
    pub(super) fn start(
        mut command: Command,
        order: &Order,
        part: Part,
        allowed: Allowed,
        bounds: &Bounds,
        metered: Option<Metered>,
    ) -> io::Result<Self> {
        let cancelled = bounds.cancel.bell()?;
        let (control, their_control) = UnixStream::pair()?;
        control.set_read_timeout(Some(SUPERVISOR_PATIENCE))?;
        control.set_write_timeout(Some(SUPERVISOR_PATIENCE))?;
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        for pipe in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
            ioctl_fionbio(pipe, true)?;
            // Opening /dev/stdout checks who owns the pipe.
            if let Some((uid, gid)) = order.method.as_ref().and_then(Method::owner) {
                std::os::unix::fs::fchown(pipe, Some(uid), Some(gid))?;
            }
        }
        let [their_stdin, their_stdout, their_stderr] = match part {
            Part::Attended(streams) => streams,
            Part::Plain | Part::Service => {
                [their_stdin.into(), their_stdout.into(), their_stderr.into()]
            }
        };
        // In a group of its own, it outlives a signal sent to ours for long enough to clean up.
        command.env_clear().current_dir("/").process_group(0);
        command.stdin(OwnedFd::from(their_control)).stdout(their_stdout).stderr(their_stderr);
        let process = command.spawn()?;
        drop(command);

        let mut running = Self {
            supervisor: Supervisor { process, control, group: None, ending: None },
            metered,
            proxy: None,
            network: None,
            bounds: bounds.clone(),
            cancelled,
            stdin: Input { pipe: Some(stdin), queued: VecDeque::new(), closes_when_sent: false },
            stdout: Output { pipe: Some(stdout), bytes: Vec::new() },
            stderr: Output { pipe: Some(stderr), bytes: Vec::new() },
            given: 0,
            searched: 0,
            output_count: 0,
            ending: None,
        };
        let control = &running.supervisor.control;
        let sent = control::send(control, order, &[their_stdin.as_fd()]);
        match sent.and_then(|()| control::receive(control)) {
            Ok((Report::Started { group, mounts, has_network }, mut sockets)) => {
                running.network = sockets.pop_if(|_| has_network);
                let mounts = sockets.split_off(sockets.len().saturating_sub(mounts));
                if let Some(metered) = &mut running.metered {
                    metered.include(mounts);
                }
                running.supervisor.group = group.and_then(Pid::from_raw);
                running.proxy = proxy::serve(sockets, allowed)?;
                Ok(running)
            }
            Ok((Report::Failed(reason), _)) => Err(io::Error::other(reason)),
            Ok((Report::Ended(_), _)) => Err(io::Error::other("the sandbox did not start")),
            Err(error) => {
                running.stop(None);
                let complaint = String::from_utf8_lossy(&running.stderr.bytes);
                let reason = complaint.lines().next().map_or(error.to_string(), String::from);
                Err(io::Error::other(format!("the sandbox did not start: {reason}")))
            }
        }
    }

    pub(super) fn root(&self) -> Pid {
        Pid::from_child(&self.supervisor.process)
    }

    /// Never blocks: what the program has not yet read is sent while we wait for its output.
    pub fn send(&mut self, bytes: &[u8]) {
        if !self.stdin.closes_when_sent {
            self.stdin.queued.extend(bytes);
            self.stdin.flush();
        }
    }

    pub fn close_stdin(&mut self) {
        self.stdin.closes_when_sent = true;
        self.stdin.flush();
    }

    /// Starts the count toward `max_output` afresh, for a new turn.
    pub fn reset_output_count(&mut self) {
        self.output_count = 0;
    }

    pub fn next_line(&mut self, patience: Option<Duration>) -> Next {
        let until = patience.and_then(|patience| Instant::now().checked_add(patience));
        let mut is_late = false;
        loop {
            let bytes = &mut self.stdout.bytes;
            if let Some(offset) = memchr::memchr(b'\n', &bytes[self.searched..]) {
                let line = bytes[self.given..self.searched + offset].to_vec();
                self.searched += offset + 1;
                self.given = self.searched;
                return Next::Line(line);
            }
            bytes.drain(..std::mem::take(&mut self.given));
            self.searched = bytes.len();
            match self.ending {
                Some(Ending::Exited(_)) if !bytes.is_empty() => {
                    self.searched = 0;
                    return Next::Line(std::mem::take(bytes));
                }
                Some(_) => return Next::End,
                None if is_late => return Next::Quiet,
                None => self.pump(until),
            }
            is_late = until.is_some_and(|until| Instant::now() >= until);
        }
    }

    /// Closes stdin, gives the program this long to exit, and then kills it.
    pub fn finish(self, grace: Duration) -> Finished {
        self.wait(Instant::now().checked_add(grace))
    }

    pub(super) fn wait(mut self, until: Option<Instant>) -> Finished {
        self.close_stdin();
        let ending = loop {
            match self.ending {
                Some(ending) => break ending,
                None if until.is_some_and(|until| Instant::now() >= until) => self.stop(None),
                None => self.pump(until),
            }
        };
        self.stdout.bytes.drain(..self.given);
        let refused = self.proxy.as_ref().map(Proxy::refused).unwrap_or_default();
        Finished { ending, stdout: self.stdout.bytes, stderr: self.stderr.bytes, refused }
    }

    /// Waits for something to happen, and deals with it.
    fn pump(&mut self, until: Option<Instant>) {
        let wake = until.map_or(self.bounds.deadline, |until| until.min(self.bounds.deadline));
        let wake = self.metered.as_ref().map_or(wake, |metered| wake.min(metered.next_look()));
        let wait = wake.saturating_duration_since(Instant::now()).min(LONGEST_POLL);
        let mut watched = vec![
            PollFd::new(&self.supervisor.control, PollFlags::IN),
            PollFd::new(&self.cancelled, PollFlags::IN),
        ];
        let outputs = self.stdout.pipe.iter().chain(&self.stderr.pipe);
        watched.extend(outputs.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        let input = self.stdin.pipe.as_ref().filter(|_| !self.stdin.queued.is_empty());
        watched.extend(input.map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        // An interrupted wait is as good as a finished one: the caller comes round again.
        let _ = poll(&mut watched, Timespec::try_from(wait).ok().as_ref());
        let has_ended = !watched[0].revents().is_empty();
        let root = self.root();

        self.stdin.flush();
        self.collect();
        if self.output_count > self.bounds.max_output {
            self.stop(Some(Ending::OutputLimit));
        } else if has_ended {
            self.stop(None);
        } else if self.bounds.cancel.is_cancelled() {
            self.stop(Some(Ending::Cancelled));
        } else if Instant::now() >= self.bounds.deadline {
            self.stop(Some(Ending::TimedOut));
        } else if self.metered.as_mut().is_some_and(|metered| metered.must_end(root)) {
            self.stop(None);
        }
    }

    /// Reads a little from each stream, so that a flood cannot keep us from checking the bounds.
    fn collect(&mut self) -> usize {
        let mut total = 0;
        for output in [&mut self.stdout, &mut self.stderr] {
            let count = output.read(self.bounds.max_output.saturating_sub(self.output_count));
            self.output_count += count as u64;
            total += count;
        }
        total
    }

    fn stop(&mut self, cause: Option<Ending>) {
        let own_ending = self.supervisor.end();
        while self.output_count <= self.bounds.max_output && self.collect() > 0 {}
        let overflow = (self.output_count > self.bounds.max_output).then_some(Ending::OutputLimit);
        let metered = self.metered.take().filter(|_| cause != Some(Ending::Cancelled));
        let is_excessive = metered.is_some_and(|mut it| it.ended_in_excess(&self.stderr.bytes));
        let killed = is_excessive.then_some(Ending::Signalled(libc::SIGKILL));
        self.ending = Some(cause.or(overflow).or(killed).unwrap_or(own_ending));
    }
}

impl Supervisor {
    /// Ends the tree if it still lives, and waits until it is gone.
    fn end(&mut self) -> Ending {
        if let Some(ending) = self.ending {
            return ending;
        }
        let _ = self.control.shutdown(Shutdown::Write);
        let ending = match control::receive(&self.control) {
            Ok((Report::Ended(status), _)) => ExitStatus::from_raw(status).into(),
            // The supervisor is dead or stuck, so this is all that is left to try.
            _ => {
                for group in self.group.into_iter().chain([Pid::from_child(&self.process)]) {
                    let _ = kill_process_group(group, Signal::KILL);
                }
                Ending::Signalled(libc::SIGKILL)
            }
        };
        let _ = self.process.wait();
        *self.ending.insert(ending)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.end();
    }
}

impl Input {
    fn flush(&mut self) {
        while let Some(pipe) = self.pipe.as_mut().filter(|_| !self.queued.is_empty()) {
            match pipe.write(self.queued.as_slices().0) {
                Ok(count) => drop(self.queued.drain(..count)),
                Err(error) if is_transient(&error) => return,
                // A program is free not to read its input.
                Err(_) => self.pipe = None,
            }
        }
        self.queued.clear();
        if self.closes_when_sent {
            self.pipe = None;
        }
    }
}

impl Output {
    /// Says how many bytes came, and keeps no more of them than there is room for.
    fn read(&mut self, room: u64) -> usize {
        let mut chunk = [0; 1 << 16];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut chunk)) {
            Some(Ok(count @ 1..)) => {
                self.bytes.extend_from_slice(&chunk[..room.min(count as u64) as usize]);
                return count;
            }
            Some(Err(error)) if is_transient(&error) => {}
            _ => self.pipe = None,
        }
        0
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
