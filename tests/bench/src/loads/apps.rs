//! ReplicaSets with Services: create them, make their Pods ready, flip single Pods, restart the manager.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use trimtab_harness::{Manager, usage};
use trimtab_local::kinds::{ENDPOINTS, NAMESPACE, POD, REPLICA_SET, SERVICE};

use super::Run;
use crate::bench::Bench;
use crate::driver::{Detail, in_parallel, next_where};
use crate::figure::{self, quantile};
use crate::objects::{self, App};
use crate::state::{addresses, settle};

/// One Pod in this many is flipped, so that a load's work is in proportion to its size.
const FLIP_EVERY: usize = 40;
/// Lets the ReplicaSet's status follow, so that each flip finds the cluster at rest.
const FLIP_PAUSE: Duration = Duration::from_millis(20);
/// Endpoints hold no more addresses than this.
const CAPACITY: usize = 1000;

/// `with_cold_start` adds Trimtab's peak with an empty compile cache.
pub async fn run(bench: &mut Bench<'_>, manager: Manager, apps: &[App], with_cold_start: bool) -> Result<Run> {
    bench.launch(manager)?;
    // Seeing it act is the one sign of readiness that both managers give.
    first_reconcile(bench, "start", Instant::now()).await?;
    bench.rest().await?;
    let mut run = vec![(figure::IDLE, usage::resident_mib(bench.pid()?)?)];
    let (api_cpu, writes) = (bench.api_cpu_seconds()?, bench.driver.manager_writes().await?);
    let events = bench.driver.event_writes().await?;

    run.push((figure::CREATION, create(bench, apps).await?.as_secs_f64()));
    let pods = make_ready(bench, apps).await?;
    if apps.iter().all(|app| app.replicas <= CAPACITY) {
        let times = flip(bench, &pods).await?;
        let at = |share| quantile(&times, share).context("no Pod was flipped");
        run.extend([(figure::FLIP_MEDIAN, at(0.5)?), (figure::FLIP_P99, at(0.99)?)]);
        bench.rest().await?;
    }

    let (cpu, peak) = (usage::cpu_seconds(bench.pid()?)?, usage::peak_mib(bench.pid()?)?);
    run.extend([
        (figure::PRIVATE, usage::private_mib(bench.pid()?)?),
        (figure::RESTART, restart(bench, manager, "restart").await?.as_secs_f64()),
        (figure::PEAK, peak.max(usage::peak_mib(bench.pid()?)?)),
        (figure::MANAGER_CPU, cpu + usage::cpu_seconds(bench.pid()?)?),
        (figure::API_CPU, bench.api_cpu_seconds()? - api_cpu),
        (figure::WRITES, bench.driver.manager_writes().await? - writes),
        (figure::EVENTS, bench.driver.event_writes().await? - events),
    ]);
    if with_cold_start && manager == Manager::Trimtab {
        run.push((figure::COLD_PEAK, bench.cold_peak_mib().await?));
    }
    Ok(run)
}

/// Creates the apps, and returns how long it took from the first until all Pods existed.
pub async fn create(bench: &mut Bench<'_>, apps: &[App]) -> Result<Duration> {
    create_namespaces(bench, apps).await?;
    let driver = &bench.driver;
    let before = driver.list(POD, Detail::Metadata).await?.len();
    let started = Instant::now();
    in_parallel(apps.iter().map(async |app| {
        driver.create(SERVICE, app.service()).await?;
        driver.create(REPLICA_SET, app.replica_set()).await
    }))
    .await?;
    driver.wait_for_count(POD, before + apps.iter().map(|app| app.replicas).sum::<usize>()).await?;
    Ok(started.elapsed())
}

pub async fn create_namespaces(bench: &Bench<'_>, apps: &[App]) -> Result<()> {
    let names: BTreeSet<_> = apps.iter().map(|app| &app.namespace).collect();
    in_parallel(names.into_iter().map(|name| bench.driver.create(NAMESPACE, objects::namespace(name)))).await
}

/// Reports the apps' Pods ready, app by app, and waits for the manager. Returns their metadata, by number.
pub async fn make_ready(bench: &mut Bench<'_>, apps: &[App]) -> Result<Vec<Value>> {
    let is_ours = |object: &Value| apps.iter().any(|app| object["metadata"]["namespace"] == app.namespace);
    let pods = bench.driver.list(POD, Detail::Metadata).await?.into_iter().filter(is_ours);
    let pods: Vec<_> = pods.map(|mut pod| pod["metadata"].take()).collect();
    let numbered = pods.iter().enumerate();
    in_parallel(numbered.map(|(number, pod)| bench.driver.set_status(POD, pod, objects::running(number, true))))
        .await?;
    let replicas = apps.first().map_or(0, |app| app.replicas);
    settle(bench, REPLICA_SET, |set| !is_ours(set) || set["status"]["availableReplicas"] == replicas).await?;
    settle(bench, ENDPOINTS, |held| addresses(held, "addresses").len() == replicas.min(CAPACITY)).await?;
    Ok(pods)
}

/// Makes single Pods unready. Returns the milliseconds from sending each change to seeing it in Endpoints.
async fn flip(bench: &Bench<'_>, pods: &[Value]) -> Result<Vec<f64>> {
    let mut changes = bench.driver.watch(ENDPOINTS, None, Detail::Whole).await?;
    let mut times = Vec::new();
    for (number, pod) in pods.iter().enumerate().step_by(FLIP_EVERY) {
        let (address, status, sent) = (objects::address(number), objects::running(number, false), Instant::now());
        let shown = async {
            next_where(&mut changes, |held| addresses(held, "notReadyAddresses").contains(&address.as_str())).await?;
            Ok(sent.elapsed())
        };
        let (_, time) = tokio::try_join!(bench.driver.set_status(POD, pod, status), shown)?;
        times.push(time.as_secs_f64() * 1e3);
        tokio::time::sleep(FLIP_PAUSE).await;
    }
    Ok(times)
}

/// Kills the manager and starts it again. Returns how long it took to act on a new ReplicaSet, once it rests.
pub async fn restart(bench: &mut Bench<'_>, manager: Manager, mark: &str) -> Result<Duration> {
    bench.harness.kill_manager();
    let started = Instant::now();
    bench.launch(manager)?;
    let time = first_reconcile(bench, mark, started).await?;
    bench.rest().await?;
    Ok(time)
}

/// Creates a ReplicaSet that every list has last, and returns the time from `since` until its Pod exists.
async fn first_reconcile(bench: &Bench<'_>, mark: &str, since: Instant) -> Result<Duration> {
    let app = App { namespace: format!("zz-{mark}"), name: "probe".to_owned(), replicas: 1 };
    bench.driver.create(NAMESPACE, objects::namespace(&app.namespace)).await?;
    let mut pods = bench.driver.watch(POD, Some(&app.namespace), Detail::Metadata).await?;
    bench.driver.create(REPLICA_SET, app.replica_set()).await?;
    next_where(&mut pods, |_| true).await?;
    Ok(since.elapsed())
}
