//! DaemonSets, Pods and Nodes, as far as this plugin sees them.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::pod::{Phase, READY_FIELDS, Readiness};
use trimtab_plugin_common::revision::REVISION_LABEL;
use trimtab_plugin_common::strategy::{RollingUpdate, Strategy};
use trimtab_plugin_common::taint::Taint;
use trimtab_sdk::prelude::*;

use crate::status::Status;
use trimtab_plugin_common::affinity::Affinity;

/// On a DaemonSet, and on a revision as it was when that was made.
pub const GENERATION_ANNOTATION: &str = "deprecated.daemonset.template.generation";
/// On a Pod: the [`DaemonSet::template_generation`] that it was made from.
pub const GENERATION_LABEL: &str = "pod-template-generation";

#[derive(Deserialize)]
pub struct DaemonSet {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

object!(DaemonSet, "apps/v1", ["metadata.annotations", "metadata.creationTimestamp", "spec"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub selector: Selector,
    pub template: Value,
    pub min_ready_seconds: u32,
    pub revision_history_limit: Option<usize>,
    update_strategy: Strategy,
}

impl DaemonSet {
    /// The API server counts the changes of the template here.
    pub fn template_generation(&self) -> Option<&str> {
        self.annotation(GENERATION_ANNOTATION)
    }

    /// None if Pods are replaced only as somebody deletes them.
    pub fn rolling_update(&self) -> Option<&RollingUpdate> {
        let strategy = &self.spec.update_strategy;
        (strategy.r#type != "OnDelete").then_some(&strategy.rolling_update)
    }

    /// Whether a Node may hold an old and a new Pod at once.
    pub fn surges(&self) -> bool {
        self.rolling_update().is_some_and(|update| update.max_surge.rounded_up(1).is_ok_and(|surge| surge > 0))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    spec: PodSpec,
    pub status: PodStatus,
}

object!(
    Pod,
    "v1",
    [
        "metadata.creationTimestamp",
        "spec.nodeName",
        "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchFields",
        "status.phase",
        READY_FIELDS[0],
        READY_FIELDS[1],
        READY_FIELDS[2],
    ]
);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PodSpec {
    node_name: String,
    affinity: Affinity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    pub phase: Phase,
    #[serde(rename = "conditions")]
    pub readiness: Readiness,
}

impl Pod {
    pub fn is_scheduled(&self) -> bool {
        !self.spec.node_name.is_empty()
    }

    /// The Node that it is on, or is pinned to.
    pub fn node(&self) -> Option<&str> {
        if self.is_scheduled() { Some(&self.spec.node_name) } else { self.spec.affinity.pinned_to() }
    }

    /// Whether it was made by this very DaemonSet, at today's template generation. A namesake also counted from 1.
    pub fn has_generation_of(&self, set: &DaemonSet) -> bool {
        let generation = self.labels().get(GENERATION_LABEL).map(String::as_str);
        generation.is_some()
            && generation == set.template_generation()
            && self.metadata.creation_timestamp >= set.metadata.creation_timestamp
    }

    pub fn hash(&self) -> Option<&str> {
        self.labels().get(REVISION_LABEL).map(String::as_str)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    metadata: Meta,
    pub spec: NodeSpec,
}

// Nothing of the status, so a heartbeat wakes nothing.
object!(Node, "v1", ["spec.taints.key", "spec.taints.value", "spec.taints.effect"]);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub taints: Vec<Taint>,
}
