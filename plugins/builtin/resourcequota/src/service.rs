//! What a Service uses of a quota.

use serde::Deserialize;
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

use crate::resources::number;

/// What a name in a quota measures of Services.
#[derive(Clone, Copy)]
pub enum Measure {
    Stored,
    LoadBalancers,
    NodePorts,
}

impl Measure {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "services" | "count/services" => Some(Self::Stored),
            "services.loadbalancers" => Some(Self::LoadBalancers),
            "services.nodeports" => Some(Self::NodePorts),
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Service {
    metadata: Meta,
    spec: Spec,
}

// Every port has a `port`, which keeps the list in view even if none has a `nodePort`.
object!(Service, "v1", ["spec.allocateLoadBalancerNodePorts", "spec.ports.nodePort", "spec.ports.port", "spec.type"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    allocate_load_balancer_node_ports: Option<bool>,
    ports: Vec<Port>,
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Port {
    node_port: i64,
}

impl Service {
    pub fn usage(&self, measure: Measure) -> Quantity {
        let spec = &self.spec;
        number(match (measure, spec.r#type.as_str()) {
            (Measure::Stored, _) | (Measure::LoadBalancers, "LoadBalancer") => 1,
            (Measure::NodePorts, "LoadBalancer") if spec.allocate_load_balancer_node_ports == Some(false) => {
                spec.ports.iter().filter(|port| port.node_port != 0).count()
            }
            (Measure::NodePorts, "LoadBalancer" | "NodePort") => spec.ports.len(),
            _ => 0,
        })
    }
}
