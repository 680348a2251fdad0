//! Client-side rate limits.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trimtab_core::token_bucket::TokenBucket;

/// A limit on requests.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// In the long run; 0 or less for no limit.
    pub per_second: f64,
    /// At once.
    pub burst: u32,
}

/// Holds requests back until every one of its rates allows them.
pub struct Throttle(Mutex<Vec<TokenBucket>>);

impl Throttle {
    /// A throttle with full buckets.
    pub fn new(rates: impl IntoIterator<Item = Rate>) -> Self {
        let bucket =
            |rate: Rate| TokenBucket::new(Duration::from_secs_f64(1.0 / rate.per_second.max(0.001)), rate.burst);
        Self(Mutex::new(rates.into_iter().filter(|rate| rate.per_second > 0.0).map(bucket).collect()))
    }

    /// Waits for one request's turn.
    pub async fn admit(&self) {
        let now = Instant::now();
        let due = self.0.lock().iter_mut().map(|bucket| bucket.reserve(now)).max();
        if let Some(due) = due.filter(|due| *due > now) {
            tokio::time::sleep_until(due.into()).await;
        }
    }
}
