//! Which revision a StatefulSet is rolling from, and which to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::revision::{self, ControllerRevision};
use trimtab_plugin_common::scaling::BURST;
use trimtab_plugin_common::template;
use trimtab_sdk::prelude::*;

use crate::objects::{Pod, StatefulSet};

const HASH_LABEL: &str = "controller.kubernetes.io/hash";
const DEFAULT_LIMIT: i64 = 10;
/// The most of the set's name that goes into a revision's.
const PREFIX_LENGTH: usize = 223;

/// That a revision stands for a template which it does not hold, as after a newer API server has added defaults.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Equivalence {
    revision: String,
    template_hash: String,
}

/// A set's revisions, once there is one for its template.
pub struct History {
    /// The oldest first.
    revisions: Vec<ControllerRevision>,
    current: usize,
    update: usize,
    pub collisions: i32,
    pub equivalence: Option<Equivalence>,
}

impl History {
    /// Sees to it that the template has a revision, which is the latest. The answer is `None` until it exists.
    pub fn settle(
        snapshot: &Snapshot,
        plan: &mut Plan,
        set: &StatefulSet,
        known: Option<&Equivalence>,
    ) -> Result<Option<Self>> {
        let claim = Claim::new(set, &set.spec.selector.whole).despite_denials();
        let Some(mut revisions) = claim.settle::<ControllerRevision>(snapshot, plan)? else { return Ok(None) };
        revisions.sort_by_key(|revision| revision.revision);
        let position = |name: &str| revisions.iter().position(|revision| revision.name() == name);
        let (template, mut collisions) = (&set.spec.template, set.status.collision_count.unwrap_or(0));
        let highest = revisions.last().map_or(0, |last| last.revision);

        // While the spec has not changed, the status names its revision. Any other choice would restart every Pod.
        let named = position(&set.status.update_revision);
        let claimed =
            Equivalence { revision: set.status.update_revision.clone(), template_hash: template::hash(template, 0) };
        let is_unchanged = set.status.observed_generation == set.generation() || known == Some(&claimed);
        let is_exact = named.is_some_and(|at| revisions[at].holds(template));
        let stands_for = |at: &usize| is_unchanged && !template::contradict(&revisions[*at].template(), template);
        let equivalent = named.filter(|at| !is_exact && stands_for(at));
        let mut update = (named.filter(|_| is_exact).or(equivalent))
            .or_else(|| revisions.iter().rposition(|revision| revision.holds(template)));

        let data = revision::data(template);
        while update.is_none() {
            let hash = revision::data_hash(&data, collisions);
            let name = format!("{}-{hash}", set.name().get(..PREFIX_LENGTH).unwrap_or(set.name()));
            if snapshot.get::<ControllerRevision>(set.namespace(), &name)?.is_some() {
                // If admission changed it, each further attempt would look like one more collision.
                update = position(&name).filter(|at| is_altered(&revisions[*at], &hash, collisions));
                collisions = collisions.wrapping_add(update.is_none().into());
                continue;
            }
            if !set.is_deleting() {
                let mut labels = template["metadata"]["labels"].clone();
                labels[HASH_LABEL] = hash.into();
                let metadata = json!({"labels": labels, "annotations": set.metadata.annotations});
                let body = json!({"metadata": metadata, "revision": highest.saturating_add(1), "data": data});
                plan.create_child::<ControllerRevision>(set, &name, body)
                    .on_failure(Notice::new("FailedCreateRevision", "Error creating revision {name}: {error}"));
                let mut status = set.status.clone();
                status.collision_count = (collisions != 0).then_some(collisions).or(status.collision_count);
                plan.set_status(set, &set.status, &status);
            }
            return Ok(None);
        }
        let Some(update) = update else { return Ok(None) };
        if revisions[update].revision < highest && !set.is_deleting() {
            // One whose data was stored in another spelling takes no patch, and serves without its new number.
            plan.merge_patch(&revisions[update], json!({"revision": highest.saturating_add(1)})).tolerate(422);
        }
        let current = position(&set.status.current_revision).unwrap_or(update);
        Ok(Some(Self { revisions, current, update, collisions, equivalence: equivalent.map(|_| claimed) }))
    }

    /// The revision of the last complete rollout.
    pub fn current(&self) -> &ControllerRevision {
        &self.revisions[self.current]
    }

    /// The revision of the set's template.
    pub fn update(&self) -> &ControllerRevision {
        &self.revisions[self.update]
    }

    /// Deletes the oldest revisions beyond the limit. Those in use neither count nor go.
    pub fn prune(&self, plan: &mut Plan, set: &StatefulSet, pods: &BTreeMap<u64, &Pod>) {
        let Ok(limit) = usize::try_from(set.spec.revision_history_limit.unwrap_or(DEFAULT_LIMIT)) else { return };
        let in_use: BTreeSet<&str> =
            pods.values().map(|pod| pod.revision()).chain([self.current().name(), self.update().name()]).collect();
        let unused = self.revisions.iter().rev().filter(|revision| !in_use.contains(revision.name()));
        for revision in unused.skip(limit).filter(|revision| !revision.is_deleting()).take(BURST) {
            plan.delete(revision);
        }
    }
}

/// Whether it was created under this hash, which its data no longer gives.
fn is_altered(revision: &ControllerRevision, hash: &str, collisions: i32) -> bool {
    revision.labels().get(HASH_LABEL).is_some_and(|label| label == hash)
        && (0..=collisions).rev().take(100).all(|earlier| revision::data_hash(&revision.data, earlier) != hash)
}
