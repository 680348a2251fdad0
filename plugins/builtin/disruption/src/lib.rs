//! The disruption controller as a Trimtab plugin: it keeps the status that the eviction API decides by.

mod allowance;
mod budget;
mod evictions;
mod owners;
mod stale_targets;
mod sync;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::budget::{Pod, PodDisruptionBudget};

/// The controller of Pods that are marked as a disruption's target.
const STALE_TARGETS: &str = "disruption-stale-targets";
/// Spares a large budget a run for each Pod, and is short enough not to be felt.
const BATCH: Duration = Duration::from_millis(20);

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct Disruption;

impl Plugin for Disruption {
    fn describe(&self) -> Result<Manifest> {
        let budgets =
            Controller::of::<PodDisruptionBudget>("disruption").batch(BATCH).event_source("controllermanager");
        let manifest = Manifest::new("disruption", env!("CARGO_PKG_VERSION"))
            .controller(budgets)
            .controller(Controller::of::<Pod>(STALE_TARGETS).filter(stale_targets::marked()))
            .writes_status::<PodDisruptionBudget>()
            .may::<Pod>(&[Permission::Get])
            .may_on(Pod::KIND, Some("status"), &[Permission::Patch]);
        Ok(owners::declare(manifest))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        match snapshot.controller().as_str() {
            STALE_TARGETS => stale_targets::reconcile(snapshot, plan),
            _ => sync::reconcile(snapshot, plan),
        }
    }
}

trimtab_sdk::export!(Disruption);
