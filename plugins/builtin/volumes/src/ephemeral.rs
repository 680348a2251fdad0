//! Creates the claim behind each of a Pod's ephemeral volumes.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use crate::objects::PersistentVolumeClaim;
use crate::pod::{EPHEMERAL, Pod};

const FAILED: &str = "FailedBinding";

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EphemeralVolume {}

impl Plugin for EphemeralVolume {
    fn describe(&self) -> Result<Manifest> {
        let controller = Controller::of::<Pod>("ephemeral-volume").filter(Filter::new().field(EPHEMERAL, Is::Present));
        Ok(Manifest::new("ephemeral-volume", env!("CARGO_PKG_VERSION"))
            .controller(controller.event_source("ephemeral_volume"))
            .reads_fields::<Pod>(&["spec.volumes.ephemeral"])
            .reads::<PersistentVolumeClaim>()
            .may::<PersistentVolumeClaim>(&[Permission::Create]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(pod) = snapshot.target::<Pod>()?.filter(|pod| !pod.is_deleting()) else { return Ok(()) };
        for volume in &pod.spec.volumes {
            let Some((ephemeral, name)) = volume.ephemeral.as_ref().zip(pod.claim_name(volume)) else { continue };
            let (template, which) = (&ephemeral["volumeClaimTemplate"], format!("ephemeral volume {}", volume.name));
            match snapshot.get::<PersistentVolumeClaim>(pod.namespace(), &name)? {
                Some(claim) if claim.is_controlled_by(&pod) => {}
                // Its data may be somebody else's.
                Some(_) => {
                    _ = plan.warning(
                        FAILED,
                        format!("{which}: the claim {name} is not this Pod's; delete it, or rename one"),
                    )
                }
                None => {
                    let given = &template["metadata"];
                    let metadata = json!({"labels": given["labels"], "annotations": given["annotations"]});
                    plan.create_child::<PersistentVolumeClaim>(
                        &pod,
                        &name,
                        json!({"metadata": metadata, "spec": template["spec"]}),
                    )
                    .tolerate_reason("NamespaceTerminating")
                    .on_failure(Notice::new(FAILED, format!("{which}: {{error}}")));
                }
            }
        }
        Ok(())
    }
}
