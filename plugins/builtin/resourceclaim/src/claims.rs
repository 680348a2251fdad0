//! One claim: dropping the reservations of Pods that are done, and with the last of them its devices.

use serde_json::Value;
use trimtab_sdk::prelude::*;

use crate::objects::{Pod, ResourceClaim};

/// The scheduler adds it when it allocates.
const FINALIZER: &str = "resource.kubernetes.io/delete-protection";

pub fn reconcile(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(claim) = snapshot.target::<ResourceClaim>()? else { return Ok(()) };
    let (mut kept, mut confirmed) = (Vec::new(), Vec::new());
    for consumer in &claim.status.reserved_for {
        let reference = ObjectRef::to::<Pod>(claim.namespace(), &consumer.name);
        if !consumer.api_group.is_empty() || consumer.resource != "pods" || !reference.is_addressable() {
            kept.push(consumer);
            continue;
        }
        match snapshot.get_as::<Pod>(reference.clone())?.filter(|pod| pod.uid() == consumer.uid) {
            Some(pod) if pod.is_done() => {}
            Some(_) => kept.push(consumer),
            // The scheduler may have seen the Pod before this cache has.
            None => confirmed.push(plan.confirm_gone(reference, &consumer.uid).handle()),
        }
    }

    let has_dropped = kept.len() < claim.status.reserved_for.len();
    let is_released = kept.is_empty() && (has_dropped || claim.is_deleting()) && claim.has_finalizer(FINALIZER);
    let mut status = serde_json::Map::new();
    if has_dropped {
        status.insert("reservedFor".to_owned(), json!(kept));
    }
    if is_released && claim.status.allocation.is_some() {
        status.insert("allocation".to_owned(), Value::Null);
    }
    if !status.is_empty() {
        plan.merge_patch(&claim, json!({"status": status})).subresource("status").tolerate(404).after(confirmed);
    }
    if is_released {
        plan.remove_finalizer(&claim, FINALIZER);
    }

    // If its Pod is gone, the garbage collector deletes it.
    if let Some(owner) = claim.controller().filter(|owner| owner.is::<Pod>() && kept.is_empty() && !claim.is_deleting())
        && snapshot
            .get::<Pod>(claim.namespace(), &owner.name)?
            .is_some_and(|pod| pod.uid() == owner.uid && pod.is_done())
    {
        plan.delete(&claim);
    }
    Ok(())
}
