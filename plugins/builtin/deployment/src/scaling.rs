//! Following a change of `replicas` without advancing the rollout.

use crate::deployment::Limits;
use crate::sets::{CEILING, DESIRED, Set, Sets};

/// Whether `replicas` has changed since a set that has Pods was last resized.
pub fn is_due(sets: &Sets, limits: Limits) -> bool {
    sets.all().any(|set| set.size > 0 && is_outdated(set, limits))
}

/// Keeps a set that may not be resized from holding up the rollout, by way of scaling that is due for ever.
pub fn pass_over_denied(sets: &mut Sets, limits: Limits) {
    for set in sets.active().into_iter().filter(|set| set.is_denied() && is_outdated(set, limits)) {
        set.stamp(limits);
    }
}

fn is_outdated(set: &Set, limits: Limits) -> bool {
    set.number(DESIRED).is_some_and(|desired| desired != limits.replicas)
}

/// Resizes the sets. `counted` is the number of Pods in the Deployment's status.
pub fn step(sets: &mut Sets, limits: Limits, counted: i64) {
    let is_full =
        |set: &Set| [Some(set.size), Some(set.available()), set.number(DESIRED)] == [Some(limits.replicas); 3];
    let has_arrived = sets.current.as_ref().is_some_and(is_full);
    match sets.active().as_mut_slice() {
        [] => sets
            .current
            .iter_mut()
            .chain(sets.old.last_mut())
            .take(1)
            .for_each(|set| set.resize(limits.replicas, limits)),
        [only] => only.resize(limits.replicas, limits),
        _ if has_arrived => sets.old.iter_mut().for_each(|set| set.resize(0, limits)),
        several if limits.rolling => share(several, limits, counted),
        _ => {}
    }
    // A set that happens to have the right size would otherwise keep scaling due, and the rollout waiting, for ever.
    sets.active().into_iter().filter(|set| is_outdated(set, limits)).for_each(|set| set.stamp(limits));
}

/// Spreads the change over the sets in proportion to their sizes, so that scaling favours no revision.
fn share(sets: &mut [&mut Set], limits: Limits, counted: i64) {
    let room = if limits.replicas == 0 { 0 } else { limits.ceiling };
    let change = room - sets.iter().map(|set| set.size).sum::<i64>();
    // Among equals, the newer set grows first and the older one shrinks first.
    sets.sort_by(|one, other| {
        let by_age = one.seen.age().cmp(&other.seen.age());
        other.size.cmp(&one.size).then(if change > 0 { by_age.reverse() } else { by_age })
    });
    let mut left = change;
    for set in sets.iter_mut() {
        let former_room = set.number(CEILING).filter(|room| *room > 0).unwrap_or(counted);
        let fair = rescaled(set.size, former_room, room) - set.size;
        let part = match left {
            0 => 0,
            _ if change > 0 => fair.min(left),
            _ => fair.max(left),
        };
        set.size += part;
        set.stamp(limits);
        left -= part;
    }
    if let Some(largest) = sets.first_mut() {
        largest.size = (largest.size + left).max(0);
    }
}

/// `size` out of `from`, as the nearest number out of `to`.
fn rescaled(size: i64, from: i64, to: i64) -> i64 {
    match (from, to) {
        (_, 0) => 0,
        (0, _) => size,
        _ => (size * to + from / 2) / from,
    }
}
