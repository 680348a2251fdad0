//! A Node with the Pods that are on it, and whether another fits.

use trimtab_plugin_common::taint::Taint;
use trimtab_sdk::prelude::*;

use crate::kinds::{Amounts, HostPort, Node, Pod, amounts, has_all};

pub struct NodeState<'a> {
    pub node: &'a Node,
    allocatable: Amounts,
    free: Amounts,
    ports: Vec<&'a HostPort>,
}

impl<'a> NodeState<'a> {
    pub fn new(node: &'a Node) -> Self {
        let allocatable: Amounts = amounts(&node.status.allocatable).collect();
        Self { node, free: allocatable.clone(), allocatable, ports: Vec::new() }
    }

    pub fn add(&mut self, pod: &'a Pod) {
        for (resource, amount) in pod.spec.requests() {
            *self.free.entry(resource).or_default() -= amount;
        }
        self.ports.extend(pod.spec.host_ports());
    }

    /// The first reason why the Pod does not fit, in words that follow a number of Nodes.
    pub fn objection(&self, pod: &Pod, requests: &Amounts) -> Option<String> {
        let cordon = || Taint {
            key: "node.kubernetes.io/unschedulable".into(),
            effect: "NoSchedule".into(),
            ..Taint::default()
        };
        if self.node.spec.unschedulable && !tolerates(pod, &cordon()) {
            return Some("cordoned".to_owned());
        }
        if let Some(taint) = self.untolerated(pod).find(|taint| taint.effect != "PreferNoSchedule") {
            return Some(format!("with the untolerated taint {}", taint.key));
        }
        if !has_all(self.node, &pod.spec.node_selector) || !pod.spec.affinity.admits(self.node) {
            return Some("outside the node selector or affinity".to_owned());
        }
        if pod.spec.host_ports().any(|port| self.ports.iter().any(|used| used.conflicts_with(port))) {
            return Some("with a host port in use".to_owned());
        }
        let lacking = requests.iter().find(|(resource, amount)| self.free.get(*resource).unwrap_or(&0) < amount);
        lacking.map(|(resource, _)| format!("with insufficient {resource}"))
    }

    /// Higher is better: few taints that discourage it, then the Pod's preferences.
    pub fn appeal(&self, pod: &Pod) -> (i64, i64) {
        (-(self.untolerated(pod).count() as i64), pod.spec.affinity.preference(self.node))
    }

    /// The share, in millionths, that would be left of the scarcest resource that the Pod requests.
    pub fn room(&self, requests: &Amounts) -> Option<i128> {
        let left = |(resource, amount): (&String, &i128)| {
            (self.free.get(resource)? - amount).saturating_mul(1_000_000).checked_div(*self.allocatable.get(resource)?)
        };
        requests.iter().filter_map(left).min()
    }

    fn untolerated(&self, pod: &Pod) -> impl Iterator<Item = &Taint> {
        self.node.spec.taints.iter().filter(|taint| !tolerates(pod, taint))
    }

    pub fn label(&self, key: &str) -> Option<&'a String> {
        self.node.labels().get(key)
    }
}

fn tolerates(pod: &Pod, taint: &Taint) -> bool {
    pod.spec.tolerations.iter().any(|toleration| toleration.covers(taint))
}
