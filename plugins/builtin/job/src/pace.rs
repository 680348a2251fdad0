//! How often a Job's status is written.
//!
//! A Job replaces a finished Pod at once, which needs no write. Writing the status just as eagerly
//! would cost three requests for each Pod, so a busy Job gathers its counts for a second.

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::job::Status;

const PERIOD: Duration = Duration::from_secs(1);

/// How much a change of status matters.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    /// Pods came, went or turned ready.
    Gauges,
    /// Successes were listed or counted.
    Progress,
    /// The Job started, failed a Pod, or is changing its state.
    Now,
}

impl Urgency {
    /// `failure` tells whether a Pod has just failed, since one that is ignored or held is in no count.
    pub fn of(old: &Status, new: &Status, failure: bool) -> Self {
        let failures = |status: &Status| (status.failed, status.uncounted.as_ref().map(|listed| listed.failed.len()));
        let failed = failures(old) != failures(new) || (failure && new.active < old.active);
        if failed || old.conditions != new.conditions || old.start_time != new.start_time {
            Urgency::Now
        } else if old.succeeded != new.succeeded || old.uncounted != new.uncounted {
            Urgency::Progress
        } else {
            Urgency::Gauges
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Pace {
    written_ms: i64,
    /// Each write of progress moves this on by a period. It may run one period ahead of the clock,
    /// so a lone Pod is listed and counted without a pause.
    spent_until_ms: i64,
}

impl Pace {
    /// How long a write must still wait. A clock that was set back adds nothing.
    pub fn wait(self, urgency: Urgency, now: Time) -> Duration {
        let due = match urgency {
            Urgency::Now => now,
            Urgency::Progress => Time::from_unix_ms(self.spent_until_ms) - PERIOD,
            Urgency::Gauges => Time::from_unix_ms(self.written_ms) + PERIOD,
        };
        Some(due.since(now)).filter(|wait| *wait <= PERIOD).unwrap_or_default()
    }

    pub fn after_write(self, urgency: Urgency, now: Time) -> Self {
        let spent = Time::from_unix_ms(self.spent_until_ms).clamp(now, now + PERIOD);
        let spent = if urgency == Urgency::Progress { spent + PERIOD } else { spent };
        Self { written_ms: now.unix_ms(), spent_until_ms: spent.unix_ms() }
    }
}
