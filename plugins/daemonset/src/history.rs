//! ControllerRevisions: one for each template that a DaemonSet has had.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;
use trimtab_workloads::scaling::BURST;
use trimtab_workloads::template;

use crate::objects::{DaemonSet, HASH_LABEL, Pod};

const DEFAULT_LIMIT: usize = 10;
const DIRECTIVE: &str = "$patch";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ControllerRevision {
    metadata: Meta,
    revision: i64,
    data: Value,
}

object!(ControllerRevision, "apps/v1", ["revision", "data"]);

impl ControllerRevision {
    /// A revision without the label goes by its name.
    fn hash(&self) -> &str {
        self.labels().get(HASH_LABEL).map_or(self.name(), String::as_str)
    }

    fn holds(&self, template: &Value) -> bool {
        let mut stored = self.data["spec"]["template"].clone();
        stored.as_object_mut().map(|members| members.remove(DIRECTIVE));
        // The hash is never put into a DaemonSet's template, so no label is left out.
        template::same(&stored, template, "")
    }
}

/// A DaemonSet's revisions, once they are in order.
pub struct History {
    /// What marks the Pods of today's template. It is read from the revision, whoever made that.
    pub hash: String,
    /// The oldest first.
    earlier: Vec<ControllerRevision>,
}

impl History {
    /// Sees to it that today's template has one revision, which is the latest. While that takes writes the answer
    /// is `None`, so no Pod ever carries a hash that no revision has.
    pub fn settle(snapshot: &Snapshot, plan: &mut Plan, set: &DaemonSet, pods: &[Pod]) -> Result<Option<Self>> {
        let claim = Claim::new(set, &set.spec.selector);
        let Some(mut earlier) = claim.settle::<ControllerRevision>(snapshot, plan)? else { return Ok(None) };
        for revision in earlier.iter().filter(|revision| !revision.labels().contains_key(HASH_LABEL)) {
            plan.merge_patch(revision, labelled(revision.hash()));
        }
        earlier.sort_by_key(|revision| revision.revision);
        let mut alike: Vec<_> = earlier.extract_if(.., |revision| revision.holds(&set.spec.template)).collect();
        let number = earlier.last().map_or(0, |last| last.revision).saturating_add(1);

        let Some(current) = alike.pop() else {
            return Ok(record(snapshot, plan, set, number)?.map(|hash| Self { hash, earlier }));
        };
        let is_behind = current.revision < number;
        if is_behind {
            plan.merge_patch(&current, json!({"revision": number}));
        }
        let is_merging = merge(plan, &alike, current.hash(), pods);
        Ok((!is_behind && !is_merging).then(|| Self { hash: current.hash().to_owned(), earlier }))
    }

    /// Deletes the oldest revisions beyond the limit, but none that a Pod was made from.
    pub fn prune(&self, plan: &mut Plan, set: &DaemonSet, pods: &[Pod]) {
        let excess = self.earlier.len().saturating_sub(set.spec.revision_history_limit.unwrap_or(DEFAULT_LIMIT));
        let in_use: BTreeSet<&str> = pods.iter().filter_map(Pod::hash).collect();
        let unused = self.earlier.iter().filter(|revision| !in_use.contains(revision.hash()));
        for revision in unused.take(excess.min(BURST)).filter(|revision| !revision.is_deleting()) {
            plan.delete(revision);
        }
    }
}

fn labelled(hash: &str) -> Value {
    json!({"metadata": {"labels": {HASH_LABEL: hash}}})
}

/// Moves the Pods of duplicate revisions to `hash`, and then deletes the duplicates. True while there are such Pods.
fn merge(plan: &mut Plan, duplicates: &[ControllerRevision], hash: &str, pods: &[Pod]) -> bool {
    let is_doomed = |own: &str| own != hash && duplicates.iter().any(|duplicate| duplicate.hash() == own);
    let moving: Vec<&Pod> = pods.iter().filter(|pod| pod.hash().is_some_and(is_doomed)).take(BURST).collect();
    for pod in &moving {
        plan.merge_patch(*pod, labelled(hash)).tolerate(404);
    }
    for duplicate in duplicates.iter().filter(|duplicate| moving.is_empty() && !duplicate.is_deleting()) {
        plan.delete(duplicate);
    }
    !moving.is_empty()
}

/// Makes the revision of today's template. Returns its hash if it is there already, though not as the DaemonSet's.
fn record(snapshot: &Snapshot, plan: &mut Plan, set: &DaemonSet, number: i64) -> Result<Option<String>> {
    let hash = template::hash(&set.spec.template, set.status.collision_count);
    let name = format!("{}-{hash}", set.name());
    match snapshot.get::<ControllerRevision>(set.namespace(), &name)? {
        Some(namesake) if namesake.holds(&set.spec.template) => return Ok(Some(hash)),
        Some(_) => {
            let mut status = set.status.clone();
            status.collision_count = status.collision_count.saturating_add(1);
            plan.set_status(set, &set.status, &status);
        }
        None => {
            let mut labels = set.spec.template["metadata"]["labels"].clone();
            labels[HASH_LABEL] = hash.into();
            let metadata = json!({"labels": labels, "annotations": set.metadata.annotations});
            let body = json!({"metadata": metadata, "revision": number, "data": restoring(&set.spec.template)});
            plan.create_child::<ControllerRevision>(set, &name, body);
        }
    }
    Ok(None)
}

/// The patch that `kubectl rollout undo` sends. kubectl and kube-controller-manager recognise it by its bytes, as Go
/// would write them: with its members in order. The host sees to the escapes.
fn restoring(template: &Value) -> Value {
    let mut patch = json!({"spec": {"template": template}});
    patch["spec"]["template"][DIRECTIVE] = "replace".into();
    patch.sort_all_objects();
    patch
}
