//! The one clock that the host, its gateway and its supervisors share.

use rustix::time::{ClockId, clock_gettime};

/// Microseconds since a moment that is the same for every process on the machine.
pub fn now_us() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as u64 * 1_000_000 + now.tv_nsec as u64 / 1000
}
