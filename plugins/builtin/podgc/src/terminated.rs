//! Terminated Pods beyond the threshold.

use trimtab_plugin_common::pod::Phase;
use trimtab_sdk::prelude::*;

use crate::pod::{MOST_IN_A_RUN, Pod};

pub fn reconcile(threshold: usize, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let ended = Query::everywhere().field("status.phase", Is::one_of(["Succeeded", "Failed"]));
    let pods: Vec<Pod> = snapshot.select(ended)?;
    let Some(excess) = pods.len().checked_sub(threshold) else { return Ok(()) };
    let mut pods: Vec<&Pod> = pods.iter().collect();
    pods.sort_by_key(|pod| (!was_evicted(pod), pod.metadata.creation_timestamp, pod.name()));
    for pod in pods[..excess].iter().filter(|pod| !pod.is_collected()).take(MOST_IN_A_RUN) {
        pod.collect(None, None, plan);
    }
    Ok(())
}

fn was_evicted(pod: &Pod) -> bool {
    pod.status.phase == Phase::Failed && pod.status.reason == "Evicted"
}
