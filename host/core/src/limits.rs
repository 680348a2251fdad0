//! What one plugin may use.

use std::time::Duration;

/// What one plugin may use. Past a limit only that key fails, or that plugin slows down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Wall time of one call.
    pub time: Duration,
    /// All memories and tables of one instance, in bytes.
    pub memory_bytes: usize,
    /// Calls to `get` and `select` in one reconcile.
    pub reads: usize,
    /// Everything that one call returns, in bytes.
    pub output_bytes: usize,
    /// Actions in one plan.
    pub actions: usize,
    /// A key's memo, in bytes.
    pub memo_bytes: usize,
    /// Log lines, stdout and stderr of one call, in bytes.
    pub log_bytes: usize,
    /// Requests a second, over all keys.
    pub requests_per_second: u32,
    /// Keys that each controller works on at once.
    pub workers: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(5),
            memory_bytes: 256 << 20,
            reads: 20_000,
            output_bytes: 32 << 20,
            actions: 10_000,
            memo_bytes: 256 << 10,
            log_bytes: 16 << 10,
            requests_per_second: 1_000,
            workers: 5,
        }
    }
}
