//! The Recreate strategy.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use crate::deployment::{Deployment, Limits};
use crate::sets::Sets;

#[derive(Deserialize)]
pub struct Pod {
    metadata: Meta,
}

object!(Pod, "v1", ["status.phase"]);

/// Empties the old sets, and tells whether the last of their Pods has ended.
pub fn clear(snapshot: &Snapshot, deployment: &Deployment, sets: &mut Sets, limits: Limits) -> Result<bool> {
    let occupied = sets.old.iter().any(|set| set.size > 0 || set.seen.status.replicas > 0);
    sets.old.iter_mut().for_each(|set| set.resize(0, limits));
    if occupied || sets.old.is_empty() {
        return Ok(!occupied);
    }
    have_ended(snapshot, deployment, sets.old.iter().map(|set| set.seen.uid()))
}

/// Whether all Pods of the sets with these uids have ended. A set does not count its terminating Pods, whose
/// containers may still run.
pub fn have_ended<'a>(
    snapshot: &Snapshot,
    deployment: &Deployment,
    sets: impl IntoIterator<Item = &'a str>,
) -> Result<bool> {
    let unfinished = Query::beside(deployment)
        .field("controller.uid", Is::one_of(sets))
        .field("status.phase", Is::none_of(["Succeeded", "Failed"]));
    Ok(snapshot.select::<Pod>(unfinished)?.is_empty())
}
