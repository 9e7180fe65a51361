//! Uses idle cores within one trial. If no thread can be spawned, the caller does all the work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::thread::{Builder, available_parallelism, scope};

/// With fewer items than this, a thread costs more to start than it saves.
const ITEMS_PER_THREAD: usize = 6;

static CORES: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, usize::from));

/// Runs both at once. `extra` is skipped if no thread can be spawned, so it must be optional.
pub fn alongside<T>(extra: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    scope(|scope| {
        drop(Builder::new().spawn_scoped(scope, extra));
        work()
    })
}

/// The results are in the order of the items.
pub fn map<T: Sync, R: Send + Sync>(items: &[T], each: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let taken = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| taken.fetch_add(1, Ordering::Relaxed));
        for index in indices.take_while(|index| *index < items.len()) {
            results[index].get_or_init(|| each(&items[index]));
        }
    };
    scope(|scope| {
        for _ in (1..items.len() / ITEMS_PER_THREAD).take_while(|helpers| *helpers < *CORES) {
            drop(Builder::new().spawn_scoped(scope, work));
        }
        work();
    });
    results.into_iter().map(|result| result.into_inner().expect("every index was taken")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_item_has_its_own_result_in_its_place() {
        for count in [0, 1, 11, 12, 1000] {
            let items: Vec<u32> = (0..count).collect();
            assert!(super::map(&items, |item| item + 1).into_iter().eq(1..=count));
        }
    }
}
