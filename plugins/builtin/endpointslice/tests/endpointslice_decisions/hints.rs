//! Traffic distribution and topology hints.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, ready};
use trimtab_sdk::prelude::*;

use crate::world::{CREATE, World, list, node, pod};

const ENABLED: &str = "event TopologyAwareHintsEnabled";
const DISABLED: &str = "warning TopologyAwareHintsDisabled";

fn mode(value: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {"service.kubernetes.io/topology-mode": value.into()}}})
}

fn auto(size: usize, homes: &str) -> World {
    let mut world = World::new(size, homes);
    world.edit(mode("Auto"));
    world
}

/// The zone that each endpoint serves, or a dash.
fn served(world: &World) -> String {
    list(&world.each("/hints/forZones/0/name")).iter().map(|zone| zone.as_str().unwrap_or("-")).collect()
}

#[test]
fn traffic_distribution_hints_ready_endpoints_at_home() {
    let mut world = World::new(100, "ab");
    world.pods.push(pod(3, "a").but(ready(false, ago(1))));
    for (value, zones, nodes) in [
        ("PreferClose", "ab-", json!([null, null, null])),
        ("PreferSameNode", "ab-", json!(["a", "b", null])),
        ("PreferSameZone", "ab-", json!([null, null, null])),
        ("PreferTheMoon", "---", json!([null, null, null])),
    ] {
        world.edit(json!({"spec": {"trafficDistribution": value}})).settle();
        assert_eq!((served(&world).as_str(), world.each("/hints/forNodes/0/name")), (zones, nodes), "{value}");
    }
}

#[test]
fn auto_lends_endpoints_in_proportion_to_cpu() {
    for (cpus, zones) in [(["4", "4000m"], "bbbbaaaa"), (["3", "1"], "bbaaaaaa"), (["1k", "3e3"], "bbbbbbaa")] {
        let mut world = auto(100, "aaaaaaaa");
        world.nodes = vec![node("a", cpus[0]), node("b", cpus[1])];
        assert_eq!(world.settle(), [CREATE, ENABLED]);
        assert_eq!(served(&world), zones, "{cpus:?}");
    }
}

#[test]
fn auto_ignores_nodes_that_take_no_traffic() {
    let mut world = auto(100, "ab");
    let role = |role: &str| json!({"metadata": {"labels": {format!("node-role.kubernetes.io/{role}"): ""}}});
    let down = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}});
    world.nodes.extend([node("c", "4").but(role("master")), node("d", "4").but(role("control-plane"))]);
    world.nodes.push(node("e", "4").but(down));
    world.settle();
    assert_eq!(served(&world), "ab");
}

#[test]
fn auto_withdraws_hints_that_would_be_unsafe() {
    let spoilers: [fn(&mut World); 6] = [
        |world| world.nodes.push(node("c", "0")),
        |world| world.nodes.push(node("c", "1").but(json!({"metadata": {"labels": null}}))),
        |world| world.nodes[1]["metadata"]["labels"]["topology.kubernetes.io/zone"] = "a".into(),
        |world| world.pods.truncate(1),
        |world| world.pods.truncate(3),
        |world| {
            world.edit(json!({"spec": {"publishNotReadyAddresses": true}}));
            world.pods[0] = pod(1, "gone");
        },
    ];
    for spoil in spoilers {
        let mut world = auto(100, "abab");
        world.settle();
        spoil(&mut world);
        assert_eq!(world.settle(), ["merge-patch s1", DISABLED]);
        assert_eq!(served(&world).replace('-', ""), "");
    }
}

#[test]
fn the_older_annotation_wins_and_leaving_auto_is_reported() {
    let mut world = auto(100, "aa");
    world.edit(json!({"spec": {"trafficDistribution": "PreferClose"}})).settle();
    assert_eq!(served(&world), "ba");
    world.edit(json!({"metadata": {"annotations": {"service.kubernetes.io/topology-aware-hints": "Disabled"}}}));
    assert_eq!(world.settle(), ["merge-patch s1", DISABLED]);
    assert_eq!(served(&world), "aa");
}

#[test]
fn auto_keeps_another_writers_choice_of_whom_to_lend() {
    let mut world = auto(100, "aaab");
    world.settle();
    assert_eq!(served(&world), "baab");
    for (at, zone) in [(0, "a"), (2, "b")] {
        world.slices[0]["endpoints"][at]["hints"]["forZones"][0]["name"] = zone.into();
    }
    assert_eq!(world.settle(), [""; 0]);
}

#[test]
fn auto_rebalances_when_the_nodes_change() {
    let mut world = auto(2, "aaaabbbb");
    world.settle();
    world.nodes[0] = node("a", "12");
    assert_eq!(world.settle(), ["merge-patch s3"]);
    assert_eq!(served(&world), "aaaaaabb");
}

#[test]
fn any_sequence_of_changes_settles_in_one_plan_with_each_pod_listed_once() {
    let mut state = 7_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut world = auto(4, "abcabcabcabc");
    world.nodes.push(node("c", "4"));
    for number in 100..250 {
        let (at, zone) = (below(world.pods.len()), below(3));
        let name = ["a", "b", "c"][zone];
        match below(5) {
            0 => world.nodes[zone] = node(name, &(1 + below(8)).to_string()),
            1 => world.nodes[zone]["status"]["conditions"][0]["status"] = ["True", "False"][below(2)].into(),
            2 => world.pods[at] = world.pods[at].take().but(ready(below(3) > 0, ago(1))),
            3 if world.pods.len() > 8 => drop(world.pods.remove(at)),
            _ => world.pods.push(pod(number, name)),
        }
        world.settle();
        let mut listed = list(&world.each("/targetRef/name")).to_vec();
        listed.sort_by_key(Value::to_string);
        assert!(listed.iter().eq(world.pods.iter().map(|pod| &pod["metadata"]["name"])), "step {number}");
        assert!(world.sizes().iter().all(|size| (1..=4).contains(size)), "step {number}");
    }
}
