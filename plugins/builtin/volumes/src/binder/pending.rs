//! A claim that no volume fits: giving it the default class, handing it to a provisioner, or saying why it waits.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use super::Binder;
use crate::migration::{IN_TREE, driver_of};
use crate::objects::{PersistentVolumeClaim, annotating};
use crate::pod::users_of;

/// External provisioners wait for these two.
pub const PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
pub const BETA_PROVISIONER: &str = "volume.beta.kubernetes.io/storage-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const IS_DEFAULT: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
const FAILED: &str = "ProvisioningFailed";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StorageClass {
    metadata: Meta,
    provisioner: String,
    volume_binding_mode: String,
}

object!(
    StorageClass,
    "storage.k8s.io/v1",
    ["metadata.annotations", "metadata.creationTimestamp", "provisioner", "volumeBindingMode"]
);

impl StorageClass {
    pub fn waits_for_consumer(&self) -> bool {
        self.volume_binding_mode == "WaitForFirstConsumer"
    }
}

pub fn wait(
    config: &Binder,
    claim: &PersistentVolumeClaim,
    class: Option<&StorageClass>,
    snapshot: &Snapshot,
    plan: &mut Plan,
) -> Result {
    if claim.class().is_none()
        && let Some(default) = default_class(snapshot)?
    {
        plan.merge_patch(claim, json!({"spec": {"storageClassName": default.name()}})).if_unchanged().tolerate(404);
        return Ok(());
    }
    match (claim.class().unwrap_or_default(), class) {
        ("", _) => _ = plan.event("FailedBinding", "No volume fits this claim, and it has no class to provision one"),
        (_, Some(class)) if class.waits_for_consumer() && claim.annotation(SELECTED_NODE).is_none() => {
            let users = users_of(claim, snapshot)?;
            match users.iter().find(|pod| pod.spec.node_name.is_empty() && !pod.status.phase.is_terminal()) {
                Some(pod) => {
                    plan.event("WaitForPodScheduled", format!("waiting for pod {} to be scheduled", pod.name()))
                }
                None => plan.event("WaitForFirstConsumer", "waiting for first consumer to be created before binding"),
            };
        }
        _ if !config.provisioning => {}
        (name, None) => _ = plan.warning(FAILED, format!("There is no StorageClass {name}; create it")),
        (_, Some(class)) => provision(claim, &class.provisioner, plan),
    }
    Ok(())
}

/// The newest, and of those the first by name.
fn default_class(snapshot: &Snapshot) -> Result<Option<StorageClass>> {
    let mut classes = snapshot.select::<StorageClass>(Query::everywhere())?;
    classes.retain(|class| IS_DEFAULT.iter().any(|key| class.annotation(key) == Some("true")));
    Ok(classes.into_iter().rev().max_by_key(|class| class.metadata.creation_timestamp))
}

fn provision(claim: &PersistentVolumeClaim, provisioner: &str, plan: &mut Plan) {
    let provisioner = driver_of(provisioner).unwrap_or(provisioner);
    if provisioner.starts_with(IN_TREE) {
        plan.warning(FAILED, format!("{provisioner} provisions no volumes; create one that fits the claim"));
    } else if let Some(patch) = annotating(claim, &[(PROVISIONER, provisioner), (BETA_PROVISIONER, provisioner)]) {
        plan.merge_patch(claim, patch).if_unchanged().tolerate(404);
    } else {
        plan.event("ExternalProvisioning", format!("Waiting for the provisioner {provisioner} to create a volume"));
    }
}
