//! Holds the programs of one trial to its allowance, and notices when its disk runs full.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::disk::{BLOCK, Room, bytes_in, bytes_on};
use super::platform::{Tree, WHICH_PROCESSES};
use super::{Cgroup, Cgroups};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// A slow look is followed by a pause this many times as long, up to a ceiling.
const PAUSE_PER_EFFORT: u32 = 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Free space costs one call to ask for, and can be gone for only a moment.
const BETWEEN_GLANCES: Duration = Duration::from_millis(10);
const BETWEEN_GLANCES_WHEN_TIGHT: Duration = Duration::from_millis(1);
const GIB: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub memory_bytes: u64,
    pub processes: u64,
    /// Beyond the fixture.
    pub disk_bytes: u64,
}

impl Allowance {
    /// Threads use up the machine's process ids too, but an ordinary program has several.
    pub fn threads(self) -> u64 {
        self.processes.saturating_mul(8).max(256)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    Memory,
    Processes,
    Threads,
    Disk,
    /// Whoever filled it, the trial's writes may have failed.
    DiskFull,
}

/// How each limit is enforced on this machine, by its key.
pub fn enforced() -> [(String, String); 3] {
    let watching = format!("By watching {WHICH_PROCESSES}.");
    let (memory, processes) = match Cgroups::delegated() {
        Some(_) => (
            "By the kernel, in a cgroup.".to_owned(),
            "By watching, and by the kernel, which caps the threads of a cgroup.".to_owned(),
        ),
        None => (watching.clone(), watching),
    };
    [
        ("trial-memory-bytes".into(), memory),
        ("trial-processes".into(), processes),
        ("trial-disk-bytes".into(), "By watching the trial's folders.".into()),
    ]
}

#[derive(Debug)]
pub struct Meter {
    pub allowance: Allowance,
    folders: Vec<PathBuf>,
    fixture_bytes: u64,
    room_at_start: Room,
    excess: OnceLock<Excess>,
}

impl Meter {
    /// The folders are on one file system, and the fixture takes up `fixture_bytes` of them.
    pub fn start(allowance: Allowance, folders: Vec<PathBuf>, fixture_bytes: u64) -> Self {
        let room_at_start = folders.first().and_then(|path| Room::at(path)).unwrap_or_default();
        Self { allowance, folders, fixture_bytes, room_at_start, excess: OnceLock::new() }
    }

    /// Why a program was ended, or does not count though it ended by itself.
    pub fn excess(&self) -> Option<Excess> {
        self.excess.get().copied()
    }

    /// Call this before the command is spawned. It starts `supervisors` more processes of ours.
    pub fn admit(
        self: &Arc<Self>,
        command: &mut Command,
        supervisors: usize,
    ) -> io::Result<Metered> {
        let enclose = |cgroups: &Cgroups| cgroups.enclose(command, self.allowance);
        let now = Instant::now();
        Ok(Metered {
            meter: self.clone(),
            cgroup: Cgroups::delegated().map(enclose).transpose()?,
            supervisors,
            mounts: Vec::new(),
            shared: HashSet::new(),
            room: self.room_at_start,
            least_room: self.room_at_start.bytes,
            room_taken: 0,
            next_glance: now,
            next_count: now + BETWEEN_LOOKS,
            next_weighing: now + BETWEEN_LOOKS,
        })
    }
}

/// One program under a meter.
pub struct Metered {
    meter: Arc<Meter>,
    cgroup: Option<Cgroup>,
    supervisors: usize,
    /// The file systems that are the sandbox's own. Held open, they can be weighed after its end.
    mounts: Vec<File>,
    /// The files that it was seen to write in the machine's `/dev/shm`.
    shared: HashSet<PathBuf>,
    room: Room,
    least_room: u64,
    /// Every fall in the disk's free space from one glance to the next, added up.
    room_taken: u64,
    next_glance: Instant,
    next_count: Instant,
    next_weighing: Instant,
}

impl Metered {
    pub fn include(&mut self, mounts: Vec<OwnedFd>) {
        self.mounts.extend(mounts.into_iter().map(File::from));
    }

    pub fn next_look(&self) -> Instant {
        self.next_glance
    }

    /// Takes whichever looks are due at the program that runs below `root`.
    pub fn must_end(&mut self, root: Pid) -> bool {
        let excess = (Instant::now() >= self.next_glance).then(|| self.look(root)).flatten();
        self.note(excess)
    }

    /// The last look, once the program's tree is dead.
    pub fn ended_in_excess(&mut self, stderr: &[u8]) -> bool {
        let is_full = self.glance() || self.has_met_full_disk(stderr);
        let excess = (self.meter.excess().or_else(|| self.cgroup.as_ref()?.excess()))
            .or_else(|| self.is_too_heavy(0).then_some(Excess::Disk))
            .or(is_full.then_some(Excess::DiskFull));
        self.note(excess)
    }

    fn note(&self, excess: Option<Excess>) -> bool {
        excess.map(|excess| self.meter.excess.get_or_init(|| excess)).is_some()
    }

    fn look(&mut self, root: Pid) -> Option<Excess> {
        if self.glance() {
            return Some(if self.is_too_heavy(0) { Excess::Disk } else { Excess::DiskFull });
        }
        let began = Instant::now();
        if began < self.next_count {
            return None;
        }
        let tree = Tree::below(root, self.supervisors);
        let excess = self.count(&tree);
        self.next_count = after_a_pause(began);
        let began = Instant::now();
        if excess.is_some() || began < self.next_weighing {
            return excess;
        }
        let devices: Vec<_> =
            self.mounts.iter().filter_map(|mount| Some(mount.metadata().ok()?.dev())).collect();
        let nameless = tree.nameless_bytes(&devices, &mut self.shared);
        let excess = self.is_too_heavy(nameless).then_some(Excess::Disk);
        self.next_weighing = after_a_pause(began);
        excess
    }

    fn count(&self, tree: &Tree) -> Option<Excess> {
        let allowance = self.meter.allowance;
        if tree.processes() > allowance.processes {
            Some(Excess::Processes)
        } else if let Some(cgroup) = &self.cgroup {
            cgroup.excess()
        } else if tree.threads() > allowance.threads() {
            Some(Excess::Threads)
        } else {
            tree.holds_more_than(allowance.memory_bytes).then_some(Excess::Memory)
        }
    }

    /// Whether the disk is full.
    fn glance(&mut self) -> bool {
        let room = self.meter.folders.first().and_then(|path| Room::at(path)).unwrap_or(self.room);
        self.room_taken += self.room.bytes.saturating_sub(room.bytes);
        self.room = room;
        self.least_room = self.least_room.min(self.room.bytes);
        let pause = if self.is_tight() { BETWEEN_GLANCES_WHEN_TIGHT } else { BETWEEN_GLANCES };
        self.next_glance = Instant::now() + pause;
        self.room.is_used_up(self.meter.room_at_start)
    }

    fn is_tight(&self) -> bool {
        self.meter.room_at_start.bytes > 0 && self.least_room < GIB
    }

    /// A disk with little room can fill and empty between two glances.
    fn has_met_full_disk(&self, stderr: &[u8]) -> bool {
        self.is_tight() && memchr::memmem::find(stderr, b"No space left on device").is_some()
    }

    fn is_too_heavy(&self, nameless: u64) -> bool {
        let Meter { allowance, folders, fixture_bytes, room_at_start, .. } = &*self.meter;
        let is_outside = |path: &&PathBuf| !folders.iter().any(|it| path.starts_with(it));
        let shared = self.shared.iter().filter(is_outside).flat_map(fs::symlink_metadata);
        let elsewhere = nameless
            + shared.map(|file| file.blocks() * BLOCK).sum::<u64>()
            + self.mounts.iter().map(bytes_on).sum::<u64>();
        // Walking the folders would be much of a short trial's cost, and is needless while the
        // whole disk has lost far less than the trial may take.
        let is_far_off = room_at_start.bytes > 0
            && elsewhere + self.room_taken.saturating_mul(4) + GIB < allowance.disk_bytes;
        !is_far_off && bytes_in(folders) + elsewhere > fixture_bytes + allowance.disk_bytes
    }
}

fn after_a_pause(look_began: Instant) -> Instant {
    let effort = look_began.elapsed();
    Instant::now() + (effort * PAUSE_PER_EFFORT).clamp(BETWEEN_LOOKS, LONGEST_PAUSE).max(effort)
}
