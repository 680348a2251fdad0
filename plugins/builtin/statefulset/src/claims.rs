//! The PersistentVolumeClaims of a set's Pods.
//!
//! The controller deletes no claim. It names the set or the Pod as a claim's owner, and the garbage collector does.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::scaling::BURST;
use trimtab_sdk::prelude::*;

use crate::objects::{Pod, StatefulSet};

#[derive(Deserialize)]
pub struct PersistentVolumeClaim {
    metadata: Meta,
}

object!(PersistentVolumeClaim, "v1", []);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RetentionPolicy {
    when_deleted: String,
    when_scaled: String,
}

impl RetentionPolicy {
    fn deletes_with_set(&self) -> bool {
        self.when_deleted == "Delete"
    }

    fn deletes_with_pod(&self) -> bool {
        self.when_scaled == "Delete"
    }
}

/// The names of the volume and of the claim that a template gives a Pod.
pub fn names<'a>(template: &'a Value, pod: &str) -> (&'a str, String) {
    let volume = template["metadata"]["name"].as_str().unwrap_or_default();
    (volume, format!("{volume}-{pod}"))
}

/// Creates the claims that a Pod lacks. The answer is `None` if the Pod has to wait for an earlier claim to go.
pub fn create_missing(
    snapshot: &Snapshot,
    plan: &mut Plan,
    set: &StatefulSet,
    pod: &str,
    after: Option<Handle>,
) -> Result<Option<Vec<Handle>>> {
    let policy = &set.spec.persistent_volume_claim_retention_policy;
    let mut missing = Vec::new();
    for template in &set.spec.volume_claim_templates {
        let (_, name) = names(template, pod);
        let place = ObjectRef::to::<PersistentVolumeClaim>(set.namespace(), &name);
        if !place.is_addressable() {
            plan.warning("FailedCreate", format!("{name:?} is no valid name for a claim; rename its template"));
            return Ok(None);
        }
        match snapshot.get_as::<PersistentVolumeClaim>(place.clone())? {
            None => missing.push((place, template)),
            Some(claim) if claim.is_deleting() => {
                plan.warning("FailedCreate", format!("Pod {pod} waits for its claim {name}, which is being deleted"));
                return Ok(None);
            }
            Some(claim) if policy.deletes_with_pod() && claim.owner_named::<Pod>(pod).is_some() => return Ok(None),
            Some(_) => {}
        }
    }
    let create = |(place, template): (ObjectRef, &Value)| {
        let mut labels = Option::<Labels>::deserialize(&template["metadata"]["labels"])?.unwrap_or_default();
        labels.extend(set.spec.selector.match_labels.clone());
        let inherited = |member: &str| &template["metadata"][member];
        let metadata = json!({
            "labels": labels,
            "annotations": inherited("annotations"),
            "finalizers": inherited("finalizers"),
            "ownerReferences": inherited("ownerReferences"),
        });
        let step = (plan.create(place, json!({"metadata": metadata, "spec": template["spec"]})).after(after))
            .on_success(Notice::new("SuccessfulCreate", format!("Created claim {{name}} for Pod {pod}")))
            .on_failure(Notice::new("FailedCreate", "Error creating claim {name}: {error}"));
        Ok(step.handle())
    };
    missing.into_iter().map(create).collect::<Result<_>>().map(Some)
}

/// Gives a Pod's claims the owner that the retention policy asks for.
pub fn set_owners(
    snapshot: &Snapshot,
    plan: &mut Plan,
    set: &StatefulSet,
    pod: &Pod,
    is_condemned: bool,
) -> Result<Vec<Handle>> {
    let policy = &set.spec.persistent_volume_claim_retention_policy;
    let wanted = if is_condemned && policy.deletes_with_pod() {
        Some(OwnerReference::to(pod))
    } else {
        policy.deletes_with_set().then(|| OwnerReference::to(set))
    };
    let mut writes = Vec::new();
    for template in &set.spec.volume_claim_templates {
        let place = ObjectRef::to::<PersistentVolumeClaim>(set.namespace(), names(template, pod.name()).1);
        let claim = if place.is_addressable() { snapshot.get_as::<PersistentVolumeClaim>(place)? } else { None };
        let Some(claim) = claim else { continue };
        let is_ours = |owner: &OwnerReference| owner.uid == set.uid() || owner.uid == pod.uid();
        // The garbage collector has yet to deal with a reference to an earlier set or Pod of this name.
        let namesakes = [claim.owner_named::<StatefulSet>(set.name()), claim.owner_named::<Pod>(pod.name())];
        if namesakes.into_iter().flatten().any(|owner| !is_ours(owner)) {
            continue;
        }
        let (held, mut owners): (Vec<_>, Vec<_>) = claim.metadata.owner_references.iter().partition(|it| is_ours(it));
        let rival = owners.iter().find(|owner| owner.controller == Some(true)).copied();
        if let (Some(OwnerReference { kind, name, .. }), true) = (rival, wanted.is_some() && !held.is_empty()) {
            let message =
                format!("The retention policy does not apply to {}, which {kind} {name} controls", claim.name());
            plan.warning("ConflictingController", message);
        }
        let wanted = wanted.as_ref().filter(|_| rival.is_none());
        if held != Vec::from_iter(wanted) {
            owners.extend(wanted);
            writes.push(claim.write_owners(plan, &owners));
        }
    }
    Ok(writes)
}

/// Under `whenDeleted: Retain`, takes the set out of the owners of the claims whose Pods do not exist.
pub fn release_unused(
    snapshot: &Snapshot,
    plan: &mut Plan,
    set: &StatefulSet,
    has_pod: impl Fn(u64) -> bool,
) -> Result {
    if set.spec.persistent_volume_claim_retention_policy.deletes_with_set() {
        return Ok(());
    }
    let is_unused = |claim: &&PersistentVolumeClaim| {
        let ordinal_for = |template| set.ordinal_of(claim.name().strip_prefix(&names(template, "").1)?);
        set.spec.volume_claim_templates.iter().find_map(ordinal_for).is_some_and(|ordinal| !has_pod(ordinal))
    };
    let owned: Vec<PersistentVolumeClaim> = snapshot.select(Query::controlled_by(set))?;
    for claim in owned.iter().filter(is_unused).take(BURST) {
        let others = claim.metadata.owner_references.iter().filter(|owner| owner.uid != set.uid());
        claim.write_owners(plan, &Vec::from_iter(others));
    }
    Ok(())
}

impl PersistentVolumeClaim {
    fn owner_named<T: Object>(&self, name: &str) -> Option<&OwnerReference> {
        self.metadata.owner_references.iter().find(|owner| owner.is::<T>() && owner.name == name)
    }

    fn write_owners(&self, plan: &mut Plan, owners: &[&OwnerReference]) -> Handle {
        let step = plan.merge_patch(self, json!({"metadata": {"ownerReferences": owners}})).tolerate(404);
        step.on_failure(Notice::new("FailedUpdate", "Error updating the owners of claim {name}: {error}")).handle()
    }
}
