//! A version of a plugin that runs on the installed one's snapshots, and writes nothing.

use std::sync::Arc;

use trimtab_core::api::Plan;
use trimtab_core::reconcile::{ResolvedPlugin, Snapshot};
use trimtab_core::validate::{Constraints, Denial, ValidatedPlan, validate};
use trimtab_sandbox::{Component, Run};

use crate::record::ReconcileError;

/// A larger plan takes long enough to validate that other tasks should go on meanwhile.
const LARGE_PLAN: usize = 1 << 20;

/// A version that is loaded but not installed: a candidate, or the one to roll back to.
#[derive(Clone)]
pub struct StandbyVersion {
    /// Its code.
    pub component: Component,
    /// Its manifest, grant and limits.
    pub plugin: Arc<ResolvedPlugin>,
}

impl StandbyVersion {
    /// Its plan, or how it failed or was refused.
    pub(crate) async fn dry_run(&self, snapshot: Snapshot) -> Result<Plan, ReconcileError> {
        let Run { result, inputs: mut snapshot, .. } = self.component.reconcile(snapshot, &self.plugin.limits).await;
        let plan = result?;
        match validate_aside(plan.clone(), &mut snapshot, &Constraints::default()) {
            Err(denial) if denial.is_reproducible() => Err(denial.into()),
            _ => Ok(plan),
        }
    }
}

/// Validates a plan without holding up other tasks.
pub(crate) fn validate_aside(
    plan: Plan,
    snapshot: &mut Snapshot,
    constraints: &Constraints,
) -> Result<ValidatedPlan, Denial> {
    let is_large = plan.size() > LARGE_PLAN;
    let work = || validate(plan, snapshot, constraints);
    if is_large { tokio::task::block_in_place(work) } else { work() }
}
