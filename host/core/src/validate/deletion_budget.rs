//! A plugin's deletion budget.

use std::time::Instant;

use super::denial::Denial;
use crate::api::Verb;

/// How much of the budget is spent. It refills evenly over an hour, and outlives the plugin's versions.
#[derive(Debug, Default)]
pub struct DeletionBudget {
    spent: f64,
    counted_at: Option<Instant>,
}

/// Whether a request counts against the budget.
pub fn is_deletion(verb: Verb, subresource: Option<&str>) -> bool {
    verb == Verb::Delete || (verb == Verb::Create && subresource == Some("eviction"))
}

impl DeletionBudget {
    /// Takes all of a plan's deletions out of the budget, or none.
    pub fn take(&mut self, count: usize, per_hour: usize, now: Instant) -> Result<(), Denial> {
        let hours = self.counted_at.replace(now).map_or(0.0, |then| (now - then).as_secs_f64() / 3600.0);
        self.spent = (self.spent.min(per_hour as f64) - hours * per_hour as f64).max(0.0);
        Self::check(count, (per_hour as f64 - self.spent) as usize, per_hour)?;
        self.spent += count as f64;
        Ok(())
    }

    pub(super) fn check(count: usize, left: usize, per_hour: usize) -> Result<(), Denial> {
        if count > left { Err(Denial::Deletions { count, left, per_hour }) } else { Ok(()) }
    }

    /// Counts deletions that only their reply has shown.
    pub fn spend(&mut self, count: usize) {
        self.spent += count as f64;
    }

    /// Returns those that were skipped or refused.
    pub fn give_back(&mut self, count: usize) {
        self.spent = (self.spent - count as f64).max(0.0);
    }
}
