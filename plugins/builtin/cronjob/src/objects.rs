//! CronJobs and Jobs, as far as this plugin sees them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_plugin_common::job::JobStatus;
use trimtab_sdk::prelude::*;

/// On a Job: the time that it was scheduled for.
pub const SCHEDULED_ANNOTATION: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";

#[derive(Deserialize)]
pub struct CronJob {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

object!(CronJob, "batch/v1", ["metadata.creationTimestamp", "spec"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub schedule: String,
    pub time_zone: Option<String>,
    pub starting_deadline_seconds: Option<u64>,
    pub concurrency_policy: String,
    pub suspend: bool,
    pub job_template: Value,
    pub successful_jobs_history_limit: Option<usize>,
    pub failed_jobs_history_limit: Option<usize>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub active: Vec<JobReference>,
    pub last_schedule_time: Option<Time>,
    pub last_successful_time: Option<Time>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct JobReference {
    api_version: String,
    kind: String,
    namespace: String,
    pub name: String,
    pub uid: String,
}

impl CronJob {
    /// The name is what keeps two managers, or two attempts, from starting two Jobs for one time.
    pub fn job_name(&self, scheduled: Time) -> String {
        format!("{}-{}", self.name(), scheduled.unix_ms().div_euclid(60_000))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Job {
    metadata: Meta,
    pub status: JobStatus,
}

object!(
    Job,
    "batch/v1",
    [
        r#"metadata.annotations["batch.kubernetes.io/cronjob-scheduled-timestamp"]"#,
        "status.startTime",
        "status.completionTime",
        "status.conditions.type",
        "status.conditions.status",
    ]
);

impl Job {
    /// The time that this CronJob scheduled it for. A Job that was started by hand has none.
    pub fn scheduled_by(&self, cron: &CronJob) -> Option<Time> {
        Time::parse(self.annotation(SCHEDULED_ANNOTATION)?).filter(|time| cron.job_name(*time) == self.name())
    }

    pub fn reference(&self) -> JobReference {
        JobReference {
            api_version: Self::KIND.api_version.into_owned(),
            kind: Self::KIND.kind.into_owned(),
            namespace: self.namespace().unwrap_or_default().to_owned(),
            name: self.name().to_owned(),
            uid: self.uid().to_owned(),
        }
    }
}
