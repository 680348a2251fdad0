//! Binds claims to volumes, and releases the volumes of deleted claims.
//!
//! Claims and volumes have a key each. Two claims may pick one volume, but the write of its `claimRef` is conditional,
//! so only one of them gets it.

mod bind;
mod claims;
mod matching;
mod pending;
mod volumes;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::pending::StorageClass;
use crate::objects::{PersistentVolume, PersistentVolumeClaim};
use crate::pod::Pod;
use crate::source::SOURCE_FIELDS;

const CLAIMS: &str = "persistentvolume-binder";
const SOURCE: &str = "persistentvolume-controller";
const OF_BOTH: [&str; 8] = [
    r#"metadata.annotations["pv.kubernetes.io/bound-by-controller"]"#,
    r#"metadata.annotations["pv.kubernetes.io/migrated-to"]"#,
    r#"metadata.annotations["volume.beta.kubernetes.io/storage-class"]"#,
    "spec.accessModes",
    "spec.storageClassName",
    "spec.volumeAttributesClassName",
    "spec.volumeMode",
    "status.phase",
];
const OF_CLAIMS: [&str; 10] = [
    r#"metadata.annotations["pv.kubernetes.io/bind-completed"]"#,
    r#"metadata.annotations["volume.beta.kubernetes.io/storage-provisioner"]"#,
    r#"metadata.annotations["volume.kubernetes.io/selected-node"]"#,
    r#"metadata.annotations["volume.kubernetes.io/storage-provisioner"]"#,
    "spec.resources.requests",
    "spec.selector",
    "spec.volumeName",
    "status.accessModes",
    "status.capacity",
    "status.currentVolumeAttributesClassName",
];
const OF_VOLUMES: [&str; 5] = [
    r#"metadata.annotations["pv.kubernetes.io/provisioned-by"]"#,
    "spec.capacity",
    "spec.claimRef",
    "spec.persistentVolumeReclaimPolicy",
    "status.message",
];

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Binder {
    /// Events expire after an hour, and a pending claim should always have one.
    period_ms: u64,
    provisioning: bool,
}

impl Default for Binder {
    fn default() -> Self {
        Self { period_ms: 30 * 60_000, provisioning: true }
    }
}

impl Plugin for Binder {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("persistentvolume-binder", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<PersistentVolumeClaim>(CLAIMS).event_source(SOURCE))
            .controller(Controller::of::<PersistentVolume>("persistentvolume-phase").event_source(SOURCE))
            .reads_fields::<PersistentVolumeClaim>(&[&OF_BOTH[..], &OF_CLAIMS].concat())
            .may::<PersistentVolumeClaim>(&[Permission::Get, Permission::Patch])
            .may_on(PersistentVolumeClaim::KIND, Some("status"), &[Permission::Patch])
            .reads_fields::<PersistentVolume>(&[&OF_BOTH[..], &OF_VOLUMES, &SOURCE_FIELDS].concat())
            .finalizes::<PersistentVolume>()
            .may::<PersistentVolume>(&[Permission::Get])
            .may_on(PersistentVolume::KIND, Some("status"), &[Permission::Patch])
            .reads::<StorageClass>()
            .reads_fields::<Pod>(&["status.phase"]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        match snapshot.controller().as_str() {
            CLAIMS => claims::reconcile(self, snapshot, plan),
            _ => volumes::reconcile(snapshot, plan),
        }
    }
}
