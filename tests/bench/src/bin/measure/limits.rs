//! A 5,000-Pod owner under the default limits, up and down again.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use trimtab_harness::kinds::{ENDPOINT_SLICE, POD, POD_DISRUPTION_BUDGET, REPLICA_SET, SERVICE};
use trimtab_harness::{Behaviour, Kind, TestCluster, workloads};

const PODS: u32 = 5_000;
const PATIENCE: Duration = Duration::from_secs(1800);

pub async fn run() {
    let cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour::default()).await;
    let host = cluster.host(&["--controllers=replicaset,endpoints,endpointslice,disruption,podgc"]).await;
    cluster.create(SERVICE, workloads::service("web")).await;
    cluster.create(POD_DISRUPTION_BUDGET, workloads::budget("web", json!({"maxUnavailable": "10%"}))).await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 0)).await;

    for replicas in [PODS, 0] {
        let start = Instant::now();
        cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": replicas}})).await;
        let number = |value: &Value| value.as_u64().unwrap_or(0);
        let listed = |slice: &Value| slice["endpoints"].as_array().map_or(0, Vec::len) as u64;
        wait_for_sum(&cluster, REPLICA_SET, replicas, |set| number(&set["status"]["readyReplicas"])).await;
        wait_for_sum(&cluster, POD_DISRUPTION_BUDGET, replicas, |budget| number(&budget["status"]["currentHealthy"]))
            .await;
        wait_for_sum(&cluster, ENDPOINT_SLICE, replicas, |slice| {
            if slice["metadata"]["name"] == "kubernetes" { 0 } else { listed(slice) }
        })
        .await;
        wait_for_sum(&cluster, POD, replicas, |_| 1).await;
        println!("{replicas} Pods were ready, budgeted and in EndpointSlices after {:.0?}", start.elapsed());
    }

    let metrics = host.get("/metrics").await.expect("the host answers").1;
    let named = |name: &'static str| metrics.lines().filter(move |line| line.starts_with(name));
    named("trimtab_guest_memory_bytes").for_each(|line| println!("{line}"));
    let troubles =
        ["trimtab_traps_total", "trimtab_denials_total", "trimtab_overruns_total"].into_iter().flat_map(named);
    assert_eq!(Vec::from_iter(troubles.filter(|line| !line.ends_with(" 0"))), [""; 0]);
    assert_eq!(["create", "delete"].map(|verb| cluster.count(verb, "pods")), [PODS as usize; 2]);
    println!("Each Pod was created once and deleted once, and no plugin met a limit.");
}

async fn wait_for_sum(cluster: &TestCluster, kind: Kind, wanted: u32, count: impl Fn(&Value) -> u64) {
    let start = Instant::now();
    while cluster.list(kind, "").await.iter().map(&count).sum::<u64>() != u64::from(wanted) {
        assert!(start.elapsed() < PATIENCE, "the {} never counted {wanted} Pods", kind.plural);
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}
