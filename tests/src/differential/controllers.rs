//! What the suite knows about each controller.

use serde_json::{Value, json};
use trimtab_local::Kind;
use trimtab_local::kinds::{ENDPOINT_SLICE, ENDPOINTS, JOB, REPLICA_SET, REPLICATION_CONTROLLER, SERVICE};

use super::view::View;
use crate::workloads;

/// A built-in plugin and its counterpart.
pub(super) struct Controller {
    pub plugin: &'static str,
    /// Its name for kube-controller-manager's `--controllers`.
    pub upstream: &'static str,
    /// The kind that it writes besides Pods, which is compared.
    pub kind: Kind,
    /// An object over one Pod, for the [pulse](super::pulse). A Service selects the Pod `served`.
    pub probe: fn() -> (Kind, Value),
    /// Whether it has reported that Pod as ready.
    pub reports_ready: fn(&View) -> bool,
}

pub(super) const CONTROLLERS: &[Controller] = &[
    Controller {
        plugin: "replicaset",
        upstream: "replicaset-controller",
        kind: REPLICA_SET,
        probe: || (REPLICA_SET, workloads::replica_set("set", 1)),
        reports_ready: |view| view.at(REPLICA_SET, "set", "/status/readyReplicas") == 1,
    },
    Controller {
        plugin: "replicationcontroller",
        upstream: "replicationcontroller-controller",
        kind: REPLICATION_CONTROLLER,
        probe: || (REPLICATION_CONTROLLER, workloads::replication_controller("rc", 1)),
        reports_ready: |view| view.at(REPLICATION_CONTROLLER, "rc", "/status/readyReplicas") == 1,
    },
    Controller {
        plugin: "job",
        upstream: "job-controller",
        kind: JOB,
        probe: || (JOB, workloads::job("job", 1, 1)),
        reports_ready: |view| view.at(JOB, "job", "/status/ready") == 1,
    },
    Controller {
        plugin: "endpoints",
        upstream: "endpoints-controller",
        kind: ENDPOINTS,
        probe: || (SERVICE, workloads::service("served")),
        reports_ready: |view| view.at(ENDPOINTS, "served", "/subsets/0/addresses").is_array(),
    },
    Controller {
        plugin: "endpointslice",
        upstream: "endpointslice-controller",
        kind: ENDPOINT_SLICE,
        probe: || (SERVICE, workloads::service("served")),
        reports_ready: |view| view.at(ENDPOINT_SLICE, "served-#0", "/endpoints/0/conditions/ready") == &json!(true),
    },
];

pub(super) fn named(plugin: &str) -> &'static Controller {
    let found = CONTROLLERS.iter().find(|controller| controller.plugin == plugin);
    found.unwrap_or_else(|| panic!("the plugin {plugin} needs an entry in {}", file!()))
}
