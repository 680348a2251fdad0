//! The rules of StatefulSets and CronJobs. Every seed's are OrderedReady, retain their claims and forbid concurrency.
//!
//! A create that was delivered late cannot be recalled, so its object breaks no rule and holds up no other.

use super::judge::Rule;
use super::world::{Stored, World};

/// `world` does not hold the object yet. `is_repeat` says that one of its name has come and gone.
pub(super) fn on_creation(world: &World, object: &Stored, is_repeat: bool) -> Option<(Rule, String)> {
    let owner = world.owner_of(object).filter(|_| !object.late)?;
    let (rule, detail) = match &*owner.kind {
        "StatefulSet" => {
            let is_ready = |ordinal| world.owned("Pod", owner).any(|pod| pod.ordinal() == Some(ordinal) && serves(pod));
            let lower = (0..object.ordinal()?).find(|ordinal| !is_ready(*ordinal))?;
            (Rule::OutOfOrder, format!("while Pod {lower} was not ready"))
        }
        "CronJob" if is_repeat => (Rule::ScheduledTwice, "again".to_owned()),
        "CronJob" => {
            let running =
                world.owned("Job", owner).find(|job| !job.late && !job.holds("Complete") && !job.holds("Failed"))?;
            (Rule::Concurrent, format!("while {} was running", running.title()))
        }
        _ => return None,
    };
    Some((rule, format!("{} was created {detail}", object.title())))
}

/// `object` is as it was before it was removed or marked as being deleted.
pub(super) fn on_deletion(world: &World, object: &Stored) -> Option<(Rule, String)> {
    if object.is_deleting() {
        return None;
    }
    if object.kind == "PersistentVolumeClaim" {
        return Some((Rule::ClaimLost, format!("{} was deleted", object.title())));
    }
    let set = world.owner_of(object).filter(|owner| owner.kind == "StatefulSet")?;
    // Scaling down leaves no higher Pod, and a rollout only those that it has replaced.
    let mut higher = world.owned("Pod", set).filter(|pod| pod.ordinal() > object.ordinal() && !pod.late);
    let unfinished = higher.find(|pod| !serves(pod) || pod.edition() == object.edition())?;
    Some((
        Rule::OutOfOrder,
        format!("{} was deleted before the turn of {} had ended", object.title(), unfinished.title()),
    ))
}

pub(super) fn serves(pod: &Stored) -> bool {
    pod.is_active() && pod.holds("Ready")
}
