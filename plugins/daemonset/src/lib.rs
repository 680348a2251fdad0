//! The DaemonSet controller as a Trimtab plugin.
//!
//! A run settles the history first, since that says which Pods are up to date. Then it gives each Node the Pods
//! that it should have, and only when that needs nothing does it take the next step of a rolling update.

mod back_off;
mod fleet;
mod history;
mod new_pod;
mod objects;
mod placement;
mod rollout;
mod status;
mod upkeep;

use serde::Deserialize;
use trimtab_sdk::prelude::*;
use trimtab_workloads::scaling::{Attempt, BURST, Scaler};

use self::fleet::Fleet;
use self::history::{ControllerRevision, History};
use self::objects::{DaemonSet, Node, Pod};
use self::status::Status;

/// Long enough to fold a wave of Pods turning ready into few status writes.
const BATCH: Duration = Duration::from_millis(20);

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct DaemonSets;

impl Plugin for DaemonSets {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("daemonset", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<DaemonSet>("daemonset").batch(BATCH).event_source("daemonset-controller"))
            .writes_status::<DaemonSet>()
            .reads::<Node>()
            .claims::<DaemonSet, Pod>()
            .may::<Pod>(&[Permission::Create, Permission::Delete])
            .claims::<DaemonSet, ControllerRevision>()
            .may::<ControllerRevision>(&[Permission::Create, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        // The garbage collector removes the Pods and revisions of a DaemonSet that goes.
        let Some(set) = snapshot.target::<DaemonSet>()?.filter(|set| !set.is_deleting()) else { return Ok(()) };
        let Some(pods) = Claim::new(&set, &set.spec.selector).settle::<Pod>(snapshot, plan)? else { return Ok(()) };
        let Some(history) = History::settle(snapshot, plan, &set, &pods)? else { return Ok(()) };
        history.prune(plan, &set, &pods);

        let fleet = Fleet::survey(snapshot, &set, &history.hash, &pods)?;
        let mut changes = upkeep::decide(snapshot, plan, &fleet);
        if changes.is_empty() {
            changes = rollout::decide(&fleet)?;
        }
        let mut scaler = Scaler::new(plan);
        new_pod::create(&mut scaler, &set, &history.hash, &changes.create_on)?;
        for pod in changes.delete.into_iter().take(BURST) {
            scaler.delete(pod);
        }
        if Attempt::previous(snapshot)?.lets_status_wait(scaler) {
            return Ok(());
        }

        plan.set_status(&set, &set.status, &Status::count(&fleet));
        if let Some(wait) = fleet.until_next_available() {
            plan.requeue_after(wait);
        }
        Ok(())
    }
}

trimtab_sdk::export!(DaemonSets);
