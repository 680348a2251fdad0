//! Compares a candidate's plans with those of the running version.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, Semaphore};
use tracing::{Instrument, info};
use trimtab_client::LogDedup;
use trimtab_core::api::Inputs;
use trimtab_core::api::Plan;
use trimtab_core::reconcile::Snapshot;
use trimtab_core::text::one_line;

use crate::record::{ReconcileError, ReconcileRecord};
use crate::standby::StandbyVersion;

/// Snapshots that a slow candidate may have waiting; further ones are not compared. One with a large plan,
/// memo or outcomes counts for several, so that all together take no more room than the largest.
const BACKLOG: usize = 256;

/// How a candidate's plans compare with those of the running version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Comparison {
    /// Of the candidate's component.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Why the candidate could not be loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Snapshots that both versions ran on.
    pub compared: u64,
    /// Those on which their plans differed.
    pub differed: u64,
    /// Snapshots left out: the candidate was behind, its kinds had not synced, or it lacks that controller.
    pub skipped: u64,
    /// The latest difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<String>,
}

pub(crate) struct Candidate {
    pub version: StandbyVersion,
    observed: Arc<Notify>,
    pub comparison: Mutex<Comparison>,
    backlog: Arc<Semaphore>,
    dedup: LogDedup,
}

impl Candidate {
    pub fn new(version: StandbyVersion, observed: Arc<Notify>) -> Self {
        let comparison = Comparison { digest: Some(version.component.digest().to_owned()), ..Comparison::default() };
        Self {
            version,
            observed,
            comparison: Mutex::new(comparison),
            backlog: Arc::new(Semaphore::new(BACKLOG)),
            dedup: LogDedup::default(),
        }
    }

    /// Compares in the background, so that a slow candidate never holds up the running version.
    pub fn observe(self: &Arc<Self>, record: &ReconcileRecord, snapshot: Option<Snapshot>) {
        let secretive = record.snapshot.plugin.handles_secrets();
        let largest = self.version.plugin.limits.output_bytes;
        let inputs =
            snapshot.iter().flat_map(|snapshot| snapshot.outcomes()).map(|outcome| outcome.len()).sum::<usize>()
                + snapshot.as_ref().map_or(0, |snapshot| snapshot.memo().len());
        let places =
            ((inputs + record.plan.as_ref().map_or(0, Plan::size)) * BACKLOG).div_ceil(largest).clamp(1, BACKLOG);
        let Some((snapshot, place)) = snapshot.zip(self.backlog.clone().try_acquire_many_owned(places as u32).ok())
        else {
            self.comparison.lock().skipped += 1;
            return;
        };
        let (this, running) = (self.clone(), record.plan.clone());
        let task = async move {
            let key = snapshot.key().to_string();
            let difference = match (running, this.version.dry_run(snapshot).await) {
                (Some(ours), Ok(theirs)) => {
                    ours.difference(&theirs, !secretive && !this.version.plugin.handles_secrets())
                }
                (Some(_), Err(ReconcileError::Fault(cause))) => Some(format!("the candidate failed: {cause}")),
                (Some(_), Err(ReconcileError::Denial(cause))) => Some(format!("the candidate failed: {cause}")),
                (None, Ok(_)) => Some("the candidate succeeded where the running version failed".to_owned()),
                (None, Err(_)) => None,
            };
            drop(place);
            let mut comparison = this.comparison.lock();
            this.observed.notify_one();
            comparison.compared += 1;
            if let Some(difference) = difference.as_deref().map(one_line) {
                if this.dedup.is_new(String::new()) {
                    info!("the candidate differs: {difference}");
                }
                comparison.differed += 1;
                comparison.sample = Some(format!("{key}: {difference}"));
            }
        };
        tokio::spawn(task.in_current_span());
    }
}
