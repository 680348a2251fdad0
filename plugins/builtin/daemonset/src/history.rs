//! ControllerRevisions: one for each template that a DaemonSet has had.

use std::collections::BTreeSet;

use serde_json::Value;
use trimtab_plugin_common::failures::Failures;
use trimtab_plugin_common::revision::{ControllerRevision, REVISION_LABEL};
use trimtab_plugin_common::scaling::BURST;
use trimtab_plugin_common::template;
use trimtab_sdk::Refusal;
use trimtab_sdk::prelude::*;

use crate::objects::{DaemonSet, Pod};
use crate::revision;

const DEFAULT_LIMIT: usize = 10;

/// A DaemonSet's revisions, once they are in order.
#[derive(Default)]
pub struct History {
    /// What marks the Pods of today's template. It is read from the revision, whoever made that.
    pub hash: String,
    /// False while the revision of today's template cannot be created.
    pub is_recorded: bool,
    /// The hashes of further revisions of today's template.
    duplicates: Vec<String>,
    /// The hashes of other templates, whose Pods have today's generation all the same.
    superseded: Vec<String>,
    /// The oldest first.
    earlier: Vec<ControllerRevision>,
}

impl History {
    /// Sees to it that today's template has one revision, which is the latest. The answer is `None` while that
    /// revision is being made or Pods are being moved to it, unless those writes have failed before.
    pub fn settle(snapshot: &Snapshot, plan: &mut Plan, set: &DaemonSet, pods: &[Pod]) -> Result<Option<Self>> {
        let claim = Claim::new(set, &set.spec.selector).despite_denials();
        let Some(mut earlier) = claim.settle::<ControllerRevision>(snapshot, plan)? else { return Ok(None) };
        let failures = Failures::previous(snapshot)?;
        earlier.sort_by_key(|revision| revision.revision);
        let mut alike: Vec<_> = earlier.extract_if(.., |revision| revision.holds(&set.spec.template)).collect();
        for revision in earlier.iter().filter(|revision| !revision.labels().contains_key(REVISION_LABEL)) {
            // It may take no patch at all, and goes by its name just as well.
            plan.merge_patch(revision, labelled(revision.hash())).tolerate(422);
        }
        let number = earlier.last().map_or(0, |last| last.revision).saturating_add(1);

        let settled = match alike.pop() {
            None => record(snapshot, plan, set, number, &failures)?,
            Some(current) => {
                promote(snapshot, plan, set, &current, number, &failures)?;
                let is_merging = merge(plan, &alike, current.hash(), pods, &failures);
                let duplicates = alike.iter().map(|duplicate| duplicate.hash().to_owned()).collect();
                (!is_merging).then(|| Self { duplicates, ..Self::recorded(current.hash()) })
            }
        };
        let Some(history) = settled else { return Ok(None) };
        // One that admission has changed still stands for today's template, and must not be pruned.
        earlier.retain(|revision| revision.hash() != history.hash);
        let is_superseded = |revision: &&ControllerRevision| {
            pods.iter().any(|pod| pod.hash() == Some(revision.hash()) && pod.has_generation_of(set))
                && template::contradict(&revision.template(), &set.spec.template)
        };
        let superseded = earlier.iter().filter(is_superseded).map(|revision| revision.hash().to_owned()).collect();
        Ok(Some(Self { superseded, earlier, ..history }))
    }

    fn recorded(hash: &str) -> Self {
        Self { hash: hash.to_owned(), is_recorded: true, ..Self::default() }
    }

    /// Whether the Pod was made from today's template. Its generation tells that where its hash cannot: after the
    /// loss of its revision, or once a newer API server has added defaults to the template.
    pub fn is_current(&self, set: &DaemonSet, pod: &Pod) -> bool {
        let is_among = |hashes: &[String]| hashes.iter().any(|hash| pod.hash() == Some(hash));
        pod.hash() == Some(&self.hash)
            || is_among(&self.duplicates)
            || (pod.has_generation_of(set) && !is_among(&self.superseded))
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
    json!({"metadata": {"labels": {REVISION_LABEL: hash}}})
}

/// Gives the revision of today's template its label, and at least this number.
fn promote(
    snapshot: &Snapshot,
    plan: &mut Plan,
    set: &DaemonSet,
    current: &ControllerRevision,
    number: i64,
    failures: &Failures,
) -> Result {
    if current.revision >= number && current.labels().contains_key(REVISION_LABEL) {
        return Ok(());
    }
    let failure = failures.of::<ControllerRevision>(current.name());
    if failure.is_some_and(blames_data) {
        // A copy takes its place. It keeps the hash, so no Pod changes, and the original then goes as a duplicate.
        let (name, number) = (free_name(snapshot, set)?, number.max(current.revision.saturating_add(1)));
        let copy = revision::body(set, current.hash(), number, &current.metadata.annotations);
        plan.create_child::<ControllerRevision>(set, &name, copy)
            .on_failure(Notice::new("FailedCreateRevision", "Error creating revision {name}: {error}"));
        return Ok(());
    }
    let mut patch = labelled(current.hash());
    patch["revision"] = number.max(current.revision).into();
    plan.merge_patch(current, patch);
    if let Some(Refusal { message, .. }) = failure {
        plan.warning("FailedUpdateRevision", format!("Error updating revision {}: {message}", current.name()));
    }
    Ok(())
}

/// A patch makes the API server write `data` anew, and it then compares the bytes, which may never change. So a
/// revision that was stored with spaces, or with other escapes than Go's, takes no patch.
fn blames_data(refusal: &Refusal) -> bool {
    let details = refusal.details.as_ref().and_then(|details| serde_json::from_str::<Value>(details.get()).ok());
    details.unwrap_or_default()["causes"].as_array().into_iter().flatten().any(|cause| cause["field"] == "data")
}

fn free_name(snapshot: &Snapshot, set: &DaemonSet) -> Result<String> {
    let mut collisions = set.status.collision_count;
    loop {
        collisions = collisions.wrapping_add(1);
        let name = format!("{}-{}", set.name(), template::hash(&set.spec.template, collisions));
        if snapshot.get::<ControllerRevision>(set.namespace(), &name)?.is_none() {
            return Ok(name);
        }
    }
}

/// Moves the Pods of duplicate revisions to `hash`, and then deletes the duplicates. True while such Pods are worth
/// waiting for.
fn merge(plan: &mut Plan, duplicates: &[ControllerRevision], hash: &str, pods: &[Pod], failures: &Failures) -> bool {
    let is_doomed = |own: &str| own != hash && duplicates.iter().any(|duplicate| duplicate.hash() == own);
    let moving: Vec<&Pod> = pods.iter().filter(|pod| pod.hash().is_some_and(is_doomed)).take(BURST).collect();
    for pod in &moving {
        plan.merge_patch(*pod, labelled(hash)).tolerate(404);
    }
    for duplicate in duplicates.iter().filter(|duplicate| moving.is_empty() && !duplicate.is_deleting()) {
        plan.delete(duplicate);
    }
    moving.iter().any(|pod| failures.of::<Pod>(pod.name()).is_none())
}

/// Makes the revision of today's template. There is a history to go on with if that revision is there already, though
/// not as the DaemonSet's or not as it was sent, or if it cannot be made.
fn record(
    snapshot: &Snapshot,
    plan: &mut Plan,
    set: &DaemonSet,
    number: i64,
    failures: &Failures,
) -> Result<Option<History>> {
    let hash = template::hash(&set.spec.template, set.status.collision_count);
    let name = format!("{}-{hash}", set.name());
    let Some(namesake) = snapshot.get::<ControllerRevision>(set.namespace(), &name)? else {
        let body = revision::body(set, &hash, number, &set.metadata.annotations);
        plan.create_child::<ControllerRevision>(set, &name, body);
        let Some(Refusal { message, .. }) = failures.of::<ControllerRevision>(&name) else { return Ok(None) };
        plan.warning("FailedCreateRevision", format!("Error creating revision {name}: {message}"));
        return Ok(Some(History { hash, ..History::default() }));
    };
    match template::difference(&namesake.template(), &set.spec.template, "") {
        None => {}
        // Taken for a collision, it would be followed by one changed revision after another.
        Some(_) if revision::is_made_for(&namesake, set) && set.status.observed_generation >= set.generation() => {}
        Some(field) if revision::is_made_for(&namesake, set) => {
            let message = format!(
                "Revision {name} was changed at template{field} as it was created, so a rollback to it would not \
                 restore this template. Exempt ControllerRevisions from the mutating webhook or policy"
            );
            plan.warning("RevisionAltered", message);
        }
        Some(_) => {
            let mut status = set.status.clone();
            status.collision_count = status.collision_count.saturating_add(1);
            plan.set_status(set, &set.status, &status);
            return Ok(None);
        }
    }
    Ok(Some(History::recorded(&hash)))
}
