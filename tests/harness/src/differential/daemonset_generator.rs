//! Random moves on a DaemonSet.
//!
//! Upstream updates Nodes in any order. So a sequence either allows all Nodes to be updated at once, or follows a
//! single update in steps, with the Nodes' names hidden and its old Pods kept alike. The history is kept whole or not
//! at all, since which revision goes first depends on when upstream looks.

use serde_json::{Value, json};
use trimtab_local::kinds::DAEMON_SET;

use super::sequence::{SeededRng, steps};
use super::{Scenario, delete, edit, fail, pods, ready, remove, start, succeed, unready};
use crate::workloads::{daemon_set, edition, rolling, with};

const APP: &str = "agent";
const MOVES: usize = 12;
const HOUR: u32 = 3600;
const ZONE: &str = "topology.kubernetes.io/zone";

pub(super) fn moves(rng: &mut SeededRng) -> Vec<Scenario> {
    if rng.chance(0.3) { in_steps(rng) } else { all_at_once(rng) }
}

fn beginning(specs: impl IntoIterator<Item = Value>) -> Vec<Scenario> {
    let set = specs.into_iter().fold(daemon_set(APP), |set, spec| with(set, json!({ "spec": spec })));
    let has_pods = |view: &super::View| !view.pods(&pods(APP)).is_empty();
    vec![
        steps().create(DAEMON_SET, set).expect_that("whether there are Pods", true, has_pods),
        steps().on(pods(APP), start().ago(HOUR)),
    ]
}

fn change(spec: Value) -> Scenario {
    steps().patch_spec(DAEMON_SET, APP, spec)
}

fn in_steps(rng: &mut SeededRng) -> Vec<Scenario> {
    let surges = rng.chance(0.5);
    let allowance = |rng: &mut SeededRng| {
        let amount = rng.one_of([json!(1), json!(2), json!("10%"), json!("50%")]);
        if surges { rolling(0, amount) } else { rolling(amount, 0) }
    };
    let everywhere = json!({ "template": {
        "metadata": { "labels": { "nodes": "alike" } },
        "spec": { "tolerations": [{ "operator": "Exists" }] },
    } });
    let mut moves = beginning([everywhere, allowance(rng), min_ready(rng)]);
    moves.push(change(edition(1)));
    for _ in 0..MOVES / 2 {
        moves.push(steps().on(pods(APP).terminating(), remove()));
        let new = pods(APP).label("controller-revision-hash", "h2");
        moves.push(match rng.below(10) {
            0..=3 => steps().on(new.pending(), start().ago(rng.one_of([0, HOUR, HOUR]))),
            4..=6 => steps().on(new.pending().first(1), start().ago(HOUR)),
            7 => steps().on(new.ready(), unready()),
            8 => steps().on(new.running(), ready().ago(HOUR)),
            _ => change(allowance(rng)),
        });
    }
    moves
}

fn all_at_once(rng: &mut SeededRng) -> Vec<Scenario> {
    let history = json!({ "revisionHistoryLimit": rng.one_of([0, 10, 10]) });
    let mut moves = beginning([strategy(rng), placement(rng), min_ready(rng), history]);
    for _ in 0..MOVES {
        moves.push(match rng.below(20) {
            0..=3 => change(edition(rng.below(3))),
            4..=6 => change(placement(rng)),
            7 => change(strategy(rng)),
            8 => change(min_ready(rng)),
            _ => change_pods(rng),
        });
    }
    moves
}

fn min_ready(rng: &mut SeededRng) -> Value {
    json!({ "minReadySeconds": rng.one_of([0, 1800]) })
}

fn strategy(rng: &mut SeededRng) -> Value {
    let on_delete = json!({ "updateStrategy": { "type": "OnDelete", "rollingUpdate": null } });
    rng.one_of([rolling(10, 0), rolling(10, 0), rolling(0, 10), rolling(0, 10), on_delete])
}

/// Always takes the Nodes of zone `a`, or `b1`.
fn placement(rng: &mut SeededRng) -> Value {
    let term = |operator: &str, zones: &[&str]| json!({ "matchExpressions": [{ "key": ZONE, "operator": operator, "values": zones }] });
    let by_name = json!({ "matchFields": [{ "key": "metadata.name", "operator": "NotIn", "values": ["a2"] }] });
    let terms =
        [json!([term("NotIn", &["c"])]), json!([term("In", &["a", "b"]), term("DoesNotExist", &[])]), json!([by_name])];
    let required =
        json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": rng.one_of(terms) } });
    let tolerations = [
        Value::Null,
        json!([{ "operator": "Exists" }]),
        json!([{ "operator": "Exists", "effect": "NoSchedule" }]),
        json!([{ "key": "dedicated", "value": rng.one_of(["gpu", "disk"]) }]),
    ];
    json!({ "template": { "spec": {
        "nodeSelector": rng.one_of([None, None, None, Some("a"), Some("b")]).map(|zone| json!({ ZONE: zone })),
        "affinity": rng.chance(0.4).then(|| json!({ "nodeAffinity": required })),
        "tolerations": rng.one_of(tolerations),
    } } })
}

fn change_pods(rng: &mut SeededRng) -> Scenario {
    let (all, one) = (pods(APP), rng.below(12));
    let label = |app: &str| edit(json!({ "metadata": { "labels": { "app": app } } }));
    let (pick, act) = match rng.below(16) {
        0..=3 => (all.pending(), start().ago(rng.one_of([0, HOUR, HOUR]))),
        4 => (all.pending().nth(one), start().ago(HOUR)),
        5..=7 => (all.terminating(), remove()),
        8..=9 => (all.ready().nth(one), unready()),
        10 => (all.running().nth(one), ready().ago(HOUR)),
        11..=12 => (all.running().nth(one), rng.one_of([fail(1), fail(1), succeed()])),
        13 => (all.active().nth(one), rng.one_of([delete(), remove()])),
        14 => (all.active().nth(one), label("stray")),
        _ => (pods("stray").nth(one), label(APP)),
    };
    // Both managers may be waiting out a back-off.
    steps().on(pick, act).expect_pods(pods(APP).finished(), 0)
}
