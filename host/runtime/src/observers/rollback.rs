//! Tells whether a version fails where its predecessor does not.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use trimtab_core::api::Inputs;
use trimtab_core::reconcile::Snapshot;
use trimtab_sandbox::{Component, Fault, FaultKind};

use crate::record::{ReconcileError, ReconcileRecord};
use crate::standby::StandbyVersion;

/// A starved machine can make any version late once, so time-outs count against one only in numbers.
const LATE_RUNS_FOR_ROLLBACK: u32 = 3;

#[derive(Default)]
pub(crate) struct Rollback {
    /// The predecessor, while it may still take over.
    pub fallback: Mutex<Option<StandbyVersion>>,
    /// Why it should.
    pub regression: OnceLock<String>,
    late_runs: AtomicU32,
}

impl Rollback {
    /// Tries the predecessor on its snapshot of the same moment, if this reconcile has failed.
    pub async fn observe(
        &self,
        record: &ReconcileRecord<'_>,
        failed: &Component,
        fallback: &StandbyVersion,
        snapshot: Snapshot,
    ) {
        let Some(error) = record.result.as_ref().err().filter(|error| error.is_reproducible()) else { return };
        let was_late = matches!(error, ReconcileError::Fault(Fault { kind: FaultKind::Time, .. }));
        if self.regression.get().is_none()
            && fallback.dry_run(snapshot).await.is_ok()
            && (!was_late || self.late_runs.fetch_add(1, Ordering::Relaxed) + 1 >= LATE_RUNS_FOR_ROLLBACK)
        {
            let (digest, key) = (failed.digest(), record.snapshot.key());
            let _ = self.regression.set(format!("{digest} cannot handle {key}, and its predecessor can: {error}"));
        }
    }
}
