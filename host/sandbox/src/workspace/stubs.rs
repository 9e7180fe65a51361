//! Stubs: programs that come first on PATH, print a fixed answer, and record how they were called.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cap_std::fs::OpenOptions;
use redfirst_core::documents::StubCall;
use redfirst_core::files::{Scratch, chown, create_file, remove, system_time};
use redfirst_core::shell::quoted;
use redfirst_core::suite::StubAnswer;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Access, FileType};

use super::Slot;

/// The first argument that makes this binary act as a stub.
const MODE: &str = "--as-stub";
const STUBS: &str = "stubs";
const ANSWERS: &str = "answers.json";
const CALLS: &str = "calls";
const LOG: &str = "calls/log";
/// The exit code when a stub cannot answer. Shells use it for a command that is not found.
const NO_ANSWER: u8 = 127;

/// The stubs of one trial.
pub struct StubLog {
    /// The folder to put first on PATH.
    pub programs: PathBuf,
    pub readable: PathBuf,
    pub writable: PathBuf,
    log: File,
}

impl StubLog {
    /// Fails if stubs cannot run from the temp folder. A shell would silently skip them and start
    /// the real program.
    pub fn require_usable_folder() -> io::Result<()> {
        let folder = Scratch::new()?;
        create_file(folder.dir(), Path::new(STUBS), &mut io::empty(), 0o755, system_time(0))?;
        let obstacle = if folder.path().to_string_lossy().contains(':') {
            "has a `:` in its path, which PATH cannot hold"
        } else if rustix::fs::access(folder.path().join(STUBS), Access::EXEC_OK).is_err() {
            "lets no program run, as when it is mounted `noexec`"
        } else {
            return Ok(());
        };
        let temp = folder.path().parent().unwrap_or(folder.path()).display();
        Err(io::Error::other(format!("stubs cannot work: the temp folder {temp} {obstacle}")))
    }

    /// `own_program` is our binary, at a path that confined programs can run.
    pub fn install(
        slot: &Slot,
        stubs: &BTreeMap<String, Vec<StubAnswer>>,
        own_program: &Path,
    ) -> io::Result<Self> {
        let [program, folder] =
            [own_program, slot.path()].map(|path| quoted(&path.to_string_lossy()));
        let readable = slot.side_folder(STUBS, |dir| {
            dir.write(ANSWERS, serde_json::to_vec(stubs)?)?;
            dir.create_dir("bin")?;
            stubs.keys().try_for_each(|name| {
                let script =
                    format!("#!/bin/sh\nexec {program} {MODE} {folder} {} \"$@\"\n", quoted(name));
                let path = Path::new("bin").join(name);
                create_file(dir, &path, &mut script.as_bytes(), 0o755, system_time(0)).map(drop)
            })
        })?;
        let dir = slot.folder.dir();
        remove(dir, CALLS)?;
        dir.create_dir(CALLS)?;
        let log = dir.open_with(LOG, OpenOptions::new().read(true).write(true).create_new(true))?;
        [CALLS, LOG].iter().try_for_each(|path| chown(dir, Path::new(path), slot.owner))?;
        let writable = slot.path().join(CALLS);
        Ok(Self { programs: readable.join("bin"), readable, writable, log: log.into_std() })
    }

    /// Discards the calls so far, which were made during set-up and not by the agent.
    pub fn clear(&self) -> io::Result<()> {
        self.log.set_len(0)
    }

    /// Reads the log. Missing calls could turn a failing check into a pass, so any damage to the
    /// log is an error.
    pub fn calls(&self, max_bytes: u64) -> io::Result<Vec<StubCall>> {
        let meta = self.log.metadata()?;
        if meta.len() > max_bytes {
            let message = format!(
                "the calls to stubs came to over {max_bytes} bytes; raise `output-bytes` under [limits]"
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let damaged = || io::Error::other("the agent damaged the record of calls to stubs");
        if meta.nlink() == 0 {
            return Err(damaged());
        }
        (&self.log).rewind()?;
        let lines = BufReader::new((&self.log).take(meta.len())).lines();
        lines.map(|line| serde_json::from_str(&line?).map_err(|_| damaged())).collect()
    }
}

/// If this process was started as a stub, answers as one.
pub fn run_if_stub() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|mode| mode == MODE)?;
    let folder = PathBuf::from(arguments.next()?);
    let mut words = arguments.map(|word| word.to_string_lossy().into_owned());
    let call = StubCall { name: words.next()?, args: words.collect() };
    Some(ExitCode::from(answer(&folder, &call).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "{}: {error}", call.name);
        NO_ANSWER
    })))
}

fn answer(folder: &Path, call: &StubCall) -> io::Result<u8> {
    let mut line = serde_json::to_vec(call)?;
    line.push(b'\n');
    File::options().append(true).open(folder.join(LOG))?.write_all(&line)?;
    let stubs: BTreeMap<String, Vec<StubAnswer>> =
        serde_json::from_slice(&std::fs::read(folder.join(STUBS).join(ANSWERS))?)?;
    let arguments = call.args.join(" ");
    let answer = stubs.get(&call.name).into_iter().flatten().find(|one| one.matches(&arguments));
    let answer = answer
        .ok_or_else(|| io::Error::other(format!("this stub has no answer for `{arguments}`")))?;
    io::stdout().write_all(answer.stdout.as_bytes())?;
    io::stdout().flush()?;
    io::stderr().write_all(answer.stderr.as_bytes())?;
    wait_for_writer()?;
    Ok(answer.exit)
}

/// Waits for a program that pipes into the stub, which would die of SIGPIPE if the stub exited
/// first. The input is consumed only if the pipe is filling up, because it may be meant for an
/// enclosing `while read` loop.
fn wait_for_writer() -> io::Result<()> {
    const TIMEOUT: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
    const FILLING_BYTES: u64 = 16 << 10;
    let stdin = io::stdin();
    let kind = rustix::fs::fstat(&stdin).map(|stat| FileType::from_raw_mode(stat.st_mode));
    if kind != Ok(FileType::Fifo) {
        return Ok(());
    }
    let has_hung_up = poll(&mut [PollFd::new(&stdin, PollFlags::HUP)], Some(&TIMEOUT))? > 0;
    if !has_hung_up && rustix::io::ioctl_fionread(&stdin)? >= FILLING_BYTES {
        io::copy(&mut stdin.lock(), &mut io::sink())?;
    }
    Ok(())
}
