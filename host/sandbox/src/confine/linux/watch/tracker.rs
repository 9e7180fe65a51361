//! Follows one launch's processes from call to call, and works out which program each belongs to.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::sync::Arc;

use redfirst_core::documents::Process;
use redfirst_core::model::now_us;
use rustix::event::{Timespec, epoll};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Resource, getrlimit, pidfd_open};

use super::calls::{Call, Name, OpenFlags, WRITE_FLAGS, identify};
use super::changes::{Changes, Touch};
use super::listener::{Answer, Listener};
use super::record::Number;
use super::signals::restart_calls;
use super::status::{Status, children, exit_status, process_of};
use super::task::{Task, is_callers_mistake};
use crate::confine::ProcessLog;

#[derive(Debug)]
pub struct Tracker {
    log: Arc<ProcessLog>,
    changes: Changes,
    /// Each is removed when it dies, so an id that is used again starts afresh.
    living: HashMap<Pid, Living>,
    /// Those read for the call that is being served, since reading one is slow.
    statuses: HashMap<Pid, Status>,
    /// An epoll set of their handles.
    deaths: Arc<OwnedFd>,
    /// The rest of the limit on open files is left to the host's other work.
    max_descriptor: u64,
    /// The program that was launched, and its parent, which adopts orphans.
    launched: Option<Pid>,
    supervisor: Option<Pid>,
    /// Once the launch is being killed, no end is a program's own.
    is_being_killed: bool,
}

#[derive(Debug)]
struct Living {
    handle: OwnedFd,
    /// The program that it runs, or that it was forked from.
    program: Option<Number>,
    is_fork: bool,
    exec: Option<Exec>,
}

/// An `exec` that is not yet known to have succeeded.
#[derive(Debug)]
struct Exec {
    number: Number,
    thread: Pid,
    before: Status,
    /// None if its arguments could not be read.
    program: Option<Process>,
}

impl Tracker {
    pub fn new(log: Arc<ProcessLog>, deaths: Arc<OwnedFd>) -> io::Result<Self> {
        Ok(Self {
            changes: Changes::new(log.clone())?,
            log,
            living: HashMap::new(),
            statuses: HashMap::new(),
            deaths,
            max_descriptor: getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 4 * 3,
            launched: None,
            supervisor: None,
            is_being_killed: false,
        })
    }

    /// Notes a paused call, and resumes it.
    pub fn serve(&mut self, paused: &libc::seccomp_notif, listener: &Listener) {
        self.statuses.clear();
        let noted = self.note(paused, listener);
        if !listener.resume(paused.id, *noted.as_ref().unwrap_or(&Answer::GoAhead)) {
            for living in self.living.values_mut() {
                living.exec.take_if(|exec| exec.thread.as_raw_pid().cast_unsigned() == paused.pid);
            }
        } else if noted.is_err() {
            self.log.discard();
        }
        if self.log.is_discarded() {
            self.living.clear();
        }
    }

    pub fn note_deaths(&mut self) {
        let mut dead = Vec::new();
        loop {
            let (mut events, at_once) = ([MaybeUninit::uninit(); 64], Timespec::default());
            match epoll::wait(&*self.deaths, &mut events, Some(&at_once)) {
                Ok(([], _)) | Err(_) => break,
                Ok((events, _)) => {
                    dead.extend(events.iter().filter_map(|it| Pid::from_raw(it.data.u64() as i32)));
                }
            }
        }
        for process in dead {
            // A failed `exec` is followed by another call, so one that was not has succeeded.
            self.start_program(process);
            let Some(living) = self.living.get(&process) else { continue };
            let status = exit_status(process, &living.handle);
            self.end(
                process,
                status.and_then(|it| it.code()),
                status.and_then(|it| it.signal()),
                &[],
            );
        }
    }

    pub fn catch_up(&mut self) {
        self.note_deaths();
        self.statuses.clear();
        let starting = self.living.iter().filter(|(_, living)| living.exec.is_some());
        for process in starting.map(|(process, _)| *process).collect::<Vec<_>>() {
            self.check_exec(process, None);
        }
        self.changes.catch_up();
    }

    pub fn expect_kill(&mut self) {
        self.catch_up();
        self.is_being_killed = true;
    }

    fn note(&mut self, paused: &libc::seccomp_notif, listener: &Listener) -> io::Result<Answer> {
        let call = identify(&paused.data).ok_or(io::ErrorKind::Unsupported)?;
        let thread = Pid::from_raw(paused.pid.cast_signed()).ok_or(io::ErrorKind::NotFound)?;
        if let Call::SetSignalHandler = call {
            let (mut task, action) = (Task::new(thread, thread, [0; 6]), paused.data.args[1]);
            // If this fails, the record is still right.
            let _ = restart_calls(&mut task, action, || listener.is_paused(paused.id));
            return Ok(Answer::GoAhead);
        } else if self.log.is_discarded() {
            return Ok(Answer::GoAhead);
        }
        let mut task = Task::new(thread, self.meet(thread)?, paused.data.args);
        self.check_exec(task.process, Some(thread));
        self.changes.call_ended(&task);
        let noted = match call {
            // A search of `PATH` makes many of these. They are answered here, because one that went
            // ahead unread would go unrecorded if its file appeared meanwhile.
            Call::Exec(name, _) if task.is_surely_missing(name) => return Ok(Answer::NoSuchFile),
            Call::Exec(name, arguments) => {
                return self.exec(&mut task, name, arguments).map(|()| Answer::GoAhead);
            }
            Call::Exit => return self.exit(&task).map(|()| Answer::GoAhead),
            Call::Open(name, flags) => self.open(&mut task, name, flags),
            Call::Alter(name) => self.touch(&mut task, name, Touch::Alter),
            Call::Entries(names) => {
                names.iter().try_for_each(|name| self.touch(&mut task, *name, Touch::Entry))
            }
            Call::SetSignalHandler => Ok(()),
        };
        match noted {
            Err(error) if !is_callers_mistake(&error) => Err(error),
            _ => Ok(Answer::GoAhead),
        }
    }

    /// Returns the thread's process, after following it if it is new. Forks are not watched, so a
    /// new process belongs to the program of its nearest known ancestor.
    fn meet(&mut self, thread: Pid) -> io::Result<Pid> {
        if self.living.contains_key(&thread) {
            return Ok(thread);
        }
        let mut status = self.status(thread)?;
        let process = if status.threads == 1 { thread } else { process_of(thread)? };
        if self.living.contains_key(&process) {
            return Ok(process);
        } else if self.launched.is_none() {
            (self.launched, self.supervisor) = (Some(process), status.parent);
        }
        let mut forks = vec![process];
        let program = loop {
            let parent = status.parent.filter(|it| Some(*it) != self.supervisor && !it.is_init());
            let Some(parent) = parent else { break None };
            self.check_exec(parent, None);
            if let Some(living) = self.living.get(&parent) {
                break living.program;
            }
            let Ok(parents) = self.status(parent) else { break None };
            forks.push(parent);
            status = parents;
        };
        forks.into_iter().try_for_each(|fork| self.follow(fork, program))?;
        Ok(process)
    }

    fn follow(&mut self, fork: Pid, program: Option<Number>) -> io::Result<()> {
        if self.living.contains_key(&fork) {
            return Ok(());
        }
        let handle = match pidfd_open(fork, PidfdFlags::empty()) {
            Ok(handle) if handle.as_raw_fd() as u64 <= self.max_descriptor => handle,
            Ok(_) => return Err(Errno::MFILE.into()),
            // It has been reaped.
            Err(Errno::SRCH | Errno::INVAL | Errno::NOENT) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let id = epoll::EventData::new_u64(fork.as_raw_pid() as u64);
        epoll::add(&*self.deaths, &handle, id, epoll::EventFlags::IN | epoll::EventFlags::ONESHOT)?;
        self.living.insert(fork, Living { handle, program, is_fork: true, exec: None });
        Ok(())
    }

    /// After an `exec` or an exit, nothing would show which program the children were forked from.
    fn follow_children(&mut self, process: Pid) -> io::Result<Vec<Pid>> {
        let status = self.status(process)?;
        let (program, children) = (self.program_of(process), children(process, status.threads));
        children.iter().try_for_each(|child| self.follow(*child, program))?;
        Ok(children)
    }

    fn program_of(&self, process: Pid) -> Option<Number> {
        self.living.get(&process)?.program
    }

    fn exec(&mut self, task: &mut Task, name: Name, arguments: usize) -> io::Result<()> {
        let before = self.status(task.process)?;
        self.follow_children(task.process)?;
        let living = self.living.get_mut(&task.process).ok_or(io::ErrorKind::NotFound)?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut read = || {
            let target = task.target(name)?;
            io::Result::Ok(Process {
                program: text(&task.program(&target)),
                args: task.strings(task.arguments[arguments])?,
                cwd: text(&task.working_folder()?),
                parent: living.program,
                replaced_parent: !living.is_fork,
                started_us: now_us(),
                ..Process::default()
            })
        };
        let program = match read() {
            Err(error) if is_callers_mistake(&error) => None,
            result => Some(result?),
        };
        let number = self.log.next_number();
        living.exec = Some(Exec { number, thread: task.thread, before, program });
        Ok(())
    }

    /// Looks whether an `exec` has succeeded. `active` is a thread that is known not to be in one.
    fn check_exec(&mut self, process: Pid, active: Option<Pid>) {
        if self.living.get(&process).is_none_or(|living| living.exec.is_none()) {
            return;
        }
        let Ok(status) = self.status(process) else { return };
        let Some(living) = self.living.get_mut(&process) else { return };
        let Some(exec) = &living.exec else { return };
        let is_bare_script =
            |it: &Process| Task::new(process, process, [0; 6]).is_bare_script(&it.program);
        if status.has_run_a_program_since(&exec.before)
            || exec.program.as_ref().is_some_and(is_bare_script)
        {
            self.start_program(process);
        } else if active == Some(exec.thread) {
            living.exec = None;
        }
    }

    fn start_program(&mut self, process: Pid) {
        let Some(living) = self.living.get_mut(&process) else { return };
        let Some(Exec { number, program, .. }) = living.exec.take() else { return };
        (living.program, living.is_fork) = (Some(number), false);
        match program {
            Some(program) => self.log.add_program(number, program),
            None => self.log.discard(),
        }
    }

    fn exit(&mut self, task: &Task) -> io::Result<()> {
        let children = self.follow_children(task.process)?;
        self.end(task.process, Some(task.arguments[0] as i32 & 0xff), None, &children);
        Ok(())
    }

    fn end(&mut self, process: Pid, code: Option<i32>, signal: Option<i32>, children: &[Pid]) {
        let Some(living) = self.living.remove(&process) else { return };
        self.changes.process_ended(process, children);
        if let Some(number) = living.program
            && !living.is_fork
            && !self.is_being_killed
        {
            self.log.end(number, now_us(), code, signal);
        }
        // The supervisor now kills whatever is left.
        if Some(process) == self.launched && !self.is_being_killed {
            self.is_being_killed = true;
            self.catch_up();
        }
    }

    fn open(&mut self, task: &mut Task, name: Name, flags: OpenFlags) -> io::Result<()> {
        match flags {
            OpenFlags::Behind(it) if task.word(task.arguments[it])? & WRITE_FLAGS as u64 == 0 => {
                Ok(())
            }
            _ => self.touch(task, name, Touch::Open),
        }
    }

    fn touch(&mut self, task: &mut Task, name: Name, touch: Touch) -> io::Result<()> {
        let target = task.target(name)?;
        self.changes.attempt(task, self.program_of(task.process), &target, touch);
        Ok(())
    }

    fn status(&mut self, process: Pid) -> io::Result<Status> {
        match self.statuses.entry(process) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(place) => Ok(*place.insert(Status::of(process)?)),
        }
    }
}
