//! Terminating Pods that no kubelet will finish: they have no Node, or theirs is out of service.

use serde::Deserialize;
use trimtab_plugin_common::pod::Status;
use trimtab_sdk::prelude::*;

use crate::pod::Pod;

const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    metadata: Meta,
    spec: Spec,
    /// A Node's Ready condition reads as a Pod's does.
    status: Status,
}

// A heartbeat changes none of these.
object!(Node, "v1", ["spec.taints.key", "status.conditions[type=Ready].type", "status.conditions[type=Ready].status"]);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: String,
}

impl Node {
    fn is_out_of_service(&self) -> bool {
        !self.status.readiness.is_ready() && self.spec.taints.iter().any(|taint| taint.key == OUT_OF_SERVICE)
    }
}

pub fn reconcile(period: Duration, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(pod) = snapshot.target::<Pod>()? else { return Ok(()) };
    let Some(deleted) = pod.metadata.deletion_timestamp else { return Ok(()) };
    let node = ObjectRef::to::<Node>(None, &pod.spec.node_name);
    if !node.key.name.is_empty() && !snapshot.get_as::<Node>(node)?.is_some_and(|node| node.is_out_of_service()) {
        return Ok(());
    }
    // The API server removes such a Pod in a second step, which needs help only if it was interrupted.
    let wait = (deleted + period).since(snapshot.now());
    if pod.is_forced() && pod.metadata.finalizers.is_empty() && !wait.is_zero() {
        plan.requeue_after(wait);
    } else {
        pod.collect(None, None, plan);
    }
    Ok(())
}
