//! The Nodes that every scenario finds.

use anyhow::Result;
use kube::Client;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use trimtab_local::Collection;
use trimtab_local::kinds::NODE;

use crate::name_of;

const ZONE: &str = "topology.kubernetes.io/zone";

/// Makes the cluster's Nodes the standard ones, whatever they were.
pub(super) async fn reset(client: &Client) -> Result<()> {
    let nodes = Collection::new(client, NODE, None);
    for node in nodes.list("").await? {
        nodes.delete(name_of(&node), &DeleteParams::default()).await?;
    }
    let workers = [("a1", "a", 2), ("a2", "a", 2), ("b1", "b", 4), ("c1", "c", 4)];
    for (name, zone, cpu) in workers {
        nodes.create(node(name, json!({ ZONE: zone }), cpu)).await?;
    }
    nodes.create(node("control", json!({ "node-role.kubernetes.io/control-plane": "" }), 2)).await?;
    Ok(())
}

fn node(name: &str, labels: Value, cpu: u32) -> Value {
    let resources = json!({ "cpu": cpu.to_string() });
    json!({
        "metadata": { "name": name, "labels": labels },
        "status": { "capacity": resources, "allocatable": resources, "conditions": [{ "type": "Ready", "status": "True" }] },
    })
}
