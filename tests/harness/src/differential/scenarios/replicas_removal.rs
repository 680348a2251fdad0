//! Which Pods a scale-down takes. Each scenario sets its rule against the rules that follow it.

use super::prelude::*;
use super::replicas::Owner;

const FEATURE: &str = "scale-down order";

pub fn scenarios(set: Owner, controller: Owner) -> Vec<Scenario> {
    let of_sets = [by_state, by_cost, by_crowding, ignoring_crowding, by_time_ready, by_restarts, by_age];
    let of_controllers = [by_state, ignoring_siblings];
    of_sets
        .map(|scenario| scenario(set))
        .into_iter()
        .chain(of_controllers.map(|scenario| scenario(controller)))
        .collect()
}

/// Makes a Pod in each of these states, and scales down until only the last is left. They must go in order.
fn go_in_order(scenario: Scenario, owner: Owner, object: Value, template: Value, states: Vec<Act>) -> Scenario {
    let count = states.len();
    let mut scenario = scenario.create_pods(count as u32, template);
    for (number, state) in states.into_iter().enumerate() {
        scenario = scenario.and().on(pod_named(&format!("p-{number}")), state);
    }
    scenario = scenario.create(owner.kind, with(object, json!({ "spec": { "replicas": count } })));
    (1..count).fold(scenario, |scenario, gone| {
        (scenario.patch_spec(owner.kind, "web", json!({ "replicas": count - gone })))
            .expect_pods(pod_named(&format!("p-{}", gone - 1)).active(), 0)
            .expect_pods(pods("web").active(), count - gone)
    })
}

fn plain(owner: Owner, name: &str, states: Vec<Act>) -> Scenario {
    go_in_order(owner.scenario(name, FEATURE), owner, owner.web(0), pod("p", "web"), states)
}

fn costing(act: Act, cost: i32) -> Act {
    act.edit(
        json!({ "metadata": { "annotations": { "controller.kubernetes.io/pod-deletion-cost": cost.to_string() } } }),
    )
}

fn by_state(owner: Owner) -> Scenario {
    let unknown = bind("a1").status(json!({ "phase": "Unknown" }));
    let states = [Act::default(), bind("a1"), unknown, start().unready(), start()];
    plain(owner, "removes-by-state", states.into_iter().zip(1..).map(|(state, place)| costing(state, -place)).collect())
}

fn by_cost(owner: Owner) -> Scenario {
    let states =
        vec![costing(start().ago(90_000), -5), start().ago(9000), costing(start().ago(900), 9), costing(start(), 10)];
    plain(owner, "removes-by-cost", states)
}

/// Has a sibling under the same parent, whose two Pods crowd the Node `b1`.
fn beside_a_sibling(owner: Owner, name: &str, states: Vec<Act>) -> Scenario {
    let parent =
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "app", "uid": "1", "controller": true });
    let child =
        |name, replicas| with((owner.object)(name, replicas), json!({ "metadata": { "ownerReferences": [parent] } }));
    let scenario =
        (owner.scenario(name, FEATURE).create(owner.kind, child("sibling", 2))).on(pods("sibling"), start().on("b1"));
    go_in_order(scenario, owner, child("web", 0), pod("p", "web"), states)
}

fn by_crowding(owner: Owner) -> Scenario {
    beside_a_sibling(owner, "removes-from-crowded-nodes", vec![start().on("b1").ago(9000), start()])
}

fn ignoring_siblings(owner: Owner) -> Scenario {
    beside_a_sibling(owner, "ignores-crowding", vec![start(), start().on("b1").ago(9000)])
}

fn ignoring_crowding(owner: Owner) -> Scenario {
    let states = vec![start(), start().on("b1").ago(9000), start().on("b1").ago(90_000)];
    plain(owner, "ignores-crowding-without-a-parent", states)
}

fn by_time_ready(owner: Owner) -> Scenario {
    let timeless = json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] });
    let states = vec![bind("a1").status(timeless), start().ago(900).restarts(1), start().ago(9000).restarts(2)];
    plain(owner, "removes-by-time-ready", states)
}

fn by_restarts(owner: Owner) -> Scenario {
    let init = [
        json!({ "name": "once", "image": "none" }),
        json!({ "name": "side", "image": "none", "restartPolicy": "Always" }),
    ];
    let restarted = |main, once: u32, side: u32| {
        let status = |name, count| json!({ "name": name, "image": "none", "imageID": "", "restartCount": count });
        start()
            .unready()
            .restarts(main)
            .status(json!({ "initContainerStatuses": [status("once", once), status("side", side)] }))
    };
    let template = with(pod("p", "web"), json!({ "spec": { "initContainers": init } }));
    let states = vec![restarted(2, 0, 0), restarted(1, 0, 5), restarted(1, 9, 4)];
    go_in_order(owner.scenario("removes-by-restarts", FEATURE), owner, owner.web(0), template, states)
}

fn by_age(owner: Owner) -> Scenario {
    (owner.scenario("removes-the-youngest", FEATURE).create(owner.kind, owner.web(1)))
        .wait(20)
        .create(POD, pod("young", "web"))
        .expect_pods(pod_named("young"), 0)
        .expect_count(POD, 1)
}
