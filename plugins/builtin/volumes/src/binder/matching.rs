//! Which volume a claim gets.

use std::hash::{DefaultHasher, Hash, Hasher};

use trimtab_sdk::prelude::*;

use crate::objects::{PersistentVolume, PersistentVolumeClaim, storage};

/// Why the volume cannot serve the claim, whatever its class and its labels.
pub fn shortcoming(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> Option<&'static str> {
    let (has, asks) = (&volume.spec, &claim.spec);
    let flaws = [
        (volume.is_deleting(), "it is being deleted"),
        (storage(&has.capacity) < claim.request(), "it is too small"),
        (has.volume_mode != asks.volume_mode, "it has another volumeMode"),
        (has.volume_attributes_class_name != asks.volume_attributes_class_name, "it has another attributes class"),
        (!asks.access_modes.iter().all(|mode| has.access_modes.contains(mode)), "it lacks an access mode"),
    ];
    flaws.into_iter().find_map(|(is_so, flaw)| is_so.then_some(flaw))
}

/// A volume that is kept for this claim.
pub fn reserved(claim: &PersistentVolumeClaim, snapshot: &Snapshot) -> Result<Option<PersistentVolume>> {
    let naming = Query::everywhere().field("spec.claimRef.name", Is::equal(claim.name()));
    let volumes = snapshot.select::<PersistentVolume>(naming)?.into_iter();
    let fitting = volumes.filter(|volume| volume.is_for(claim) && shortcoming(volume, claim).is_none());
    // One that has the claim's uid is a binding that has begun.
    Ok(fitting.min_by_key(|volume| volume.spec.claim_ref.as_ref().is_some_and(|held| held.uid.is_empty())))
}

/// Of the free volumes that fit, one with the fewest access modes, and of those the smallest.
pub fn best_free(claim: &PersistentVolumeClaim, snapshot: &Snapshot) -> Result<Option<PersistentVolume>> {
    let available = Query::everywhere().field("status.phase", Is::equal("Available")).matching(&claim.spec.selector);
    let fitting = snapshot.select::<PersistentVolume>(available)?.into_iter().filter(|volume| {
        volume.spec.claim_ref.is_none()
            && volume.class() == claim.class().unwrap_or_default()
            && shortcoming(volume, claim).is_none()
    });
    Ok(fitting.min_by_key(|volume| {
        // Claims that come together then seldom reach for the same one.
        let mut tie = DefaultHasher::new();
        (claim.uid(), volume.name()).hash(&mut tie);
        (volume.spec.access_modes.len(), storage(&volume.spec.capacity), tie.finish())
    }))
}
