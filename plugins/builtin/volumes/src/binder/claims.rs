//! One claim: finding its volume, or noticing that it has lost it.

use trimtab_sdk::prelude::*;

use super::bind::{BIND_COMPLETED, bind};
use super::pending::{self, BETA_PROVISIONER, PROVISIONER, StorageClass};
use super::{Binder, matching};
use crate::migration::{MIGRATED_TO, driver_of};
use crate::objects::{PersistentVolume, PersistentVolumeClaim, annotating};

pub fn reconcile(config: &Binder, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(claim) = snapshot.target::<PersistentVolumeClaim>()? else { return Ok(()) };
    let driver = claim.annotation(PROVISIONER).or(claim.annotation(BETA_PROVISIONER)).and_then(driver_of);
    if let Some(patch) = driver.and_then(|driver| annotating(&claim, &[(MIGRATED_TO, driver)])) {
        plan.merge_patch(&claim, patch).tolerate(404);
        return Ok(());
    }
    if claim.annotation(BIND_COMPLETED).is_some() {
        return follow_volume(&claim, snapshot, plan);
    }
    plan.requeue_after(Duration::from_millis(config.period_ms).max(Duration::from_secs(1)));
    if !claim.spec.volume_name.is_empty() {
        claim.volume(snapshot)?.iter().for_each(|volume| take_named(&claim, volume, plan));
        return Ok(());
    }

    let name = claim.class().filter(|name| !name.is_empty());
    let class = name.map(|name| snapshot.get::<StorageClass>(None, name)).transpose()?.flatten();
    let volume = match matching::reserved(&claim, snapshot)? {
        // The scheduler chooses, since the volume must be near the Pod.
        None if class.as_ref().is_some_and(StorageClass::waits_for_consumer) => None,
        None => matching::best_free(&claim, snapshot)?,
        reserved => reserved,
    };
    match volume {
        Some(volume) => bind(&volume, &claim, plan),
        None => pending::wait(config, &claim, class.as_ref(), snapshot, plan)?,
    }
    Ok(())
}

fn take_named(claim: &PersistentVolumeClaim, volume: &PersistentVolume, plan: &mut Plan) {
    let other_class = (volume.class() != claim.class().unwrap_or_default()).then_some("it is of another class");
    match (&volume.spec.claim_ref, matching::shortcoming(volume, claim).or(other_class)) {
        _ if volume.is_for(claim) => bind(volume, claim, plan),
        (None, None) => bind(volume, claim, plan),
        (None, Some(flaw)) => _ = plan.warning("VolumeMismatch", format!("Cannot bind to {}: {flaw}", volume.name())),
        (Some(_), _) => _ = plan.warning("FailedBinding", format!("The volume {} has another claim", volume.name())),
    }
}

/// A claim that was bound never gets another volume.
fn follow_volume(claim: &PersistentVolumeClaim, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let (reason, message, confirmed) = match claim.volume(snapshot)? {
        Some(volume) if volume.spec.claim_ref.as_ref().is_none_or(|held| held.uid == claim.uid()) => {
            bind(&volume, claim, plan);
            return Ok(());
        }
        _ if claim.status.phase == "Lost" => return Ok(()),
        Some(_) => ("ClaimMisbound", "The claim's volume is bound to another claim", None),
        None => {
            let place = Some(ObjectRef::to::<PersistentVolume>(None, &claim.spec.volume_name));
            let confirmed = place.filter(ObjectRef::is_addressable).map(|place| plan.confirm_absent(place).handle());
            ("ClaimLost", "The claim's volume is gone, and its data with it", confirmed)
        }
    };
    let status =
        json!({"phase": "Lost", "accessModes": null, "capacity": null, "currentVolumeAttributesClassName": null});
    let lost = plan.merge_patch(claim, json!({"status": status})).subresource("status").after(confirmed).handle();
    plan.warning(reason, message).after(lost);
    Ok(())
}
