//! What the Endpoints plugin decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, deleting, pod, ready};
use trimtab_plugin_endpoints::ServiceEndpoints;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Planned, Scenario};

const TRIGGER: &str = "endpoints.kubernetes.io/last-change-trigger-time";
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";
const PATCH: &str = "merge-patch Endpoints default/web";

fn service(spec: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": "default", "name": "web", "labels": {"team": "a"}, "creationTimestamp": ago(7200)},
        "spec": {
            "selector": {"app": "web"}, "clusterIP": "10.96.0.1", "ipFamilies": ["IPv4"],
            "ports": [{"port": 80, "protocol": "TCP", "targetPort": 8080}],
        },
    })
    .but(json!({"spec": spec}))
}

fn plain() -> Value {
    service(json!({}))
}

fn at(name: &str, ips: &[&str]) -> Value {
    pod(name).but(json!({"status": {"podIPs": ips.iter().map(|ip| json!({"ip": ip})).collect::<Vec<_>>()}}))
}

/// A Pod whose container names this port `http`.
fn serving(number: usize, port: u16) -> Value {
    let ports = json!([{"name": "http", "protocol": "TCP", "containerPort": port}]);
    at(&format!("p{number}"), &[&format!("10.0.{}.{}", number / 250, number % 250)])
        .but(json!({"spec": {"containers": [{"ports": ports}]}}))
}

fn named_ports() -> Value {
    service(json!({"ports": [{"name": "web", "protocol": "TCP", "targetPort": "http"}]}))
}

fn run(scenario: &Scenario) -> Planned {
    let planned = scenario.reconcile::<ServiceEndpoints>("default/web");
    assert_eq!(planned.verdict, Verdict::Done);
    planned
}

/// The Endpoints that the plugin would create.
fn created(scenario: &Scenario) -> Value {
    let identity =
        json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"namespace": "default", "name": "web"}});
    run(scenario).action("create Endpoints default/web").body.clone().but(identity)
}

fn each<'a>(list: &'a Value, member: &str) -> Vec<&'a Value> {
    list.as_array().into_iter().flatten().map(|entry| &entry[member]).collect()
}

/// Each subset as its port numbers, ready IPs and other IPs.
fn outline(objects: impl IntoIterator<Item = Value>) -> Value {
    let endpoints = created(&Scenario::new().with_all(objects));
    let subsets = endpoints["subsets"].as_array().unwrap().iter();
    subsets
        .map(|s| json!([each(&s["ports"], "port"), each(&s["addresses"], "ip"), each(&s["notReadyAddresses"], "ip")]))
        .collect()
}

fn sizes(endpoints: &Value, list: &str) -> Vec<usize> {
    each(&endpoints["subsets"], list).iter().map(|list| list.as_array().map_or(0, Vec::len)).collect()
}

#[test]
fn new_endpoints_name_their_pods_and_inherit_the_labels() {
    let named = |subdomain| json!({"spec": {"hostname": "h", "subdomain": subdomain}});
    let pods = [at("a", &["10.0.0.9"]).but(named("web")), at("b", &["10.0.0.10"]).but(named("other"))];
    let endpoints = created(&Scenario::new().with(plain()).with_all(pods));
    let target = |name| json!({"kind": "Pod", "namespace": "default", "name": name, "uid": format!("{name}-uid")});
    let addresses = json!([
        {"ip": "10.0.0.10", "nodeName": "node", "targetRef": target("b")},
        {"ip": "10.0.0.9", "nodeName": "node", "hostname": "h", "targetRef": target("a")},
    ]);
    assert_eq!(endpoints["subsets"], json!([{"addresses": addresses, "ports": [{"port": 8080, "protocol": "TCP"}]}]));
    let labels = json!({"team": "a", "endpoints.kubernetes.io/managed-by": "endpoint-controller"});
    assert_eq!(endpoints["metadata"]["labels"], labels);
    assert_eq!(endpoints["metadata"]["annotations"], json!({TRIGGER: ago(7200)}));
}

#[test]
fn readiness_decides_the_list_unless_the_service_publishes_everything() {
    let pods = [
        at("ready", &["10.0.0.1"]),
        at("unready", &["10.0.0.2"]).but(ready(false, ago(1))),
        at("leaving", &["10.0.0.3"]).but(deleting()),
        at("ended", &["10.0.0.4"]).but(json!({"status": {"phase": "Succeeded"}})),
        at("other", &["10.0.0.5"]).but(json!({"metadata": {"labels": {"app": "db"}}})),
        pod("addressless"),
    ];
    let with = |service| outline(pods.iter().cloned().chain([service]));
    assert_eq!(with(plain()), json!([[[8080], ["10.0.0.1"], ["10.0.0.2"]]]));
    let publishing = service(json!({"publishNotReadyAddresses": true}));
    assert_eq!(with(publishing), json!([[[8080], ["10.0.0.1", "10.0.0.2", "10.0.0.3"], []]]));
}

#[test]
fn only_the_first_family_is_served_in_canonical_form() {
    let pods = [at("both", &["010.0.0.1", "FD00:0:0::01"]), at("four", &["::ffff:010.0.0.2"])];
    let with = |families| outline(pods.iter().cloned().chain([service(json!({"ipFamilies": families}))]));
    assert_eq!(with(["IPv6", "IPv4"]), json!([[[8080], ["fd00::1"], []]]));
    assert_eq!(with(["IPv4", "IPv6"]), json!([[[8080], ["10.0.0.1", "10.0.0.2"], []]]));
}

#[test]
fn named_ports_resolve_for_each_pod_and_ports_with_the_same_pods_share_a_subset() {
    let ports = json!([
        {"name": "a", "protocol": "TCP", "targetPort": 1},
        {"name": "b", "protocol": "UDP", "targetPort": 2},
        {"name": "c", "protocol": "TCP", "targetPort": "http"},
    ]);
    let port = |protocol, number| json!([{"name": "http", "protocol": protocol, "containerPort": number}]);
    let sidecar = json!({"spec": {
        "containers": [{"ports": port("UDP", 70)}],
        "initContainers": [{"ports": port("TCP", 71)}, {"restartPolicy": "Always", "ports": port("TCP", 90)}],
    }});
    let objects =
        [service(json!({"ports": ports})), serving(1, 80), serving(2, 0).but(sidecar), at("c", &["10.0.0.3"])];
    let all = ["10.0.0.1", "10.0.0.2", "10.0.0.3"];
    assert_eq!(outline(objects), json!([[[1, 2], all, []], [[80], ["10.0.0.1"], []], [[90], ["10.0.0.2"], []]]));
}

#[test]
fn a_headless_service_needs_no_ports() {
    let headless = service(json!({"clusterIP": "None", "ports": null}));
    assert_eq!(outline([headless.clone(), serving(1, 80)]), json!([[[], ["10.0.0.1"], []]]));
    let empty = created(&Scenario::new().with(headless));
    assert_eq!(empty["subsets"], json!([]));
    assert_eq!(empty["metadata"]["labels"]["service.kubernetes.io/headless"], "");
}

#[test]
fn services_without_a_selector_or_with_an_external_name_are_left_alone() {
    let held = created(&Scenario::new().with(plain()));
    for spec in [json!({"selector": null}), json!({"type": "ExternalName"})] {
        assert_eq!(run(&Scenario::new().with_all([service(spec), held.clone(), serving(1, 80)])).actions, []);
    }
}

#[test]
fn a_leftover_is_deleted_once_its_service_is_known_to_be_gone() {
    let planned = run(&Scenario::new().with(created(&Scenario::new().with(plain()))));
    assert_eq!(planned.summary(), ["confirm-absent Service default/web", "delete Endpoints default/web"]);
    assert_eq!(planned.action("delete").after, [0]);
    assert_eq!(run(&Scenario::new()).actions, []);
}

#[test]
fn endpoints_in_another_order_are_not_rewritten() {
    let port = |name, target| json!({"name": name, "protocol": "TCP", "targetPort": target});
    let ports = json!([port("a", json!(1)), port("b", json!(2)), port("c", json!("http"))]);
    let scenario = Scenario::new().with_all([service(json!({"ports": ports})), serving(1, 80), serving(2, 81)]);
    let mut held = created(&scenario).but(json!({"metadata": {"annotations": {TRIGGER: ago(1), "foreign": "x"}}}));
    held["subsets"][0]["addresses"][0]["targetRef"]["resourceVersion"] = "7".into();
    for list in ["/subsets/0/addresses", "/subsets/0/ports", "/subsets"] {
        held.pointer_mut(list).unwrap().as_array_mut().unwrap().reverse();
    }
    assert_eq!(run(&scenario.with(held)).summary(), [""; 0]);
}

#[test]
fn an_update_replaces_the_labels_and_spares_foreign_annotations() {
    let scenario = Scenario::new().with_all([plain(), serving(1, 80)]);
    let foreign = json!({"control-plane.alpha.kubernetes.io/leader": "x", "foreign": "x"});
    let held =
        created(&scenario).but(json!({"metadata": {"labels": {"team": "b", "old": "x"}, "annotations": foreign}}));
    let planned = run(&scenario.with(held));
    assert_eq!(planned.action(PATCH).body["metadata"], json!({"labels": {"team": "a", "old": null}}));
    assert_eq!(planned.action(PATCH).options["onFailure"]["reason"], "FailedToUpdateEndpoint");
}

#[test]
fn the_trigger_time_is_the_earliest_new_transition_or_is_removed() {
    let start = Scenario::new().with_all([plain(), serving(1, 80), serving(2, 80)]);
    let converged = start.clone().with(created(&start)).remembering(&run(&start));
    assert_eq!(run(&converged).actions, []);

    let changes = [serving(2, 80).but(ready(false, ago(3))), serving(3, 80).but(ready(true, ago(5)))];
    let planned = run(&converged.clone().with_all(changes));
    assert_eq!(planned.action(PATCH).body["metadata"], json!({"annotations": {TRIGGER: ago(5)}}));
    assert_eq!(planned.action("remember").after, [0]);

    let planned = run(&converged.with(serving(2, 80).but(deleting())));
    assert_eq!(planned.action(PATCH).body["metadata"], json!({"annotations": {TRIGGER: null}}));
}

#[test]
fn truncation_prefers_ready_pods_and_shares_the_room() {
    let pods = |count: usize, unready: usize| {
        (0..count).map(move |n| serving(n, if n % 4 == 0 { 80 } else { 81 }).but(ready(n >= unready, ago(9))))
    };
    let cut = |count, unready| created(&Scenario::new().with(named_ports()).with_all(pods(count, unready)));
    let endpoints = cut(1240, 40);
    assert_eq!((sizes(&endpoints, "addresses"), sizes(&endpoints, "notReadyAddresses")), (vec![250, 750], vec![0, 0]));
    assert_eq!(endpoints["metadata"]["annotations"][OVER_CAPACITY], "truncated");
    let endpoints = cut(1200, 400);
    assert_eq!(sizes(&endpoints, "addresses"), [200, 600]);
    assert_eq!(sizes(&endpoints, "notReadyAddresses"), [50, 150]);
    assert_eq!(cut(1000, 0)["metadata"]["annotations"][OVER_CAPACITY], Value::Null);
}

#[test]
fn truncated_endpoints_are_silent_whoever_rounded_them_and_still_follow_the_pods() {
    let scenario = |first: u16, second: u16| {
        Scenario::new()
            .with(named_ports())
            .with_all((0..1100).map(|n| serving(n, if n < 400 { first } else { second })))
    };
    let ours = created(&scenario(80, 81));
    assert_eq!(sizes(&ours, "addresses"), [364, 636]);
    // With the ports swapped the other subset is rounded up, as under another order of subsets.
    let mut theirs = created(&scenario(81, 80));
    assert_eq!(sizes(&theirs, "addresses"), [637, 363]);
    theirs["subsets"][0]["ports"][0]["port"] = 81.into();
    theirs["subsets"][1]["ports"][0]["port"] = 80.into();
    for held in [ours, theirs] {
        let converged = scenario(80, 81).with(held);
        assert_eq!(run(&converged).summary(), [""; 0]);
        assert_eq!(run(&converged.with(serving(0, 80).but(ready(false, ago(1))))).summary(), [PATCH]);
    }
}

#[test]
fn the_over_capacity_mark_goes_when_the_pods_fit() {
    let scenario = Scenario::new().with_all([plain(), serving(1, 80)]);
    let held = created(&scenario).but(json!({"metadata": {"annotations": {OVER_CAPACITY: "truncated"}}}));
    assert_eq!(run(&scenario.with(held)).action(PATCH).body["metadata"], json!({"annotations": {OVER_CAPACITY: null}}));
}

#[test]
fn the_batch_period_is_configurable() {
    let batch = |config| {
        Scenario::new().config(config).describe::<ServiceEndpoints>().unwrap()["controllers"][0]["batchMs"].clone()
    };
    assert_eq!([batch(json!({})), batch(json!({"batchMs": 250}))], [0, 250]);
}
