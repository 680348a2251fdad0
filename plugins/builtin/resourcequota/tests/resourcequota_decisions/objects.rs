//! What Services, claims and objects of any other kind use.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, pod};
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Scenario;

use crate::fixtures::{NOTHING, assert_usage, first_figures, object, quota, run, selecting, written};

const WIDGET: Kind = Kind::new("example.com/v1", "Widget");
const WIDGETS: &str = "count/widgets.example.com";
const GPUS: &str = "gpu.deviceclass.resource.k8s.io/devices";

fn claim(name: &str, size: &str, class: &str) -> Value {
    let spec = json!({"storageClassName": class, "resources": {"requests": {"storage": size}}});
    object("v1", "PersistentVolumeClaim", name).but(json!({"spec": spec}))
}

fn widgets() -> Scenario {
    Scenario::new()
        .serving(WIDGET, "widgets", true)
        .with_all(["a", "b"].map(|name| object("example.com/v1", "Widget", name)))
}

#[test]
fn services_count_their_load_balancers_and_node_ports() {
    let service = |name: &str, spec: Value| {
        let ports = json!({"ports": [{"port": 80, "nodePort": 30080}, {"port": 81}]});
        object("v1", "Service", name).but(json!({"spec": ports.but(spec)}))
    };
    let scenario = Scenario::new().with_all([
        service("a", json!({"type": "ClusterIP"})),
        service("b", json!({"type": "NodePort", "ports": [{"port": 80}, {"port": 81}]})),
        service("c", json!({"type": "LoadBalancer"})),
        service("d", json!({"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false})),
    ]);
    let expected =
        json!({"services": "4", "count/services": "4", "services.loadbalancers": "2", "services.nodeports": "5"});
    assert_usage(&scenario, expected);
}

#[test]
fn claims_count_in_all_and_by_storage_class() {
    let annotated = json!({"metadata": {"annotations": {"volume.beta.kubernetes.io/storage-class": "gold"}}});
    let scenario = Scenario::new().with_all([
        claim("a", "1Gi", "gold").but(json!({"status": {"allocatedResources": {"storage": "2Gi"}}})),
        claim("b", "4Gi", "silver").but(annotated),
        claim("c", "8Gi", "").but(json!({"status": {"allocatedResources": {"storage": "1Gi"}}})),
    ]);
    let expected = json!({
        "persistentvolumeclaims": "3",
        "count/persistentvolumeclaims": "3",
        "requests.storage": "14Gi",
        "gold.storageclass.storage.k8s.io/requests.storage": "6Gi",
        "gold.storageclass.storage.k8s.io/persistentvolumeclaims": "2",
        "silver.storageclass.storage.k8s.io/requests.storage": "0",
    });
    assert_usage(&scenario, expected);
}

#[test]
fn each_claim_is_rounded_up_to_bytes() {
    let scenario = Scenario::new().with_all(["a", "b"].map(|name| claim(name, "1100m", "")));
    assert_usage(&scenario, json!({"requests.storage": "4"}));
}

#[test]
fn a_claim_is_in_the_scope_of_each_attributes_class_that_it_names() {
    let changing = json!({
        "spec": {"volumeAttributesClassName": "fast"},
        "status": {
            "currentVolumeAttributesClassName": "slow",
            "modifyVolumeStatus": {"targetVolumeAttributesClassName": "medium"},
        },
    });
    let scenario = Scenario::new().with_all([claim("a", "1Gi", "").but(changing), claim("b", "2Gi", "")]);
    for (spec, size) in [
        (selecting("VolumeAttributesClass", "In", &["fast"]), "1Gi"),
        (selecting("VolumeAttributesClass", "In", &["medium"]), "1Gi"),
        (selecting("VolumeAttributesClass", "In", &["slow"]), "1Gi"),
        (selecting("VolumeAttributesClass", "NotIn", &["slow"]), "3Gi"),
        (selecting("VolumeAttributesClass", "DoesNotExist", &[]), "2Gi"),
        (selecting("PriorityClass", "DoesNotExist", &[]), "0"),
    ] {
        assert_eq!(first_figures(&scenario, &["requests.storage"], spec.clone())["requests.storage"], size, "{spec}");
    }
}

#[test]
fn devices_count_by_class_and_by_the_largest_alternative() {
    let exact =
        |class: &str, count: u32| json!({"deviceClassName": class, "allocationMode": "ExactCount", "count": count});
    let requests = json!([
        {"exactly": exact("gpu", 2)},
        {"exactly": {"deviceClassName": "nic", "allocationMode": "All"}},
        {"firstAvailable": [exact("gpu", 1), exact("gpu", 4), exact("nic", 1)]},
    ]);
    let scenario =
        Scenario::new().serving(Kind::new("resource.k8s.io/v1", "ResourceClaim"), "resourceclaims", true).with(
            object("resource.k8s.io/v1", "ResourceClaim", "a")
                .but(json!({"spec": {"devices": {"requests": requests}}})),
        );
    let expected = json!({
        GPUS: "6", "nic.deviceclass.resource.k8s.io/devices": "33", "count/resourceclaims.resource.k8s.io": "1",
    });
    assert_usage(&scenario, expected);
}

#[test]
fn objects_of_any_kind_are_counted() {
    let scenario = widgets()
        .serving(Kind::new("v1", "Secret"), "secrets", true)
        .serving(Kind::new("a.io/v1", "Widget"), "widgets", true)
        .with_all(["Secret", "ConfigMap"].map(|kind| object("v1", kind, "a")));
    let expected = json!({
        WIDGETS: "2", "count/widgets.a.io": "0", "secrets": "1", "count/secrets": "1", "configmaps": "1",
        "resourcequotas": "1", "replicationcontrollers": "0",
    });
    assert_usage(&scenario, expected);
}

#[test]
fn other_kinds_are_in_no_scope() {
    assert_eq!(first_figures(&widgets(), &[WIDGETS], json!({"scopes": ["NotTerminating"]})), json!({WIDGETS: "0"}));
}

#[test]
fn a_name_that_cannot_be_counted_gets_no_figure() {
    let read_only = json!({
        "apiVersion": "trimtab.dev/v1alpha1", "kind": "APIResource", "metadata": {"name": "Gauge.v1.a.io"},
        "group": "a.io", "version": "v1", "resourceKind": "Gauge", "resource": "gauges", "namespaced": true,
        "verbs": ["get", "list", "watch"], "preferred": true,
    });
    let scenario = Scenario::new()
        .serving(Kind::new("v1", "Event"), "events", true)
        .serving(Kind::new("events.k8s.io/v1", "Event"), "events", true)
        .serving(Kind::new("v1", "Node"), "nodes", false)
        .with(read_only);
    let names = [
        "pods",
        WIDGETS,
        GPUS,
        "count/events",
        "count/events.events.k8s.io",
        "count/nodes",
        "count/gauges.a.io",
        "limits.a.io/gpu",
        "requests.kubernetes.io/battery",
    ];
    assert_eq!(first_figures(&scenario, &names, json!({})), json!({"pods": "0"}));
}

#[test]
fn an_unreadable_kind_keeps_its_figure_and_holds_up_no_other() {
    let quota = quota(&["pods", WIDGETS], json!({"pods": "0", WIDGETS: "1"}));
    assert_eq!(written(&run(&widgets().unreadable(WIDGET).with(quota).with(pod("a")))), json!({"pods": "1"}));
}

#[test]
fn a_kind_that_discovery_lacks_keeps_its_figure_only_while_its_group_is_stale() {
    let with_group = |stale: bool| {
        Scenario::new().with(quota(&[WIDGETS], json!({WIDGETS: "1"}))).with(json!({
            "apiVersion": "trimtab.dev/v1alpha1", "kind": "APIGroupVersion", "metadata": {"name": "v1.example.com"},
            "group": "example.com", "version": "v1", "stale": stale,
        }))
    };
    assert_eq!(run(&with_group(true)).summary(), NOTHING);
    assert_eq!(written(&run(&with_group(false))), json!({WIDGETS: null}));
}
