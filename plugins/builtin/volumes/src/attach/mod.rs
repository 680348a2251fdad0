//! Attaches volumes to the Nodes whose Pods need them, and detaches them once those Nodes have let go.
//!
//! A volume's key attaches it, so that no two keys can give one volume to two Nodes. A Node's key keeps the list from
//! which its kubelet mounts, and detaches.

mod attaching;
mod detaching;
mod objects;
mod orphaned;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::objects::{CSIDriver, MANAGED, Node, VolumeAttachment};
use crate::objects::{PersistentVolume, PersistentVolumeClaim};
use crate::pod::{Pod, STATE_FIELDS};
use crate::source::SOURCE_FIELDS;

const VOLUMES: &str = "attach";
const NODES: &str = "detach";
const ORPHANED: &str = "detach-orphaned";
const FAILED: &str = "FailedAttachVolume";
/// For each type that a Pod may have inline, a controller and the field that only those Pods have.
const INLINE: [(&str, &str); 8] = [
    ("inline-iscsi", "spec.volumes.iscsi"),
    ("inline-fc", "spec.volumes.fc"),
    ("inline-flex", "spec.volumes.flexVolume.driver"),
    ("inline-aws-ebs", "spec.volumes.awsElasticBlockStore.volumeID"),
    ("inline-azure-disk", "spec.volumes.azureDisk.diskName"),
    ("inline-cinder", "spec.volumes.cinder.volumeID"),
    ("inline-gce-pd", "spec.volumes.gcePersistentDisk.pdName"),
    ("inline-vsphere", "spec.volumes.vsphereVolume.volumePath"),
];

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct AttachDetach {
    disable_force_detach: bool,
    /// How long a Node that is not ready, or gone, has to let go of a volume that no Pod needs.
    unmount_timeout_ms: u64,
}

impl Default for AttachDetach {
    fn default() -> Self {
        Self { disable_force_detach: false, unmount_timeout_ms: 6 * 60_000 }
    }
}

impl AttachDetach {
    /// Whether a volume that has been unwanted for so long may be taken by force. If not yet, the key runs again then.
    fn has_timed_out(&self, unwanted_for: Duration, plan: &mut Plan) -> bool {
        let left = Duration::from_millis(self.unmount_timeout_ms).saturating_sub(unwanted_for);
        if !self.disable_force_detach && !left.is_zero() {
            plan.requeue_after(left);
        }
        !self.disable_force_detach && left.is_zero()
    }
}

impl Plugin for AttachDetach {
    fn describe(&self) -> Result<Manifest> {
        let tuned = |controller: Controller| {
            controller
                .event_source("attachdetach-controller")
                .retry(Duration::from_millis(500), Duration::from_secs(120))
        };
        let has = |field: &str| Filter::new().field(field, Is::Present);
        let manifest = Manifest::new("persistentvolume-attach-detach", env!("CARGO_PKG_VERSION"))
            .controller(tuned(Controller::of::<PersistentVolume>(VOLUMES)))
            .controller(tuned(Controller::of::<Node>(NODES).filter(has(MANAGED))))
            .controller(tuned(Controller::of::<VolumeAttachment>(ORPHANED)))
            .memo_version(1)
            .reads_fields::<PersistentVolume>(&[&SOURCE_FIELDS[..], &["spec.accessModes", "spec.claimRef"]].concat())
            .reads_fields::<PersistentVolumeClaim>(&["spec.volumeName", "status.phase"])
            .reads_fields::<Pod>(&[&STATE_FIELDS[..], &INLINE.map(|(_, field)| field)].concat())
            .reads::<CSIDriver>()
            .may::<Node>(&[Permission::Get])
            .may_on(Node::KIND, Some("status"), &[Permission::Patch])
            .may::<VolumeAttachment>(&[Permission::Create, Permission::Delete]);
        let inline = INLINE.map(|(name, field)| tuned(Controller::of::<Pod>(name).filter(has(field))));
        Ok(inline.into_iter().fold(manifest, Manifest::controller))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        match snapshot.controller().as_str() {
            VOLUMES => attaching::of_volume(snapshot, plan),
            NODES => detaching::reconcile(self, snapshot, plan),
            ORPHANED => orphaned::reconcile(self, snapshot, plan),
            _ => attaching::of_pod(snapshot, plan),
        }
    }
}
