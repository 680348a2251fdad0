//! The next step of a rolling update. Where there is a choice, Nodes take turns by name, and those that were
//! denied come last.

use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;

use crate::fleet::{Changes, Fleet, Post};
use crate::objects::Pod;
use crate::placement::Fit;

/// How far the update has come on one Node.
enum Stage<'a> {
    Empty,
    Old(&'a Pod),
    Both {
        old: &'a Pod,
        new: &'a Pod,
    },
    New(&'a Pod),
    /// Several old Pods, or several new ones.
    Crowded,
}

fn stage<'a>(fleet: &Fleet, post: &Post<'a>) -> Stage<'a> {
    let (new, old): (Vec<_>, Vec<_>) = post.staying().partition(|pod| fleet.is_updated(pod));
    match (old.as_slice(), new.as_slice()) {
        ([], []) => Stage::Empty,
        ([old], []) => Stage::Old(old),
        ([old], [new]) => Stage::Both { old, new },
        ([], [new]) => Stage::New(new),
        _ => Stage::Crowded,
    }
}

pub fn decide<'a>(fleet: &'a Fleet, turns: &Turns) -> Result<Changes<'a>> {
    let Some(update) = fleet.set.rolling_update() else { return Ok(Changes::default()) };
    let wanted = i32::try_from(fleet.wanted())?;
    let surge = usize::try_from(update.max_surge.rounded_up(wanted)?)?;
    let unavailable = usize::try_from(update.max_unavailable.rounded_up(wanted)?)?;
    Ok(match surge {
        // With neither allowance, the update could never begin.
        0 => make_room(fleet, turns, unavailable.max(usize::from(wanted > 0))),
        _ => overlap(fleet, turns, surge),
    })
}

/// Deletes the old Pods that do not serve, and as many others as may be missed. Upkeep then fills their places.
fn make_room<'a>(fleet: &'a Fleet, turns: &Turns, max_unavailable: usize) -> Changes<'a> {
    let (mut delete, mut serving, mut unavailable) = (Vec::new(), Vec::new(), 0);
    for post in fleet.posts.values() {
        match stage(fleet, post) {
            Stage::New(pod) if fleet.is_available(pod) => {}
            Stage::Old(pod) if fleet.is_available(pod) => serving.push(pod),
            Stage::Old(pod) => {
                delete.push(pod);
                unavailable += 1;
            }
            _ => unavailable += 1,
        }
    }
    turns.sort(&mut serving, |&pod| pod.name());
    delete.extend(serving.into_iter().take(max_unavailable.saturating_sub(unavailable)));
    Changes { delete, ..Changes::default() }
}

/// Starts a new Pod beside each old one that does not serve, and beside as many others as the surge allows.
fn overlap<'a>(fleet: &'a Fleet, turns: &Turns, max_surge: usize) -> Changes<'a> {
    let mut changes = Changes::default();
    let (mut waiting, mut leaving) = (Vec::new(), Vec::new());
    let (mut surging, mut available) = (0, 0_usize);
    for (node, post) in fleet.posts.iter().filter(|(_, post)| post.fit != Fit::Gone) {
        let stage = stage(fleet, post);
        if let Stage::Old(pod) | Stage::Both { old: pod, .. } | Stage::New(pod) = stage {
            available += usize::from(fleet.is_available(pod));
        }
        match stage {
            Stage::Empty | Stage::New(_) => {}
            Stage::Both { old, new } if fleet.is_available(new) => changes.delete.push(old),
            Stage::Both { .. } | Stage::Crowded => surging += 1,
            Stage::Old(pod) => match (post.fit == Fit::Wanted, fleet.is_available(pod)) {
                (true, true) => waiting.push(node.as_str()),
                (true, false) => changes.create_on.push(node),
                (false, true) => leaving.push(pod),
                (false, false) => changes.delete.push(pod),
            },
        }
    }
    turns.sort(&mut waiting, |&node| node);
    turns.sort(&mut leaving, |&pod| pod.name());
    changes.create_on.extend(waiting.into_iter().take(max_surge.saturating_sub(surging)));
    // A Pod that will have no successor on its Node goes only once enough others serve.
    changes.delete.extend(leaving.into_iter().take(available.saturating_sub(fleet.wanted())));
    changes
}
