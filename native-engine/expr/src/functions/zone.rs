//! Time zones, by the rules of the JVM that planned the query. Times are in microseconds.

use chrono::{DateTime, NaiveDateTime};
use foldhash::HashMap;

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;

/// Without transitions it holds for all time, and otherwise until two days before the last.
#[derive(Clone)]
pub struct Zone {
    transitions: Vec<i64>,
    /// Before each transition, and after the last.
    offsets: Vec<i64>,
}

impl Zone {
    /// Big-endian longs of seconds: an offset, then each transition's instant and the offset after it.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let longs = bytes.as_chunks().0.iter().map(|&long| i64::from_be_bytes(long) * SECOND);
        let offsets = longs.clone().step_by(2).collect();
        (bytes.len() % 16 == 8)
            .then(|| Self { transitions: longs.skip(1).step_by(2).collect(), offsets })
    }

    /// Zones by name. Each name and each zone follows its length, a big-endian int.
    pub fn parse_all(mut bytes: &[u8]) -> Option<HashMap<Vec<u8>, Self>> {
        let mut next = || {
            let len = u32::from_be_bytes(*bytes.split_off(..4)?.as_array()?);
            bytes.split_off(..len as usize)
        };
        let entries = std::iter::from_fn(|| Some((next()?, next()?)));
        entries.map(|(name, zone)| Some((name.into(), Self::parse(zone)?))).collect()
    }

    fn covers(&self, time: i64) -> bool {
        time.unsigned_abs() < 1 << 62
            && self.transitions.last().is_none_or(|last| time < last - 2 * DAY)
    }

    #[inline]
    pub fn offset(&self, instant: i64) -> Option<i64> {
        self.covers(instant)
            .then(|| self.offsets[self.transitions.partition_point(|&at| at <= instant)])
    }

    /// The wall clock's time, as if it were in UTC.
    #[inline]
    pub fn local(&self, instant: i64) -> Option<i64> {
        Some(instant + self.offset(instant)?)
    }

    pub fn days(&self, instant: i64) -> Option<i32> {
        Some(self.local(instant)?.div_euclid(DAY) as i32)
    }

    pub fn calendar(&self, instant: i64) -> Option<NaiveDateTime> {
        Some(DateTime::from_timestamp_micros(self.local(instant)?)?.naive_utc())
    }

    /// The number of the first transition that a wall clock's time is not safely past.
    fn next(&self, local: i64) -> Option<usize> {
        let first = self.transitions.partition_point(|&at| at < local.saturating_sub(DAY));
        let is_past =
            |n: usize| local >= self.transitions[n] + self.offsets[n].max(self.offsets[n + 1]);
        self.covers(local)
            .then(|| (first..self.transitions.len()).find(|&n| !is_past(n)).unwrap_or(first))
    }

    /// A time in a gap moves forward, and one in an overlap is the earlier.
    pub fn instant(&self, local: i64) -> Option<i64> {
        Some(local - self.offsets[self.next(local)?])
    }

    /// Moves an instant's wall clock. In an overlap it keeps its offset, as `ZonedDateTime` does.
    pub fn shift(&self, instant: i64, shift: impl Fn(i64) -> Option<i64>) -> Option<i64> {
        let offset = self.offset(instant)?;
        let local = shift(instant + offset)?;
        let kept = local.checked_sub(offset)?;
        if self.offset(kept)? == offset { Some(kept) } else { self.instant(local) }
    }

    pub fn start_of_day(&self, days: i32) -> Option<i64> {
        let midnight = i64::from(days).checked_mul(DAY)?;
        let next = self.next(midnight)?;
        let instant = midnight - self.offsets[next];
        let skipped =
            self.transitions.get(next).filter(|_| self.offsets[next + 1] > self.offsets[next]);
        Some(skipped.map_or(instant, |&gap| instant.min(gap)))
    }
}
