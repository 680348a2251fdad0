//! Every controller of either manager, in a cluster with workloads of each kind.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::time::sleep;
use trimtab_harness::workloads::{self, with};
use trimtab_harness::{Manager, storage, usage};
use trimtab_local::Kind;
use trimtab_local::kinds::{
    CONFIG_MAP, DAEMON_SET, DEPLOYMENT, ENDPOINTS, JOB, NODE, PERSISTENT_VOLUME, PERSISTENT_VOLUME_CLAIM, POD,
    POD_DISRUPTION_BUDGET, RESOURCE_QUOTA, SECRET, SERVICE, STATEFUL_SET,
};

use super::{Run, announce, apps, nodes};
use crate::bench::{Bench, Controllers, Programs};
use crate::driver::{Detail, Driver, in_parallel};
use crate::figure::{self, Figure, Sample};
use crate::objects::{self, App};
use crate::state::{addresses, settle};

const PODS_ON_A_NODE: usize = 50;
const REPLICAS: usize = 20;
const DAEMON_SETS: usize = 5;
/// Long enough for the controllers that start last, such as the garbage collector.
const STARTING: Duration = Duration::from_secs(10);
const QUIET: Duration = Duration::from_secs(60);

pub async fn run(programs: &Programs, node_count: usize, turns: &[Manager]) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for &manager in turns {
        samples.extend(announce(manager, turn(&mut Bench::start(programs).await?, manager, node_count).await?));
    }
    Ok(samples)
}

async fn turn(bench: &mut Bench<'_>, manager: Manager, node_count: usize) -> Result<Run> {
    bench.controllers = Controllers::All;
    if manager == Manager::Trimtab {
        bench.warm_up().await?;
    }
    bench.launch(manager)?;
    sleep(STARTING).await;
    bench.rest().await?;
    let idle = usage::resident_mib(bench.pid()?)?;

    let driver = bench.driver.clone();
    let mut leases = Vec::new();
    for number in 0..node_count {
        let node = driver.create(NODE, with(nodes::node(number), json!({"spec": {"podCIDR": null}}))).await?;
        leases.push(nodes::lease_of(number, &node));
    }
    tokio::select! {
        run = Box::pin(measure(bench, manager, node_count)) => Ok([vec![(figure::IDLE, idle)], run?].concat()),
        renewed = nodes::renew(&driver, &mut leases, u32::MAX >> 16) => renewed.and(None.context("the Leases ran out")),
    }
}

async fn measure(bench: &mut Bench<'_>, manager: Manager, node_count: usize) -> Result<Run> {
    let (api_cpu, started) = (bench.api_cpu_seconds()?, Instant::now());
    create(bench, node_count).await?;
    let creation = started.elapsed();
    make_ready(bench, node_count).await?;

    let cpu = usage::cpu_seconds(bench.pid()?)?;
    let api_cpu = bench.api_cpu_seconds()? - api_cpu;
    sleep(QUIET).await;
    let (quiet, peak) = (usage::cpu_seconds(bench.pid()?)? - cpu, usage::peak_mib(bench.pid()?)?);
    let private = usage::private_mib(bench.pid()?)?;
    let guests = if manager == Manager::Trimtab { guest_cpu(bench).await? } else { Vec::new() };
    let restart = apps::restart(bench, manager, "restart").await?;
    sleep(STARTING).await;
    bench.rest().await?;
    let run = vec![
        (figure::CREATION, creation.as_secs_f64()),
        (figure::PRIVATE, private),
        (figure::RESTART, restart.as_secs_f64()),
        (figure::PEAK, peak.max(usage::peak_mib(bench.pid()?)?)),
        (figure::MANAGER_CPU, cpu + usage::cpu_seconds(bench.pid()?)?),
        (figure::QUIET_CPU, quiet),
        (figure::API_CPU, api_cpu),
    ];
    Ok([run, guests].concat())
}

async fn guest_cpu(bench: &mut Bench<'_>) -> Result<Run> {
    let series = bench.host_metric("trimtab_guest_cpu_seconds_total").await?.into_iter();
    Ok(series.filter_map(|(labels, seconds)| Some((Figure::of_plugin(labels.split('"').nth(1)?), seconds))).collect())
}

/// Of 45 apps, 40 are Deployments, four are Jobs and one is a StatefulSet.
async fn create(bench: &Bench<'_>, node_count: usize) -> Result<()> {
    let count = (PODS_ON_A_NODE - DAEMON_SETS) * node_count / REPLICAS;
    let (apps, driver) = (App::many(count, REPLICAS, count / 9), &bench.driver);
    apps::create_namespaces(bench, &apps).await?;
    let objects = apps.iter().enumerate().flat_map(|(number, app)| objects_of(app, number % 45, number % node_count));
    let daemons = (0..DAEMON_SETS).map(|number| {
        let name = format!("agent-{number}");
        let template = with(objects::template(&name, "Always"), json!({"spec": {"nodeName": null}}));
        let set = json!({"metadata": {"namespace": "kube-system"}, "spec": {"template": template}});
        (DAEMON_SET, with(workloads::daemon_set(&name), set))
    });
    in_parallel(objects.chain(daemons).map(|(kind, mut object)| {
        if kind == PERSISTENT_VOLUME {
            object["metadata"]["namespace"].take();
        }
        driver.create(kind, object)
    }))
    .await?;
    driver.wait_for_count(POD, PODS_ON_A_NODE * node_count).await?;
    // Afterwards, since admission refuses Pods until a quota has a status.
    let quota = |app: &App| json!({"metadata": {"namespace": app.namespace, "name": "pods"}, "spec": {"hard": {"pods": "500"}}});
    in_parallel(apps.iter().step_by(9).map(|app| driver.create(RESOURCE_QUOTA, quota(app)))).await
}

/// The objects of an app that is a Deployment.
pub fn deployment(app: &App, node: usize) -> Vec<(Kind, Value)> {
    objects_of(app, 44, node)
}

fn objects_of(app: &App, place: usize, node: usize) -> Vec<(Kind, Value)> {
    let (name, replicas) = (app.name.as_str(), REPLICAS as u32);
    let template = |restart_policy| {
        let own = json!({"metadata": {"labels": {"pod-template-hash": null}}, "spec": {"nodeName": nodes::name(node)}});
        json!({"spec": {"template": with(objects::template(name, restart_policy), own)}})
    };
    let data = json!({"config.yaml": "key: value\n".repeat(100)});
    let mut objects = vec![
        (CONFIG_MAP, json!({"metadata": {"name": name}, "data": data})),
        (SECRET, json!({"metadata": {"name": name}, "stringData": data})),
    ];
    match place {
        0 => {
            let claims = json!({"spec": {"podManagementPolicy": "Parallel", "volumeClaimTemplates": [storage::claim("data", name, "1Gi")]}});
            let share = json!({"spec": {"csi": null, "nfs": {"server": "192.0.2.1", "path": "/"}}});
            let volume = |ordinal| with(storage::volume(&format!("{name}-{ordinal}"), name, "1Gi"), share.clone());
            objects.extend((0..REPLICAS).map(|ordinal| (PERSISTENT_VOLUME, volume(ordinal))));
            objects
                .push((STATEFUL_SET, with(with(workloads::stateful_set(name, replicas), template("Always")), claims)));
        }
        1..=4 => objects.push((JOB, with(workloads::job(name, replicas, replicas), template("Never")))),
        _ => objects.extend([
            (SERVICE, app.service()),
            (POD_DISRUPTION_BUDGET, workloads::budget(name, json!({"maxUnavailable": 1}))),
            (DEPLOYMENT, with(workloads::deployment(name, replicas), template("Always"))),
        ]),
    }
    let in_place = |(kind, object)| (kind, with(object, json!({"metadata": {"namespace": app.namespace}})));
    objects.into_iter().map(in_place).collect()
}

/// Binds the daemons, reports every Pod ready, and waits until each controller has followed.
async fn make_ready(bench: &mut Bench<'_>, node_count: usize) -> Result<()> {
    let driver = bench.driver.clone();
    let daemons = driver.list_in(POD, Some("kube-system"), Detail::Whole).await?;
    in_parallel(daemons.iter().map(|pod| bind(&driver, pod))).await?;
    let pods = driver.list(POD, Detail::Metadata).await?;
    let numbered = pods.iter().enumerate();
    in_parallel(numbered.map(|(number, pod)| driver.set_status(POD, &pod["metadata"], objects::running(number, true))))
        .await?;
    for (kind, member, value) in [
        (DEPLOYMENT, "/status/availableReplicas", json!(REPLICAS)),
        (STATEFUL_SET, "/status/availableReplicas", json!(REPLICAS)),
        (JOB, "/status/ready", json!(REPLICAS)),
        (DAEMON_SET, "/status/numberAvailable", json!(node_count)),
        (POD_DISRUPTION_BUDGET, "/status/disruptionsAllowed", json!(1)),
        (PERSISTENT_VOLUME_CLAIM, "/status/phase", json!("Bound")),
        (RESOURCE_QUOTA, "/status/used/pods", json!((9 * REPLICAS).to_string())),
    ] {
        settle(bench, kind, |object| object.pointer(member) == Some(&value)).await?;
    }
    settle(bench, ENDPOINTS, |held| addresses(held, "addresses").len() == REPLICAS).await
}

async fn bind(driver: &Driver, pod: &Value) -> Result<Value> {
    let required = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    driver.bind(&pod["metadata"], &required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]).await
}
