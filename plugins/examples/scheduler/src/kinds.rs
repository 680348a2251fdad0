//! The part of Pods, Nodes and Services that placing a Pod depends on.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_plugin_common::affinity::Affinity;
use trimtab_plugin_common::taint::{Taint, Toleration};
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

/// Thousandths of a unit, by resource.
pub type Amounts = BTreeMap<String, i128>;

#[derive(Deserialize)]
pub struct Pod {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: PodSpec,
    #[serde(default)]
    pub status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodSpec {
    pub node_name: String,
    pub priority: i32,
    pub node_selector: Labels,
    pub affinity: Affinity,
    pub tolerations: Vec<Toleration>,
    overhead: Labels,
    resources: Resources,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    pub conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Container {
    restart_policy: String,
    resources: Resources,
    ports: Vec<HostPort>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    requests: Labels,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HostPort {
    host_port: u16,
    #[serde(rename = "hostIP")]
    host_ip: String,
    protocol: String,
}

impl HostPort {
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let is_any = |port: &Self| ["", "0.0.0.0"].contains(&port.host_ip.as_str());
        (self.host_port, &self.protocol) == (other.host_port, &other.protocol)
            && (is_any(self) || is_any(other) || self.host_ip == other.host_ip)
    }
}

impl PodSpec {
    /// The most that the Pod asks for at any one time. A sidecar runs beside everything that starts after it.
    pub fn requests(&self) -> Amounts {
        let (mut running, mut peak) = (Amounts::new(), Amounts::new());
        let containers = self.init_containers.iter().map(|it| (it, it.restart_policy == "Always"));
        for (container, stays) in containers.chain(self.containers.iter().map(|it| (it, true))) {
            for (resource, amount) in amounts(&container.resources.requests) {
                let (running, peak) = (running.entry(resource.clone()).or_default(), peak.entry(resource).or_default());
                *peak = (*running + amount).max(*peak);
                *running += if stays { amount } else { 0 };
            }
        }
        peak.extend(amounts(&self.resources.requests));
        for (resource, amount) in amounts(&self.overhead).chain([("pods".to_owned(), 1000)]) {
            *peak.entry(resource).or_default() += amount;
        }
        peak.retain(|_, amount| *amount > 0);
        peak
    }

    pub fn host_ports(&self) -> impl Iterator<Item = &HostPort> {
        let sidecars = self.init_containers.iter().filter(|it| it.restart_policy == "Always");
        self.containers.iter().chain(sidecars).flat_map(|it| &it.ports).filter(|port| port.host_port != 0)
    }
}

pub fn amounts(quantities: &Labels) -> impl Iterator<Item = (String, i128)> {
    quantities.iter().filter_map(|(resource, text)| Some((resource.clone(), Quantity::parse(text)?.millis())))
}

#[derive(Deserialize)]
pub struct Node {
    metadata: Meta,
    #[serde(default)]
    pub spec: NodeSpec,
    #[serde(default)]
    pub status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    pub allocatable: Labels,
}

#[derive(Deserialize)]
pub struct Service {
    metadata: Meta,
    #[serde(default)]
    spec: ServiceSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceSpec {
    selector: Labels,
}

impl Service {
    pub fn selects(&self, pod: &Pod) -> bool {
        self.namespace() == pod.namespace() && !self.spec.selector.is_empty() && has_all(pod, &self.spec.selector)
    }
}

pub fn has_all(object: &impl Object, labels: &Labels) -> bool {
    labels.iter().all(|(key, value)| object.labels().get(key) == Some(value))
}

object!(
    Pod,
    "v1",
    [
        "metadata.creationTimestamp",
        "spec.schedulerName",
        "spec.schedulingGates",
        "spec.nodeName",
        "spec.priority",
        "spec.nodeSelector",
        "spec.affinity.nodeAffinity",
        "spec.tolerations",
        "spec.overhead",
        "spec.resources.requests",
        "spec.containers.resources.requests",
        "spec.containers.ports",
        "spec.initContainers.restartPolicy",
        "spec.initContainers.resources.requests",
        "spec.initContainers.ports",
        "status.phase",
        "status.conditions[type=PodScheduled]",
    ]
);
object!(Node, "v1", ["spec.unschedulable", "spec.taints", "status.allocatable"]);
object!(Service, "v1", ["spec.selector"]);
