//! The clocks and the randomness that core is handed.

use std::sync::LazyLock;
use std::time::Instant;

use trimtab_core::reconcile::ClockAndSeed;

/// The wall clock, in milliseconds since the Unix epoch.
pub fn now_ms() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}

/// The time and the seed for a reconcile that begins now.
pub fn clock_and_seed() -> ClockAndSeed {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    ClockAndSeed { now_ms: now_ms(), monotonic_ms: START.elapsed().as_millis() as u64, seed: rand::random() }
}
