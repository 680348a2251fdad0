//! Small valid objects for tests to start from. Each labels or selects Pods with `app=NAME`.

use serde_json::{Value, json};

/// A ReplicaSet.
pub fn replica_set(name: &str, replicas: u32) -> Value {
    json!({
        "metadata": { "name": name },
        "spec": {
            "replicas": replicas,
            "selector": { "matchLabels": { "app": name } },
            "template": template(name, "Always"),
        },
    })
}

/// A Deployment.
pub fn deployment(name: &str, replicas: u32) -> Value {
    replica_set(name, replicas)
}

/// A DaemonSet.
pub fn daemon_set(name: &str) -> Value {
    with(replica_set(name, 0), json!({ "spec": { "replicas": null } }))
}

/// The `spec` of a DaemonSet that rolls with these allowances.
pub fn rolling(max_unavailable: impl Into<Value>, max_surge: impl Into<Value>) -> Value {
    let allowances = json!({ "maxUnavailable": max_unavailable.into(), "maxSurge": max_surge.into() });
    json!({ "updateStrategy": { "type": "RollingUpdate", "rollingUpdate": allowances } })
}

/// The `spec` that gives a workload's template an edition, with the characters that JSON encoders disagree on.
pub fn edition(number: usize) -> Value {
    let note = format!("{number} && <é\u{2028}\u{8}\u{7f}\"/>");
    json!({ "template": { "metadata": { "annotations": { "edition": note } } } })
}

/// The `spec` that gives a workload's container this limit on its memory.
pub fn memory(limit: &str) -> Value {
    let container = json!({ "name": "main", "image": "none", "resources": { "limits": { "memory": limit } } });
    json!({ "template": { "spec": { "containers": [container] } } })
}

/// A ReplicationController.
pub fn replication_controller(name: &str, replicas: u32) -> Value {
    json!({
        "metadata": { "name": name },
        "spec": { "replicas": replicas, "selector": { "app": name }, "template": template(name, "Always") },
    })
}

/// A Service from port 80 to its Pods' port `http`.
pub fn service(name: &str) -> Value {
    json!({
        "metadata": { "name": name },
        "spec": { "selector": { "app": name }, "ports": [{ "port": 80, "targetPort": "http" }] },
    })
}

/// A Job.
pub fn job(name: &str, completions: u32, parallelism: u32) -> Value {
    json!({
        "metadata": { "name": name },
        "spec": { "completions": completions, "parallelism": parallelism, "template": template(name, "Never") },
    })
}

/// A PodDisruptionBudget, with this merged into its spec.
pub fn budget(name: &str, spec: Value) -> Value {
    json!({ "metadata": { "name": name }, "spec": with(json!({ "selector": { "matchLabels": { "app": name } } }), spec) })
}

/// A Pod with no owner.
pub fn pod(name: &str, app: &str) -> Value {
    let mut pod = template(app, "Always");
    pod["metadata"]["name"] = name.into();
    pod
}

/// An object with a JSON merge patch applied: maps merge, null removes, and anything else replaces.
pub fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn template(app: &str, restart_policy: &str) -> Value {
    let container = json!({ "name": "main", "image": "none", "ports": [{ "name": "http", "containerPort": 8080 }] });
    json!({
        "metadata": { "labels": { "app": app } },
        "spec": { "restartPolicy": restart_policy, "containers": [container] },
    })
}
