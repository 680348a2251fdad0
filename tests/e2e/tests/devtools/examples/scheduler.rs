//! `scheduler`, against a real API server whose watch of Pods lags.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::faults::{WatchFault, proxy_for};
use trimtab_harness::kinds::{NODE, POD};
use trimtab_harness::workloads::{pod, with};
use trimtab_harness::{TestCluster, TestHost, eventually};
use trimtab_toolchain::Language;

use super::support::Example;

#[tokio::test(flavor = "multi_thread")]
async fn five_hundred_pods_that_just_fit_overcommit_no_node_while_the_watch_lags() {
    let (example, cluster) = (Example::build(Language::Rust, "scheduler"), TestCluster::start().await);
    for number in 0..20 {
        let status = json!({"allocatable": {"cpu": "2500m", "pods": "110"}});
        let name = format!("n{number}");
        cluster.create(NODE, json!({"metadata": {"name": name}, "status": status})).await;
        cluster.patch(NODE, &name, json!({"spec": {"taints": null}})).await;
    }
    let (proxy, kubeconfig) = proxy_for(&cluster).await;
    let mut host = TestHost::spawn(&kubeconfig, &[&example.flag(&example.spec())]);
    host.ready().await;
    proxy.set_watch_fault("pods", Some(WatchFault::Lag(Duration::from_secs(2))));

    let containers = json!([{"name": "web", "image": "web", "resources": {"requests": {"cpu": "100m"}}}]);
    for number in 0..510 {
        let spec = json!({"spec": {"schedulerName": "trimtab", "containers": containers}});
        cluster.create(POD, with(pod(&format!("p{number}"), "web"), spec)).await;
    }
    let placed = eventually("each Pod is bound, or says why not", async || {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mut counts = BTreeMap::<String, usize>::new();
        for pod in cluster.list(POD, "").await {
            let place = pod["spec"]["nodeName"].as_str().or(pod["status"]["conditions"][0]["message"].as_str());
            *counts.entry(place.unwrap_or_default().to_owned()).or_default() += 1;
        }
        ensure!(!counts.contains_key(""), "{counts:?}");
        Ok(counts)
    })
    .await;
    let full = (0..20).map(|number| (format!("n{number}"), 25));
    assert_eq!(placed, full.chain([("None of 20 Nodes fits; 20 with insufficient cpu".to_owned(), 10)]).collect());
}
