//! Volumes, claims, and the Nodes and Pods that use them.

use serde_json::{Value, json};

use crate::workloads::{pod, with};

/// The driver of every CSI volume here.
pub const DRIVER: &str = "csi.example.com";

/// A Node that is ready, and whose volumes are attached for it.
pub fn node(name: &str) -> Value {
    let annotations = json!({ "volumes.kubernetes.io/controller-managed-attach-detach": "true" });
    json!({ "metadata": { "name": name, "annotations": annotations }, "status": readiness("True") })
}

/// A Node's status with this Ready condition.
pub fn readiness(status: &str) -> Value {
    json!({ "conditions": [{ "type": "Ready", "status": status }] })
}

/// A CSI volume for one Node at a time, whose handle is its name.
pub fn volume(name: &str, class: &str, size: &str) -> Value {
    json!({
        "metadata": { "name": name },
        "spec": {
            "storageClassName": class,
            "capacity": { "storage": size },
            "accessModes": ["ReadWriteOnce"],
            "csi": { "driver": DRIVER, "volumeHandle": name },
        },
    })
}

/// The name under which a Node lists that volume.
pub fn unique_name(volume: &str) -> String {
    format!("kubernetes.io/csi/{DRIVER}^{volume}")
}

/// A claim for one Node at a time.
pub fn claim(name: &str, class: &str, size: &str) -> Value {
    let resources = json!({ "requests": { "storage": size } });
    json!({
        "metadata": { "name": name },
        "spec": { "storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": resources },
    })
}

/// A Pod with one claim, on this Node unless that is empty.
pub fn pod_with_claim(name: &str, node: &str, claim: &str) -> Value {
    let volumes = json!([{ "name": "data", "persistentVolumeClaim": { "claimName": claim } }]);
    with(pod(name, name), json!({ "spec": { "nodeName": node, "volumes": volumes } }))
}
