//! How a Job has ended, for the controllers that clean up after Jobs.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

/// The part of a Job's `status` that tells of its start and end.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct JobStatus {
    pub start_time: Option<Time>,
    pub completion_time: Option<Time>,
    conditions: Conditions,
}

impl JobStatus {
    /// The condition Complete or Failed, if one is true.
    pub fn end(&self) -> Option<&Condition> {
        self.conditions
            .iter()
            .find(|condition| condition.is_true() && ["Complete", "Failed"].contains(&condition.r#type()))
    }

    /// Whether the Job has succeeded.
    pub fn is_complete(&self) -> bool {
        self.conditions.is_true("Complete")
    }
}
