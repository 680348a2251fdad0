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

/// A StatefulSet whose Pods each have the claim `data`.
pub fn stateful_set(name: &str, replicas: u32) -> Value {
    let claim = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    let templates = [json!({ "metadata": { "name": "data", "labels": { "tier": "disk" } }, "spec": claim })];
    with(replica_set(name, replicas), json!({ "spec": { "serviceName": name, "volumeClaimTemplates": templates } }))
}

/// A CronJob with the schedule [`new_year`]`(0)`. Nothing is due until its status says that it last ran long ago.
pub fn cron_job(name: &str) -> Value {
    let template = json!({ "metadata": { "labels": { "app": name } }, "spec": job(name, 1, 1)["spec"] });
    json!({ "metadata": { "name": name }, "spec": { "schedule": new_year(0), "jobTemplate": template } })
}

/// The schedule of this minute after each New Year. Raising the minute makes another run due without any waiting.
pub fn new_year(minute: u32) -> String {
    format!("{minute} 0 1 1 *")
}

/// An autoscaler of the workload of the same name, from 1 to 10 replicas.
pub fn autoscaler(name: &str, kind: &str, metrics: Value) -> Value {
    let target = json!({ "apiVersion": "apps/v1", "kind": kind, "name": name });
    json!({ "metadata": { "name": name }, "spec": { "scaleTargetRef": target, "maxReplicas": 10, "metrics": metrics } })
}

/// An autoscaler's external metric.
pub fn external_metric(name: &str, target: Value) -> Value {
    json!({ "type": "External", "external": { "metric": { "name": name }, "target": target } })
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
