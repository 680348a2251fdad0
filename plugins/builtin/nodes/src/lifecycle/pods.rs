//! Takes the Pods of an unreachable Node out of their Services.

use serde::Deserialize;
use trimtab_plugin_common::live;
use trimtab_plugin_common::pod::Readiness;
use trimtab_sdk::prelude::*;

use super::node::Node;

/// Before the Node is read again, while the cache and the API server disagree.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    metadata: Meta,
    status: Status,
}

object!(Pod, "v1", ["spec.nodeName", "status.conditions[type=Ready].type", "status.conditions[type=Ready].status"]);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Readiness,
}

/// This follows from the Node's state, and not from its change, so it holds whatever the Node last reported.
pub fn mark_unready(node: &Node, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let is_unreachable = |node: &Node| node.condition("Ready") == Some("Unknown");
    if !is_unreachable(node) {
        return Ok(());
    }
    let mut pods = snapshot.select::<Pod>(Query::everywhere().field("spec.nodeName", Is::equal(node.name())))?;
    pods.retain(|pod| pod.status.conditions.is_ready());
    if pods.is_empty() {
        return Ok(());
    }
    // A kubelet that is back reports on its Node and on its Pods, and either watch may show that first.
    match live::read(snapshot, plan, node)? {
        None => {}
        Some(live) if !is_unreachable(&live) => plan.requeue_after(PAUSE),
        Some(_) => {
            let unready = json!({"type": "Ready", "status": "False", "lastTransitionTime": snapshot.now()});
            for pod in &pods {
                let patch = json!({"status": {"conditions": [unready]}});
                let marked = plan.strategic_patch(pod, patch).subresource("status").tolerate(404).handle();
                plan.warning("NodeNotReady", "Node is not ready").about(pod).after(marked);
            }
        }
    }
    Ok(())
}
