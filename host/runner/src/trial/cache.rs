//! A small LRU cache of things that are slow to build and that consecutive trials share.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use redfirst_core::model::{Hash, TrialError};

/// Each item holds file descriptors and disk space. Trials come grouped by scenario, so few will
/// do.
const CAPACITY: usize = 16;

type Entry<T> = Arc<OnceLock<Result<Arc<T>, TrialError>>>;

pub struct Cache<T>(Mutex<VecDeque<(Hash, Entry<T>)>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Cache<T> {
    /// Builds the item unless it is cached. Other threads that want it meanwhile wait.
    pub fn get(
        &self,
        key: Hash,
        build: impl FnOnce() -> Result<T, TrialError>,
    ) -> Result<Arc<T>, TrialError> {
        let mut entries = self.0.lock();
        let known = entries.iter().position(|(known, _)| *known == key);
        let entry =
            known.and_then(|at| entries.remove(at)).map(|(_, entry)| entry).unwrap_or_default();
        entries.push_front((key, entry.clone()));
        let evicted = (entries.len() > CAPACITY).then(|| entries.pop_back());
        drop((entries, evicted));
        entry.get_or_init(|| build().map(Arc::new)).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_is_built_once_and_the_least_recently_used_is_evicted() {
        let (cache, key) = (Cache::default(), |number: usize| Hash::of_json(&number));
        let get = |number, value| *cache.get(key(number), || Ok(value)).unwrap();
        (0..CAPACITY).for_each(|number| assert_eq!(get(number, "first"), "first"));
        assert_eq!(get(0, "second"), "first");
        get(CAPACITY, "first");
        assert_eq!([0, 2, 1].map(|number| get(number, "third")), ["first", "first", "third"]);
    }
}
