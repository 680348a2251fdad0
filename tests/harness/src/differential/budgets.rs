//! Random moves on a budget, a ReplicaSet and some Pods without an owner.
//!
//! They keep clear of what upstream overlooks: no Pod leaves the selector, and no owner changes without its Pods. The
//! ReplicaSet never has fewer than two, since a budget that is without Pods for a moment may or may not say so.

use serde_json::{Value, json};
use trimtab_local::kinds::{POD, POD_DISRUPTION_BUDGET as BUDGET, REPLICA_SET};

use super::sequence::{SeededRng, steps};
use super::{Scenario, delete, evict, fail, pod_named, pods, ready, remove, start, unready};
use crate::workloads::{budget, pod, replica_set};

const MOVES: usize = 10;

pub(super) fn moves(rng: &mut SeededRng) -> Vec<Scenario> {
    let selector = json!({ "matchLabels": null, "matchExpressions": [{ "key": "app", "operator": "Exists" }] });
    let mut spec = limit(rng);
    spec["selector"] = selector;
    let mut moves = vec![
        steps().create(REPLICA_SET, replica_set("web", rng.one_of([2, 3, 5]))),
        steps().on(pods("web"), start().ranked()),
        steps().create(BUDGET, budget("web", spec)).expect(BUDGET, "web", "/status/observedGeneration", 1),
    ];
    moves.extend((0..MOVES).map(|at| next_move(at, rng)));
    moves
}

fn next_move(at: usize, rng: &mut SeededRng) -> Scenario {
    let (web, nth) = (pods("web"), rng.below(6));
    match rng.below(12) {
        0 | 1 => steps().patch_spec(BUDGET, "web", limit(rng)),
        2 => steps().patch_spec(REPLICA_SET, "web", json!({ "replicas": rng.one_of([2, 3, 4, 6]) })),
        3 | 4 => steps().on(web.pending(), start().ranked()),
        5 | 6 => steps().on(web.running().nth(nth), evict()),
        7 => steps().on(web.running().nth(nth), rng.one_of([ready(), unready(), unready()])),
        8 => steps().on(web.running().nth(nth), rng.one_of([delete(), fail(1)])),
        9 => steps().on(web.nth(nth), remove()),
        10 => steps().on(pods("stray").nth(nth), rng.one_of([unready(), delete(), remove()])),
        _ => {
            let name = format!("stray-{at}");
            steps().create(POD, pod(&name, "stray")).and().on(pod_named(&name), start())
        }
    }
}

/// A patch that sets one limit and removes the other.
fn limit(rng: &mut SeededRng) -> Value {
    let amount = rng.one_of([json!(0), json!(1), json!(2), json!(4), json!("1%"), json!("34%"), json!("100%")]);
    let [set, unset] = rng.one_of([["minAvailable", "maxUnavailable"], ["maxUnavailable", "minAvailable"]]);
    json!({ set: amount, unset: null })
}
