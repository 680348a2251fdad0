//! Waiting for what must come.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

/// Only a failing test waits this long, so it can be generous to a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Repeats `check` until it succeeds, and panics with its last error if it never does.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Result<T>) -> T {
    let start = Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(error) if start.elapsed() > PATIENCE => panic!("waited {PATIENCE:?} in vain until {what}: {error:#}"),
            // A long wait means a busy machine, which polling should not make busier.
            Err(_) => sleep((start.elapsed() / 10).clamp(Duration::from_millis(25), Duration::from_millis(500))).await,
        }
    }
}
