//! How soon a plugin acts once it is dropped into the folder, and whether
//! swaps leak memory.

use std::time::{Duration, Instant};

use serde_json::json;
use trimtab_harness::kinds::{CONFIG_MAP, POD, REPLICA_SET};
use trimtab_harness::plugins::{self, PluginDir, WIDGET};
use trimtab_harness::swaps::swap_under_load;
use trimtab_harness::{TestCluster, memory_bytes, workloads};

/// Each round swaps two plugins.
const ROUNDS: usize = 100;

pub async fn run() {
    time_to_first_action().await;
    let mut resident = Vec::new();
    swap_under_load(ROUNDS, |_, host| resident.push(memory_bytes(host, "VmRSS") as f64 / f64::from(1 << 20))).await;
    let (tenth, last) = (resident[5], resident[ROUNDS]);
    println!(
        "{} swaps with exact counts; resident: {tenth:.1} MiB after the tenth, {last:.1} MiB at the end ({:+.1}%)",
        ROUNDS * 2,
        (last / tenth - 1.0) * 100.0
    );
}

async fn time_to_first_action() {
    let never_compiled = plugins::rebuilt(&plugins::build("trimtab-probe-plugin"), rand::random());
    let cluster = TestCluster::start().await;
    cluster.install_crd(WIDGET).await;
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}})).await;
    let dir = PluginDir::default();
    let mut replicas = 0;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 0)).await;
    for state in ["never compiled", "compiled before"] {
        let host = cluster.host(&[&dir.flag(), "--trust-plugin-dir", "--controllers=replicaset"]).await;
        assert_eq!(cluster.get(CONFIG_MAP, "w").await, None, "its work is there before it is");
        let (dropped, mut slowest) = (Instant::now(), Duration::ZERO);
        dir.put("probe.wasm", &never_compiled);
        while cluster.get(CONFIG_MAP, "w").await.is_none() {
            assert!(dropped.elapsed() < Duration::from_secs(120), "the plugin never acted");
            replicas += 1;
            let asked = Instant::now();
            cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": replicas}})).await;
            cluster.wait_for_count(POD, "", replicas).await;
            slowest = slowest.max(asked.elapsed());
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        println!(
            "{state}: acted within {:.2?}; meanwhile another plugin took at most {slowest:.0?} to add a Pod",
            dropped.elapsed()
        );
        drop(host);
        std::fs::remove_file(dir.path().join("probe.wasm")).expect("the file is there");
        cluster.delete(CONFIG_MAP, "w").await;
    }
}
