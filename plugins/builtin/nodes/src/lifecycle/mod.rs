//! Turns a Node's silence into conditions, and its conditions into taints.
//!
//! One key, the monitor, holds what concerns the whole cluster: the heartbeats and the zones' rates. A key for each
//! Node does all that needs no rate.

mod heartbeats;
mod monitor;
mod node;
mod pods;
mod taints;
mod zones;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::node::{Lease, Node};
use self::pods::Pod;

const MONITOR: &str = "node-monitor";
const SOURCE: &str = "node-controller";
const LEASE_NAMESPACE: &str = "kube-node-lease";

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct NodeLifecycle {
    period_ms: u64,
    grace_period_ms: u64,
    startup_grace_period_ms: u64,
    /// Nodes a second.
    eviction_rate: f64,
    secondary_eviction_rate: f64,
    large_zone_size: usize,
    unhealthy_zone_share: f64,
}

impl Default for NodeLifecycle {
    fn default() -> Self {
        Self {
            period_ms: 5000,
            grace_period_ms: 50_000,
            startup_grace_period_ms: 60_000,
            eviction_rate: 0.1,
            secondary_eviction_rate: 0.01,
            large_zone_size: 50,
            unhealthy_zone_share: 0.55,
        }
    }
}

impl Plugin for NodeLifecycle {
    fn describe(&self) -> Result<Manifest> {
        if self.period_ms == 0 || self.grace_period_ms < self.period_ms {
            return Err(Error::terminal("the monitor period must be above 0, and no longer than the grace period"));
        }
        let period = Duration::from_millis(self.period_ms);
        let monitor = Controller::singleton(MONITOR).batch(period).every(period).retry(period / 25, period);
        Ok(Manifest::new("node-lifecycle", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Node>("node-lifecycle").event_source(SOURCE))
            .controller(monitor.event_source(SOURCE))
            .memo_version(1)
            // Heartbeats wake nothing, or 5,000 Nodes would run a guest 500 times a second.
            .reads_quietly(Node::KIND, &["status.conditions[type=Ready].lastHeartbeatTime"])
            .reads_quietly(Lease::KIND, &["spec.renewTime"])
            .in_namespaces(Lease::KIND, &[LEASE_NAMESPACE])
            .may::<Node>(&[Permission::Get, Permission::Patch])
            .may_on(Node::KIND, Some("status"), &[Permission::Patch])
            .reads::<Pod>()
            .may_on(Pod::KIND, Some("status"), &[Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        if snapshot.controller() == MONITOR {
            return monitor::reconcile(self, snapshot, plan);
        }
        let Some(node) = snapshot.target::<Node>()? else {
            let name = snapshot.key().name;
            let message = format!("Node {name} event: Removing Node {name} from Controller");
            plan.event("RemovingNode", message).about(ObjectRef::to::<Node>(None, name));
            return Ok(());
        };
        taints::follow_conditions(&node, snapshot.now(), plan);
        pods::mark_unready(&node, snapshot, plan)
    }
}
