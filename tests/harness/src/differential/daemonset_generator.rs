//! Random moves on a DaemonSet.
//!
//! Upstream updates Nodes in any order. So a sequence either allows all Nodes to be updated at once, or follows a
//! single update in steps, with the Nodes' names hidden and its old Pods kept alike. The history is kept whole or not
//! at all, since which revision goes first depends on when upstream looks.

use serde_json::{Value, json};
use trimtab_local::kinds::DAEMON_SET;

use super::sequence::{Dice, steps};
use super::{Scenario, delete, edit, fail, pods, ready, remove, start, succeed, unready};
use crate::workloads::{daemon_set, edition, rolling, with};

const APP: &str = "agent";
const MOVES: usize = 12;
const HOUR: u32 = 3600;
const ZONE: &str = "topology.kubernetes.io/zone";

pub(super) fn moves(dice: &mut Dice) -> Vec<Scenario> {
    if dice.chance(0.3) { in_steps(dice) } else { all_at_once(dice) }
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

fn in_steps(dice: &mut Dice) -> Vec<Scenario> {
    let surges = dice.chance(0.5);
    let allowance = |dice: &mut Dice| {
        let amount = dice.one_of([json!(1), json!(2), json!("10%"), json!("50%")]);
        if surges { rolling(0, amount) } else { rolling(amount, 0) }
    };
    let everywhere = json!({ "template": {
        "metadata": { "labels": { "nodes": "alike" } },
        "spec": { "tolerations": [{ "operator": "Exists" }] },
    } });
    let mut moves = beginning([everywhere, allowance(dice), min_ready(dice)]);
    moves.push(change(edition(1)));
    for _ in 0..MOVES / 2 {
        moves.push(steps().on(pods(APP).terminating(), remove()));
        let new = pods(APP).label("controller-revision-hash", "h2");
        moves.push(match dice.below(10) {
            0..=3 => steps().on(new.pending(), start().ago(dice.one_of([0, HOUR, HOUR]))),
            4..=6 => steps().on(new.pending().first(1), start().ago(HOUR)),
            7 => steps().on(new.ready(), unready()),
            8 => steps().on(new.running(), ready().ago(HOUR)),
            _ => change(allowance(dice)),
        });
    }
    moves
}

fn all_at_once(dice: &mut Dice) -> Vec<Scenario> {
    let history = json!({ "revisionHistoryLimit": dice.one_of([0, 10, 10]) });
    let mut moves = beginning([strategy(dice), placement(dice), min_ready(dice), history]);
    for _ in 0..MOVES {
        moves.push(match dice.below(20) {
            0..=3 => change(edition(dice.below(3))),
            4..=6 => change(placement(dice)),
            7 => change(strategy(dice)),
            8 => change(min_ready(dice)),
            _ => change_pods(dice),
        });
    }
    moves
}

fn min_ready(dice: &mut Dice) -> Value {
    json!({ "minReadySeconds": dice.one_of([0, 1800]) })
}

fn strategy(dice: &mut Dice) -> Value {
    let on_delete = json!({ "updateStrategy": { "type": "OnDelete", "rollingUpdate": null } });
    dice.one_of([rolling(10, 0), rolling(10, 0), rolling(0, 10), rolling(0, 10), on_delete])
}

/// Always takes the Nodes of zone `a`, or `b1`.
fn placement(dice: &mut Dice) -> Value {
    let term = |operator: &str, zones: &[&str]| json!({ "matchExpressions": [{ "key": ZONE, "operator": operator, "values": zones }] });
    let by_name = json!({ "matchFields": [{ "key": "metadata.name", "operator": "NotIn", "values": ["a2"] }] });
    let terms =
        [json!([term("NotIn", &["c"])]), json!([term("In", &["a", "b"]), term("DoesNotExist", &[])]), json!([by_name])];
    let required =
        json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": dice.one_of(terms) } });
    let tolerations = [
        Value::Null,
        json!([{ "operator": "Exists" }]),
        json!([{ "operator": "Exists", "effect": "NoSchedule" }]),
        json!([{ "key": "dedicated", "value": dice.one_of(["gpu", "disk"]) }]),
    ];
    json!({ "template": { "spec": {
        "nodeSelector": dice.one_of([None, None, None, Some("a"), Some("b")]).map(|zone| json!({ ZONE: zone })),
        "affinity": dice.chance(0.4).then(|| json!({ "nodeAffinity": required })),
        "tolerations": dice.one_of(tolerations),
    } } })
}

fn change_pods(dice: &mut Dice) -> Scenario {
    let (all, one) = (pods(APP), dice.below(12));
    let label = |app: &str| edit(json!({ "metadata": { "labels": { "app": app } } }));
    let (pick, act) = match dice.below(16) {
        0..=3 => (all.pending(), start().ago(dice.one_of([0, HOUR, HOUR]))),
        4 => (all.pending().nth(one), start().ago(HOUR)),
        5..=7 => (all.terminating(), remove()),
        8..=9 => (all.ready().nth(one), unready()),
        10 => (all.running().nth(one), ready().ago(HOUR)),
        11..=12 => (all.running().nth(one), dice.one_of([fail(1), fail(1), succeed()])),
        13 => (all.active().nth(one), dice.one_of([delete(), remove()])),
        14 => (all.active().nth(one), label("stray")),
        _ => (pods("stray").nth(one), label(APP)),
    };
    // Both managers may be waiting out a back-off.
    steps().on(pick, act).expect_pods(pods(APP).finished(), 0)
}
