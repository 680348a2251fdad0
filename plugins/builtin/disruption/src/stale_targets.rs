//! Withdraws the condition DisruptionTarget from a Pod that nobody went on to delete.

use serde::Deserialize;
use trimtab_plugin_common::pod;
use trimtab_sdk::prelude::*;

const TARGET: &str = "DisruptionTarget";
/// How long whoever set the condition has to delete the Pod.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Meta,
    status: Status,
}

object!(Pod, "v1");

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: pod::Phase,
    conditions: Conditions,
}

/// Takes the Pods whose condition may become stale.
pub fn marked() -> Filter {
    pod::Pod::active().field("status.conditions[type=DisruptionTarget].status", Is::equal("True"))
}

pub fn reconcile(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(pod) = snapshot.target::<Pod>()? else { return Ok(()) };
    let Some(mark) = pod.status.conditions.get(TARGET) else { return Ok(()) };
    // The kubelet ends a Pod without deleting it, and may take long to.
    if !mark.is_true() || mark.reason() == "TerminationByKubelet" || pod.is_deleting() || pod.status.phase.is_terminal()
    {
        return Ok(());
    }
    let (due, now) = (mark.last_transition_time().unwrap_or_default() + PATIENCE, snapshot.now());
    if now < due {
        plan.requeue_after(due.since(now));
        return Ok(());
    }
    let withdrawn = Condition::new(TARGET, false, "", "")
        .with("lastTransitionTime", now.to_string())
        .with("observedGeneration", pod.generation());
    plan.strategic_patch(&pod, json!({"status": {"conditions": [withdrawn]}})).subresource("status").tolerate(404);
    Ok(())
}
