//! A Deployment, and the numbers that follow from its strategy.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::strategy::Strategy;
use trimtab_sdk::prelude::*;

use crate::status::Status;

#[derive(Deserialize)]
pub struct Deployment {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

object!(Deployment, "apps/v1", ["metadata.annotations", "spec"]);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    replicas: Option<i32>,
    /// As it is written, since a ReplicaSet gets a copy.
    pub selector: Value,
    pub template: Value,
    #[serde(default)]
    strategy: Strategy,
    #[serde(default)]
    pub min_ready_seconds: u32,
    pub revision_history_limit: Option<usize>,
    #[serde(default)]
    pub paused: bool,
    progress_deadline_seconds: Option<i32>,
}

/// The bounds on a Deployment's Pods. They are wider than the API's numbers, so that no sum overflows.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Whether old and new Pods may run side by side.
    pub rolling: bool,
    pub replicas: i64,
    /// How many Pods its ReplicaSets may ask for together.
    pub ceiling: i64,
    /// How many must be available.
    pub floor: i64,
}

impl Deployment {
    pub fn selector(&self) -> Result<Selector> {
        Ok(Selector::deserialize(&self.spec.selector)?)
    }

    pub fn limits(&self) -> Result<Limits> {
        let (count, strategy) = (self.spec.replicas.unwrap_or(1), &self.spec.strategy);
        let replicas = i64::from(count);
        if strategy.r#type == "Recreate" {
            return Ok(Limits { rolling: false, replicas, ceiling: replicas, floor: replicas });
        }
        let surge = strategy.rolling_update.max_surge.rounded_up(count)?;
        let unavailable = strategy.rolling_update.max_unavailable.rounded_down(count)?;
        // With no room on either side, a rollout could never move.
        let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
        let (ceiling, floor) = (count.saturating_add(surge).into(), (replicas - i64::from(unavailable)).max(0));
        Ok(Limits { rolling: true, replicas, ceiling, floor })
    }

    /// How long a rollout may stand still. The largest number stands for no limit.
    pub fn deadline(&self) -> Option<Duration> {
        let seconds = self.spec.progress_deadline_seconds.filter(|seconds| *seconds != i32::MAX)?;
        Some(Duration::from_secs(seconds.try_into().ok()?))
    }
}
