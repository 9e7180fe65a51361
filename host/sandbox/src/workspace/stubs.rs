//! Programs that stand first on PATH, give a set answer, and record how they were called.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Seek;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cap_std::fs::OpenOptions;
use redfirst_core::documents::StubCall;
use redfirst_core::files::{Scratch, create_file, give, remove, time_of};
use redfirst_core::shell::quoted;
use redfirst_core::suite::StubAnswer;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Access, FileType};

use super::Slot;

/// The first argument by which our own binary knows that it is a stub.
const MODE: &str = "--as-stub";
const STUBS: &str = "stubs";
const ANSWERS: &str = "answers.json";
const CALLS: &str = "calls";
const LOG: &str = "calls/log";
/// The shell's code for a program that could not do its job.
const NO_ANSWER: u8 = 127;

/// The stubs of one trial.
pub struct StubLog {
    /// To go first on PATH.
    pub programs: PathBuf,
    pub readable: PathBuf,
    pub writable: PathBuf,
    log: File,
}

impl StubLog {
    /// A shell passes over a stub that it cannot find or run, and starts the real program.
    pub fn require_usable_folder() -> io::Result<()> {
        let folder = Scratch::new()?;
        create_file(folder.dir(), Path::new(STUBS), &mut io::empty(), 0o755, time_of(0))?;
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
                create_file(dir, &path, &mut script.as_bytes(), 0o755, time_of(0)).map(drop)
            })
        })?;
        let dir = slot.folder.dir();
        remove(dir, CALLS)?;
        dir.create_dir(CALLS)?;
        let log = dir.open_with(LOG, OpenOptions::new().read(true).write(true).create_new(true))?;
        [CALLS, LOG].iter().try_for_each(|path| give(dir, Path::new(path), slot.owner))?;
        let writable = slot.path().join(CALLS);
        Ok(Self { programs: readable.join("bin"), readable, writable, log: log.into_std() })
    }

    /// Forgets the calls so far, which were not the agent's.
    pub fn clear(&self) -> io::Result<()> {
        self.log.set_len(0)
    }

    /// A record with calls missing could pass a check that they would fail, so any doubt is an error.
    pub fn calls(&self, most_bytes: u64) -> io::Result<Vec<StubCall>> {
        let meta = self.log.metadata()?;
        if meta.len() > most_bytes {
            let message = format!(
                "the calls to stubs came to over {most_bytes} bytes; raise `output-bytes` under [limits]"
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let spoiled = || io::Error::other("the agent damaged the record of calls to stubs");
        if meta.nlink() == 0 {
            return Err(spoiled());
        }
        (&self.log).rewind()?;
        let lines = BufReader::new((&self.log).take(meta.len())).lines();
        lines.map(|line| serde_json::from_str(&line?).map_err(|_| spoiled())).collect()
    }
}

/// If this process was started as a stub, answers as one.
pub fn answer_if_stub() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|mode| mode == MODE)?;
    let folder = PathBuf::from(arguments.next()?);
    let mut words = arguments.map(|word: OsString| word.to_string_lossy().into_owned());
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
    let answer = stubs.get(&call.name).into_iter().flatten().find(|one| one.fits(&arguments));
    let answer = answer
        .ok_or_else(|| io::Error::other(format!("this stub has no answer for `{arguments}`")))?;
    io::stdout().write_all(answer.stdout.as_bytes())?;
    io::stdout().flush()?;
    io::stderr().write_all(answer.stderr.as_bytes())?;
    outlast_writer()?;
    Ok(answer.exit)
}

/// A program that pipes into the stub would die of SIGPIPE if the stub left first. The input is
/// read only once the pipe is filling up, since it may be meant for a `while read` loop around us.
fn outlast_writer() -> io::Result<()> {
    const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
    const FILLING_BYTES: u64 = 16 << 10;
    let stdin = io::stdin();
    let kind = rustix::fs::fstat(&stdin).map(|stat| FileType::from_raw_mode(stat.st_mode));
    if kind != Ok(FileType::Fifo) {
        return Ok(());
    }
    let has_hung_up = poll(&mut [PollFd::new(&stdin, PollFlags::HUP)], Some(&PATIENCE))? > 0;
    if !has_hung_up && rustix::io::ioctl_fionread(&stdin)? >= FILLING_BYTES {
        io::copy(&mut stdin.lock(), &mut io::sink())?;
    }
    Ok(())
}
