//! Things that are slow to build and that neighbouring trials share.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use redfirst_core::model::{Hash, TrialError};

/// Each item holds descriptors and disk space, and trials come grouped by scenario.
const CAPACITY: usize = 16;

type Place<T> = Arc<OnceLock<Result<Arc<T>, TrialError>>>;

pub struct Cache<T>(Mutex<VecDeque<(Hash, Place<T>)>>);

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
    pub fn get<E: Into<TrialError>>(
        &self,
        key: Hash,
        build: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, TrialError> {
        let mut places = self.0.lock();
        let known = places.iter().position(|(known, _)| *known == key);
        let place =
            known.and_then(|at| places.remove(at)).map(|(_, place)| place).unwrap_or_default();
        places.push_front((key, place.clone()));
        let evicted = (places.len() > CAPACITY).then(|| places.pop_back());
        drop((places, evicted));
        place.get_or_init(|| build().map(Arc::new).map_err(Into::into)).clone()
    }
}
