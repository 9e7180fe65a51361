//! Keeps signals from making a shell's paused calls fail.
//!
//! A signal interrupts a call that the watcher has not yet received. The call is made again only if
//! the signal's handler has `SA_RESTART`; otherwise even `exit` returns `EINTR`. Some shells leave
//! that flag off for `SIGCHLD`, which any background job can send. They wait for jobs with calls
//! that never restart, so adding the flag changes nothing else.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;

use super::task::Task;

const SHELLS: [&str; 9] = ["sh", "dash", "ash", "bash", "busybox", "zsh", "ksh", "ksh93", "mksh"];

/// `action` points to the kernel's `struct sigaction`, which starts with the handler and the flags.
pub fn restart_calls(task: &mut Task, action: u64, is_paused: impl Fn() -> bool) -> io::Result<()> {
    if task.word(action)? <= libc::SIG_IGN as u64 {
        return Ok(());
    }
    let (address, restart) = (action.saturating_add(8), libc::SA_RESTART as u64);
    let flags = task.word(address)?;
    if flags & restart != 0 {
        return Ok(());
    }
    let program = fs::read_link(task.entry("exe"))?;
    if SHELLS.iter().any(|shell| program.ends_with(shell)) {
        let memory = OpenOptions::new().write(true).open(task.entry("mem"))?;
        // Checked after the open, so the memory is known to be the caller's.
        if is_paused() {
            memory.write_all_at(&(flags | restart).to_ne_bytes(), address)?;
        }
    }
    Ok(())
}
