//! What slices say about a Service and its Pods.

use trimtab_plugin_common::fixtures::{But, ago, controlled_by, deleting, ready};
use trimtab_plugin_common::trigger_time::ANNOTATION;
use trimtab_plugin_endpointslice::EndpointSlices;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Scenario;

use crate::world::{CREATE, World, node, pod};

#[test]
fn a_new_slice_belongs_to_its_service_and_describes_its_pods() {
    let mut world = World::new(100, "a");
    world.edit(json!({"metadata": {"labels": {"team": "a", "kubernetes.io/service-name": "other"}}}));
    let labels = json!({
        "team": "a",
        "kubernetes.io/service-name": "web",
        "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
    });
    let slice = json!({
        "metadata": {"generateName": "web-", "labels": labels, "annotations": {ANNOTATION: ago(7200)}},
        "addressType": "IPv4",
        "ports": [{"port": 8080, "protocol": "TCP"}],
        "endpoints": [{
            "addresses": ["10.0.0.1"], "nodeName": "a", "zone": "a",
            "conditions": {"ready": true, "serving": true, "terminating": false},
            "targetRef": {"kind": "Pod", "namespace": "default", "name": "p001", "uid": "p001-uid"},
        }],
    });
    assert_eq!(world.plan().action(CREATE).body, slice.but(controlled_by(&world.service)));
}

#[test]
fn conditions_follow_readiness_and_deletion() {
    let mut world = World::new(100, "a");
    let ended = json!({"status": {"phase": "Failed"}});
    world.pods.extend([pod(2, "a").but(ready(false, ago(1))), pod(3, "a").but(deleting()), pod(4, "a").but(ended)]);
    world.settle();
    assert_eq!(world.each("/conditions/ready"), json!([true, false, false]));
    world.edit(json!({"spec": {"publishNotReadyAddresses": true}})).settle();
    assert_eq!(world.each("/conditions/ready"), json!([true, true, true]));
    assert_eq!(world.each("/conditions/serving"), json!([true, false, true]));
    assert_eq!(world.each("/conditions/terminating"), json!([false, false, true]));
}

#[test]
fn each_family_has_its_own_slices() {
    let mut world = World::new(100, "a");
    world.edit(json!({"spec": {"ipFamilies": ["IPv4", "IPv6"]}})).settle();
    assert_eq!(world.each("/addresses/0"), json!(["10.0.0.1", "fd00::1"]));
    assert_eq!(world.edit(json!({"spec": {"ipFamilies": ["IPv4"]}})).settle(), ["delete s2"]);
}

#[test]
fn a_pod_without_a_node_is_reported_once_and_joins_when_the_node_comes() {
    let mut world = World::new(100, "a");
    world.settle();
    world.pods.push(pod(2, "c"));
    assert_eq!(world.settle(), ["warning FailedToUpdateEndpointSlices"]);
    world.nodes.push(node("c", "1"));
    assert_eq!(world.settle(), ["merge-patch s1"]);
    assert_eq!(world.each("/zone"), json!(["a", "c"]));
}

#[test]
fn a_service_that_publishes_every_address_needs_no_nodes() {
    let mut world = World::new(100, "c");
    assert_eq!(world.edit(json!({"spec": {"publishNotReadyAddresses": true}})).settle(), [CREATE]);
    assert_eq!((world.each("/nodeName"), world.each("/zone")), (json!(["c"]), json!([null])));
}

#[test]
fn a_headless_service_without_ports_is_written_once() {
    let mut world = World::new(100, "ab");
    assert_eq!(world.edit(json!({"spec": {"clusterIP": "None", "ports": null}})).settle(), [CREATE]);
    assert_eq!(world.slices[0]["metadata"]["labels"]["service.kubernetes.io/headless"], "");
    world.slices[0]["ports"] = json!(null);
    assert_eq!(world.settle(), [""; 0]);
}

#[test]
fn an_update_carries_the_time_of_its_cause_and_keeps_foreign_annotations() {
    let mut world = World::new(100, "ab");
    world.settle();
    world.slices[0]["metadata"]["annotations"]["note"] = "mine".into();
    world.pods[0] = pod(1, "a").but(ready(false, ago(5)));
    world.settle();
    assert_eq!(world.slices[0]["metadata"]["annotations"], json!({"note": "mine", ANNOTATION: ago(5)}));
    world.edit(json!({"metadata": {"labels": {"team": "b"}}})).settle();
    assert_eq!(world.slices[0]["metadata"]["annotations"], json!({"note": "mine"}));
}

#[test]
fn slices_stay_when_the_service_stops_selecting() {
    for spec in [json!({"selector": null}), json!({"type": "ExternalName"})] {
        let mut world = World::new(100, "a");
        world.settle();
        world.pods.clear();
        assert_eq!(world.edit(json!({"spec": spec})).settle(), [""; 0]);
    }
}

#[test]
fn no_field_that_a_heartbeat_changes_is_read() {
    let manifest = Scenario::new().describe::<EndpointSlices>().unwrap();
    let nodes: Vec<_> = manifest["reads"].as_array().unwrap().iter().filter(|read| read["kind"] == "Node").collect();
    let fields = ["status.conditions[type=Ready].status", "status.allocatable.cpu"];
    assert_eq!(nodes, [&json!({"apiVersion": "v1", "kind": "Node", "fields": fields})]);
}

#[test]
fn only_an_auto_service_reads_nodes_that_its_pods_are_not_on() {
    let mut world = World::new(100, "a");
    // Reading this one fails the run.
    world.nodes.push(node("c", "1").but(json!({"status": {"allocatable": {"cpu": []}}})));
    assert_eq!(world.edit(json!({"spec": {"trafficDistribution": "PreferClose"}})).settle(), [CREATE]);
    world.edit(json!({"metadata": {"annotations": {"service.kubernetes.io/topology-mode": "Auto"}}}));
    assert!(matches!(world.verdict(), Verdict::Retry(why) if why.starts_with("Node c does not fit")));
}

#[test]
fn the_configuration_is_checked() {
    let describe = |config| Scenario::new().config(config).describe::<EndpointSlices>();
    assert_eq!(describe(json!({"batchMs": 250})).unwrap()["controllers"][0]["batchMs"], 250);
    for (size, valid) in [(0, false), (1, true), (1000, true), (1001, false)] {
        assert_eq!(describe(json!({"maxEndpointsPerSlice": size})).is_ok(), valid, "{size}");
    }
}

#[test]
fn leading_zeros_are_decimal_wherever_they_stand() {
    for (written, canonical) in [
        ("::ffff:010.9.0.3", "10.9.0.3"),
        ("0:0:0:0:0:0FFFF:0010.09.00.3", "10.9.0.3"),
        ("000fd00::00000a", "fd00::a"),
        ("64:ff9b::010.9.0.3", "64:ff9b::a09:3"),
    ] {
        let mut world = World::new(100, "");
        world.pods.push(pod(1, "a").but(json!({"status": {"podIPs": [{"ip": written}]}})));
        world.edit(json!({"spec": {"ipFamilies": ["IPv4", "IPv6"]}})).settle();
        assert_eq!(world.each("/addresses/0"), json!([canonical]), "{written}");
    }
}
