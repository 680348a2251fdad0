//! Revisions, which `kubectl rollout history` and `undo` go by.

use trimtab_sdk::prelude::*;

use crate::altered::ALTERED;
use crate::deployment::{Deployment, Limits};
use crate::recreate;
use crate::rollback::ROLLBACK_TO;
use crate::sets::{CEILING, DESIRED, Set, Sets};

pub const REVISION: &str = "deployment.kubernetes.io/revision";
/// The revisions that a set has been before.
const FORMER: &str = "deployment.kubernetes.io/revision-history";
const LONGEST_FORMER: usize = 2000;

/// Whether an annotation passes between a Deployment and its current set, as a change cause does.
pub fn is_shared(annotation: &str) -> bool {
    let applied = "kubectl.kubernetes.io/last-applied-configuration";
    ![applied, REVISION, FORMER, DESIRED, CEILING, ROLLBACK_TO, ALTERED].contains(&annotation)
}

/// Gives the set the Deployment's annotations, and a revision above that of every old one.
pub fn promote(set: &mut Set, old: &[Set], deployment: &Deployment) {
    let shared = deployment.metadata.annotations.iter().filter(|(key, _)| is_shared(key));
    set.annotations.extend(shared.map(|(key, value)| (key.clone(), value.clone())));
    let next = old.iter().map(revision).max().unwrap_or(0).saturating_add(1);
    if revision(set) >= next {
        return;
    }
    if let Some(was) = set.annotations.insert(REVISION.into(), next.to_string()) {
        let former = set.annotations.entry(FORMER.into()).or_default();
        *former = if former.is_empty() { was } else { format!("{former},{was}") };
        while let Some(comma) = former.find(',').filter(|_| former.len() > LONGEST_FORMER) {
            former.drain(..=comma);
        }
    }
}

/// 0 for a set that has none.
pub fn revision(set: &Set) -> i64 {
    set.number(REVISION).unwrap_or(0)
}

/// Deletes the lowest revisions beyond the limit, unless they may still have Pods.
pub fn prune(snapshot: &Snapshot, deployment: &Deployment, sets: &Sets, limits: Limits, plan: &mut Plan) -> Result {
    let mut kept: Vec<&Set> = sets.old.iter().filter(|set| !set.seen.is_deleting()).collect();
    kept.sort_by_key(|set| revision(set));
    let excess = deployment.spec.revision_history_limit.map_or(0, |limit| kept.len().saturating_sub(limit));
    for Set { seen, size, .. } in kept.into_iter().take(excess) {
        let is_empty = *size == 0 && seen.spec.replicas == 0 && seen.status.replicas == 0;
        if is_empty
            && seen.status.observed_generation >= seen.generation()
            && (limits.rolling || recreate::have_ended(snapshot, deployment, [seen.uid()])?)
        {
            plan.delete(seen);
        }
    }
    Ok(())
}
