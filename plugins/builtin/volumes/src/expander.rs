//! Hands a claim that asks for more than it has to the resizer of its driver.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use crate::migration::driver_for;
use crate::objects::{PersistentVolume, PersistentVolumeClaim, annotating, storage};
use crate::source::SOURCE_FIELDS;

/// The resizer of a migrated type waits for this.
const RESIZER: &str = "volume.kubernetes.io/storage-resizer";

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expander {}

impl Plugin for Expander {
    fn describe(&self) -> Result<Manifest> {
        let bound = Filter::new().field("status.phase", Is::equal("Bound"));
        let controller = Controller::of::<PersistentVolumeClaim>("persistentvolume-expander");
        Ok(Manifest::new("persistentvolume-expander", env!("CARGO_PKG_VERSION"))
            .controller(controller.filter(bound).event_source("volume_expand"))
            .reads_fields::<PersistentVolumeClaim>(&[
                r#"metadata.annotations["volume.kubernetes.io/storage-resizer"]"#,
                "spec.resources.requests",
                "spec.volumeName",
                "status.capacity",
                "status.phase",
            ])
            .may_on(PersistentVolumeClaim::KIND, Some("status"), &[Permission::Patch])
            // No such request is sent, but the host asks for this right before it lets an annotation through the status.
            .may_on(PersistentVolumeClaim::KIND, None, &[Permission::Patch])
            .reads_fields::<PersistentVolume>(&[&SOURCE_FIELDS[..], &["spec.claimRef"]].concat()))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let claim = snapshot.target::<PersistentVolumeClaim>()?;
        let is_short = |claim: &PersistentVolumeClaim| claim.request() > storage(&claim.status.capacity);
        let Some(claim) = claim.filter(|claim| claim.status.phase == "Bound" && is_short(claim)) else { return Ok(()) };
        let Some(volume) = claim.volume(snapshot)?.filter(|volume| volume.is_for(&claim)) else { return Ok(()) };
        if volume.spec.source.flex_volume.is_some() {
            plan.warning("VolumeResizeFailed", "FlexVolume is not supported; move the volume to a CSI driver");
            return Ok(());
        }
        let driver = volume.spec.source.migrated().and_then(driver_for);
        match driver.and_then(|driver| annotating(&claim, &[(RESIZER, driver)])) {
            // The status takes annotations too, and upstream's role allows nothing else.
            Some(patch) => _ = plan.merge_patch(&claim, patch).subresource("status").tolerate(404),
            None => _ = plan.event("ExternalExpanding", "waiting for an external controller to expand this PVC"),
        }
        Ok(())
    }
}
