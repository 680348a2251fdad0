//! Pauses between attempts to reach the API server.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(100);

/// A pause that doubles, with jitter so that replicas do not return all at once.
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// Pauses that grow to this length.
    pub fn up_to(longest: Duration) -> Self {
        Self { next: FIRST, longest }
    }

    /// Sleeps, longer than the last time.
    pub async fn pause(&mut self) {
        tokio::time::sleep(self.next.mul_f64(rand::random_range(0.5..1.0))).await;
        self.next = (self.next * 2).min(self.longest);
    }

    /// Starts again from the shortest pause.
    pub fn reset(&mut self) {
        self.next = FIRST;
    }
}
