//! The RollingUpdate strategy.

use crate::deployment::Limits;
use crate::sets::{Set, Sets};

/// Grows the current set as far as the ceiling allows, or else shrinks the old ones as far as the floor does.
pub fn step(sets: &mut Sets, limits: Limits) {
    let total = sets.sum(|set| set.size);
    let Some(current) = &mut sets.current else { return };
    let (size, old_total) = (next_size(current.size, total, limits), total - current.size);
    if size != current.size {
        current.resize(size, limits);
        if !current.is_denied() {
            return;
        }
    }

    // New Pods that are not available yet must not stand in for old ones.
    let allowance = old_total + current.available() - limits.floor;
    let mut old: Vec<&mut Set> = sets.old.iter_mut().filter(|set| set.size > 0).collect();
    // One that may not shrink must not use up the allowance of the others.
    old.sort_by_key(|set| set.is_denied());
    // Such a count includes Pods that are on their way out. The set's next status brings another run.
    if allowance <= 0 || old.iter().any(|set| set.available() > set.size) {
        return;
    }
    let spare = current.available() + old.iter().map(|set| set.available()).sum::<i64>() - limits.floor;
    // Old Pods that are unavailable cost nothing to remove, and would otherwise block the rollout.
    shrink(&mut old, allowance, limits, |set| set.size - set.available());
    shrink(&mut old, spare, limits, |set| set.size);
}

/// The size for the current set, when all sets together ask for `total` Pods.
pub fn next_size(size: i64, total: i64, limits: Limits) -> i64 {
    (size + (limits.ceiling - total).max(0)).min(limits.replicas)
}

/// Takes up to `count` Pods from the sets in turn, and from each at most what it `offers`.
fn shrink(sets: &mut [&mut Set], mut count: i64, limits: Limits, offers: impl Fn(&Set) -> i64) {
    for set in sets {
        let taken = offers(set).min(count).max(0);
        set.resize(set.size - taken, limits);
        count -= taken;
    }
}
