//! Making the ReplicaSet for a new template.

use serde_json::Value;
use trimtab_sdk::State;
use trimtab_sdk::prelude::*;
use trimtab_workloads::template;

use crate::deployment::{Deployment, Limits};
use crate::sets::{HASH_LABEL, ReplicaSet, Set, Sets};
use crate::status::{CREATE_ERROR, Report};
use crate::{history, rolling};

const CREATE: &str = "create";
const LONGEST_NAME: usize = 253;

pub enum Creation {
    Planned(Handle),
    /// Nothing is created in this run, and the report says why.
    Hindered,
}

pub fn attempt(
    snapshot: &Snapshot,
    plan: &mut Plan,
    deployment: &Deployment,
    sets: &mut Sets,
    limits: Limits,
    report: &mut Report,
) -> Result<Creation> {
    let hash = template::hash(&deployment.spec.template, deployment.status.collision_count.unwrap_or(0));
    let name = name(deployment.name(), &hash);
    // Were it this Deployment's and of this template, it would be the current set.
    if snapshot.get::<ReplicaSet>(deployment.namespace(), &name)?.is_some() {
        report.note_collision();
        return Ok(Creation::Hindered);
    }
    let failure = format!("Failed to create new replica set {name:?}");
    let failed = snapshot.outcome(CREATE)?.filter(|outcome| outcome.state == State::Failed);
    // A namesake that the cache has yet to show is no error.
    if let Some(refusal) = failed.and_then(|outcome| outcome.refusal).filter(|refusal| refusal.code != 409) {
        if refusal.details.is_some_and(|details| details.get().contains("NamespaceTerminating")) {
            return Ok(Creation::Hindered);
        }
        if report.note_refusal(&format!("{failure}: {}", refusal.message)) {
            plan.retry(failure);
            return Ok(Creation::Hindered);
        }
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
    report.note_created(&set);
    sets.planned = Some(set);
    Ok(Creation::Planned(create))
}

fn name(deployment: &str, hash: &str) -> String {
    let kept = deployment.get(..LONGEST_NAME - 1 - hash.len()).unwrap_or(deployment);
    // No part of a name may start with a dash.
    format!("{}-{hash}", kept.trim_end_matches('.'))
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
