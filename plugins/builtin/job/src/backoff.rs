//! How long a Job waits before it replaces a failed Pod.

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::pod::Pod;
use trimtab_sdk::prelude::*;

use crate::job::Job;
use crate::ledger::{End, Ledger, can_count};

const FIRST_DELAY: Duration = Duration::from_secs(10);
const LONGEST_DELAY: Duration = Duration::from_secs(600);

/// The failures since the last success.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Backoff {
    failures: u32,
    latest_ms: i64,
}

impl Backoff {
    pub fn new(failures: u32, latest: Time) -> Self {
        Self { failures, latest_ms: latest.unix_ms() }
    }

    /// Rebuilds it from the counted Pods that are still there, so that a restart cuts no wait short.
    /// Pods that are being deleted are left out, since they may have been removed uncounted.
    pub fn recover(job: &Job, ledger: &Ledger) -> Self {
        let counted = ledger.pods.iter().filter(|pod| !pod.is_deleting() && ledger.has_recorded(pod));
        let ended = counted.filter_map(|pod| Some((pod, End::of(job, pod).filter(|_| can_count(job, pod))?)));
        Self::default().including(&ended.collect::<Vec<_>>())
    }

    /// Adds Pods that it has not seen before.
    pub fn including(self, ended: &[(&Pod, End)]) -> Self {
        let times = |wanted| ended.iter().filter(move |(_, end)| *end == wanted).map(|(pod, _)| finish_time(pod));
        let success = times(End::Succeeded).max();
        let start = if success.is_some() { Self::default() } else { self };
        let failures = || times(End::Failed).filter(|at| Some(*at) > success);
        let count = failures().fold(start.failures, |count, _| count.saturating_add(1));
        failures().max().map_or(start, |latest| Self::new(count, latest))
    }

    /// How long new Pods must still wait.
    pub fn remaining(self, now: Time) -> Duration {
        let Some(doublings) = self.failures.checked_sub(1) else { return Duration::ZERO };
        let delay = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_DELAY);
        (Time::from_unix_ms(self.latest_ms) + delay).since(now)
    }
}

/// The best evidence of when a Pod ended.
pub fn finish_time(pod: &Pod) -> Time {
    let containers = || {
        let statuses = pod.status.container_statuses.iter().chain(pod.sidecar_statuses());
        let times = statuses.map(|status| status.state.terminated.as_ref()?.finished_at);
        times.reduce(|latest, at| Some(latest?.max(at?))).flatten()
    };
    let readiness = pod.status.readiness;
    let grace = Duration::from_secs(pod.metadata.deletion_grace_period_seconds.unwrap_or(0).max(0).unsigned_abs());
    containers()
        .or(readiness.since.filter(|_| readiness.status == Some(false)))
        .or(pod.metadata.deletion_timestamp.map(|due| due - grace))
        .or(pod.metadata.creation_timestamp)
        .unwrap_or_default()
}
