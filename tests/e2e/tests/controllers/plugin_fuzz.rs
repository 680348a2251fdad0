//! Fuzzes the parsers of the Rust SDK and of the built-in plugins, natively and so with overflow checks.

#[path = "../../../../host/core/tests/core_fuzz/mutate.rs"]
mod mutate;

use serde_json::Value;
use trimtab_plugin_common::amount::Amount;
use trimtab_plugin_common::fixtures::{But, ago, pod};
use trimtab_plugin_endpointslice::EndpointSlices;
use trimtab_plugin_job::Jobs;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Scenario;

use self::mutate::fuzz;

#[test]
fn a_time_is_read_as_a_calendar_library_reads_it() {
    fuzz(&["2024-02-29T23:59:59Z", "1969-12-31t00:00:00.1239-07:30", "2025-10-01T12:00:00+01:00"], 20_000, |text| {
        let Some(time) = Time::parse(text) else { return false };
        // The library has no leap seconds, and fewer years, digits and offsets.
        if let Some(theirs) = text.parse::<jiff::Timestamp>().ok().filter(|_| &text[17..19] != "60") {
            assert_eq!(i128::from(time.unix_ms()), theirs.as_nanosecond().div_euclid(1_000_000));
            assert!(text.starts_with("0000") || Time::parse(&time.to_string()) == Some(time.whole_seconds()));
        }
        true
    });
}

#[test]
fn a_percentage_is_rounded_to_neighbours() {
    fuzz(&["25%", "100%"], 5_000, |text| {
        let amount = Amount::Percent(text.to_owned());
        [0, 7, i32::MAX].iter().all(|total| {
            let (Ok(down), Ok(up)) = (amount.rounded_down(*total), amount.rounded_up(*total)) else { return false };
            assert!(up == down || Some(up) == down.checked_add(1));
            true
        })
    });
}

/// The endpoints of a Service that asks for hints, with Pods on two Nodes in zones of their own.
fn endpoints(cpu: &str, ip: &str) -> Vec<Value> {
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": "default", "name": "web", "annotations": {"service.kubernetes.io/topology-mode": "Auto"}},
        "spec": {"selector": {"app": "web"}, "clusterIP": "10.96.0.1", "ipFamilies": ["IPv4"]},
    });
    let nodes = [("a", cpu), ("b", "4")].map(|(name, cpu)| {
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"topology.kubernetes.io/zone": name}},
            "status": {"allocatable": {"cpu": cpu}, "conditions": [{"type": "Ready", "status": "True"}]},
        })
    });
    let pods = [("a", ip), ("b", "10.0.0.2"), ("a", "10.0.0.3"), ("b", "10.0.0.4")].into_iter().zip(0..).map(
        |((node, ip), number)| {
            pod(&format!("p{number}")).but(json!({"spec": {"nodeName": node}, "status": {"podIPs": [{"ip": ip}]}}))
        },
    );
    let planned =
        Scenario::new().with(service).with_all(nodes).with_all(pods).reconcile::<EndpointSlices>("default/web");
    planned.action("create").body["endpoints"].as_array().unwrap().clone()
}

#[test]
fn no_quantity_costs_a_service_an_endpoint_or_leaves_it_with_some_hints() {
    fuzz(&["4", "3920m", "0.004k", "0.004Ki", "4e0"], 500, |cpu| {
        let endpoints = endpoints(cpu, "10.0.0.1");
        let hinted = endpoints.iter().filter(|endpoint| endpoint["hints"].is_object()).count();
        assert!(endpoints.len() == 4 && [0, 4].contains(&hinted));
        hinted > 0
    });
}

#[test]
fn a_pods_address_is_published_in_canonical_form_or_not_at_all() {
    fuzz(&["10.0.0.1", "010.000.0.01", "::ffff:10.0.0.1"], 500, |ip| {
        let endpoints = endpoints("4", ip);
        for endpoint in &endpoints {
            endpoint["addresses"][0].as_str().unwrap().parse::<std::net::Ipv4Addr>().unwrap();
        }
        assert!(endpoints.len() >= 3);
        endpoints.len() == 4
    });
}

#[test]
fn a_job_never_starts_an_index_that_its_status_lists_as_completed() {
    const COMPLETIONS: u64 = 12;
    fuzz(&["0,1,3-5", "2-9,11"], 500, |text| {
        let job = json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"namespace": "default", "name": "pi"},
            "spec": {
                "parallelism": COMPLETIONS, "completions": COMPLETIONS, "backoffLimit": 6, "completionMode": "Indexed",
                "selector": {"matchLabels": {"app": "web"}},
                "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"restartPolicy": "Never"}},
            },
            "status": {"startTime": ago(60), "completedIndexes": text},
        });
        let planned = Scenario::new().with(job).reconcile::<Jobs>("default/pi");
        let creates = planned.actions.iter().filter(|action| action.summary.starts_with("create"));
        let annotations = creates.map(|action| &action.body["metadata"]["annotations"]);
        let started = annotations.map(|set| set["batch.kubernetes.io/job-completion-index"].as_str().unwrap());
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some(first.parse::<u64>().ok()?..=last.parse().ok()?)
        };
        let completed: Vec<_> = text.split(',').map(range).collect();
        let open = (0..COMPLETIONS).filter(|index| !completed.iter().flatten().any(|range| range.contains(index)));
        assert_eq!(Vec::from_iter(started), Vec::from_iter(open.map(|index| index.to_string())));
        !completed.contains(&None)
    });
}
