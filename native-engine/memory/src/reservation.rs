use std::cell::Cell;

use ferro_vector::Result;

use crate::Host;

/// An operator's share of its task's memory, given back when dropped.
pub struct Reservation<'a> {
    host: &'a dyn Host,
    reserved: usize,
    /// What the operator may hold even when the host refuses, so that it always makes progress.
    floor: usize,
    peak: &'a Cell<u64>,
}

impl<'a> Reservation<'a> {
    pub fn new(host: &'a dyn Host, floor: usize, peak: &'a Cell<u64>) -> Self {
        Self { host, reserved: 0, floor, peak }
    }

    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.reserved
    }

    /// Whether the operator may hold `bytes` in all. If not, it has to spill. `shared` is as for
    /// `Host::reserve`.
    pub fn try_hold(&mut self, bytes: usize, shared: usize) -> Result<bool> {
        self.peak.set(self.peak.get().max(bytes as u64));
        if bytes <= self.reserved {
            return Ok(true);
        }
        // A margin spares a call to the host for each batch.
        let wanted = bytes + bytes / 8 - self.reserved;
        let granted = self.host.reserve(wanted, shared)?;
        if granted {
            self.reserved += wanted;
        }
        Ok(granted || bytes <= self.floor)
    }

    pub fn free(&mut self) {
        if self.reserved > 0 {
            self.host.release(std::mem::take(&mut self.reserved));
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.free();
    }
}
