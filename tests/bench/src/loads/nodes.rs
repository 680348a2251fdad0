//! The largest cluster's Nodes at rest: each renews its Lease every ten seconds. The managers take turns on one cluster.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use trimtab_harness::{Manager, usage};
use trimtab_local::kinds::{LEASE, NODE};

use super::announce;
use crate::bench::{Bench, Programs};
use crate::driver::{Detail, Driver, in_parallel, next_where};
use crate::figure::{self, Sample};

const CONTROLLERS: [&str; 4] =
    ["node-ipam-controller", "node-lifecycle-controller", "taint-eviction-controller", "ttl-controller"];
const NODES: usize = 5000;
const PERIOD: Duration = Duration::from_secs(10);
/// Rounds of renewals in which a manager starts, and then those that are measured.
const ROUNDS: (u32, u32) = (3, 6);
/// Renewals that may be under way at once.
const KUBELETS: usize = 20;

pub async fn run(programs: &Programs, turns: &[Manager]) -> Result<Vec<Sample>> {
    let mut bench = Bench::start(programs).await?;
    let driver = bench.driver.clone();
    in_parallel((0..NODES).map(|number| driver.create(NODE, node(number)))).await?;
    let mut leases: Vec<_> = (0..NODES).map(lease).collect();
    renew(&driver, &mut leases, 1).await?;

    let cache = format!("--cache-dir={}", programs.warm_cache().display());
    let mut samples = Vec::new();
    // The first turn only fills the compile cache.
    for (turn, &manager) in [Manager::Trimtab].iter().chain(turns).enumerate() {
        let mut flags =
            vec!["--kube-api-qps=1000", "--kube-api-burst=1000", "--allocate-node-cidrs", "--cluster-cidr=10.0.0.0/11"];
        flags.extend((manager == Manager::Trimtab).then_some(cache.as_str()));
        flags.push("--leader-elect=false");
        bench.harness.start_manager(manager, &CONTROLLERS, &flags)?;
        if turn == 0 {
            bench.harness.host()?.wait_until_ready().await?;
            continue;
        }
        renew(&driver, &mut leases, ROUNDS.0).await?;
        let (began, before) = (Instant::now(), usage::cpu_seconds(bench.pid()?)?);
        renew(&driver, &mut leases, ROUNDS.1).await?;
        let run = vec![
            (figure::RENEWALS, began.elapsed().as_secs_f64()),
            (figure::MANAGER_CPU, usage::cpu_seconds(bench.pid()?)? - before),
            (figure::PEAK, usage::peak_mib(bench.pid()?)?),
        ];
        ensure_at_work(&driver, manager, turn).await?;
        samples.extend(announce(manager, run));
    }
    let tainted = driver.list(NODE, Detail::Whole).await?.into_iter().filter(|node| node["spec"]["taints"].is_array());
    ensure!(tainted.count() == 0, "a Node was marked");
    Ok(samples)
}

/// A manager that had given up would look cheap.
async fn ensure_at_work(driver: &Driver, manager: Manager, turn: usize) -> Result<()> {
    let mut changes = driver.watch(NODE, None, Detail::Whole).await?;
    let mut added = node(NODES + turn);
    added["spec"] = json!({"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]});
    let metadata = driver.create(NODE, added).await?;
    let is_served = |node: &Value| node["spec"]["podCIDR"].is_string() && node["spec"]["taints"].is_null();
    let served = tokio::time::timeout(PERIOD * 3, next_where(&mut changes, is_served)).await;
    ensure!(served.is_ok_and(|node| node.is_ok()), "{manager:?} does not take a new Node in");
    driver.delete(NODE, &metadata).await
}

/// Spreads each round over the period, or takes as much longer as the API server needs.
pub async fn renew(driver: &Driver, leases: &mut [Value], rounds: u32) -> Result<()> {
    let (began, count, share) = (Instant::now(), leases.len(), leases.len() / KUBELETS);
    let kubelets = leases.chunks_mut(share).enumerate().map(async |(kubelet, leases)| {
        for step in 0..rounds as usize * share {
            sleep_until(began + PERIOD * (step * KUBELETS + kubelet) as u32 / count as u32).await;
            let lease = &mut leases[step % share];
            lease["spec"]["renewTime"] = format!("{:.6}", jiff::Timestamp::now()).into();
            // A Lease that does not exist is created.
            lease["metadata"]["resourceVersion"] = driver.replace(LEASE, lease).await?["resourceVersion"].take();
        }
        anyhow::Ok(())
    });
    try_join_all(kubelets).await.map(drop)
}

pub fn name(number: usize) -> String {
    format!("worker-{number:04}.eu-west-1.example.com")
}

pub fn zone(number: usize) -> String {
    format!("eu-west-1{}", ["a", "b", "c"][number % 3])
}

/// The garbage collector would take a Lease whose owner is not this Node.
pub fn lease_of(number: usize, node: &Value) -> Value {
    let mut lease = lease(number);
    lease["metadata"]["ownerReferences"][0]["uid"] = node["uid"].clone();
    lease
}

fn lease(number: usize) -> Value {
    let owner = json!({"apiVersion": "v1", "kind": "Node", "name": name(number), "uid": format!("00000000-0000-4000-8000-{number:012}")});
    json!({
        "apiVersion": LEASE.api_version,
        "kind": LEASE.name,
        "metadata": {"namespace": "kube-node-lease", "name": name(number), "ownerReferences": [owner]},
        "spec": {"holderIdentity": name(number), "leaseDurationSeconds": 40},
    })
}

/// As a kubelet with twenty images reports it, and as the controllers leave it.
pub fn node(number: usize) -> Value {
    let (name, time) = (name(number), "2025-01-01T00:00:00Z");
    let labels = json!({
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "standard-8",
        "topology.kubernetes.io/region": "eu-west-1",
        "topology.kubernetes.io/zone": zone(number),
    });
    let annotations = json!({"node.alpha.kubernetes.io/ttl": "300", "volumes.kubernetes.io/controller-managed-attach-detach": "true"});
    let conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(|name| {
        let (status, reason) = (if name == "Ready" { "True" } else { "False" }, format!("Kubelet{name}"));
        let message = "kubelet has nothing to report on this";
        json!({"type": name, "status": status, "reason": reason, "message": message, "lastHeartbeatTime": time, "lastTransitionTime": time})
    });
    let image = |image: usize| {
        let repository = format!("registry.example.com/team/service-{image}");
        json!({"names": [format!("{repository}@sha256:{image:064x}"), format!("{repository}:v1.2.3")], "sizeBytes": 50_000_000})
    };
    let resources = json!({"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"});
    let info = json!({"architecture": "amd64", "operatingSystem": "linux", "kubeletVersion": "v1.34.3", "machineID": format!("{number:032x}")});
    json!({
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {"podCIDR": format!("10.{}.{}.0/24", number / 256, number % 256)},
        "status": {
            "addresses": [{"type": "InternalIP", "address": format!("172.16.{}.{}", number / 256, number % 256)}],
            "capacity": resources,
            "allocatable": resources,
            "conditions": conditions,
            "images": Vec::from_iter((0..20).map(image)),
            "nodeInfo": info,
        },
    })
}
