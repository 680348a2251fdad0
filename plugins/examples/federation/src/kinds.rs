//! The custom resource, and what is read of the member clusters.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_sdk::prelude::*;

/// A Deployment whose replicas are spread over member clusters.
#[derive(Deserialize, JsonSchema)]
pub struct FederatedDeployment {
    metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// In all clusters together.
    #[schemars(range(max = 100_000))]
    pub replicas: u32,
    /// The Pod template.
    #[schemars(extend("type" = "object", "x-kubernetes-preserve-unknown-fields" = true))]
    pub template: Value,
    /// By cluster. The name `*` stands for each that has no entry.
    pub clusters: BTreeMap<String, Preference>,
    /// How long a cluster may be unreachable before its replicas move.
    #[serde(default = "number::<60>")]
    pub failover_seconds: u32,
    /// How long a Pod may be unschedulable before its replica moves.
    #[serde(default = "number::<60>")]
    pub unschedulable_seconds: u32,
    /// How long a cluster is then taken to be full.
    #[serde(default = "number::<3600>")]
    pub full_seconds: u32,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Preference {
    /// A cluster of weight 0 gets only its minimum.
    #[serde(default = "number::<1>")]
    pub weight: u32,
    #[serde(default)]
    pub min: u32,
    pub max: Option<u32>,
}

fn number<const N: u32>() -> u32 {
    N
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub observed_generation: i64,
    /// In the clusters that answer.
    pub replicas: u32,
    pub ready_replicas: u32,
    /// How many no cluster can take.
    pub unplaced_replicas: u32,
    pub clusters: BTreeMap<String, ClusterStatus>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterStatus {
    /// Whether the workload can be read and written there.
    pub ready: bool,
    /// Why not.
    pub message: String,
    pub desired_replicas: u32,
    pub replicas: u32,
    pub ready_replicas: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable_since: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full: Option<Full>,
}

/// What was seen when a cluster could not schedule all of its Pods.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Full {
    /// How many it did schedule.
    pub capacity: u32,
    pub until: Time,
}

#[derive(Deserialize)]
pub struct Deployment {
    metadata: Meta,
    #[serde(default)]
    pub status: Counts,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Counts {
    pub replicas: u32,
    pub ready_replicas: u32,
}

#[derive(Deserialize)]
pub struct Pod {
    metadata: Meta,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: String,
    conditions: Conditions,
}

impl Pod {
    pub fn is_active(&self) -> bool {
        !self.is_deleting() && !["Succeeded", "Failed"].contains(&self.status.phase.as_str())
    }

    pub fn unschedulable_since(&self) -> Option<Time> {
        self.status.conditions.get("PodScheduled").filter(|it| it.reason() == "Unschedulable")?.last_transition_time()
    }
}

object!(FederatedDeployment, "example.com/v1", ["spec"]);
object!(Deployment, "*:apps/v1", ["spec", "status.replicas", "status.readyReplicas"]);
object!(Pod, "*:v1", ["status.phase", "status.conditions[type=PodScheduled]"]);
