//! The StatefulSet controller as a Trimtab plugin.
//!
//! A run settles the `history` first, since that says which template each Pod should have. Then `sync` creates and
//! deletes Pods in the order that the set asks for, with their `claims`, and `status` counts what there is.

mod claims;
mod history;
mod new_pod;
mod objects;
mod status;
mod sync;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::revision::ControllerRevision;
use trimtab_sdk::prelude::*;

use self::claims::PersistentVolumeClaim;
use self::history::{Equivalence, History};
use self::objects::{Pod, StatefulSet};
use self::sync::{Sync, UnsettledDelete};

/// Long enough to fold a wave of Pods turning ready into few status writes.
const BATCH: Duration = Duration::from_millis(20);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Memo {
    equivalence: Option<Equivalence>,
    unsettled: Option<UnsettledDelete>,
}

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct StatefulSets;

impl Plugin for StatefulSets {
    fn describe(&self) -> Result<Manifest> {
        let controller = Controller::of::<StatefulSet>("statefulset").batch(BATCH);
        Ok(Manifest::new("statefulset", env!("CARGO_PKG_VERSION"))
            .controller(controller.event_source("statefulset-controller"))
            .writes_status::<StatefulSet>()
            .claims::<StatefulSet, Pod>()
            .may::<Pod>(&[Permission::Create, Permission::Delete])
            .claims::<StatefulSet, ControllerRevision>()
            .may::<ControllerRevision>(&[Permission::Create, Permission::Delete])
            .reads::<PersistentVolumeClaim>()
            .may::<PersistentVolumeClaim>(&[Permission::Create, Permission::Patch])
            // With OwnerReferencesPermissionEnforcement, it takes these two to give a claim an owner.
            .may::<PersistentVolumeClaim>(&[Permission::Delete])
            .may_on(Pod::KIND, Some("finalizers"), &[Permission::Update]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        // The garbage collector removes the Pods and revisions of a set that is gone.
        let Some(set) = snapshot.target::<StatefulSet>()? else { return Ok(()) };
        let is_member = |name: &str| set.ordinal_of(name).is_some();
        let claim = Claim::new(&set, &set.spec.selector.whole).named(&is_member).despite_denials();
        let Some(pods) = claim.settle::<Pod>(snapshot, plan)? else { return Ok(()) };
        let pods: BTreeMap<u64, &Pod> =
            pods.iter().filter_map(|pod| Some((set.ordinal_of(pod.name())?, pod))).collect();

        let memo: Memo = snapshot.memo().unwrap_or_default();
        let Some(history) = History::settle(snapshot, plan, &set, memo.equivalence.as_ref())? else { return Ok(()) };
        let mut next = Memo { equivalence: history.equivalence.clone(), unsettled: None };
        if !set.is_deleting() {
            next.unsettled = UnsettledDelete::find(snapshot, memo.unsettled.as_ref(), &pods)?;
            history.prune(plan, &set, &pods);
            Sync { snapshot, set: &set, history: &history, pods: &pods }.run(plan, next.unsettled.as_ref())?;
        }
        if next != memo {
            plan.remember(next);
        }

        let now = snapshot.now();
        plan.set_status(&set, &set.status, &status::count(&set, &history, &pods, now));
        if let Some(next) = pods.values().filter_map(|pod| pod.available_at(&set)).filter(|at| *at > now).min() {
            plan.requeue_after(next.since(now));
        }
        Ok(())
    }
}

trimtab_sdk::export!(StatefulSets);
