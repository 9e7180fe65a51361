//! Things that are slow to build and that neighbouring trials share.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use redfirst_core::model::{Hash, TrialError};

/// Each item holds descriptors and disk space, and trials come grouped by scenario.
const CAPACITY: usize = 16;

type Entry<T> = Arc<OnceLock<Result<Arc<T>, TrialError>>>;

pub struct Cache<T>(Mutex<VecDeque<(Hash, Entry<T>)>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Cache<T> {
    pub fn has(&self, key: Hash) -> bool {
        self.0.lock().iter().any(|(known, _)| *known == key)
    }

    /// Builds the item unless it is there. Others who want it meanwhile wait.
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
