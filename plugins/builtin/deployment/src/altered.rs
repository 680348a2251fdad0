//! A new ReplicaSet that admission has changed, so that it does not match its Deployment.
//!
//! Its name is taken, as in a hash collision. But the next set would be changed too, and so on without end.

use trimtab_plugin_common::template;
use trimtab_sdk::prelude::*;

use crate::creation::{self, CREATE};
use crate::deployment::Deployment;
use crate::sets::{HASH_LABEL, ReplicaSet};

/// On such a set: the field that was changed. Once it has been resized, nothing else tells it from an edited one.
pub const ALTERED: &str = "trimtab.dev/altered-on-creation";

/// For a Deployment without a current set: if the one made for its template was altered, marks it and says so.
pub fn find(snapshot: &Snapshot, plan: &mut Plan, deployment: &Deployment) -> Result<Option<String>> {
    let (name, _) = creation::name_and_hash(deployment);
    let Some(set) = snapshot.get::<ReplicaSet>(deployment.namespace(), &name)? else { return Ok(None) };
    let field = match set.annotation(ALTERED) {
        Some(field) => field.to_owned(),
        None => {
            let Some(field) = altered_field(snapshot, deployment, &set)? else { return Ok(None) };
            plan.merge_patch(&set, json!({"metadata": {"annotations": {ALTERED: field}}}));
            field
        }
    };
    Ok(Some(format!(
        "Replica set {name:?} was changed at {field} as it was created, and does not match the Deployment, so the \
         rollout has stopped. Make the mutating webhook or policy act on Deployments or Pods instead, and then delete \
         that replica set"
    )))
}

fn altered_field(snapshot: &Snapshot, deployment: &Deployment, set: &ReplicaSet) -> Result<Option<String>> {
    let answer = snapshot.outcome(CREATE)?.map(|outcome| outcome.object::<ReplicaSet>()).transpose()?.flatten();
    let as_created = match &answer {
        Some(created) if created.uid() == set.uid() => created,
        _ if set.generation() == 1 && set.is_controlled_by(deployment) => set,
        _ => return Ok(None),
    };
    if let Some(field) = template::difference(&as_created.spec.template, &deployment.spec.template, HASH_LABEL) {
        return Ok(Some(format!("spec.template{field}")));
    }
    // Labels have no generation, so only the answer shows what they were.
    let is_unselected = answer.is_some() && !deployment.selector()?.matches(as_created.labels());
    Ok(is_unselected.then(|| "metadata.labels".to_owned()))
}
