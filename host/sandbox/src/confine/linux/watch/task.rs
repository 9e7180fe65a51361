//! Reads what a paused thread passed to its call, and finds the files that it means.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, open, openat2};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::calls::Name;

/// No page is smaller, so an aligned block is either all readable or not at all.
const BLOCK: usize = 4096;
const MAX_BLOCKS: usize = 64;
/// More than the kernel lets one `exec` have.
const MAX_ARGUMENT_BYTES: usize = 8 << 20;
/// As in the kernel.
const MAX_LINKS: u32 = 40;

pub struct Task {
    pub thread: Pid,
    pub process: Pid,
    pub arguments: [u64; 6],
    /// The memory that has been read, by address.
    blocks: BTreeMap<u64, Vec<u8>>,
    /// Opened only where `process_vm_readv` is refused, as in some containers.
    memory: Option<File>,
}

/// A path as a call gave it, and the folder that it is relative to, which has no links in it.
pub struct Target {
    base: PathBuf,
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Follow,
    Keep,
}

impl Target {
    pub fn is_null_device(&self) -> bool {
        self.path == Path::new("/dev/null")
    }
}

impl Task {
    pub fn new(thread: Pid, process: Pid, arguments: [u64; 6]) -> Self {
        Self { thread, process, arguments, blocks: BTreeMap::new(), memory: None }
    }

    pub fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    pub fn word(&mut self, address: u64) -> io::Result<u64> {
        let (mut word, mut filled) = ([0; 8], 0);
        while filled < word.len() {
            filled +=
                self.bytes_from(address.wrapping_add(filled as u64))?.read(&mut word[filled..])?;
        }
        Ok(u64::from_ne_bytes(word))
    }

    /// A list of strings that ends with a null pointer, such as `argv`.
    pub fn strings(&mut self, mut list: u64) -> io::Result<Vec<String>> {
        let (mut pointers, mut room) = (Vec::new(), MAX_ARGUMENT_BYTES);
        while list != 0
            && let pointer @ 1.. = self.word(list)?
        {
            room = room.checked_sub(8).ok_or(Errno::TOOBIG)?;
            pointers.push(pointer);
            list = list.wrapping_add(8);
        }
        let read = |pointer| {
            let bytes = self.string(pointer, room)?;
            room -= bytes.len();
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        pointers.into_iter().map(read).collect()
    }

    pub fn target(&mut self, name: Name) -> io::Result<Target> {
        let (folder, path) = match name {
            Name::Path(index) => (libc::AT_FDCWD, Some(self.arguments[index])),
            Name::At(index) => (self.arguments[index] as i32, Some(self.arguments[index + 1])),
            Name::Descriptor(index) => (self.arguments[index] as i32, None),
        };
        let path = path.map(|address| self.string(address, libc::PATH_MAX as usize)).transpose()?;
        let path = PathBuf::from(OsString::from_vec(path.unwrap_or_default()));
        let base = match folder {
            _ if path.is_absolute() => "/".into(),
            libc::AT_FDCWD => self.working_folder()?,
            descriptor => self.descriptor(descriptor)?,
        };
        Ok(Target { base, path })
    }

    /// Only an absolute path with no links in it is sure to mean the same to us as to the thread.
    pub fn is_surely_missing(&mut self, name: Name) -> bool {
        let Name::Path(index) = name else { return false };
        let Ok(path) = self.string(self.arguments[index], libc::PATH_MAX as usize) else {
            return false;
        };
        let (flags, mode) = (OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let exactly = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        path.starts_with(b"/")
            && open(self.entry("root"), flags, mode).is_ok_and(|root| {
                matches!(openat2(root, path, flags, mode, exactly), Err(Errno::NOENT))
            })
    }

    pub fn working_folder(&self) -> io::Result<PathBuf> {
        fs::read_link(self.entry("cwd"))
    }

    /// The path by which a program was run, made absolute. Links stay, since a program's name
    /// often decides what it does.
    pub fn program(&self, target: &Target) -> PathBuf {
        let joined: PathBuf = target.base.join(&target.path).components().collect();
        if joined.starts_with("/proc") || joined.starts_with("/dev") {
            self.resolve(target, LastLink::Follow, Path::new("/"))
        } else if joined.components().any(|part| part == Component::ParentDir) {
            self.resolve(target, LastLink::Keep, Path::new("/"))
        } else {
            joined
        }
    }

    /// Follows links as the thread would, which has its own mounts and its own `/proc/self`.
    /// `no_links` is a path that is known to have none, and so need not be looked at.
    pub fn resolve(&self, target: &Target, last: LastLink, no_links: &Path) -> PathBuf {
        let (mut resolved, mut rest, mut links) = (target.base.clone(), target.path.clone(), 0);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return resolved };
            let mut remaining = parts.as_path().to_owned();
            match part {
                Component::ParentDir => drop(resolved.pop()),
                Component::CurDir => {}
                part => resolved.push(part),
            }
            let follows = last == LastLink::Follow || !remaining.as_os_str().is_empty();
            if matches!(part, Component::Normal(_))
                && follows
                && links < MAX_LINKS
                && !no_links.starts_with(&resolved)
                && let Ok(link) = fs::read_link(self.outside(&resolved))
            {
                resolved.pop();
                (remaining, links) = (link.join(remaining), links + 1);
            }
            rest = remaining;
        }
    }

    /// Whether a file is a script with no `#!` line. The kernel refuses to run one, and a shell
    /// then runs it itself.
    pub fn is_bare_script(&self, program: &str) -> bool {
        let is_executable = |file: fs::Metadata| file.is_file() && file.mode() & 0o111 != 0;
        let target = Target { base: "/".into(), path: program.into() };
        let path = || self.outside(&self.resolve(&target, LastLink::Follow, Path::new("/")));
        let start = |path: PathBuf| {
            let (mut start, flags) = (Vec::new(), libc::O_NOFOLLOW | libc::O_NONBLOCK);
            path.symlink_metadata().is_ok_and(is_executable).then_some(())?;
            let file = OpenOptions::new().read(true).custom_flags(flags).open(path).ok()?;
            file.take(4).read_to_end(&mut start).ok().map(|_| start)
        };
        // Most failures are those of a search of `PATH`, and one call rules them out.
        self.outside(&target.path).symlink_metadata().is_ok()
            && start(path()).is_some_and(|it| !it.starts_with(b"#!") && it != b"\x7fELF")
    }

    /// Our path to what the thread calls `path`.
    fn outside(&self, path: &Path) -> PathBuf {
        let own =
            path.strip_prefix("/proc/self").or_else(|_| path.strip_prefix("/proc/thread-self"));
        match own {
            Ok(entry) => self.entry("").join(entry),
            Err(_) => self.entry("root").join(path.strip_prefix("/").unwrap_or(path)),
        }
    }

    fn descriptor(&self, number: i32) -> io::Result<PathBuf> {
        match fs::read_link(self.entry(&format!("fd/{number}"))) {
            // That folder belongs to root while the process is not dumpable.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                let process = pidfd_open(self.process, PidfdFlags::empty())?;
                let copy = pidfd_getfd(process, number, PidfdGetfdFlags::empty())?;
                fs::read_link(format!("/proc/self/fd/{}", copy.as_raw_fd()))
            }
            result => result,
        }
    }

    fn string(&mut self, address: u64, limit: usize) -> io::Result<Vec<u8>> {
        let mut string = Vec::new();
        loop {
            let bytes = self.bytes_from(address.wrapping_add(string.len() as u64))?;
            let end = memchr::memchr(0, bytes);
            string.extend(&bytes[..end.unwrap_or(bytes.len())]);
            if string.len() > limit {
                return Err(Errno::TOOBIG.into());
            } else if end.is_some() {
                return Ok(string);
            }
        }
    }

    /// The memory from an address to the end of its block.
    fn bytes_from(&mut self, address: u64) -> io::Result<&[u8]> {
        let offset = address % BLOCK as u64;
        let start = address - offset;
        if !self.blocks.contains_key(&start) {
            let mut block = vec![0; BLOCK];
            self.read_block(start, &mut block)?;
            if self.blocks.len() == MAX_BLOCKS {
                self.blocks.clear();
            }
            self.blocks.insert(start, block);
        }
        Ok(&self.blocks[&start][offset as usize..])
    }

    fn read_block(&mut self, start: u64, block: &mut [u8]) -> io::Result<()> {
        let length = block.len();
        let memory = match &self.memory {
            Some(memory) => memory,
            None => {
                let ours = libc::iovec { iov_base: block.as_mut_ptr().cast(), iov_len: length };
                let theirs = libc::iovec { iov_base: start as _, iov_len: length };
                let id = self.thread.as_raw_pid();
                // SAFETY: the call writes no more than the block, and reads only the other process.
                if unsafe { libc::process_vm_readv(id, &ours, 1, &theirs, 1, 0) } == length as isize
                {
                    return Ok(());
                } else if io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT) {
                    return Err(Errno::FAULT.into());
                }
                self.memory.insert(File::open(self.entry("mem"))?)
            }
        };
        memory.read_exact_at(block, start).map_err(|_| Errno::FAULT.into())
    }
}

/// Whether this error in reading a call's arguments shows that the call itself will fail.
pub fn is_callers_mistake(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EFAULT | libc::E2BIG | libc::ENOENT | libc::EBADF))
}
