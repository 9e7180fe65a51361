//! The keys of `[limits]`, each with its default.

use super::{Bytes, Integer, Positive};
use crate::suite::read::table;

const MIB: u64 = 1 << 20;

/// Declares the table, and `Limits`, in which every key has a value.
macro_rules! limits {
    ($($(#[doc = $doc:literal])+ $key:ident: $written:ty as $type:ty = $default:expr,)+) => {
        table!(LimitKeys { $($(#[doc = $doc])+ $key: $written,)+ });

        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Limits {
            $($(#[doc = $doc])+ pub $key: $type,)+
        }

        impl From<LimitKeys> for Limits {
            fn from(keys: LimitKeys) -> Self {
                Self { $($key: keys.$key.map_or($default, |given| given.0 as $type),)+ }
            }
        }
    };
}

impl Default for Limits {
    fn default() -> Self {
        LimitKeys::default().into()
    }
}

limits! {
    /// A scenario or config file, with its aliases expanded. Default: 8 MiB.
    file_bytes: Bytes as u64 = 8 * MIB,
    // The parser is recursive, so the maximum is what the stack can hold.
    /// YAML nesting. Default: 64.
    yaml_depth: Integer<1, 1000> as usize = 64,
    /// Trials per scenario. Default: 10000.
    trials: Positive as u32 = 10_000,
    /// The memory that a trial's processes hold together. Default: 8 GiB.
    trial_memory_bytes: Bytes as u64 = 8192 * MIB,
    /// A trial's processes at one time. Default: 2048.
    trial_processes: Positive as u64 = 2048,
    /// What a trial's folders take up, beyond the fixture. Default: 8 GiB.
    trial_disk_bytes: Bytes as u64 = 8192 * MIB,
    /// Files in a snapshot. Default: 500000.
    snapshot_files: Positive as u64 = 500_000,
    /// The size of a snapshot. Default: 4 GiB.
    snapshot_bytes: Bytes as u64 = 4096 * MIB,
    /// The output of an agent's turn, or of a command. Default: 64 MiB.
    output_bytes: Bytes as u64 = 64 * MIB,
    /// A plugin's file. Default: 64 MiB.
    plugin_bytes: Bytes as u64 = 64 * MIB,
    /// A plugin's memory. Default: 512 MiB.
    plugin_memory_bytes: Bytes as u64 = 512 * MIB,
    /// The fuel that a check starts with, roughly in instructions.
    plugin_fuel: Integer<1, { i64::MAX as u64 }> as u64 = 10_000_000_000,
    /// What one request to the judge may hold. Default: 512 KiB.
    judge_material_bytes: Bytes as u64 = MIB / 2,
}
