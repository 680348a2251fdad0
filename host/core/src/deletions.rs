//! A plugin's deletion budget.

use std::time::Instant;

use crate::plan::Verb;

/// How much of the budget is spent. It refills evenly over an hour, and outlives the plugin's versions.
#[derive(Debug, Default)]
pub struct Deletions {
    spent: f64,
    counted_at: Option<Instant>,
}

/// Whether a request counts against the budget.
pub fn is_deletion(verb: Verb, subresource: Option<&str>) -> bool {
    verb == Verb::Delete || (verb == Verb::Create && subresource == Some("eviction"))
}

impl Deletions {
    /// Takes all of a plan's deletions out of the budget, or none.
    pub fn take(&mut self, count: usize, per_hour: usize, now: Instant) -> Result<(), String> {
        let hours = self.counted_at.replace(now).map_or(0.0, |then| (now - then).as_secs_f64() / 3600.0);
        self.spent = (self.spent.min(per_hour as f64) - hours * per_hour as f64).max(0.0);
        let left = (per_hour as f64 - self.spent) as usize;
        if count > left {
            return Err(format!(
                "it deletes {count} objects, and the deletion budget has {left} of {per_hour} left; \
                 if that is intended, raise limits.deletionsPerHour"
            ));
        }
        self.spent += count as f64;
        Ok(())
    }

    /// Returns those that were skipped or refused.
    pub fn give_back(&mut self, count: usize) {
        self.spent = (self.spent - count as f64).max(0.0);
    }
}
