//! Other versions of a plugin that run on its snapshots and write nothing: a candidate, whose
//! plans are compared, and the predecessor, which shows whether a failure is new.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tracing::{Instrument, info};
use trimtab_core::contract::Contract;
use trimtab_core::inputs::Inputs;
use trimtab_core::plan::Plan;
use trimtab_core::snapshot::Snapshot;
use trimtab_sandbox::{Component, Run};

use super::vet;
use crate::hub::lock;
use crate::logging::{Repeats, one_line};

/// Snapshots that a slow candidate may have waiting; further ones are not compared. One with a large plan,
/// memo or outcomes counts for several, so that all together take no more room than the largest.
const BACKLOG: usize = 256;

/// A version that is loaded but not installed.
#[derive(Clone)]
pub struct Understudy {
    pub component: Component,
    pub contract: Arc<Contract>,
}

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

pub struct Candidate {
    pub understudy: Understudy,
    pub comparison: Mutex<Comparison>,
    backlog: Arc<Semaphore>,
    repeats: Repeats,
}

impl Understudy {
    /// Its plan, or how it failed or was refused.
    pub async fn rehearse(&self, snapshot: Snapshot) -> Result<Plan, String> {
        let Run { result, inputs: mut snapshot, .. } = self.component.reconcile(snapshot, &self.contract.limits).await;
        let plan = result.map_err(|fault| fault.to_string())?;
        vet(plan.clone(), &mut snapshot).map(|_| plan)
    }
}

impl Candidate {
    pub fn new(understudy: Understudy) -> Self {
        let comparison = Comparison { digest: Some(understudy.component.digest().to_owned()), ..Comparison::default() };
        Self {
            understudy,
            comparison: Mutex::new(comparison),
            backlog: Arc::new(Semaphore::new(BACKLOG)),
            repeats: Repeats::default(),
        }
    }

    /// Compares in the background, so that a slow candidate never holds up the running version.
    pub fn compare(self: &Arc<Self>, snapshot: Option<Snapshot>, running: Result<Plan, String>, secretive: bool) {
        let largest = self.understudy.contract.limits.output_bytes;
        let inputs =
            snapshot.iter().flat_map(|snapshot| snapshot.outcomes()).map(|outcome| outcome.len()).sum::<usize>()
                + snapshot.as_ref().map_or(0, |snapshot| snapshot.memo().len());
        let places = ((inputs + running.as_ref().map_or(0, Plan::size)) * BACKLOG).div_ceil(largest).clamp(1, BACKLOG);
        let Some((snapshot, place)) = snapshot.zip(self.backlog.clone().try_acquire_many_owned(places as u32).ok())
        else {
            lock(&self.comparison).skipped += 1;
            return;
        };
        let this = self.clone();
        let task = async move {
            let key = snapshot.key().to_string();
            let difference = match (running, this.understudy.rehearse(snapshot).await) {
                (Ok(ours), Ok(theirs)) => {
                    ours.difference(&theirs, !secretive && !this.understudy.contract.handles_secrets())
                }
                (Ok(_), Err(cause)) => Some(format!("the candidate failed: {cause}")),
                (Err(_), Ok(_)) => Some("the candidate succeeded where the running version failed".to_owned()),
                (Err(_), Err(_)) => None,
            };
            drop(place);
            let mut comparison = lock(&this.comparison);
            comparison.compared += 1;
            if let Some(difference) = difference.as_deref().map(one_line) {
                if this.repeats.is_news(String::new()) {
                    info!("the candidate differs: {difference}");
                }
                comparison.differed += 1;
                comparison.sample = Some(format!("{key}: {difference}"));
            }
        };
        tokio::spawn(task.in_current_span());
    }
}
