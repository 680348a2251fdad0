//! Which slices are written.

use trimtab_plugin_common::fixtures::{But, ago, deleting, ready};
use trimtab_sdk::prelude::*;

use crate::world::{CREATE, World, pod};

/// Slices of five that hold four, three and two endpoints.
fn uneven() -> World {
    let mut world = World::new(5, &"a".repeat(12));
    world.settle();
    assert_eq!(world.sizes(), [5, 5, 2]);
    world.pods.drain(4..7);
    assert_eq!(world.settle(), ["merge-patch s1", "merge-patch s2"]);
    assert_eq!(world.sizes(), [4, 3, 2]);
    world
}

#[test]
fn newcomers_go_to_the_tightest_slice_that_takes_them_all() {
    for (count, sizes) in [(1, &[5, 3, 2][..]), (2, &[4, 5, 2]), (4, &[4, 3, 2, 4]), (8, &[4, 3, 5, 5])] {
        let mut world = uneven();
        world.pods.extend((0..count).map(|number| pod(100 + number, "a")));
        world.settle();
        assert_eq!(world.sizes(), sizes);
    }
}

#[test]
fn newcomers_prefer_a_slice_that_is_written_anyway() {
    let mut world = uneven();
    world.pods[8] = pod(12, "a").but(ready(false, ago(1)));
    world.pods.push(pod(100, "a"));
    assert_eq!(world.settle(), ["merge-patch s3"]);
}

#[test]
fn the_order_of_ports_and_endpoints_is_no_reason_to_write() {
    let mut world = uneven();
    let port = |name, number| json!({"name": name, "protocol": "TCP", "targetPort": number});
    world.edit(json!({"spec": {"ports": [port("a", 1), port("b", 2)]}})).settle();
    for list in ["ports", "endpoints"] {
        world.slices[1][list].as_array_mut().unwrap().reverse();
    }
    assert_eq!(world.settle(), [""; 0]);
}

#[test]
fn the_last_slice_becomes_the_placeholder_and_back() {
    let mut world = World::new(2, "aaa");
    world.settle();
    let pods = std::mem::take(&mut world.pods);
    assert_eq!(world.settle(), ["merge-patch s2", "delete s1"]);
    assert_eq!((world.sizes(), &world.slices[0]["ports"]), (vec![0], &json!([])));
    world.pods = pods;
    assert_eq!(world.plan().action("merge-patch").after, [0]);
    assert_eq!(world.settle(), [CREATE, "merge-patch s2"]);
}

#[test]
fn pods_are_grouped_by_the_ports_that_they_resolve() {
    let mut world = World::new(100, "a");
    let serving = |port| json!({"spec": {"containers": [{"ports": [{"name": "http", "protocol": "TCP", "containerPort": port}]}]}});
    world.pods.extend([pod(2, "a").but(serving(1)), pod(3, "a").but(serving(2)), pod(4, "a").but(serving(1))]);
    world.edit(json!({"spec": {"ports": [{"protocol": "TCP", "targetPort": "http"}]}})).settle();
    let ports: Vec<_> = world.slices.iter().map(|slice| slice["ports"][0]["port"].as_u64()).collect();
    assert_eq!((ports, world.sizes()), (vec![None, Some(1), Some(2)], vec![1, 2, 1]));
}

#[test]
fn a_duplicate_is_dropped() {
    let mut world = World::new(100, "ab");
    world.settle();
    world.slices.push(world.slices[0].clone().but(json!({"metadata": {"name": "s9"}})));
    assert_eq!(world.settle(), ["delete s9"]);
}

#[test]
fn the_slice_of_a_namesake_goes_only_after_its_replacement_exists() {
    let mut world = World::new(100, "a");
    world.settle();
    world.edit(json!({"metadata": {"uid": "new"}}));
    assert_eq!(world.plan().action("delete").after, [0]);
    assert_eq!(world.settle(), [CREATE, "delete s1"]);
}

#[test]
fn slices_that_are_foreign_or_being_deleted_are_disregarded() {
    for patch in [deleting(), json!({"metadata": {"labels": {"endpointslice.kubernetes.io/managed-by": "mesh"}}})] {
        let mut world = World::new(100, "a");
        world.settle();
        world.slices[0] = world.slices[0].take().but(patch);
        assert_eq!(world.settle(), [CREATE]);
    }
}

#[test]
fn a_service_that_is_being_deleted_gets_updates_but_no_new_slice() {
    let mut world = World::new(2, "a");
    world.settle();
    world.pods = vec![pod(2, "a"), pod(3, "a"), pod(4, "a"), pod(5, "a")];
    assert_eq!(world.edit(deleting()).settle(), ["merge-patch s1"]);
}

#[test]
fn a_plan_is_bounded() {
    assert_eq!(World::new(1, &"a".repeat(501)).plan().summary().len(), 500);
}
