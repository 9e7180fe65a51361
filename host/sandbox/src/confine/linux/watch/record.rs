//! Adds to the record, within its limit.

use redfirst_core::documents::{FileChange, Process};

use crate::confine::ProcessLog;
use crate::confine::process_log::Record;

const MAX_PROGRAMS: usize = 100_000;
/// Of arguments and paths.
const MAX_BYTES: usize = 64 << 20;

/// A program's number in the record.
pub type Number = u32;

impl ProcessLog {
    pub(super) fn is_discarded(&self) -> bool {
        self.record.lock().is_none()
    }

    pub(super) fn next_number(&self) -> Number {
        let mut record = self.record.lock();
        let Some(Record { attempts, .. }) = &mut *record else { return 0 };
        *attempts = attempts.saturating_add(1);
        *attempts
    }

    pub(super) fn add_program(&self, number: Number, program: Process) {
        let texts = program.args.iter().chain([&program.program, &program.cwd]);
        let bytes = texts.map(|text| size_of::<String>() + text.len()).sum();
        self.grow(bytes, |record| drop(record.programs.insert(number, program)));
    }

    pub(super) fn add_change(&self, number: Number, change: FileChange) {
        self.grow(size_of::<FileChange>() + change.path.len(), |record| {
            record.programs.entry(number).and_modify(|program| program.changed.push(change));
        });
    }

    /// Ends a program, and those that it replaced.
    pub(super) fn end(&self, number: Number, at_us: u64, code: Option<i32>, signal: Option<i32>) {
        let (mut record, mut next) = (self.record.lock(), Some(number));
        while let Some(program) = next.and_then(|it| record.as_mut()?.programs.get_mut(&it)) {
            (program.ended_us, program.exit_code, program.signal) = (Some(at_us), code, signal);
            next = if program.replaced_parent { program.parent } else { None };
        }
    }

    fn grow(&self, bytes: usize, add: impl FnOnce(&mut Record)) {
        self.record.lock().take_if(|record| {
            add(record);
            record.bytes += bytes;
            record.bytes > MAX_BYTES
                || record.programs.len() > MAX_PROGRAMS
                || record.attempts == Number::MAX
        });
    }
}
