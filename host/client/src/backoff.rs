//! Pauses between attempts to reach the API server.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// A pause that doubles, with jitter so that replicas do not return all at once.
pub struct Backoff {
    builder: ExponentialBuilder,
    pauses: ExponentialBackoff,
}

impl Backoff {
    /// Pauses that grow from 100 ms to this length.
    pub fn up_to(longest: Duration) -> Self {
        // The jitter adds up to as much again.
        let builder = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_delay(longest / 2);
        let builder = builder.with_jitter().without_max_times();
        Self { builder, pauses: builder.build() }
    }

    /// Sleeps, longer than the last time.
    pub async fn pause(&mut self) {
        tokio::time::sleep(self.pauses.next().unwrap_or_default()).await;
    }

    /// Starts again from the shortest pause.
    pub fn reset(&mut self) {
        self.pauses = self.builder.build();
    }
}
