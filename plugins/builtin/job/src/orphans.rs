//! Removing the finalizer from Pods that no Job will count.
//!
//! The default manager does this for every such Pod. Any other runs beside it, and keeps to the
//! Pods that it created.

use trimtab_plugin_common::pod::Pod;
use trimtab_sdk::prelude::*;

use crate::job::{FINALIZER, Job, STOCK_MANAGER, is_tracked};

/// Keeps a plan within the host's limit. Its writes wake the key for the rest.
pub const MOST_RELEASED: usize = 2000;

/// The annotation by which a manager other than the default knows its Pods once their Job is gone.
pub const MANAGED_BY: &str = "trimtab.dev/job-managed-by";

/// The path of a Pod's annotation.
pub fn annotation_path(key: &str) -> String {
    format!("metadata.annotations[\"{key}\"]")
}

/// Takes the Pods that this manager must let go if they lose their Job.
pub fn in_care_of(manager: &str) -> Filter {
    match manager {
        STOCK_MANAGER => tracked(),
        _ => tracked().field(annotation_path(MANAGED_BY), Is::equal(manager)),
    }
}

fn is_in_care_of(manager: &str, pod: &Pod) -> bool {
    is_tracked(pod) && (manager == STOCK_MANAGER || pod.annotation(MANAGED_BY) == Some(manager))
}

fn tracked() -> Filter {
    Filter::new().field("metadata.finalizers", Is::equal(FINALIZER))
}

/// Lets go of the target Pod if nothing controls it.
pub fn release_uncontrolled(manager: &str, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    if let Some(pod) = snapshot.target::<Pod>()?.filter(|pod| is_in_care_of(manager, pod) && pod.controller().is_none())
    {
        // A Job may be adopting it this very moment.
        plan.remove_finalizer(&pod, FINALIZER).map(|step| step.if_unchanged());
    }
    Ok(())
}

/// Lets go of the Pods of a finished Job.
pub fn release_finished(job: &Job, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    for pod in snapshot.select::<Pod>(Query::controlled_by(job).filter(tracked()))?.iter().take(MOST_RELEASED) {
        plan.remove_finalizer(pod, FINALIZER);
    }
    Ok(())
}

/// Lets go of the Pods of deleted Jobs that had this key. `present` is the Job that has it now.
pub fn release_abandoned(manager: &str, present: Option<&Job>, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    // It could not be confirmed. Its key runs again when it is gone.
    if present.is_some_and(Job::is_deleting) {
        return Ok(());
    }
    let key = snapshot.key();
    // The owner's name is the only test that could be indexed, so that is the index the host builds.
    let query = Query::in_namespace(key.namespace.as_deref().unwrap_or_default())
        .field("metadata.ownerReferences.name", Is::equal(&key.name))
        .field("controller.uid", present.map_or(Is::Present, |job| Is::none_of([job.uid()])))
        .field("metadata.finalizers", Is::Present);
    let mut pods = snapshot.select::<Pod>(query)?;
    let abandoned = |owner: OwnerReference| owner.is::<Job>() && owner.name == key.name;
    pods.retain(|pod| is_in_care_of(manager, pod) && pod.controller().is_some_and(abandoned));
    if pods.is_empty() {
        return Ok(());
    }
    // The cache may show a Pod before its Job.
    let gone = match present {
        Some(job) => plan.confirm(job).handle(),
        None => plan.confirm_absent(ObjectRef::to::<Job>(key.namespace.as_deref(), &key.name)).handle(),
    };
    for pod in pods.iter().take(MOST_RELEASED) {
        plan.remove_finalizer(pod, FINALIZER).map(|step| step.after(gone));
    }
    Ok(())
}
