//! One slice that admission denies holds up no other.

use trimtab_plugin_common::fixtures::{But, ago, ready};
use trimtab_sdk::prelude::*;

use crate::world::{CREATE, World, pod};

const FIRST: &str = "merge-patch EndpointSlice default/s1";

#[test]
fn a_denied_create_goes_behind_the_others() {
    let mut world = World::new(100, "a");
    world.edit(json!({"spec": {"ipFamilies": ["IPv4", "IPv6"]}}));
    let planned = world.plan_after_denying(2, |action| action.body["addressType"] == "IPv4");
    assert_eq!(planned.action(CREATE).body["addressType"], "IPv6");
}

#[test]
fn an_update_waits_for_a_denied_create_only_if_an_endpoint_moves_there() {
    let serving = |port| json!({"spec": {"containers": [{"ports": [{"name": "http", "protocol": "TCP", "containerPort": port}]}]}});
    let mut world = World::new(2, "");
    world.pods = vec![pod(1, "a").but(serving(1)), pod(2, "a").but(serving(1))];
    world.edit(json!({"spec": {"ports": [{"protocol": "TCP", "targetPort": "http"}]}})).settle();
    let awaited = |world: &World| world.plan_after_denying(1, |it| it.summary == CREATE).action(FIRST).after.clone();

    world.pods[0] = world.pods[0].take().but(ready(false, ago(1)));
    world.pods.push(pod(3, "a").but(serving(1)));
    assert!(awaited(&world).is_empty());
    world.pods.truncate(1);
    world.pods.push(pod(2, "a").but(serving(2)));
    assert_eq!(awaited(&world), [0]);
}

#[test]
fn a_slice_that_may_not_be_updated_takes_no_newcomer_and_keeps_no_other_slice_alive() {
    let mut world = World::new(2, "aaa");
    world.settle();
    world.pods = vec![pod(1, "a"), pod(4, "a")];
    let planned = world.plan_after_denying(1, |action| action.summary == FIRST);
    assert!(planned.action("delete EndpointSlice default/s2").after.is_empty());
    let planned = world.plan_after_denying(2, |action| action.summary == FIRST);
    let other = planned.action("merge-patch EndpointSlice default/s2");
    assert_eq!(other.body["endpoints"][0]["targetRef"]["name"], "p004");
}
