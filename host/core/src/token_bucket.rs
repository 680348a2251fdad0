//! A token bucket.

use std::time::{Duration, Instant};

/// Allows a burst, and then one use for each interval.
#[derive(Clone, Debug)]
pub struct TokenBucket {
    interval: Duration,
    burst: u32,
    /// When the bucket will be full again.
    full_at: Option<Instant>,
}

impl TokenBucket {
    /// A full bucket.
    pub fn new(interval: Duration, burst: u32) -> Self {
        Self { interval, burst: burst.max(1), full_at: None }
    }

    /// Takes a token, and returns when it may be used.
    pub fn reserve(&mut self, now: Instant) -> Instant {
        let usable = now + self.shortfall(now);
        self.full_at = Some(self.full_at.map_or(now, |full| full.max(now)) + self.interval);
        usable
    }

    /// Takes a token if one can be used at once.
    pub fn take(&mut self, now: Instant) -> bool {
        self.shortfall(now).is_zero() && self.reserve(now) == now
    }

    fn shortfall(&self, now: Instant) -> Duration {
        let debt = self.full_at.map_or(Duration::ZERO, |full| full.saturating_duration_since(now));
        debt.saturating_sub(self.interval.saturating_mul(self.burst - 1))
    }
}
