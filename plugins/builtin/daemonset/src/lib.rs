//! The DaemonSet controller as a Trimtab plugin.
//!
//! A run settles the history first, since that says which Pods are up to date. Then it gives each Node the Pods
//! that it should have, and only when that needs nothing, or nothing but what is denied, does it take the next step
//! of a rolling update.

mod back_off;
mod fleet;
mod history;
mod new_pod;
mod objects;
mod placement;
mod revision;
mod rollout;
mod status;
mod upkeep;

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::revision::ControllerRevision;
use trimtab_plugin_common::scaling::{Attempt, BURST, Scaler};
use trimtab_plugin_common::turns::{Denials, Turns};
use trimtab_sdk::prelude::*;

use self::back_off::{BackOff, Pauses};
use self::fleet::Fleet;
use self::history::History;
use self::objects::{DaemonSet, Node, Pod};
use self::status::Status;

/// Long enough to fold a wave of Pods turning ready into few status writes.
const BATCH: Duration = Duration::from_millis(20);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Memo {
    pauses: Pauses,
    denials: Denials,
}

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
            .reads_fields::<ControllerRevision>(revision::FIELDS)
            .may::<ControllerRevision>(&[Permission::Create, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        // The garbage collector removes the Pods and revisions of a DaemonSet that goes.
        let Some(set) = snapshot.target::<DaemonSet>()?.filter(|set| !set.is_deleting()) else { return Ok(()) };
        let claim = Claim::new(&set, &set.spec.selector).despite_denials();
        let Some(pods) = claim.settle::<Pod>(snapshot, plan)? else { return Ok(()) };
        let Some(history) = History::settle(snapshot, plan, &set, &pods)? else { return Ok(()) };
        history.prune(plan, &set, &pods);

        let fleet = Fleet::survey(snapshot, &set, &history, &pods)?;
        let memo: Memo = snapshot.memo().unwrap_or_default();
        let mut back_off = BackOff::recall(&memo.pauses, snapshot.now(), set.generation());
        let mut turns = Turns::resume(snapshot, &memo.denials)?;
        let mut changes = upkeep::decide(plan, &mut back_off, &fleet);
        // A rollout without its revision could not be undone.
        if changes.are_all_denied(&turns) && history.is_recorded {
            changes.include(rollout::decide(&fleet, &turns)?);
        }
        turns.sort(&mut changes.create_on, |&node| node);
        turns.sort(&mut changes.delete, |&pod| pod.name());

        let mut scaler = Scaler::new(plan);
        new_pod::create(&mut scaler, &mut turns, &set, &history.hash, &changes.create_on)?;
        for pod in changes.delete.into_iter().take(BURST) {
            scaler.in_turn(turns.take(pod.name())).delete(pod);
        }
        let next = Memo { pauses: back_off.into_pauses(), denials: turns.finish(scaler.plan) };
        if next != memo {
            scaler.plan.remember(next);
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
