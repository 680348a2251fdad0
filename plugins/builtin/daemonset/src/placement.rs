//! Which Nodes a template's Pods belong on.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::affinity::{Affinity, NAME_FIELD};
use trimtab_plugin_common::taint::{Taint, Toleration};
use trimtab_sdk::prelude::*;

use crate::objects::Node;

const NO_SCHEDULE: &str = "NoSchedule";
const NO_EXECUTE: &str = "NoExecute";

/// What a Node is to a DaemonSet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// It should have a Pod.
    Wanted,
    /// It gets no new Pod, but may keep one.
    Closed,
    /// It must have none.
    Barred,
    /// There is no such Node.
    Gone,
}

/// The members of a Pod's spec that choose Nodes.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Placement {
    pub node_selector: Labels,
    node_name: String,
    affinity: Affinity,
    host_network: bool,
    /// The template's, and those that every daemon gets.
    pub tolerations: Vec<Toleration>,
}

impl Placement {
    pub fn of(template: &Value) -> Result<Self> {
        let mut placement = Option::<Self>::deserialize(&template["spec"])?.unwrap_or_default();
        placement.tolerate("not-ready", NO_EXECUTE);
        placement.tolerate("unreachable", NO_EXECUTE);
        for trouble in ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"] {
            placement.tolerate(trouble, NO_SCHEDULE);
        }
        if placement.host_network {
            placement.tolerate("network-unavailable", NO_SCHEDULE);
        }
        Ok(placement)
    }

    /// For good, even if the template sets a time limit.
    fn tolerate(&mut self, trouble: &str, effect: &str) {
        let taint = Taint { key: format!("node.kubernetes.io/{trouble}"), value: String::new(), effect: effect.into() };
        let forever = Toleration { taint, operator: "Exists".into(), toleration_seconds: None };
        if self.tolerations.contains(&forever) {
            return;
        }
        let alike = self.tolerations.iter_mut().filter(|own| own.taint == forever.taint && own.operator == "Exists");
        if alike.map(|own| own.toleration_seconds = None).count() == 0 {
            self.tolerations.push(forever);
        }
    }

    pub fn fit(&self, node: &Node) -> Fit {
        let selected = (self.node_name.is_empty() || self.node_name == node.name())
            && self.node_selector.iter().all(|(key, value)| node.labels().get(key) == Some(value))
            && self.affinity.admits(node);
        let repels = |effect: &str| {
            let mut taints = node.spec.taints.iter().filter(|taint| taint.effect == effect);
            taints.any(|taint| !self.tolerations.iter().any(|toleration| toleration.covers(taint)))
        };
        if !selected || repels(NO_EXECUTE) {
            Fit::Barred
        } else if repels(NO_SCHEDULE) {
            Fit::Closed
        } else {
            Fit::Wanted
        }
    }
}

/// Writes what [`Placement::of`] changes over the template's own entry, if there is one.
pub fn write_toleration(toleration: &Toleration, written: Option<&Value>) -> Value {
    let Toleration { taint, operator, toleration_seconds } = toleration;
    let Some(mut written) = written.cloned() else {
        return json!({"key": taint.key, "operator": operator, "effect": taint.effect});
    };
    if let Some(members) = written.as_object_mut().filter(|_| toleration_seconds.is_none()) {
        members.remove("tolerationSeconds");
    }
    written
}

/// Makes a Pod's spec require this very Node, in place of what it required of Nodes before.
pub fn pin(spec: &mut Value, node: &str) {
    let term = json!({"matchFields": [{"key": NAME_FIELD, "operator": "In", "values": [node]}]});
    spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        json!({"nodeSelectorTerms": [term]});
}
