//! The simulated kubelets' Leases.

use std::time::Duration;

use futures::{StreamExt, stream};
use kube::Client;
use kube::api::Patch;
use serde_json::{Value, json};
use tokio::time::{MissedTickBehavior, interval};

use crate::api::Collection;
use crate::kinds::{LEASE, NODE};

/// The label of a Node whose kubelet is to be down.
pub const SILENT: &str = "trimtab.dev/silent";
const AT_ONCE: usize = 8;

/// Never returns. What fails comes up again.
pub(crate) async fn renew_leases(client: Client, period: Duration) {
    let (nodes, leases) =
        (Collection::new(&client, NODE, None), Collection::new(&client, LEASE, Some("kube-node-lease")));
    let mut ticks = interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let alive = nodes.list(&format!("!{SILENT}")).await.unwrap_or_default();
        stream::iter(alive).for_each_concurrent(AT_ONCE, |node| renew(&leases, node)).await;
    }
}

async fn renew(leases: &Collection, node: Value) {
    let (name, uid) = (node["metadata"]["name"].as_str().unwrap_or_default(), &node["metadata"]["uid"]);
    let now = format!("{:.6}", jiff::Timestamp::now());
    let mut lease = json!({ "spec": { "holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": now } });
    if leases.patch(name, &Patch::Merge(lease.clone())).await.is_err() {
        let owner = json!({ "apiVersion": "v1", "kind": "Node", "name": name, "uid": uid });
        lease["metadata"] = json!({ "name": name, "ownerReferences": [owner] });
        let _ = leases.create(lease).await;
    }
}
