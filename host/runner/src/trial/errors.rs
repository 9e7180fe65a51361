//! Turns the ways in which a confined program can end badly into trial errors.

use std::time::Duration;

use redfirst_core::documents::CommandRecord;
use redfirst_core::evidence::{CommandRun, Redactor};
use redfirst_core::model::{Cause, TrialError, trial_error};
use redfirst_core::shell::IgnoredFailure;
use redfirst_sandbox::confine::{Ending, Finished};
use redfirst_sandbox::limits::{ExceededLimit, Meter, ResourceLimits};

const LINES_QUOTED: usize = 8;
const CHARACTERS_QUOTED: usize = 2000;

/// Fails if a program under this meter exceeded a limit or met a full disk. `what` names it.
pub fn require_within_limits(what: &str, meter: &Meter) -> Result<(), TrialError> {
    let threads = meter.limits.threads();
    let size = |bytes: u64| format!("{} MiB", (bytes as f64 / 10_485.76).round() / 100.0);
    let ResourceLimits { memory_bytes, processes, disk_bytes } = meter.limits;
    let (how, key) = match meter.excess() {
        None => return Ok(()),
        Some(ExceededLimit::Memory) => {
            (format!("held more than {} of memory", size(memory_bytes)), "memory-bytes")
        }
        Some(ExceededLimit::Processes) => {
            (format!("ran more than {processes} processes at once"), "processes")
        }
        Some(ExceededLimit::Threads) => {
            (format!("ran more than {threads} threads at once"), "processes")
        }
        Some(ExceededLimit::Disk) => {
            (format!("took up more than {} of disk", size(disk_bytes)), "disk-bytes")
        }
        Some(ExceededLimit::DiskFull) => {
            return Err(trial_error!(
                DiskFull,
                "the temp folder's disk was full while {what} ran, so its writes may have failed; \
                 free some space or lower `trial-disk-bytes` under [limits], then `redfirst run --resume`"
            ));
        }
    };
    Err(trial_error!(Limit, "{what} {how}; raise `trial-{key}` under [limits] if it needs that"))
}

/// The record of a step or a check's command that ran to its end.
pub fn finished_run(
    what: &str,
    mut finished: Finished,
    timeout: Duration,
    redactor: &Redactor,
) -> Result<CommandRun, TrialError> {
    let broke = |cause, how: &str| Err(TrialError::new(cause, format!("{what} {how}")));
    let exit_code = match finished.ending {
        Ending::Exited(code) => code,
        Ending::Signalled(signal) => 128 + signal,
        Ending::Cancelled => return broke(Cause::Interrupted, "was interrupted"),
        Ending::TimedOut => {
            let how = format!("timed out after {timeout:?}; raise the scenario's `timeout`");
            return broke(Cause::TimedOut, &how);
        }
        Ending::OutputLimit => {
            return broke(Cause::Limit, "printed too much; raise `output-bytes` under [limits]");
        }
    };
    let slip = IgnoredFailure::extract_from(&mut finished.stderr, exit_code == 0);
    let slip = slip.map(|slip| IgnoredFailure { text: redactor.text(&slip.text), ..slip });
    let [stdout, stderr] = [&finished.stdout, &finished.stderr].map(|bytes| redactor.text(bytes));
    let record = CommandRecord { exit_code, stdout, stderr };
    Ok(CommandRun { name: what.into(), key: None, record, slip })
}

/// The last lines of a program's stderr, after a colon, for appending to a message.
pub fn stderr_tail(stderr: &str) -> String {
    let lines: Vec<_> = stderr.trim_end().lines().rev().take(LINES_QUOTED).collect();
    let text = lines.into_iter().rev().collect::<Vec<_>>().join("\n");
    match &text[text.ceil_char_boundary(text.len().saturating_sub(CHARACTERS_QUOTED))..] {
        "" => String::new(),
        end => format!(": {end}"),
    }
}
