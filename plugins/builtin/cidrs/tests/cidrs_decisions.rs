//! What the controllers of address ranges decide.

use serde_json::Value;
use trimtab_plugin_cidrs::Cidrs;
use trimtab_plugin_common::fixtures::*;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Planned, Scenario};

fn node(name: &str, block: Option<&str>) -> Value {
    object("v1", "Node", name, json!({"spec": {"podCIDRs": block.map(|block| [block])}}))
}

fn allocator(config: Value) -> Scenario {
    scenario_of("node-ipam", json!({"allocate": true, "clusterCidr": "10.0.0.0/22"}).but(config))
}

fn given(planned: &Planned, node: &str) -> Value {
    planned.action(&format!("merge-patch Node {node}")).body["spec"]["podCIDR"].clone()
}

#[test]
fn blocks_avoid_other_nodes_and_the_services_and_run_out_with_an_event() {
    let cluster = allocator(json!({"serviceCidr": "10.0.2.128/25"})).with(node("old", Some("10.0.0.0/23")));
    let planned = cluster.with(node("a", None)).with(node("b", None)).reconcile::<Cidrs>("node-ipam");
    assert_eq!(planned.summary(), ["merge-patch Node a", "event CIDRNotAvailable"]);
    assert_eq!(given(&planned, "a"), "10.0.3.0/24");
}

#[test]
fn a_block_whose_write_may_yet_be_stored_goes_to_no_other_node() {
    let cluster = allocator(json!({"clusterCidr": "10.0.0.0/24"})).with(node("z", None));
    let again = cluster.clone().remembering(&cluster.reconcile::<Cidrs>("node-ipam")).with(node("a", None));
    let planned = again.reconcile::<Cidrs>("node-ipam");
    assert_eq!(planned.summary(), ["merge-patch Node z", "event CIDRNotAvailable"]);
}

#[test]
fn a_freed_block_is_reused_last() {
    let first = allocator(json!({})).with(node("a", None)).reconcile::<Cidrs>("node-ipam");
    let second = allocator(json!({})).remembering(&first).with(node("b", None)).reconcile::<Cidrs>("node-ipam");
    assert_eq!([given(&first, "a"), given(&second, "b")], ["10.0.0.0/24", "10.0.1.0/24"]);
}

#[test]
fn ranges_that_cannot_work_are_refused() {
    for (config, words) in [
        (json!({"clusterCidr": null}), "needs one range"),
        (json!({"clusterCidr": "10.0.0.0/16,10.1.0.0/16"}), "one of each IP family"),
        (json!({"clusterCidr": "10.0.0.0"}), "is no range"),
        (json!({"maskSize": 16}), "no blocks of /16"),
        (json!({"clusterCidr": "10.0.0.0/16,fd00::/48", "maskSize": 24}), "give each its mask size"),
        (json!({"allocator": "CloudAllocator"}), "only RangeAllocator"),
    ] {
        let refusal = allocator(config).describe::<Cidrs>().unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn two_ranges_that_are_deleted_together_do_not_vouch_for_each_other() {
    let range = |name| {
        let metadata =
            json!({"deletionTimestamp": ago(60), "finalizers": ["networking.k8s.io/service-cidr-finalizer"]});
        object(
            "networking.k8s.io/v1",
            "ServiceCIDR",
            name,
            json!({"metadata": metadata, "spec": {"cidrs": ["10.0.0.0/24"]}}),
        )
    };
    let cluster = scenario_of("service-cidr", json!({})).with(range("a")).with(range("b"));
    assert_eq!(cluster.reconcile::<Cidrs>("a").summary(), ["sync IPAddress,ServiceCIDR"]);
    let labels = json!({"metadata": {"labels": {"ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io"}}});
    let planned = cluster.with(object("networking.k8s.io/v1", "IPAddress", "10.0.0.7", labels)).reconcile::<Cidrs>("a");
    assert_eq!(
        planned.action("merge-patch ServiceCIDR a status").body["status"]["conditions"][0]["reason"],
        "Terminating"
    );
}
