//! Random Pods for the collector to judge, and what its scenarios share.
//!
//! A sequence has Nodes of its own, which never change, so that it can run beside others and be shrunk.

use serde_json::{Value, json};
use trimtab_local::kinds::{NODE, POD};

use super::sequence::{SeededRng, steps};
use super::{Scenario, delete, pod_named, status};
use crate::workloads::{pod, with};

/// In seconds. Upstream may need one more look, for which a quiet point has the patience.
pub(super) const QUARANTINE_AND_A_LOOK: u32 = 65;
/// For the scenarios that run alone, since it counts the whole cluster's Pods.
pub(super) const THRESHOLD: &str = "--terminated-pod-gc-threshold=3";

pub(super) fn node(name: &str, ready: bool, out_of_service: bool) -> Value {
    let key = if out_of_service { "node.kubernetes.io/out-of-service" } else { "example.com/other" };
    json!({
        "metadata": { "name": name },
        "spec": { "taints": [{ "key": key, "effect": "NoExecute" }] },
        "status": { "conditions": [{ "type": "Ready", "status": if ready { "True" } else { "False" } }] },
    })
}

pub(super) fn pod_on(node: &str, name: &str, app: &str) -> Value {
    with(pod(name, app), json!({ "spec": { "nodeName": node } }))
}

/// With a finalizer, so that what was done to it stays to be seen.
pub(super) fn held(pod: Value) -> Value {
    with(pod, json!({ "metadata": { "finalizers": ["example.com/hold"] } }))
}

pub(super) fn moves(rng: &mut SeededRng) -> Vec<Scenario> {
    let prefix = rng.below(1 << 30);
    let [out, unready, tainted, gone] = ["out", "unready", "tainted", "gone"].map(|name| format!("{name}-{prefix}"));
    let nodes = [node(&out, false, true), node(&unready, false, false), node(&tainted, true, true)];
    let mut moves = vec![nodes.into_iter().fold(steps(), |steps, node| steps.create(NODE, node).and())];
    for round in 0..3 {
        // The managers end a quarantine at different times, so no quiet point may fall into one.
        let last = round == 2;
        let mut batch = steps();
        for at in 0..4 {
            let node = rng.one_of(["", "a1", &out, &out, &unready, &tainted]);
            batch = random_pod(batch, &format!("p{round}-{at}"), if last && at < 2 { &gone } else { node }, rng);
        }
        moves.push(if last { batch.wait(QUARANTINE_AND_A_LOOK) } else { batch });
    }
    moves
}

fn random_pod(steps: Scenario, name: &str, node: &str, rng: &mut SeededRng) -> Scenario {
    let pod = pod_on(node, name, "web");
    let phase = rng.one_of(["Pending", "Running", "Running", "Unknown", "Succeeded", "Failed"]);
    let steps = steps.create(POD, if rng.chance(0.6) { held(pod) } else { pod }).and();
    let steps = steps.on(pod_named(name), status(json!({ "phase": phase }))).and();
    if rng.chance(0.7) { steps.on(pod_named(name), delete()).and() } else { steps }
}
