//! What the suite knows about each controller.

use serde_json::{Value, json};
use trimtab_local::Kind;
use trimtab_local::kinds::*;

use super::view::View;
use crate::workloads;

/// A built-in plugin and its counterpart.
pub(super) struct Controller {
    pub plugin: &'static str,
    /// Its name for kube-controller-manager's `--controllers`.
    pub upstream: &'static str,
    /// The kinds that it writes besides Pods, which are compared.
    pub kinds: &'static [Kind],
    /// None for a controller that goes by the clock, whose scenarios must wait for it themselves.
    pub probe: Option<Probe>,
}

/// How the [barrier](super::barrier) tells that a controller has caught up.
pub(super) struct Probe {
    /// An object over one Pod, on the Node `control`. A Service or a budget selects the Pod `served`.
    pub object: fn() -> (Kind, Value),
    /// Whether it has reported that Pod as ready.
    pub reports_ready: fn(&View) -> bool,
}

pub(super) const CONTROLLERS: &[Controller] = &[
    Controller {
        plugin: "daemonset",
        upstream: "daemonset-controller",
        kinds: &[DAEMON_SET, CONTROLLER_REVISION],
        probe: Some(Probe {
            object: || {
                let selector = json!({ "node-role.kubernetes.io/control-plane": "" });
                let spec = json!({ "nodeSelector": selector, "tolerations": [{ "operator": "Exists" }] });
                let on_control = json!({ "spec": { "template": { "spec": spec } } });
                (DAEMON_SET, workloads::with(workloads::daemon_set("daemon"), on_control))
            },
            reports_ready: |view| view.at(DAEMON_SET, "daemon", "/status/numberReady") == 1,
        }),
    },
    Controller {
        plugin: "replicaset",
        upstream: "replicaset-controller",
        kinds: &[REPLICA_SET],
        probe: Some(Probe {
            object: || (REPLICA_SET, workloads::replica_set("set", 1)),
            reports_ready: |view| view.at(REPLICA_SET, "set", "/status/readyReplicas") == 1,
        }),
    },
    Controller {
        plugin: "replicationcontroller",
        upstream: "replicationcontroller-controller",
        kinds: &[REPLICATION_CONTROLLER],
        probe: Some(Probe {
            object: || (REPLICATION_CONTROLLER, workloads::replication_controller("rc", 1)),
            reports_ready: |view| view.at(REPLICATION_CONTROLLER, "rc", "/status/readyReplicas") == 1,
        }),
    },
    Controller {
        plugin: "job",
        upstream: "job-controller",
        kinds: &[JOB],
        probe: Some(Probe {
            object: || (JOB, workloads::job("job", 1, 1)),
            reports_ready: |view| view.at(JOB, "job", "/status/ready") == 1,
        }),
    },
    Controller {
        plugin: "endpoints",
        upstream: "endpoints-controller",
        kinds: &[ENDPOINTS],
        probe: Some(Probe {
            object: || (SERVICE, workloads::service("served")),
            reports_ready: |view| view.at(ENDPOINTS, "served", "/subsets/0/addresses").is_array(),
        }),
    },
    Controller {
        plugin: "endpointslice",
        upstream: "endpointslice-controller",
        kinds: &[ENDPOINT_SLICE],
        probe: Some(Probe {
            object: || (SERVICE, workloads::service("served")),
            reports_ready: |view| view.at(ENDPOINT_SLICE, "served-#0", "/endpoints/0/conditions/ready") == &json!(true),
        }),
    },
    Controller {
        plugin: "deployment",
        upstream: "deployment-controller",
        kinds: &[DEPLOYMENT],
        probe: Some(Probe {
            object: || (DEPLOYMENT, workloads::deployment("rolled", 1)),
            reports_ready: |view| view.at(DEPLOYMENT, "rolled", "/status/readyReplicas") == 1,
        }),
    },
    Controller {
        plugin: "disruption",
        upstream: "disruption-controller",
        kinds: &[POD_DISRUPTION_BUDGET, STATEFUL_SET],
        probe: Some(Probe {
            object: || (POD_DISRUPTION_BUDGET, workloads::budget("served", json!({ "minAvailable": 1 }))),
            reports_ready: |view| view.at(POD_DISRUPTION_BUDGET, "served", "/status/currentHealthy") == 1,
        }),
    },
    Controller { plugin: "podgc", upstream: "pod-garbage-collector-controller", kinds: &[], probe: None },
];

pub(super) fn named(plugin: &str) -> &'static Controller {
    let found = CONTROLLERS.iter().find(|controller| controller.plugin == plugin);
    found.unwrap_or_else(|| panic!("the plugin {plugin} needs an entry in {}", file!()))
}
