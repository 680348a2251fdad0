//! The loads' objects. A running Pod comes to about 6 KB of JSON.

use serde_json::{Value, json};
use trimtab_harness::workloads;

/// The Node that a template names, so that nothing needs scheduling.
pub const TEMPLATE_NODE: &str = "worker-1";

const IMAGE: &str = "registry.example.com/shop/storefront:4.12.0";
const STARTED: &str = "2026-01-01T00:00:00Z";

/// One ReplicaSet and its Service.
#[derive(Clone, Debug)]
pub struct App {
    pub namespace: String,
    pub name: String,
    pub replicas: usize,
}

impl App {
    /// `count` apps, dealt out over namespaces, and ordered as lists are.
    pub fn many(count: usize, replicas: usize, namespaces: usize) -> Vec<Self> {
        let app = |number: usize| Self {
            namespace: format!("team-{:03}", number * namespaces / count),
            name: format!("storefront-{number:04}"),
            replicas,
        };
        (0..count).map(app).collect()
    }

    pub fn replica_set(&self) -> Value {
        self.with_spec(
            workloads::replica_set(&self.name, self.replicas as u32),
            json!({"template": template(&self.name, "Always")}),
        )
    }

    pub fn service(&self) -> Value {
        let ports = json!([{"name": "http", "port": 80, "targetPort": "http"}]);
        self.with_spec(workloads::service(&self.name), json!({"ports": ports}))
    }

    /// A Job that runs as many Pods as the app has replicas, one after the other.
    pub fn job(&self) -> Value {
        self.with_spec(
            workloads::job(&self.name, self.replicas as u32, 1),
            json!({"template": template(&self.name, "Never")}),
        )
    }

    fn with_spec(&self, object: Value, spec: Value) -> Value {
        workloads::with(object, json!({"metadata": {"namespace": self.namespace}, "spec": spec}))
    }
}

pub fn namespace(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

/// It names its Node, which spares the load a binding for each Pod.
pub fn template(app: &str, restart_policy: &str) -> Value {
    let variable = |name: &str, value: &str| json!({"name": name, "value": value});
    let container = json!({
        "name": "storefront",
        "image": IMAGE,
        "args": ["--listen=:8080", "--config=/etc/storefront/config.yaml"],
        "ports": [{"name": "http", "containerPort": 8080}, {"name": "metrics", "containerPort": 9090}],
        "env": [
            variable("LOG_LEVEL", "info"),
            variable("DATABASE_HOST", "postgres.shop.svc.cluster.local"),
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        ],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/storefront", "readOnly": true}],
    });
    json!({
        "metadata": {
            "labels": {"app": app, "tier": "web", "version": "4.12.0", "pod-template-hash": "7d9c6b5f48"},
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
        },
        "spec": {
            "nodeName": TEMPLATE_NODE,
            "restartPolicy": restart_policy,
            "containers": [container],
            "volumes": [{"name": "config", "configMap": {"name": "storefront"}}],
        },
    })
}

/// The address of the Pod with this number.
pub fn address(number: usize) -> String {
    format!("10.{}.{}.{}", 128 + number / 62_500, number / 250 % 250, 1 + number % 250)
}

/// What a kubelet reports of the running Pod with this number.
pub fn running(number: usize, ready: bool) -> Value {
    let condition = |name: &str, holds: bool| json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": STARTED});
    json!({
        "phase": "Running",
        "startTime": STARTED,
        "hostIP": "192.0.2.10",
        "hostIPs": [{"ip": "192.0.2.10"}],
        "podIP": address(number),
        "podIPs": [{"ip": address(number)}],
        "conditions": [
            condition("PodReadyToStartContainers", true),
            condition("Initialized", true),
            condition("Ready", ready),
            condition("ContainersReady", ready),
            condition("PodScheduled", true),
        ],
        "containerStatuses": [{
            "name": "storefront",
            "ready": ready,
            "started": true,
            "restartCount": 0,
            "image": IMAGE,
            "imageID": format!("registry.example.com/shop/storefront@sha256:{}", "5f2b9c1e".repeat(8)),
            "containerID": format!("containerd://{}", format!("{:08x}", (number as u32).wrapping_mul(0x9e37_79b9)).repeat(8)),
            "state": {"running": {"startedAt": STARTED}},
        }],
    })
}
