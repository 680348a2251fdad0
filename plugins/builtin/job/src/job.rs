//! Jobs, as this plugin sees them.

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::pod::{Pod, RestartPolicy};
use trimtab_plugin_common::scaling::Template;
use trimtab_sdk::prelude::*;

use crate::failure_policy::FailurePolicy;
use crate::success_policy::SuccessPolicy;

/// Keeps a Pod until its Job has counted it.
pub const FINALIZER: &str = "batch.kubernetes.io/job-tracking";
/// What a Job without `spec.managedBy` is managed by.
pub const STOCK_MANAGER: &str = "kubernetes.io/job-controller";

#[derive(Deserialize)]
pub struct Job<'a> {
    pub metadata: Meta,
    #[serde(borrow)]
    pub spec: Spec<'a>,
    #[serde(default)]
    pub status: Status,
}

impl Object for Job<'_> {
    const KIND: Kind = Kind::new("batch/v1", "Job");
    const FIELDS: Fields = Fields::Only(&[
        "spec.activeDeadlineSeconds",
        "spec.backoffLimit",
        "spec.backoffLimitPerIndex",
        "spec.completionMode",
        "spec.completions",
        "spec.managedBy",
        "spec.maxFailedIndexes",
        "spec.parallelism",
        "spec.podFailurePolicy",
        "spec.podReplacementPolicy",
        "spec.selector",
        "spec.successPolicy",
        "spec.suspend",
        "spec.template",
    ]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec<'a> {
    pub active_deadline_seconds: Option<u64>,
    pub backoff_limit: Option<usize>,
    pub backoff_limit_per_index: Option<u32>,
    pub completion_mode: Option<String>,
    pub completions: Option<usize>,
    managed_by: Option<String>,
    pub max_failed_indexes: Option<usize>,
    pub parallelism: Option<usize>,
    pub pod_failure_policy: Option<FailurePolicy>,
    pod_replacement_policy: Option<String>,
    pub selector: Selector,
    pub success_policy: Option<SuccessPolicy>,
    #[serde(default)]
    pub suspend: bool,
    #[serde(borrow)]
    pub template: Template<'a>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    #[serde(skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    pub start_time: Option<Time>,
    pub completion_time: Option<Time>,
    pub active: usize,
    pub ready: Option<usize>,
    pub terminating: Option<usize>,
    pub succeeded: usize,
    pub failed: usize,
    pub completed_indexes: Option<String>,
    pub failed_indexes: Option<String>,
    #[serde(rename = "uncountedTerminatedPods")]
    pub uncounted: Option<Uncounted>,
}

/// The uids of Pods that have ended and may still have their finalizer.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Uncounted {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub succeeded: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
}

impl Uncounted {
    pub fn len(&self) -> usize {
        self.succeeded.len() + self.failed.len()
    }
}

impl Job<'_> {
    pub fn manager(&self) -> &str {
        self.spec.managed_by.as_deref().unwrap_or(STOCK_MANAGER)
    }

    pub fn is_finished(&self) -> bool {
        self.status.conditions.is_true("Complete") || self.status.conditions.is_true("Failed")
    }

    pub fn is_indexed(&self) -> bool {
        self.spec.completion_mode.as_deref() == Some("Indexed")
    }

    /// The successes that complete it. A work queue needs one.
    pub fn completions(&self) -> usize {
        self.spec.completions.unwrap_or(1)
    }

    /// Whether a Pod that is being deleted has failed, and is replaced, before it has ended.
    pub fn replaces_terminating_pods(&self) -> bool {
        self.spec.pod_failure_policy.is_none() && self.spec.pod_replacement_policy.as_deref() != Some("Failed")
    }

    pub fn restarts_containers(&self) -> Result<bool> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct PodSpec {
            restart_policy: Option<RestartPolicy>,
        }

        let spec = self.spec.template.spec.map(|spec| serde_json::from_str::<PodSpec>(spec.get())).transpose()?;
        Ok(spec.and_then(|spec| spec.restart_policy) == Some(RestartPolicy::OnFailure))
    }
}

/// Whether the Pod still has the finalizer.
pub fn is_tracked(pod: &Pod) -> bool {
    pod.has_finalizer(FINALIZER)
}
