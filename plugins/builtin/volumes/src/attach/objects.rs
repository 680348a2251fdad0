//! Nodes and VolumeAttachments, and the names by which they and the kubelet know a volume.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use trimtab_plugin_common::taint::Taint;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Request, Step};

use crate::objects::PersistentVolume;

/// A kubelet that lacks this attaches its own volumes.
pub const MANAGED: &str = r#"metadata.annotations["volumes.kubernetes.io/controller-managed-attach-detach"]"#;
const CSI: &str = "kubernetes.io/csi/";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    metadata: Meta,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

object!(
    Node,
    "v1",
    [
        MANAGED,
        "spec.taints.key",
        "status.conditions[type=Ready].type",
        "status.conditions[type=Ready].status",
        "status.volumesAttached",
        "status.volumesInUse",
    ]
);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeStatus {
    pub conditions: Conditions,
    /// The kubelet mounts nothing that is not here.
    pub volumes_attached: Vec<Attached>,
    /// The kubelet adds a volume here before it looks at that list.
    pub volumes_in_use: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attached {
    pub name: String,
    device_path: String,
}

impl Attached {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), device_path: String::new() }
    }
}

impl Node {
    /// The Node of this name, if its volumes are attached for it.
    pub fn managed(name: &str, snapshot: &Snapshot) -> Result<Option<Self>> {
        Ok(snapshot.get::<Self>(None, name)?.filter(Self::is_managed))
    }

    pub fn is_managed(&self) -> bool {
        self.annotation("volumes.kubernetes.io/controller-managed-attach-detach").is_some()
    }

    pub fn lists(&self, volume: &str) -> bool {
        self.status.volumes_attached.iter().any(|attached| attached.name == volume)
    }

    /// The write is conditional, so it fails if the kubelet has taken a volume into use since the snapshot.
    pub fn set_attached<'p>(&self, volumes: &[Attached], plan: &'p mut Plan) -> Step<'p, Request> {
        plan.merge_patch(self, json!({"status": {"volumesAttached": volumes}})).subresource("status")
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VolumeAttachment {
    metadata: Meta,
    pub spec: AttachmentSpec,
    pub status: AttachmentStatus,
}

object!(
    VolumeAttachment,
    "storage.k8s.io/v1",
    ["spec.nodeName", "spec.source.persistentVolumeName", "status.attached", "status.attachError.message"]
);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AttachmentSpec {
    pub node_name: String,
    source: AttachmentSource,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct AttachmentSource {
    persistent_volume_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AttachmentStatus {
    pub attached: bool,
    pub attach_error: Option<AttachError>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AttachError {
    pub message: String,
}

impl VolumeAttachment {
    /// Whether this plugin would have made it. Those of migrated types, and of other programs, are left alone.
    pub fn is_own(&self, snapshot: &Snapshot) -> Result<bool> {
        let Some(name) = &self.spec.source.persistent_volume_name else { return Ok(false) };
        Ok(match snapshot.get::<PersistentVolume>(None, name)? {
            Some(volume) => {
                let name = csi_name(&volume).and_then(|name| attachment_name(&name, &self.spec.node_name));
                name.as_deref() == Some(self.name())
            }
            None => self.name().starts_with("csi-"),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CSIDriver {
    metadata: Meta,
    spec: DriverSpec,
}

object!(CSIDriver, "storage.k8s.io/v1", ["spec.attachRequired"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct DriverSpec {
    attach_required: Option<bool>,
}

/// The name under which a Node lists this volume, unless it needs no attaching.
pub fn unique_name(volume: &PersistentVolume, snapshot: &Snapshot) -> Result<Option<String>> {
    let Some(csi) = &volume.spec.source.csi else { return Ok(volume.spec.source.in_tree_name()) };
    let driver = snapshot.get::<CSIDriver>(None, &csi.driver)?;
    Ok(csi_name(volume).filter(|_| driver.is_none_or(|driver| driver.spec.attach_required != Some(false))))
}

fn csi_name(volume: &PersistentVolume) -> Option<String> {
    volume.spec.source.csi.as_ref().map(|csi| format!("{CSI}{}^{}", csi.driver, csi.volume_handle))
}

/// The VolumeAttachment of a CSI volume with this unique name. The kubelet looks for the same one.
pub fn attachment_name(volume: &str, node: &str) -> Option<String> {
    let (driver, handle) = volume.strip_prefix(CSI)?.split_once('^')?;
    let hash = Sha256::digest(format!("{handle}{driver}{node}"));
    Some(hash.iter().fold("csi-".to_owned(), |name, byte| name + &format!("{byte:02x}")))
}

/// Tells a Pod that its volume is ready to be mounted.
pub fn announce(pod: ObjectRef, volume: &str, listed: Handle, plan: &mut Plan) {
    let message = format!("AttachVolume.Attach succeeded for volume {volume:?}");
    plan.event("SuccessfulAttachVolume", message).about(pod).after(listed);
}
