//! The finalizers that keep a claim, a volume and an attributes class for as long as they are in use.

use serde::Deserialize;
use serde::de::IgnoredAny;
use trimtab_plugin_common::live;
use trimtab_sdk::prelude::*;

use crate::objects::{PersistentVolume, PersistentVolumeClaim};
use crate::pod::{Pod, users_of};

const OF_CLAIMS: &str = "kubernetes.io/pvc-protection";
const OF_VOLUMES: &str = "kubernetes.io/pv-protection";
const OF_CLASSES: &str = "kubernetes.io/vac-protection";
/// Where a claim can name an attributes class. A volume has only the first.
const CLASS_FIELDS: [&str; 3] = [
    "spec.volumeAttributesClassName",
    "status.currentVolumeAttributesClassName",
    "status.modifyVolumeStatus.targetVolumeAttributesClassName",
];

/// Only the objects that lack the finalizer or are being deleted are keys, and admission leaves few of the first.
fn protecting<T: Object>(name: &str, finalizer: &str) -> Manifest {
    let lacking = Filter::new().field("metadata.finalizers", Is::none_of([finalizer]));
    let deleted = Filter::new().field("metadata.deletionTimestamp", Is::Present);
    Manifest::new(name, env!("CARGO_PKG_VERSION"))
        .controller(Controller::of::<T>(name).filter(deleted))
        .controller(
            Controller::of::<T>(format!("{name}-missing"))
                .filter(lacking.field("metadata.deletionTimestamp", Is::Absent)),
        )
        .finalizes::<T>()
}

/// Adds the finalizer if need be. Returns the target if it is being deleted, and that finalizer holds it.
fn held<'a, T: Object + Deserialize<'a>>(
    finalizer: &str,
    snapshot: &Snapshot<'a>,
    plan: &mut Plan,
) -> Result<Option<T>> {
    let target = snapshot.target::<T>()?;
    if snapshot.controller().ends_with("-missing") {
        _ = target.and_then(|target| plan.add_finalizer(&target, finalizer)).map(|step| step.tolerate(404));
        return Ok(None);
    }
    Ok(target.filter(|target| target.is_deleting() && target.has_finalizer(finalizer)))
}

/// The plugin for claims. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimProtection {}

impl Plugin for ClaimProtection {
    fn describe(&self) -> Result<Manifest> {
        let manifest = protecting::<PersistentVolumeClaim>("persistentvolumeclaim-protection", OF_CLAIMS);
        Ok(manifest.reads_fields::<Pod>(&["metadata.deletionGracePeriodSeconds"]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(claim) = held::<PersistentVolumeClaim>(OF_CLAIMS, snapshot, plan)? else { return Ok(()) };
        // A Pod in foreground deletion waits for its own claim, so it must not hold that once it has shut down.
        let holds = |pod: &Pod| {
            let has_shut_down = pod.metadata.deletion_grace_period_seconds == Some(0);
            let mut volumes = pod.spec.volumes.iter().filter(|volume| pod.uses(volume, &claim));
            !pod.spec.node_name.is_empty() && volumes.any(|volume| volume.ephemeral.is_none() || !has_shut_down)
        };
        if !users_of(&claim, snapshot)?.iter().any(holds)
            && live::is_fresh(snapshot, plan, &[Pod::KIND], claim.namespace())?
        {
            plan.remove_finalizer(&claim, OF_CLAIMS);
        }
        Ok(())
    }
}

/// The plugin for volumes. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VolumeProtection {}

impl Plugin for VolumeProtection {
    fn describe(&self) -> Result<Manifest> {
        let manifest = protecting::<PersistentVolume>("persistentvolume-protection", OF_VOLUMES);
        Ok(manifest.reads_fields::<PersistentVolume>(&["status.phase"]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        if let Some(volume) =
            held::<PersistentVolume>(OF_VOLUMES, snapshot, plan)?.filter(|it| it.status.phase != "Bound")
        {
            _ = plan.remove_finalizer(&volume, OF_VOLUMES).map(|step| step.if_unchanged());
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct VolumeAttributesClass {
    metadata: Meta,
}

object!(VolumeAttributesClass, "storage.k8s.io/v1", []);

/// The plugin for attributes classes. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttributesClassProtection {}

impl Plugin for AttributesClassProtection {
    fn describe(&self) -> Result<Manifest> {
        Ok(protecting::<VolumeAttributesClass>("volumeattributesclass-protection", OF_CLASSES)
            .reads_fields::<PersistentVolume>(&CLASS_FIELDS[..1])
            .reads_fields::<PersistentVolumeClaim>(&CLASS_FIELDS))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(class) = held::<VolumeAttributesClass>(OF_CLASSES, snapshot, plan)? else { return Ok(()) };
        let of_claims = CLASS_FIELDS.map(|field| (PersistentVolumeClaim::KIND, field));
        for (kind, field) in of_claims.into_iter().chain([(PersistentVolume::KIND, CLASS_FIELDS[0])]) {
            let naming = Query::everywhere().field(field, Is::equal(class.name()));
            if !snapshot.select_as::<IgnoredAny>(kind, naming)?.is_empty() {
                return Ok(());
            }
        }
        if live::is_fresh(snapshot, plan, &[PersistentVolume::KIND, PersistentVolumeClaim::KIND], None)? {
            plan.remove_finalizer(&class, OF_CLASSES);
        }
        Ok(())
    }
}
