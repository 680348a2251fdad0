//! A Deployment's ReplicaSets, as they are and as this run wants them.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::failures::Failures;
use trimtab_plugin_common::template;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Refusal, merge_diff};

use crate::deployment::{Deployment, Limits};
use crate::history;

pub const HASH_LABEL: &str = "pod-template-hash";
/// The Deployment's `replicas` when the set was last resized.
pub const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";
/// The Deployment's ceiling at that time.
pub const CEILING: &str = "deployment.kubernetes.io/max-replicas";

#[derive(Default, Deserialize)]
pub struct ReplicaSet {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

object!(
    ReplicaSet,
    "apps/v1",
    [
        "metadata.annotations",
        "metadata.creationTimestamp",
        "metadata.generation",
        "spec.replicas",
        "spec.minReadySeconds",
        "spec.template",
        "status.replicas",
        "status.readyReplicas",
        "status.availableReplicas",
        "status.terminatingReplicas",
        "status.observedGeneration",
        "status.conditions",
    ]
);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub replicas: i64,
    min_ready_seconds: u32,
    pub template: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub replicas: i64,
    pub ready_replicas: i64,
    pub available_replicas: i64,
    pub terminating_replicas: Option<i64>,
    pub observed_generation: i64,
    pub conditions: Conditions,
}

/// One ReplicaSet, with what it is to become.
pub struct Set {
    pub seen: ReplicaSet,
    pub size: i64,
    pub annotations: Labels,
    min_ready_seconds: u32,
    /// Why the previous plan's write to it failed.
    failure: Option<Refusal>,
}

impl From<ReplicaSet> for Set {
    fn from(seen: ReplicaSet) -> Self {
        let (size, min_ready_seconds) = (seen.spec.replicas, seen.spec.min_ready_seconds);
        Self { size, min_ready_seconds, annotations: seen.metadata.annotations.clone(), seen, failure: None }
    }
}

impl Set {
    pub fn available(&self) -> i64 {
        self.seen.status.available_replicas
    }

    pub fn is_denied(&self) -> bool {
        self.failure.as_ref().is_some_and(Refusal::is_denial)
    }

    /// Whether it is to be resized, and the last write to it failed.
    pub fn is_stuck(&self) -> bool {
        self.expected().0 != self.size
    }

    /// The size and the annotations that the status goes by. It does not count on a write that has failed before.
    pub fn expected(&self) -> (i64, &Labels) {
        match self.failure {
            None => (self.size, &self.annotations),
            Some(_) => (self.seen.spec.replicas, &self.seen.metadata.annotations),
        }
    }

    /// An annotation that holds a number.
    pub fn number(&self, annotation: &str) -> Option<i64> {
        self.annotations.get(annotation)?.parse().ok().filter(|number| *number >= 0)
    }

    pub fn resize(&mut self, size: i64, limits: Limits) {
        if size != self.size {
            self.size = size;
            self.stamp(limits);
        }
    }

    /// Records the limits that its size was chosen under.
    pub fn stamp(&mut self, limits: Limits) {
        self.annotations.insert(DESIRED.into(), limits.replicas.to_string());
        self.annotations.insert(CEILING.into(), limits.ceiling.to_string());
    }

    /// The Event for its change of size, if there is one.
    pub fn notice(&self) -> Option<Notice> {
        let (from, to) = (self.seen.spec.replicas, self.size);
        let way = if to > from { "up" } else { "down" };
        let message = format!("Scaled {way} replica set {} from {from} to {to}", self.seen.name());
        (from != to).then(|| Notice::new("ScalingReplicaSet", message))
    }

    fn write(&self, plan: &mut Plan) -> Option<Handle> {
        let shape = |annotations: &Labels, size: i64, min_ready: u32| {
            let spec = json!({"replicas": size, "minReadySeconds": min_ready});
            json!({"metadata": {"annotations": annotations}, "spec": spec})
        };
        let ReplicaSet { metadata, spec, .. } = &self.seen;
        let before = shape(&metadata.annotations, spec.replicas, spec.min_ready_seconds);
        let patch = merge_diff(&before, &shape(&self.annotations, self.size, self.min_ready_seconds))?;
        // The size was worked out from the set's own size and availability.
        let step = plan.merge_patch(&self.seen, patch).if_unchanged();
        let write = self.notice().into_iter().fold(step, |step, notice| step.on_success(notice)).handle();
        let Some(Refusal { message, .. }) = &self.failure else { return Some(write) };
        plan.warning(
            "ReplicaSetUpdateError",
            format!("Failed to update replica set {:?}: {message}", self.seen.name()),
        );
        None
    }
}

/// The ReplicaSets that a Deployment controls.
pub struct Sets {
    /// The one with the Deployment's template.
    pub current: Option<Set>,
    /// The others, oldest first.
    pub old: Vec<Set>,
    /// The current one, if this run creates it.
    pub planned: Option<Set>,
}

impl Sets {
    /// Finds the current set by its template, whoever hashed it, and makes it the latest revision.
    pub fn new(mut owned: Vec<ReplicaSet>, deployment: &Deployment, failures: &Failures) -> Self {
        owned.sort_by(|one, other| one.age().cmp(&other.age()));
        let with_failure =
            |seen: ReplicaSet| Set { failure: failures.of::<ReplicaSet>(seen.name()).cloned(), ..seen.into() };
        let mut old: Vec<Set> = owned.into_iter().map(with_failure).collect();
        let matches = |at: &usize| template::same(&old[*at].seen.spec.template, &deployment.spec.template, HASH_LABEL);
        // Of several, the one that was current last has the Pods.
        let at = (0..old.len()).filter(matches).min_by_key(|at| Reverse(history::revision(&old[*at])));
        let mut current = at.map(|at| old.remove(at));
        if let Some(current) = &mut current {
            current.min_ready_seconds = deployment.spec.min_ready_seconds;
            history::promote(current, &old, deployment);
        }
        Self { current, old, planned: None }
    }

    /// The current one first.
    pub fn all(&self) -> impl Iterator<Item = &Set> {
        self.current.iter().chain(&self.planned).chain(&self.old)
    }

    pub fn sum(&self, count: impl Fn(&Set) -> i64) -> i64 {
        self.all().map(count).sum()
    }

    /// Those that ask for Pods.
    pub fn active(&mut self) -> Vec<&mut Set> {
        self.current.iter_mut().chain(&mut self.old).filter(|set| set.size > 0).collect()
    }

    /// Plans one patch for each set that has changed, and returns those that the status is to wait for.
    pub fn write(&self, plan: &mut Plan) -> Vec<Handle> {
        self.current.iter().chain(&self.old).filter_map(|set| set.write(plan)).collect()
    }
}

impl ReplicaSet {
    /// Less for an older one.
    pub fn age(&self) -> (Option<Time>, &str) {
        (self.metadata.creation_timestamp, self.name())
    }
}
