//! A budget and its Pods, as this plugin sees them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::amount::Amount;
use trimtab_plugin_common::pod;
use trimtab_sdk::prelude::*;

const ALLOWED: &str = "DisruptionAllowed";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodDisruptionBudget {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

object!(PodDisruptionBudget, "policy/v1", ["spec.selector", "spec.minAvailable", "spec.maxUnavailable"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    /// An absent one selects nothing, and an empty one everything.
    pub selector: Option<Selector>,
    pub min_available: Option<Amount>,
    pub max_unavailable: Option<Amount>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub observed_generation: i64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub disrupted_pods: BTreeMap<String, Time>,
    pub disruptions_allowed: i32,
    pub current_healthy: i32,
    pub desired_healthy: i32,
    pub expected_pods: i32,
    pub conditions: Conditions,
}

impl Status {
    /// This status, allowing that many disruptions.
    pub fn allowing(self, disruptions: i32, now: Time) -> Self {
        let reason = if disruptions > 0 { "SufficientPods" } else { "InsufficientPods" };
        self.concluding(disruptions.max(0), reason, "", now)
    }

    /// This status, allowing none because the true number is unknown.
    pub fn failed(self, cause: &str, now: Time) -> Self {
        self.concluding(0, "SyncFailed", cause, now)
    }

    /// Whether the eviction API would grant something under this status that it refuses under `old`.
    pub fn is_more_generous_than(&self, old: &Status) -> bool {
        // It refuses all while the status is of an earlier spec, and lets unready Pods go while enough are healthy.
        self.disruptions_allowed > old.disruptions_allowed
            || self.desired_healthy < old.desired_healthy
            || self.observed_generation != old.observed_generation
    }

    fn concluding(mut self, disruptions: i32, reason: &str, message: &str, now: Time) -> Self {
        let mut condition = Condition::new(ALLOWED, disruptions > 0, reason, message);
        if self.observed_generation != 0 {
            condition = condition.with("observedGeneration", self.observed_generation);
        }
        self.conditions.set(condition, now);
        Self { disruptions_allowed: disruptions, ..self }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub status: pod::Status,
}

object!(
    Pod,
    "v1",
    [
        "metadata.generation",
        "status.phase",
        "status.conditions[type=Ready].type",
        "status.conditions[type=Ready].status",
        "status.conditions[type=DisruptionTarget].type",
        "status.conditions[type=DisruptionTarget].status",
        "status.conditions[type=DisruptionTarget].reason",
        "status.conditions[type=DisruptionTarget].lastTransitionTime",
    ]
);

/// Kubernetes counts in 32 bits.
pub fn count<T>(items: impl IntoIterator<Item = T>) -> i32 {
    items.into_iter().count().try_into().unwrap_or(i32::MAX)
}
