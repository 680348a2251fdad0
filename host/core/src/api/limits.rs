//! What one plugin may use. `docs/limits.md` lists these with the fixed limits.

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
    /// Everything that one call returns, in bytes. The answers that are kept of one plan may take as much.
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
    /// Deletes and evictions, over all keys. As many may come at once.
    pub deletions_per_hour: usize,
    /// What the host keeps between runs, over all keys: half for their reads, half for their memos and outcomes.
    pub retained_bytes: usize,
    /// Series of its own metrics. A gauge counts once for each key that gives it a value.
    pub series: usize,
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
            // Every Pod of the largest cluster that Kubernetes supports.
            deletions_per_hour: 150_000,
            retained_bytes: 256 << 20,
            series: 10_000,
        }
    }
}

impl Limits {
    /// Values in one body. Two bytes of JSON can take hundreds once parsed, and that must fit the plugin's memory.
    pub fn body_values(&self) -> usize {
        self.memory_bytes / 512
    }
}
