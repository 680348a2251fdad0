//! Restarts of every controller in the largest cluster that Kubernetes supports. The managers take turns on one cluster.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;
use trimtab_harness::store::Store;
use trimtab_harness::workloads::with;
use trimtab_harness::{Manager, usage};
use trimtab_local::Kind;
use trimtab_local::kinds::{
    CONFIG_MAP, DEPLOYMENT, ENDPOINT_SLICE, ENDPOINTS, LEASE, NODE, POD, POD_DISRUPTION_BUDGET, REPLICA_SET, SECRET,
    SERVICE,
};

use super::{announce, apps, nodes, whole};
use crate::bench::{Bench, Controllers, Programs};
use crate::driver::{Detail, in_parallel, place};
use crate::figure::{self, Sample};
use crate::objects::{App, TEMPLATE_NODE};

const NODES: usize = 5000;
const APPS: usize = 7500;
const NAMESPACES: usize = 250;
/// A new ReplicaSet's Pod and its status, with room for retries.
const WRITES_OF_A_RESTART: f64 = 8.0;
/// The kinds that an app has, each with its folder in etcd.
const KINDS: [(Kind, &str); 9] = [
    (CONFIG_MAP, "configmaps"),
    (SECRET, "secrets"),
    (SERVICE, "services/specs"),
    (ENDPOINTS, "services/endpoints"),
    (ENDPOINT_SLICE, "endpointslices"),
    (POD_DISRUPTION_BUDGET, "poddisruptionbudgets"),
    (DEPLOYMENT, "deployments"),
    (REPLICA_SET, "replicasets"),
    (POD, "pods"),
];

pub async fn run(programs: &Programs, turns: &[Manager]) -> Result<Vec<Sample>> {
    let (mut bench, started) = (Bench::start(programs).await?, Instant::now());
    bench.controllers = Controllers::All;
    // No kubelet renews the Nodes' Leases, which would take one of two cores.
    bench.flags = vec!["--node-monitor-grace-period=24h"];
    fill(&mut bench).await?;
    eprintln!("  The objects exist after {:.0?}", started.elapsed());

    bench.flags.push("--leader-elect=true");
    let mut samples = Vec::new();
    for (turn, &manager) in turns.iter().enumerate() {
        bench.harness.kill_manager();
        release_leases(&bench).await?;
        bench.let_api_server_settle().await?;
        let before = writes(&bench).await?;
        let time = apps::restart(&mut bench, manager, &turn.to_string()).await?;
        come_to_rest(&mut bench).await?;
        let pid = bench.pid()?;
        let mut run = vec![
            (figure::RESTART, time.as_secs_f64()),
            (figure::PEAK, usage::peak_mib(pid)?),
            (figure::MANAGER_CPU, usage::cpu_seconds(pid)?),
        ];
        if manager == Manager::Trimtab {
            let hold = bench.host_metric("trimtab_longest_lock_hold_seconds").await?;
            let log = std::fs::read_to_string(bench.harness.host_log())?;
            run.push((figure::LOCK_HOLD, hold.first().context("the host times no lock")?.1 * 1e3));
            run.push((figure::LOST_LEASES, log.matches("no longer leading").count() as f64));
        }
        samples.extend(announce(manager, run));
        let writes = writes(&bench).await? - before;
        ensure!(writes <= WRITES_OF_A_RESTART, "{manager:?} made {writes} writes, so the managers do not agree");
    }
    Ok(samples)
}

/// Without Events, since upstream records one for each Node whenever it starts.
async fn writes(bench: &Bench<'_>) -> Result<f64> {
    Ok(bench.driver.manager_writes().await? - bench.driver.event_writes().await?)
}

/// Some controllers start long after the first has acted.
async fn come_to_rest(bench: &mut Bench<'_>) -> Result<()> {
    if let Ok(host) = bench.harness.host() {
        host.wait_until_ready().await?;
    }
    bench.rest().await?;
    sleep(Duration::from_secs(10)).await;
    bench.rest().await
}

/// Spares the next manager the wait for them to expire.
async fn release_leases(bench: &Bench<'_>) -> Result<()> {
    for lease in bench.driver.list_in(LEASE, Some("kube-system"), Detail::Metadata).await? {
        if !place(&lease).1.starts_with("apiserver-") {
            bench.driver.delete(LEASE, &lease["metadata"]).await?;
        }
    }
    Ok(())
}

/// Trimtab brings up the first app. The others are copies of it, which go straight into etcd.
async fn fill(bench: &mut Bench<'_>) -> Result<()> {
    let (apps, driver) = (App::many(APPS, 20, NAMESPACES), bench.driver.clone());
    in_parallel((0..NODES).map(async |number| {
        let range = format!("10.{}.{}.0/24", 128 + number / 256, number % 256);
        let node = driver.create(NODE, with(nodes::node(number), json!({"spec": {"podCIDR": range}}))).await?;
        driver.create(LEASE, nodes::lease_of(number, &node)).await
    }))
    .await?;
    // Each restart leaves a Pod on this one. Were it missing, a manager that runs for 40 s would replace those Pods.
    let probed = json!({"metadata": {"name": TEMPLATE_NODE}, "spec": {"podCIDR": "10.255.0.0/24"}});
    driver.create(NODE, with(nodes::node(NODES), probed)).await?;
    apps::create_namespaces(bench, &apps).await?;
    bench.launch(Manager::Trimtab)?;
    for (kind, mut object) in whole::deployment(&apps[0], 0) {
        if kind == SERVICE {
            // Its copies would all have one address.
            object["spec"]["clusterIP"] = "None".into();
        }
        driver.create(kind, object).await?;
    }
    driver.wait_for_count(POD, apps[0].replicas).await?;
    apps::make_ready(bench, &apps[..1]).await?;
    come_to_rest(bench).await?;
    bench.harness.kill_manager();

    let mut model = Vec::new();
    for (kind, folder) in KINDS {
        for object in driver.list_in(kind, Some(&apps[0].namespace), Detail::Whole).await? {
            let mut object = with(object, json!({"apiVersion": kind.api_version, "kind": kind.name}));
            object["metadata"].as_object_mut().and_then(|metadata| metadata.shift_remove("resourceVersion"));
            model.extend(place(&object).1.starts_with(&apps[0].name).then_some((folder, object)));
        }
    }
    let store = Store::connect(&bench.harness.cluster.etcd_url())?;
    in_parallel((1..APPS).map(async |number| store.put(copies(&model, &apps, number)?.into_iter()).await)).await?;
    driver.wait_for_count(POD, APPS * apps[0].replicas).await
}

/// The first app's objects, with the names, uids and Node of the app with this number. Each has its key in etcd.
fn copies(model: &[(&str, Value)], apps: &[App], number: usize) -> Result<Vec<(String, Value)>> {
    let uids = model.iter().filter_map(|(_, object)| object["metadata"]["uid"].as_str());
    let mut changes = Vec::from_iter(uids.map(|uid| (uid.to_owned(), format!("{}{number:08x}", &uid[..28]))));
    let names = |number: usize| {
        let App { name, namespace, .. } = apps[number].clone();
        [name, namespace, nodes::name(number % NODES), nodes::zone(number % NODES)]
    };
    changes.extend(names(0).into_iter().zip(names(number)));
    let (from, to): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
    let from = aho_corasick::AhoCorasick::new(from)?;
    let copy = |(folder, object): &(&str, Value)| {
        let object = serde_json::from_str(&from.replace_all(&object.to_string(), &to))?;
        let (namespace, name) = place(&object);
        Ok((format!("/registry/{folder}/{namespace}/{name}"), object))
    };
    model.iter().map(copy).collect()
}
