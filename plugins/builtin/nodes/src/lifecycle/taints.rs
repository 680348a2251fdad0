//! The taints that stand for a Node's conditions.

use serde_json::{Map, Value};
use trimtab_sdk::prelude::*;

use super::node::Node;

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
/// Each NoSchedule taint, with the condition and the status that call for it.
const OF_CONDITIONS: [(&str, &str, &str); 6] = [
    (NOT_READY, "Ready", "False"),
    (UNREACHABLE, "Ready", "Unknown"),
    ("node.kubernetes.io/memory-pressure", "MemoryPressure", "True"),
    ("node.kubernetes.io/disk-pressure", "DiskPressure", "True"),
    ("node.kubernetes.io/pid-pressure", "PIDPressure", "True"),
    ("node.kubernetes.io/network-unavailable", "NetworkUnavailable", "True"),
];
/// Each label, and the older one that repeats it.
const LABELS: [(&str, &str); 2] =
    [("kubernetes.io/os", "beta.kubernetes.io/os"), ("kubernetes.io/arch", "beta.kubernetes.io/arch")];

/// Whether this is one of the two taints by which a Node that is not ready loses its Pods.
pub fn evicts(key: &str, effect: &str) -> bool {
    effect == "NoExecute" && [NOT_READY, UNREACHABLE].contains(&key)
}

/// Makes every change that waits for no rate: all but adding the first NoExecute taint.
pub fn follow_conditions(node: &Node, now: Time, plan: &mut Plan) {
    let mut taints = node.spec.taints.clone();
    let of_conditions = OF_CONDITIONS.map(|(key, r#type, status)| (key, node.condition(r#type) == Some(status)));
    for (key, is_wanted) in of_conditions.into_iter().chain([(UNSCHEDULABLE, node.spec.unschedulable)]) {
        set(&mut taints, (key, "NoSchedule"), is_wanted, now);
    }
    if node.condition("Ready").is_some() && taints.iter().any(is_evicting) {
        set_eviction(&mut taints, node, now);
    }

    let mut patch = Map::new();
    if taints != node.spec.taints {
        patch.insert("spec".to_owned(), json!({"taints": taints}));
    }
    let stale = |(label, older): &(&str, &str)| {
        let value = node.labels().get(*label).filter(|value| node.labels().get(*older) != Some(value))?;
        Some(((*older).to_owned(), json!(value)))
    };
    let labels: Map<_, _> = LABELS.iter().filter_map(stale).collect();
    if !labels.is_empty() {
        patch.insert("metadata".to_owned(), json!({"labels": labels}));
    }
    if !patch.is_empty() {
        plan.merge_patch(node, patch).tolerate(404);
    }
}

pub fn start_eviction(node: &Node, now: Time, plan: &mut Plan) {
    let mut taints = node.spec.taints.clone();
    set_eviction(&mut taints, node, now);
    plan.merge_patch(node, json!({"spec": {"taints": taints}})).tolerate(404);
}

pub fn stop_eviction(node: &Node, plan: &mut Plan) {
    let taints: Vec<_> = node.spec.taints.iter().filter(|taint| !is_evicting(taint)).collect();
    plan.merge_patch(node, json!({"spec": {"taints": taints}})).tolerate(404);
}

fn is_evicting(taint: &Value) -> bool {
    evicts(taint["key"].as_str().unwrap_or_default(), taint["effect"].as_str().unwrap_or_default())
}

fn set_eviction(taints: &mut Vec<Value>, node: &Node, now: Time) {
    for (key, status) in [(NOT_READY, "False"), (UNREACHABLE, "Unknown")] {
        set(taints, (key, "NoExecute"), node.condition("Ready") == Some(status), now);
    }
}

/// One that is there already keeps its time.
fn set(taints: &mut Vec<Value>, (key, effect): (&str, &str), is_wanted: bool, now: Time) {
    let is_it = |taint: &Value| taint["key"] == key && taint["effect"] == effect;
    if !is_wanted {
        taints.retain(|taint| !is_it(taint));
    } else if !taints.iter().any(is_it) {
        taints.push(json!({"key": key, "effect": effect, "timeAdded": now}));
    }
}
