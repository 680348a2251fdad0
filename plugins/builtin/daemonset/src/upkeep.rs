//! One Pod on each Node that should have one, and none elsewhere.

use trimtab_plugin_common::pod::Phase;
use trimtab_plugin_common::scaling::BURST;
use trimtab_sdk::prelude::*;

use crate::back_off::BackOff;
use crate::fleet::{Changes, Fleet};
use crate::objects::Pod;
use crate::placement::Fit;

/// The missing Pods, and those that have ended, are misplaced or are one too many.
pub fn decide<'a>(plan: &mut Plan, back_off: &mut BackOff, fleet: &'a Fleet) -> Changes<'a> {
    let mut changes = Changes::default();
    let surges = fleet.set.surges();
    for (node, post) in &fleet.posts {
        match post.fit {
            Fit::Barred => changes.delete.extend(post.staying()),
            // Pod collection removes the scheduled ones, once it has confirmed that the Node is gone.
            Fit::Gone => changes.delete.extend(post.staying().filter(|pod| !pod.is_scheduled())),
            Fit::Wanted | Fit::Closed => {
                let (ended, live): (Vec<_>, Vec<_>) = post.staying().partition(|pod| pod.status.phase.is_terminal());
                for pod in ended {
                    if changes.delete.len() < BURST && clears(plan, back_off, pod, node) {
                        changes.delete.push(pod);
                    }
                }
                // Without surge, a successor waits until its predecessor has let go of the Node's ports and files.
                let is_vacant = if surges { live.is_empty() } else { post.pods.is_empty() };
                if is_vacant && post.fit == Fit::Wanted {
                    changes.create_on.push(node);
                }
                changes.delete.extend(if surges { beyond_a_pair(fleet, live) } else { beyond_one(live) });
            }
        }
    }
    changes
}

/// Whether a Pod that has ended is to go now. If so, an Event says why.
fn clears(plan: &mut Plan, back_off: &mut BackOff, pod: &Pod, node: &str) -> bool {
    let which = format!("daemon pod {}/{} on node {node}", pod.namespace().unwrap_or_default(), pod.name());
    if pod.status.phase == Phase::Succeeded {
        plan.event("SucceededDaemonPod", format!("Found succeeded {which}, will try to delete it"));
    } else if let Some(wait) = back_off.wait_or_take_turn(node) {
        plan.requeue_after(wait);
        return false;
    } else {
        plan.warning("FailedDaemonPod", format!("Found failed {which}, will try to kill it"));
    }
    true
}

fn beyond_one(pods: Vec<&Pod>) -> Vec<&Pod> {
    pods.into_iter().skip(1).collect()
}

/// One old Pod may stay beside one new Pod, for as long as it serves and the new one does not.
fn beyond_a_pair<'a>(fleet: &Fleet, pods: Vec<&'a Pod>) -> Vec<&'a Pod> {
    let (new, old): (Vec<_>, Vec<_>) = pods.into_iter().partition(|pod| fleet.is_updated(pod));
    let pair = new.first().zip(old.first());
    let relieved = pair.is_some_and(|(new, old)| fleet.is_available(new) || !old.status.readiness.is_ready());
    [beyond_one(new), if relieved { old } else { beyond_one(old) }].concat()
}
