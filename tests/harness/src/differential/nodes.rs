//! The Nodes that every scenario finds.

use anyhow::Result;
use kube::Client;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use trimtab_local::Collection;
use trimtab_local::kinds::NODE;

use crate::name_of;

const ZONE: &str = "topology.kubernetes.io/zone";

/// Makes the cluster's Nodes the standard ones, whatever they were. Those that are as they should be stay, and so
/// does a DaemonSet's Pod on them.
pub(super) async fn reset(client: &Client) -> Result<()> {
    let workers = [("a1", "a", 2), ("a2", "a", 2), ("b1", "b", 4), ("c1", "c", 4)];
    let mut missing: Vec<_> = workers.map(|(name, zone, cpu)| node(name, json!({ ZONE: zone }), cpu)).into();
    missing.push(node("control", json!({ "node-role.kubernetes.io/control-plane": "" }), 2));
    let nodes = Collection::new(client, NODE, None);
    for node in nodes.list("").await? {
        match missing.iter().position(|standard| essence(standard) == essence(&node)) {
            Some(at) => drop(missing.remove(at)),
            None => drop(nodes.delete(name_of(&node), &DeleteParams::default()).await?),
        }
    }
    for node in missing {
        nodes.create(node).await?;
    }
    Ok(())
}

/// What a scenario may change.
fn essence(node: &Value) -> Value {
    let (metadata, status) = (&node["metadata"], &node["status"]);
    let conditions = status["conditions"].as_array().into_iter().flatten();
    let conditions: Vec<_> = conditions.map(|condition| [&condition["type"], &condition["status"]]).collect();
    let spec = node["spec"].as_object().filter(|spec| !spec.is_empty());
    json!([metadata["name"], metadata["labels"], metadata["annotations"], spec, status["allocatable"], conditions])
}

fn node(name: &str, labels: Value, cpu: u32) -> Value {
    let spec = match name {
        "c1" => json!({ "taints": [{ "key": "dedicated", "value": "gpu", "effect": "NoExecute" }] }),
        "control" => json!({ "taints": [{ "key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule" }] }),
        _ => json!({}),
    };
    let resources = json!({ "cpu": cpu.to_string() });
    json!({
        "metadata": { "name": name, "labels": labels },
        "spec": spec,
        "status": { "capacity": resources, "allocatable": resources, "conditions": [{ "type": "Ready", "status": "True" }] },
    })
}
