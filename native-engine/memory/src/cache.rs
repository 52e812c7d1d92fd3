use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ferro_vector::Result;

/// Values that the tasks of an executor share. Each is made once, while other tasks wait for it.
///
/// Once the total weight passes the capacity, the least recently used values go, though never one
/// in use or the newest: a value larger than the capacity still serves a whole stage.
pub struct Cache<K, V> {
    capacity: usize,
    /// Least recently used first.
    entries: Mutex<Vec<Entry<K, V>>>,
    weight: AtomicUsize,
}

struct Entry<K, V> {
    key: K,
    weight: usize,
    slot: Arc<Mutex<Option<Arc<V>>>>,
}

/// Keeps the search through the entries short.
const MAX_ENTRIES: usize = 1024;

impl<K: PartialEq, V> Cache<K, V> {
    pub const fn new(capacity: usize) -> Self {
        Self { capacity, entries: Mutex::new(Vec::new()), weight: AtomicUsize::new(0) }
    }

    /// The value under `key`, for which `make` gives the value and its weight if there is none.
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<(V, usize)>) -> Result<Arc<V>> {
        let slot = {
            let mut entries = lock(&self.entries);
            let entry = match entries.iter().rposition(|entry| entry.key == key) {
                Some(position) => entries.remove(position),
                None => Entry { key, weight: 0, slot: Arc::default() },
            };
            entries.push_mut(entry).slot.clone()
        };
        let mut held = lock(&slot);
        if let Some(value) = &*held {
            return Ok(value.clone());
        }
        let (value, weight) = make()?;
        let value = held.insert(Arc::new(value)).clone();
        drop(held);

        let mut entries = lock(&self.entries);
        let own = entries.iter_mut().filter(|entry| Arc::ptr_eq(&entry.slot, &slot));
        own.for_each(|entry| entry.weight = weight);
        self.evict(&mut entries, self.capacity);
        Ok(value)
    }

    pub fn weight(&self) -> usize {
        self.weight.load(Ordering::Relaxed)
    }

    /// Drops every value that is not in use. Returns whether that lessened the weight.
    pub fn drop_idle(&self) -> bool {
        let mut entries = lock(&self.entries);
        let before = self.weight();
        self.evict(&mut entries, 0);
        self.weight() < before
    }

    fn evict(&self, entries: &mut Vec<Entry<K, V>>, capacity: usize) {
        let mut total: usize = entries.iter().map(|entry| entry.weight).sum();
        let mut count = entries.len();
        entries.retain(|entry| {
            let evict = (total > capacity || count > MAX_ENTRIES) && entry.is_idle();
            if evict {
                total -= entry.weight;
                count -= 1;
            }
            !evict
        });
        self.weight.store(total, Ordering::Relaxed);
    }
}

impl<K, V> Entry<K, V> {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.slot) == 1
            && lock(&self.slot).as_ref().is_none_or(|value| Arc::strong_count(value) == 1)
    }
}

/// A panic in `make` leaves its slot empty, which is a sound state to go on from.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evicts_idle_values_and_keeps_those_in_use() {
        let cache = Cache::new(10);
        let get = |key, value| cache.get(key, || Ok((value, 8))).unwrap();
        let held = get("held", 1);
        get("idle", 2);
        get("new", 3);
        assert_eq!((*get("new", 0), *get("held", 0), *get("idle", 0)), (3, *held, 0));
    }
}
