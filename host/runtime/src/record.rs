//! What one reconcile came to, as its observers are told.

use std::time::Duration;

use trimtab_core::api::{Plan, Verdict};
use trimtab_core::execute::Report;
use trimtab_core::reconcile::Snapshot;
use trimtab_core::text::clip;
use trimtab_core::validate::Denial;
use trimtab_sandbox::Fault;

/// One reconcile, once its plan has been carried out or has failed.
pub(crate) struct ReconcileRecord<'a> {
    /// What it was given, with what it read of that.
    pub snapshot: &'a Snapshot,
    /// Its plan, if that was well-formed and some observer has asked for it.
    pub plan: Option<Plan>,
    pub result: Result<Executed, ReconcileError>,
    /// How long the key had been due.
    pub queued: Duration,
    pub in_guest: Duration,
    pub guest_cpu: Duration,
    pub in_all: Duration,
    pub guest_memory_bytes: usize,
}

/// A plan that was valid.
pub(crate) struct Executed {
    pub verdict: Verdict,
    pub requeue_after_ms: Option<u32>,
    pub events_dropped: usize,
    /// Empty in shadow mode.
    pub report: Report,
    /// Whether the rest of it was skipped, because its answers took too much room.
    pub is_cut_short: bool,
    /// Whether the plugin could still act at its end. If not, its failures say nothing about the cluster.
    pub is_leading: bool,
}

/// Why no action was run.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ReconcileError {
    #[error("the plugin failed: {0}")]
    Fault(#[from] Fault),
    #[error("the plan was refused: {0}")]
    Denial(#[from] Denial),
}

impl ReconcileError {
    /// Whether another version of the plugin could do better with the same snapshot.
    pub fn is_reproducible(&self) -> bool {
        !matches!(self, Self::Denial(denial) if !denial.is_reproducible())
    }
}

impl ReconcileRecord<'_> {
    /// Whether the key is to be retried even if none of its requests has failed.
    pub fn must_retry(&self) -> bool {
        !self
            .result
            .as_ref()
            .is_ok_and(|executed| !executed.is_cut_short && !matches!(executed.verdict, Verdict::Retry(_)))
    }

    /// What went wrong with the reconcile as a whole, for people.
    pub fn problem(&self) -> Option<String> {
        let problem = match &self.result {
            Err(error) => error.to_string(),
            Ok(Executed { is_cut_short: true, .. }) => format!(
                "the answers to the plan passed the limit of {} bytes, so the rest of it was skipped; \
                 give fewer actions an id",
                self.snapshot.plugin.limits.output_bytes
            ),
            Ok(Executed { verdict: Verdict::Done, .. }) => return None,
            Ok(Executed { verdict: Verdict::Retry(cause), .. }) => format!("to be retried: {cause}"),
            Ok(Executed { verdict: Verdict::Terminal(cause), .. }) => {
                format!("given up until something changes: {cause}")
            }
        };
        Some(clip(&problem, 2048).to_owned())
    }
}
