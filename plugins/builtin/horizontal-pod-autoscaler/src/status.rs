//! An autoscaler's status, and the failures that it shows.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_sdk::prelude::*;

pub const ABLE_TO_SCALE: &str = "AbleToScale";
pub const SCALING_ACTIVE: &str = "ScalingActive";
pub const SCALING_LIMITED: &str = "ScalingLimited";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub current_replicas: i32,
    pub desired_replicas: i32,
    pub last_scale_time: Option<Time>,
    pub current_metrics: Option<Vec<Value>>,
    pub conditions: Conditions,
}

/// Why a sync cannot go on, or why a metric makes no proposal.
#[derive(Clone)]
pub struct Failure {
    pub reason: String,
    pub message: String,
}

impl Failure {
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into() }
    }

    pub fn condition(&self, r#type: &str) -> Condition {
        Condition::new(r#type, false, &self.reason, &self.message)
    }
}
