//! Making the ReplicaSet for a new template.

use serde_json::Value;
use trimtab_plugin_common::template;
use trimtab_sdk::State;
use trimtab_sdk::prelude::*;

use crate::deployment::{Deployment, Limits};
use crate::sets::{HASH_LABEL, ReplicaSet, Set, Sets};
use crate::status::{CREATE_ERROR, Report};
use crate::{history, rolling};

/// The id of the create.
pub const CREATE: &str = "create";
const LONGEST_NAME: usize = 253;

pub enum Creation {
    Planned(Handle),
    /// The previous attempt failed, so the status does not wait for another.
    Refused,
    /// The name is taken, and the report has the count that gives another.
    Collided,
}

pub fn attempt(
    snapshot: &Snapshot,
    plan: &mut Plan,
    deployment: &Deployment,
    sets: &mut Sets,
    limits: Limits,
    report: &mut Report,
) -> Result<Creation> {
    let (name, hash) = name_and_hash(deployment);
    // Were it this Deployment's and of this template, it would be the current set.
    if snapshot.get::<ReplicaSet>(deployment.namespace(), &name)?.is_some() {
        report.note_collision();
        return Ok(Creation::Collided);
    }
    let failure = format!("Failed to create new replica set {name:?}");
    let failed = snapshot.outcome(CREATE)?.filter(|outcome| outcome.state == State::Failed);
    // A namesake that the cache has yet to show is no error.
    let refusal = failed.and_then(|outcome| outcome.refusal).filter(|refusal| refusal.code != 409);
    let details = refusal.as_ref().and_then(|refusal| refusal.details.as_ref());
    if details.is_some_and(|details| details.get().contains("NamespaceTerminating")) {
        return Ok(Creation::Refused);
    }

    let mut set = Set::from(ReplicaSet::default());
    set.seen.metadata.name.clone_from(&name);
    set.size = rolling::next_size(0, sets.sum(|set| set.size), limits);
    set.stamp(limits);
    history::promote(&mut set, &sets.old, deployment);
    let step = plan
        .create(ObjectRef::to::<ReplicaSet>(deployment.namespace(), name), body(deployment, &set, &hash))
        .id(CREATE)
        .on_failure(Notice::new(CREATE_ERROR, format!("{failure}: {{error}}")));
    let create = set.notice().into_iter().fold(step, |step, notice| step.on_success(notice)).handle();
    if let Some(refusal) = refusal {
        report.note_refusal(&format!("{failure}: {}", refusal.message));
        return Ok(Creation::Refused);
    }
    report.note_created(&set);
    sets.planned = Some(set);
    Ok(Creation::Planned(create))
}

/// Of the set that today's template is to get.
pub fn name_and_hash(deployment: &Deployment) -> (String, String) {
    let hash = template::hash(&deployment.spec.template, deployment.status.collision_count.unwrap_or(0));
    let kept = deployment.name().get(..LONGEST_NAME - 1 - hash.len()).unwrap_or(deployment.name());
    // No part of a name may start with a dash.
    (format!("{}-{hash}", kept.trim_end_matches('.')), hash)
}

fn body(deployment: &Deployment, set: &Set, hash: &str) -> Value {
    let (mut template, mut selector) = (deployment.spec.template.clone(), deployment.spec.selector.clone());
    template["metadata"]["labels"][HASH_LABEL] = hash.into();
    selector["matchLabels"][HASH_LABEL] = hash.into();
    json!({
        "metadata": {
            "labels": template["metadata"]["labels"],
            "annotations": set.annotations,
            "ownerReferences": [OwnerReference::to(deployment)],
        },
        "spec": {
            "replicas": set.size,
            "minReadySeconds": deployment.spec.min_ready_seconds,
            "selector": selector,
            "template": template,
        },
    })
}
