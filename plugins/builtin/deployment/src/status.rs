//! A Deployment's status, and its revision annotation.

use serde::{Deserialize, Serialize};
use trimtab_sdk::merge_diff;
use trimtab_sdk::prelude::*;

use crate::deployment::{Deployment, Limits};
use crate::history::REVISION;
use crate::sets::{Set, Sets};

const PROGRESSING: &str = "Progressing";
const REPLICA_FAILURE: &str = "ReplicaFailure";
const UPDATED_AT: &str = "lastUpdateTime";

const COMPLETE: &str = "NewReplicaSetAvailable";
const PAUSED: &str = "DeploymentPaused";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";
const ALTERED: &str = "ReplicaSetAltered";
pub const CREATE_ERROR: &str = "ReplicaSetCreateError";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    observed_generation: i64,
    pub replicas: i64,
    updated_replicas: i64,
    ready_replicas: i64,
    available_replicas: i64,
    unavailable_replicas: i64,
    terminating_replicas: Option<i64>,
    pub collision_count: Option<i32>,
    conditions: Conditions,
}

impl Status {
    fn outdated_replicas(&self) -> i64 {
        self.replicas - self.updated_replicas
    }

    fn is_ahead_of(&self, earlier: &Status) -> bool {
        self.updated_replicas > earlier.updated_replicas
            || self.outdated_replicas() < earlier.outdated_replicas()
            || self.ready_replicas > earlier.ready_replicas
            || self.available_replicas > earlier.available_replicas
    }
}

/// What this run has to say about a Deployment.
pub struct Report<'a> {
    deployment: &'a Deployment,
    limits: Limits,
    now: Time,
    status: Status,
    revision: Option<String>,
}

impl<'a> Report<'a> {
    pub fn new(deployment: &'a Deployment, limits: Limits, now: Time) -> Self {
        let (status, revision) = (deployment.status.clone(), deployment.annotation(REVISION).map(str::to_owned));
        Self { deployment, limits, now, status, revision }
    }

    /// Stops the deadline's clock or restarts it. A rollout that has timed out stays so.
    pub fn note_pause(&mut self) {
        let (reason, message) = match (self.deployment.spec.paused, self.progress_reason()) {
            (_, TIMED_OUT) => return,
            (true, _) => (PAUSED, "Deployment is paused"),
            (false, PAUSED) => ("DeploymentResumed", "Deployment is resumed"),
            (false, _) => return,
        };
        self.progress(Condition::new(PROGRESSING, false, reason, message).with("status", "Unknown"));
    }

    pub fn note_current(&mut self, set: &Set) {
        self.revision = set.expected().1.get(REVISION).cloned().or(self.revision.take());
        if self.status.conditions.get(PROGRESSING).is_none_or(|held| [CREATE_ERROR, ALTERED].contains(&held.reason())) {
            let message = format!("Found new replica set {:?}", set.seen.name());
            self.progress(Condition::new(PROGRESSING, true, "FoundNewReplicaSet", &message));
        }
    }

    /// Each new set gets the whole deadline.
    pub fn note_created(&mut self, set: &Set) {
        self.revision = set.annotations.get(REVISION).cloned();
        if self.deployment.deadline().is_some() {
            let message = format!("Created new replica set {:?}", set.seen.name());
            self.renew(Condition::new(PROGRESSING, true, "NewReplicaSetCreated", &message), self.now);
        }
    }

    pub fn note_refusal(&mut self, message: &str) {
        self.progress(Condition::new(PROGRESSING, false, CREATE_ERROR, message));
    }

    /// With or without a deadline, since the condition is what keeps the Warning from being repeated.
    pub fn note_altered(&mut self, message: &str, plan: &mut Plan) {
        if self.set(Condition::new(PROGRESSING, false, ALTERED, message)) {
            plan.warning(ALTERED, message);
        }
        plan.terminal(message);
    }

    pub fn note_collision(&mut self) {
        self.status.collision_count = Some(self.status.collision_count.unwrap_or(0).wrapping_add(1));
    }

    pub fn count(&mut self, sets: &Sets) {
        let status = &mut self.status;
        status.observed_generation = self.deployment.generation();
        status.replicas = sets.sum(|set| set.seen.status.replicas);
        status.updated_replicas = sets.current.as_ref().map_or(0, |set| set.seen.status.replicas);
        status.ready_replicas = sets.sum(|set| set.seen.status.ready_replicas);
        status.available_replicas = sets.sum(Set::available);
        status.unavailable_replicas = (sets.sum(|set| set.expected().0) - status.available_replicas).max(0);
        // Only an API server that stores the ReplicaSets' counts stores this one.
        let terminating = sets.all().filter_map(|set| set.seen.status.terminating_replicas);
        status.terminating_replicas = terminating.chain(status.terminating_replicas.map(|_| 0)).reduce(|a, b| a + b);
        let holds = status.available_replicas >= self.limits.floor;
        let (reason, message) = match holds {
            true => ("MinimumReplicasAvailable", "Deployment has minimum availability."),
            false => ("MinimumReplicasUnavailable", "Deployment does not have minimum availability."),
        };
        self.set(Condition::new("Available", holds, reason, message));
    }

    /// Whether all Pods are of the current template and available.
    pub fn is_complete(&self) -> bool {
        let Status { replicas, updated_replicas, available_replicas, .. } = self.status;
        [replicas, updated_replicas, available_replicas] == [self.limits.replicas; 3]
    }

    /// Sets Progressing and ReplicaFailure from the [counts](Self::count), and the timer for the deadline.
    pub fn judge_progress(&mut self, sets: &Sets, plan: &mut Plan) {
        self.pass_on_failure(sets);
        let Some(deadline) = self.deployment.deadline() else { return self.status.conditions.remove(PROGRESSING) };
        // Pods that come and go after a rollout do not begin another.
        if self.progress_reason() == COMPLETE && self.status.outdated_replicas() == 0 {
            return;
        }
        let subject = match sets.current.as_ref().or(sets.planned.as_ref()) {
            Some(set) => format!("ReplicaSet {:?}", set.seen.name()),
            None => format!("Deployment {:?}", self.deployment.name()),
        };
        let progressing =
            |holds, reason, what| Condition::new(PROGRESSING, holds, reason, &format!("{subject} {what}."));
        // A rollout whose very first write fails would otherwise never start the deadline's clock.
        let is_stuck_at_start = self.progress_reason() == COMPLETE && sets.all().any(Set::is_stuck);
        if self.is_complete() {
            self.set(progressing(true, COMPLETE, "has successfully progressed"));
        } else if self.status.is_ahead_of(&self.deployment.status) || is_stuck_at_start {
            self.renew(progressing(true, "ReplicaSetUpdated", "is progressing"), self.now);
        }
        match self.last_progress().map(|at| at + deadline) {
            Some(due) if due <= self.now => _ = self.set(progressing(false, TIMED_OUT, "has timed out progressing")),
            Some(due) => plan.requeue_after(due.since(self.now)),
            None => {}
        }
    }

    /// Writes what differs, once the writes that it describes have succeeded.
    pub fn write(self, plan: &mut Plan, described: Vec<Handle>) {
        // Through the status, the annotation does not raise the generation.
        let shape = |revision, status| json!({"metadata": {"annotations": {REVISION: revision}}, "status": status});
        let before = shape(self.deployment.annotation(REVISION), &self.deployment.status);
        if let Some(patch) = merge_diff(&before, &shape(self.revision.as_deref(), &self.status)) {
            plan.merge_patch(self.deployment, patch).subresource("status").after(described);
        }
    }

    fn pass_on_failure(&mut self, sets: &Sets) {
        let Some(failure) = sets.all().find_map(|set| set.seen.status.conditions.get(REPLICA_FAILURE)) else {
            return self.status.conditions.remove(REPLICA_FAILURE);
        };
        let says =
            |condition: &Condition| (condition.reason(), condition.message()) == (failure.reason(), failure.message());
        if !self.status.conditions.get(REPLICA_FAILURE).is_some_and(says) {
            self.renew(failure.clone(), failure.last_transition_time().unwrap_or(self.now));
        }
    }

    fn progress_reason(&self) -> &str {
        self.status.conditions.get(PROGRESSING).map_or("", Condition::reason)
    }

    /// When the deadline's clock last started, if it is running.
    fn last_progress(&self) -> Option<Time> {
        let running =
            self.status.conditions.get(PROGRESSING).filter(|held| ![COMPLETE, TIMED_OUT].contains(&held.reason()));
        Time::parse(running?.get(UPDATED_AT)?.as_str()?)
    }

    /// Only a Deployment with a deadline reports its progress.
    fn progress(&mut self, condition: Condition) {
        if self.deployment.deadline().is_some() {
            self.set(condition);
        }
    }

    /// Sets a condition if its status or its reason is new, and tells whether one is.
    fn set(&mut self, condition: Condition) -> bool {
        let same =
            |held: &Condition| held.get("status") == condition.get("status") && held.reason() == condition.reason();
        let is_new = !self.status.conditions.get(condition.r#type()).is_some_and(same);
        if is_new {
            self.renew(condition, self.now);
        }
        is_new
    }

    /// Puts a condition last, as upstream does with the one that it updates.
    fn renew(&mut self, condition: Condition, at: Time) {
        let conditions = &mut self.status.conditions;
        let unchanged = conditions.get(condition.r#type()).filter(|held| held.get("status") == condition.get("status"));
        let since = unchanged.and_then(Condition::last_transition_time).unwrap_or(at);
        conditions.remove(condition.r#type());
        conditions.set(condition.with(UPDATED_AT, at.to_string()), since);
    }
}
