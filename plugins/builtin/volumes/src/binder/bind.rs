//! The four writes of a binding. Each is left out if it has been made, so either manager can finish the other's.

use serde_json::{Map, Value};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Request, Step};

use crate::objects::{PersistentVolume, PersistentVolumeClaim, annotating};

/// On a claim. The scheduler waits for it.
pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
/// On either, unless a user named the other in it.
pub const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";

pub fn bind(volume: &PersistentVolume, claim: &PersistentVolumeClaim, plan: &mut Plan) {
    let mut last = None;
    if volume.spec.claim_ref.as_ref().is_none_or(|held| held.uid != claim.uid()) {
        let mut patch = annotating(volume, &[(BOUND_BY_CONTROLLER, "yes")]).filter(|_| !volume.is_for(claim));
        patch.get_or_insert_default()["spec"]["claimRef"] = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "namespace": claim.namespace(),
            "name": claim.name(),
            "uid": claim.uid(),
        });
        last = Some(plan.merge_patch(volume, patch).if_unchanged().handle());
    }
    last = set_phase(volume, "Bound", None, plan).map(Step::handle).or(last);

    let is_named = claim.spec.volume_name == volume.name();
    let annotations = [(BIND_COMPLETED, "yes"), (BOUND_BY_CONTROLLER, "yes")];
    let mut patch = annotating(claim, &annotations[..if is_named { 1 } else { 2 }]);
    if !is_named {
        patch.get_or_insert_default()["spec"]["volumeName"] = volume.name().into();
    }
    if let Some(patch) = patch {
        last = Some(plan.merge_patch(claim, patch).if_unchanged().after(last).handle());
    }

    let mut status = Map::new();
    if claim.status.access_modes != volume.spec.access_modes {
        status.insert("accessModes".to_owned(), json!(volume.spec.access_modes));
    }
    // Later, the capacity and the attributes class are the resizer's to write.
    if claim.status.phase != "Bound" {
        status.extend([("phase".to_owned(), "Bound".into()), ("capacity".to_owned(), volume.spec.capacity.clone())]);
    }
    if claim.status.phase == "Pending" && !volume.spec.volume_attributes_class_name.is_empty() {
        let class = volume.spec.volume_attributes_class_name.clone();
        status.insert("currentVolumeAttributesClassName".to_owned(), Value::from(class));
    }
    if !status.is_empty() {
        plan.merge_patch(claim, json!({"status": status})).subresource("status").after(last);
    }
}

/// Unless it has that phase.
pub fn set_phase<'p>(
    volume: &PersistentVolume,
    phase: &str,
    message: Option<&str>,
    plan: &'p mut Plan,
) -> Option<Step<'p, Request>> {
    let patch = json!({"status": {"phase": phase, "message": message}});
    (volume.status.phase != phase).then(|| plan.merge_patch(volume, patch).subresource("status"))
}
