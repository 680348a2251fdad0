//! Objects for the plugins' native tests.

use serde_json::Value;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Action, NOW, Planned, Scenario};

/// Derives one object from another.
pub trait But {
    /// The object after this JSON merge patch.
    #[must_use]
    fn but(self, patch: Value) -> Value;
}

impl But for Value {
    fn but(mut self, patch: Value) -> Value {
        json_patch::merge(&mut self, &patch);
        self
    }
}

/// This many seconds before the tests' clock.
pub fn ago(seconds: u64) -> Time {
    NOW - Duration::from_secs(seconds)
}

/// A Pod in `default` with the label `app=web` and no owner, which has been ready for an hour.
pub fn pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": "default", "name": name, "labels": {"app": "web"}, "creationTimestamp": ago(3600)},
        "spec": {"nodeName": "node"},
        "status": {"phase": "Running"},
    })
    .but(ready(true, ago(3600)))
}

/// An object of this kind, as `NAME` or `NAMESPACE/NAME`, with these further members.
pub fn object(api_version: &str, kind: &str, key: &str, members: Value) -> Value {
    let (namespace, name) = key.split_once('/').map_or((None, key), |(namespace, name)| (Some(namespace), name));
    let metadata = json!({"metadata": {"namespace": namespace, "name": name}});
    json!({"apiVersion": api_version, "kind": kind}).but(metadata).but(members)
}

/// An empty cluster, for this plugin of a shared component.
pub fn scenario_of(plugin: &str, config: Value) -> Scenario {
    Scenario::new().config(json!({"plugin": plugin}).but(config))
}

/// The outcome of an action that succeeded with this answer.
pub fn answered(id: &str, answer: Value) -> Value {
    json!({"id": id, "state": "succeeded", "object": answer})
}

/// The patch that sets a Pod's readiness.
pub fn ready(ready: bool, since: Time) -> Value {
    let status = if ready { "True" } else { "False" };
    json!({"status": {"conditions": [
        {"type": "PodScheduled", "status": "True"},
        {"type": "Ready", "status": status, "lastTransitionTime": since},
    ]}})
}

/// The patch that marks an object as being deleted.
pub fn deleting() -> Value {
    json!({"metadata": {"deletionTimestamp": NOW}})
}

/// The patch that makes `owner` an object's controller.
pub fn controlled_by(owner: &Value) -> Value {
    let name = owner["metadata"]["name"].as_str().unwrap_or_default();
    json!({"metadata": {"ownerReferences": [{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name,
        "uid": format!("{name}-uid"),
        "controller": true,
        "blockOwnerDeletion": true,
    }]}})
}

/// The scenario as it is after a plan of which admission denied these actions, and which changed no object. As under
/// the host, generated creates after a denied one are skipped.
pub fn after_denying(scenario: &Scenario, planned: &Planned, denies: impl Fn(&Action) -> bool) -> Scenario {
    let (mut next, mut skipping) = (scenario.clone(), false);
    if planned.actions.iter().any(|action| action.summary == "remember" && action.after.is_empty()) {
        next = next.remembering(planned);
    }
    for action in &planned.actions {
        let [verb, kind, key] = action.summary.split(' ').collect::<Vec<_>>()[..] else { continue };
        let name = key.rsplit('/').next().unwrap_or_default();
        let outcome = json!({"id": action.id, "verb": verb, "kind": kind, "name": name});
        if name.is_empty() && skipping {
            continue;
        } else if denies(action) {
            skipping |= name.is_empty();
            let status = json!({"code": 422, "reason": "Invalid", "message": "not now"});
            next = next.outcome(outcome.but(json!({"state": "failed", "status": status})));
        } else if action.id.is_some() {
            next = next.outcome(outcome.but(json!({"state": "succeeded"})));
        }
    }
    next
}
