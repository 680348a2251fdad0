//! The status of a ReplicaSet or a ReplicationController.

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::pod::Pod;
use crate::scaling::{Attempt, without_generated_names};

const FAILURE: &str = "ReplicaFailure";

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    replicas: usize,
    fully_labeled_replicas: usize,
    ready_replicas: usize,
    available_replicas: usize,
    /// API servers before 1.35 drop it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminating_replicas: Option<usize>,
    pub observed_generation: i64,
    #[serde(skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

impl Status {
    pub fn count(pods: &[Pod], template: &Labels, min_ready: Duration, now: Time) -> Self {
        let count = |test: &dyn Fn(&Pod) -> bool| pods.iter().filter(|pod| test(pod)).count();
        Self {
            replicas: pods.len(),
            fully_labeled_replicas: count(&|pod| {
                template.iter().all(|(key, value)| pod.labels().get(key) == Some(value))
            }),
            ready_replicas: count(&Pod::is_ready),
            available_replicas: count(&|pod| available_at(pod, min_ready).is_some_and(|at| at <= now)),
            ..Self::default()
        }
    }
}

/// When the Pod is or will be available, if it stays as it is.
pub fn available_at(pod: &Pod, min_ready: Duration) -> Option<Time> {
    pod.status.readiness.available_at(min_ready)
}

/// Makes ReplicaFailure show the current cause. It stays as it is until an attempt tells more.
pub fn with_failure(mut conditions: Conditions, attempt: Attempt, prefix: &str, now: Time) -> Conditions {
    match attempt {
        Attempt::None | Attempt::Inconclusive => {}
        Attempt::Succeeded => conditions.remove(FAILURE),
        Attempt::Failed { reason, message } => {
            let message = if reason == "FailedDelete" { format!("unable to delete pods: {message}") } else { message };
            let cause = |message| without_generated_names(message, prefix);
            let shown = conditions.get(FAILURE).filter(|shown| shown.is_true() && shown.reason() == reason);
            if shown.is_none_or(|shown| cause(shown.message()) != cause(&message)) {
                conditions.set(Condition::new(FAILURE, true, reason, &message), now);
            }
        }
    }
    conditions
}
