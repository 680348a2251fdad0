//! One volume: its phase, and what becomes of it once its claim is gone.

use trimtab_sdk::Step;
use trimtab_sdk::prelude::*;

use super::bind::{BOUND_BY_CONTROLLER, set_phase};
use crate::migration::{IN_TREE, MIGRATED_TO, driver_of};
use crate::objects::{PersistentVolume, annotating};

const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
/// Only a built-in provisioner would ever lift it.
const IN_TREE_FINALIZER: &str = "kubernetes.io/pv-controller";

pub fn reconcile(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(volume) = snapshot.target::<PersistentVolume>()? else { return Ok(()) };
    if let Some(driver) = volume.annotation(PROVISIONED_BY).and_then(driver_of) {
        if let Some(patch) = annotating(&volume, &[(MIGRATED_TO, driver)]) {
            plan.merge_patch(&volume, patch).if_unchanged();
        }
        _ = plan.remove_finalizer(&volume, IN_TREE_FINALIZER).map(Step::if_unchanged);
    }
    let Some(held) = volume.spec.claim_ref.as_ref().filter(|held| !held.uid.is_empty()) else {
        set_phase(&volume, "Available", None, plan);
        return Ok(());
    };
    match volume.claim(snapshot)? {
        // A provisioner may have seen the claim before this cache has, and it deletes what is released.
        None if !is_released(&volume) => {
            let gone = volume.claim_place().map(|place| plan.confirm_gone(place, &held.uid).handle());
            _ = set_phase(&volume, "Released", None, plan).map(|step| step.after(gone));
        }
        None => reclaim(&volume, plan),
        Some(claim) if claim.spec.volume_name == volume.name() => _ = set_phase(&volume, "Bound", None, plan),
        // The claim's own key finishes the binding.
        Some(claim) if claim.spec.volume_name.is_empty() => {
            if claim.spec.volume_mode != volume.spec.volume_mode {
                let message = format!("{} and the claim {} have different volumeModes", volume.name(), claim.name());
                plan.warning("VolumeMismatch", &message);
                plan.warning("VolumeMismatch", message).about(&claim);
            }
        }
        Some(_) => give_up(&volume, plan),
    }
    Ok(())
}

fn is_released(volume: &PersistentVolume) -> bool {
    matches!(&*volume.status.phase, "Released" | "Failed")
}

/// Its claim is bound to another volume.
fn give_up(volume: &PersistentVolume, plan: &mut Plan) {
    if volume.annotation(PROVISIONED_BY).is_some() && volume.spec.persistent_volume_reclaim_policy == "Delete" {
        return if is_released(volume) { reclaim(volume, plan) } else { _ = set_phase(volume, "Released", None, plan) };
    }
    let patch = match volume.annotation(BOUND_BY_CONTROLLER) {
        Some(_) => json!({"metadata": {"annotations": {BOUND_BY_CONTROLLER: null}}, "spec": {"claimRef": null}}),
        // A user keeps it for a claim of that name.
        None => json!({"spec": {"claimRef": {"uid": null}}}),
    };
    plan.merge_patch(volume, patch).tolerate(404);
}

/// Nothing here touches a volume's data. External provisioners act on the phase Released.
fn reclaim(volume: &PersistentVolume, plan: &mut Plan) {
    let source = &volume.spec.source;
    let is_external = volume.annotation(MIGRATED_TO).is_some()
        || volume.annotation(PROVISIONED_BY).is_some_and(|provisioner| !provisioner.starts_with(IN_TREE))
        || source.csi.is_some();
    let (reason, message, fails) = match &*volume.spec.persistent_volume_reclaim_policy {
        "Delete" if is_external => return,
        "Delete" if source.flex_volume.is_some() => {
            ("VolumeFailedDelete", "FlexVolume is not supported; delete the volume and its data by hand", false)
        }
        "Delete" => ("VolumeFailedDelete", "Nothing can delete this volume; delete it and its data by hand", true),
        "Recycle" if volume.annotation(MIGRATED_TO).is_some() => return,
        "Recycle" if source.is_recyclable() => {
            ("VolumeFailedRecycle", "The recycler is not supported; empty the volume and remove its claimRef", false)
        }
        "Recycle" => ("VolumeFailedRecycle", "No recycler plugin found for the volume!", true),
        _ => return,
    };
    if !fails {
        plan.warning(reason, message);
    } else if let Some(failed) = set_phase(volume, "Failed", Some(message), plan).map(Step::handle) {
        plan.warning(reason, message).after(failed);
    }
}
