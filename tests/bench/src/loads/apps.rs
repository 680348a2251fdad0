//! ReplicaSets with Services: create them, make their Pods ready, flip single Pods, restart the manager.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use trimtab_local::kinds::{ENDPOINTS, NAMESPACE, POD, REPLICA_SET, SERVICE};

use super::Run;
use crate::driver::{Detail, in_parallel, next_where};
use crate::figure::{self, quantile};
use crate::objects::{self, App};
use crate::rig::{Manager, Rig};
use crate::state::{addresses, settle};
use crate::usage;

/// One Pod in this many is flipped, so that a load's work is in proportion to its size.
const FLIP_EVERY: usize = 40;
/// Lets the ReplicaSet's status follow, so that each flip finds the cluster at rest.
const FLIP_PAUSE: Duration = Duration::from_millis(20);
/// Endpoints hold no more addresses than this.
const CAPACITY: usize = 1000;

/// `with_cold_start` adds Trimtab's peak with an empty compile cache.
pub async fn run(rig: &mut Rig<'_>, manager: Manager, apps: &[App], with_cold_start: bool) -> Result<Run> {
    rig.launch(manager)?;
    // Seeing it act is the one sign of readiness that both managers give.
    first_reconcile(rig, "start", Instant::now()).await?;
    rig.rest().await?;
    let mut run = vec![(figure::IDLE, usage::resident_mib(rig.pid()?)?)];
    let (api_cpu, writes) = (rig.api_cpu_seconds()?, rig.driver.manager_writes().await?);

    run.push((figure::CREATION, create(rig, apps).await?.as_secs_f64()));
    let pods = make_ready(rig, apps).await?;
    if apps.iter().all(|app| app.replicas <= CAPACITY) {
        let times = flip(rig, &pods).await?;
        let at = |share| quantile(&times, share).context("no Pod was flipped");
        run.extend([(figure::FLIP_MEDIAN, at(0.5)?), (figure::FLIP_P99, at(0.99)?)]);
        rig.rest().await?;
    }

    let (cpu, peak) = (usage::cpu_seconds(rig.pid()?)?, usage::peak_mib(rig.pid()?)?);
    run.extend([
        (figure::PRIVATE, usage::private_mib(rig.pid()?)?),
        (figure::RESTART, restart(rig, manager, "restart").await?.as_secs_f64()),
        (figure::PEAK, peak.max(usage::peak_mib(rig.pid()?)?)),
        (figure::MANAGER_CPU, cpu + usage::cpu_seconds(rig.pid()?)?),
        (figure::API_CPU, rig.api_cpu_seconds()? - api_cpu),
        (figure::WRITES, rig.driver.manager_writes().await? - writes),
    ]);
    if with_cold_start && manager == Manager::Trimtab {
        run.push((figure::COLD_PEAK, rig.cold_peak_mib().await?));
    }
    Ok(run)
}

/// Creates the apps, and returns how long it took from the first until all Pods existed.
pub async fn create(rig: &mut Rig<'_>, apps: &[App]) -> Result<Duration> {
    create_namespaces(rig, apps).await?;
    let driver = &rig.driver;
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

pub async fn create_namespaces(rig: &Rig<'_>, apps: &[App]) -> Result<()> {
    let names: BTreeSet<_> = apps.iter().map(|app| &app.namespace).collect();
    in_parallel(names.into_iter().map(|name| rig.driver.create(NAMESPACE, objects::namespace(name)))).await
}

/// Reports the apps' Pods ready, app by app, and waits for the manager. Returns their metadata, by number.
pub async fn make_ready(rig: &mut Rig<'_>, apps: &[App]) -> Result<Vec<Value>> {
    let is_ours = |object: &Value| apps.iter().any(|app| object["metadata"]["namespace"] == app.namespace);
    let pods = rig.driver.list(POD, Detail::Metadata).await?.into_iter().filter(is_ours);
    let pods: Vec<_> = pods.map(|mut pod| pod["metadata"].take()).collect();
    let numbered = pods.iter().enumerate();
    in_parallel(numbered.map(|(number, pod)| rig.driver.set_status(POD, pod, objects::running(number, true)))).await?;
    let replicas = apps.first().map_or(0, |app| app.replicas);
    settle(rig, REPLICA_SET, |set| !is_ours(set) || set["status"]["availableReplicas"] == replicas).await?;
    settle(rig, ENDPOINTS, |held| addresses(held, "addresses").len() == replicas.min(CAPACITY)).await?;
    Ok(pods)
}

/// Makes single Pods unready. Returns the milliseconds from sending each change to seeing it in Endpoints.
async fn flip(rig: &Rig<'_>, pods: &[Value]) -> Result<Vec<f64>> {
    let mut changes = rig.driver.watch(ENDPOINTS, None, Detail::Whole).await?;
    let mut times = Vec::new();
    for (number, pod) in pods.iter().enumerate().step_by(FLIP_EVERY) {
        let (address, status, sent) = (objects::address(number), objects::running(number, false), Instant::now());
        let shown = async {
            next_where(&mut changes, |held| addresses(held, "notReadyAddresses").contains(&address.as_str())).await?;
            Ok(sent.elapsed())
        };
        let (_, time) = tokio::try_join!(rig.driver.set_status(POD, pod, status), shown)?;
        times.push(time.as_secs_f64() * 1e3);
        tokio::time::sleep(FLIP_PAUSE).await;
    }
    Ok(times)
}

/// Kills the manager and starts it again. Returns how long it took to act on a new ReplicaSet, once it rests.
pub async fn restart(rig: &mut Rig<'_>, manager: Manager, mark: &str) -> Result<Duration> {
    rig.stop();
    let started = Instant::now();
    rig.launch(manager)?;
    let time = first_reconcile(rig, mark, started).await?;
    rig.rest().await?;
    Ok(time)
}

/// Creates a ReplicaSet that every list has last, and returns the time from `since` until its Pod exists.
async fn first_reconcile(rig: &Rig<'_>, mark: &str, since: Instant) -> Result<Duration> {
    let app = App { namespace: format!("zz-{mark}"), name: "probe".to_owned(), replicas: 1 };
    rig.driver.create(NAMESPACE, objects::namespace(&app.namespace)).await?;
    let mut pods = rig.driver.watch(POD, Some(&app.namespace), Detail::Metadata).await?;
    rig.driver.create(REPLICA_SET, app.replica_set()).await?;
    next_where(&mut pods, |_| true).await?;
    Ok(since.elapsed())
}
