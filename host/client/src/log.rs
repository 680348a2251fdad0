//! Keeps the log short while a problem lasts.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;
use trimtab_core::text::one_line;

const REPEAT_AFTER: Duration = Duration::from_secs(300);
const MAX_CAUSES: usize = 256;

/// Lets each cause through once in a while, not on every attempt.
#[derive(Default)]
pub struct LogDedup(Mutex<HashMap<String, Instant>>);

impl LogDedup {
    /// Whether this cause has not come up lately.
    pub fn is_new(&self, cause: String) -> bool {
        let mut reported = self.0.lock();
        reported.retain(|_, when| when.elapsed() < REPEAT_AFTER);
        let is_new = !reported.contains_key(&cause);
        if is_new && reported.len() < MAX_CAUSES {
            reported.insert(cause, Instant::now());
        }
        is_new
    }

    /// Logs a warning, if it is new.
    pub fn warn(&self, message: &str) {
        if self.is_new(message.to_owned()) {
            warn!("{}", one_line(message));
        }
    }

    /// Notes that the problem has passed. Returns whether there was one.
    pub fn clear(&self) -> bool {
        !std::mem::take(&mut *self.0.lock()).is_empty()
    }
}
