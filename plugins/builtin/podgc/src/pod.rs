//! A Pod, and how one is collected.

use serde::Deserialize;
use trimtab_plugin_common::conditions;
use trimtab_plugin_common::pod::{Phase, Spec};
use trimtab_sdk::prelude::*;

/// Keeps a plan well inside the host's limit. The deletions wake the key for the rest.
pub const MOST_IN_A_RUN: usize = 3000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

object!(
    Pod,
    "v1",
    [
        "metadata.creationTimestamp",
        "metadata.deletionGracePeriodSeconds",
        "metadata.finalizers",
        "metadata.generation",
        "spec.nodeName",
        "status.conditions.type",
        "status.phase",
        "status.reason",
    ]
);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub phase: Phase,
    pub reason: String,
    conditions: Conditions,
}

impl Pod {
    /// Whether it has been deleted with no grace period.
    pub fn is_forced(&self) -> bool {
        self.metadata.deletion_grace_period_seconds == Some(0)
    }

    /// Whether all that is left is for others to lift their finalizers.
    pub fn is_collected(&self) -> bool {
        self.status.phase.is_terminal() && self.is_held()
    }

    /// Deletes it at once. Unless it has ended it is failed first, so that an owner with a finalizer can count it.
    pub fn collect(&self, condition: Option<Condition>, after: Option<Handle>, plan: &mut Plan) {
        if !self.status.phase.is_terminal() {
            let condition = condition.map(|condition| [condition.with("observedGeneration", self.generation())]);
            let mut status = condition.map_or(json!({}), |added| conditions::merging(&self.status.conditions, &added));
            (status["phase"], status["observedGeneration"]) = ("Failed".into(), self.generation().into());
            plan.strategic_patch(self, json!({"status": status})).subresource("status").tolerate(404).after(after);
        }
        if !self.is_held() {
            plan.delete(self).grace_period_seconds(0).after(after);
        }
    }

    fn is_held(&self) -> bool {
        self.is_forced() && !self.metadata.finalizers.is_empty()
    }
}
