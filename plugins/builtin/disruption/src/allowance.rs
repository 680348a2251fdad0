//! The arithmetic of a budget.

use trimtab_plugin_common::amount::Amount;
use trimtab_sdk::prelude::*;

use crate::budget::Spec;

/// How many Pods there should be, and how many of them must stay healthy.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    pub expected: i32,
    pub desired: i32,
}

impl Spec {
    /// Whether it is relative to what the Pods' owners want, rather than a plain minimum.
    pub fn needs_scale(&self) -> bool {
        self.max_unavailable.is_some() || matches!(self.min_available, Some(Amount::Percent(_)))
    }

    /// What it demands of `expected` Pods. One that sets no limit expects none, and so allows nothing.
    pub fn demand(&self, expected: i32) -> Result<Demand> {
        let desired = match (&self.max_unavailable, &self.min_available) {
            (Some(most), _) => expected.saturating_sub(most.rounded_up(expected)?).max(0),
            (None, Some(least)) => least.rounded_up(expected)?,
            (None, None) => return Ok(Demand::default()),
        };
        Ok(Demand { expected, desired })
    }
}

impl Demand {
    /// How many of the healthy Pods may go.
    pub fn spare(self, healthy: i32) -> i32 {
        if self.expected > 0 { healthy.saturating_sub(self.desired).max(0) } else { 0 }
    }
}
