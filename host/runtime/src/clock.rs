//! The wall clock and the randomness that core is handed.

use trimtab_core::reconcile::ClockAndSeed;

/// The wall clock, in milliseconds since the Unix epoch.
pub fn now_ms() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}

/// The time and the seed for a reconcile that begins now.
pub fn clock_and_seed() -> ClockAndSeed {
    ClockAndSeed { now_ms: now_ms(), seed: rand::random() }
}
