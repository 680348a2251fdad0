//! Pods, and the claims that they use.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use trimtab_plugin_common::pod::Phase;
use trimtab_sdk::prelude::*;

use crate::objects::PersistentVolumeClaim;
use crate::source::Source;

const CLAIM_NAME: &str = "spec.volumes.persistentVolumeClaim.claimName";
/// Every ephemeral volume has this.
pub const EPHEMERAL: &str = "spec.volumes.ephemeral.volumeClaimTemplate.spec.accessModes";
/// What [`Pod::needs_volumes`] needs.
pub const STATE_FIELDS: [&str; 4] = [
    "status.phase",
    "status.containerStatuses.state.running",
    "status.initContainerStatuses.state.running",
    "status.ephemeralContainerStatuses.state.running",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

object!(Pod, "v1", ["spec.nodeName", "spec.volumes.name", CLAIM_NAME, EPHEMERAL]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub node_name: String,
    pub volumes: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Volume {
    pub name: String,
    persistent_volume_claim: Option<ClaimSource>,
    pub ephemeral: Option<Value>,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ClaimSource {
    claim_name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub phase: Phase,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
    ephemeral_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    state: ContainerState,
}

#[derive(Default, Deserialize)]
struct ContainerState {
    running: Option<IgnoredAny>,
}

impl Pod {
    /// The name of the claim behind one of its volumes, if it has one.
    pub fn claim_name(&self, volume: &Volume) -> Option<String> {
        let named = volume.persistent_volume_claim.as_ref().map(|source| source.claim_name.clone());
        named.or_else(|| volume.ephemeral.as_ref().map(|_| format!("{}-{}", self.name(), volume.name)))
    }

    /// Whether this volume stands for this claim. An ephemeral one takes no claim but the Pod's own.
    pub fn uses(&self, volume: &Volume, claim: &PersistentVolumeClaim) -> bool {
        self.claim_name(volume).as_deref() == Some(claim.name())
            && (volume.ephemeral.is_none() || claim.is_controlled_by(self))
    }

    /// Whether it is on a Node, and runs or may yet run there.
    pub fn needs_volumes(&self) -> bool {
        let Status { phase, container_statuses, init_container_statuses, ephemeral_container_statuses } = &self.status;
        let mut containers =
            container_statuses.iter().chain(init_container_statuses).chain(ephemeral_container_statuses);
        let has_stopped = self.is_deleting() && containers.all(|container| container.state.running.is_none());
        !self.spec.node_name.is_empty() && !phase.is_terminal() && !has_stopped
    }
}

/// The Pods that use a claim.
pub fn users_of(claim: &PersistentVolumeClaim, snapshot: &Snapshot) -> Result<Vec<Pod>> {
    let mut pods = snapshot.select::<Pod>(Query::beside(claim).field(CLAIM_NAME, Is::equal(claim.name())))?;
    if let Some(owner) =
        claim.controller().filter(|owner| owner.is::<Pod>() && pods.iter().all(|it| it.uid() != owner.uid))
    {
        let owner = snapshot.get::<Pod>(claim.namespace(), &owner.name)?;
        pods.extend(owner.filter(|pod| pod.spec.volumes.iter().any(|volume| pod.uses(volume, claim))));
    }
    Ok(pods)
}
