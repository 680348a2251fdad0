//! A cascade among many owned objects of many kinds. The managers take turns on one cluster.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kube::api::DeleteParams;
use serde_json::{Value, json};
use tokio::time::sleep;
use trimtab_harness::{Manager, eventually, usage};
use trimtab_local::kinds::{CONFIG_MAP, CRD, NAMESPACE};
use trimtab_local::{Collection, Kind};

use super::announce;
use crate::bench::{Bench, PATIENCE, Programs};
use crate::driver::{in_parallel, place};
use crate::figure::{self, Sample};
use crate::{custom, objects};
use trimtab_harness::store::Store;

const CONTROLLERS: [&str; 3] = ["garbage-collector-controller", "namespace-controller", "resourcequota-controller"];
const KINDS: usize = 100;
/// Each is a ConfigMap, and owns one object of each kind.
const OWNERS: usize = 500;
/// How many owners are deleted in one turn.
const DELETED: usize = 100;
const NAMESPACES: usize = 10;
/// Each look has etcd count every key.
const POLL: Duration = Duration::from_millis(250);

pub async fn run(programs: &Programs, turns: &[Manager]) -> Result<Vec<Sample>> {
    let (mut bench, started) = (Bench::start(programs).await?, Instant::now());
    let store = Store::connect(&bench.harness.cluster.etcd_url())?;
    let kinds: Vec<_> = (0..KINDS).map(custom::kind).collect();
    let mut owners = fill(&bench, &store, &kinds).await?;
    eprintln!("  The objects exist after {:.0?}", started.elapsed());
    // This fills the compile cache, and the API server's caches.
    launch(&mut bench, programs, &store, Manager::Trimtab).await?;

    let mut samples = Vec::new();
    for (turn, &manager) in turns.iter().enumerate() {
        bench.harness.kill_manager();
        for number in (0..OWNERS).filter(|number| turn > 0 && is_deleted(*number, turn - 1)) {
            owners[number] = create_owner(&bench, &store, &kinds, number).await?;
        }
        ensure_dependents(&store, &kinds, &Vec::from_iter(&owners)).await?;
        bench.let_api_server_settle().await?;
        launch(&mut bench, programs, &store, manager).await?;

        let part = |deleted: bool| -> Vec<&Value> {
            (0..OWNERS).filter(|number| is_deleted(*number, turn) == deleted).map(|number| &owners[number]).collect()
        };
        let time = cascade(&bench, &store, &part(true)).await?;
        bench.rest().await?;
        ensure_dependents(&store, &kinds, &part(false)).await?;
        let pid = bench.pid()?;
        let run = vec![
            (figure::CASCADE, time.as_secs_f64()),
            (figure::PEAK, usage::peak_mib(pid)?),
            (figure::MANAGER_CPU, usage::cpu_seconds(pid)?),
        ];
        samples.extend(announce(manager, run));
    }
    Ok(samples)
}

fn is_deleted(owner: usize, turn: usize) -> bool {
    owner / DELETED == turn % (OWNERS / DELETED)
}

fn namespace(number: usize) -> String {
    format!("team-{:03}", number % NAMESPACES)
}

/// Returns the owners' metadata. The CRDs come last, so that the API server reads each kind in one list.
async fn fill(bench: &Bench<'_>, store: &Store, kinds: &[Kind]) -> Result<Vec<Value>> {
    let driver = &bench.driver;
    in_parallel((0..NAMESPACES).map(|number| driver.create(NAMESPACE, objects::namespace(&namespace(number))))).await?;
    let mut owners = Vec::new();
    for number in 0..OWNERS {
        owners.push(create_owner(bench, store, kinds, number).await?);
    }
    in_parallel(kinds.iter().map(|kind| driver.create(CRD, custom::definition(*kind)))).await?;
    for kind in kinds {
        eventually("the API server serves the objects", async || driver.wait_for_count(*kind, OWNERS).await).await;
    }
    Ok(owners)
}

/// Its dependents share a revision, which no watch can notice, since each is of another kind.
async fn create_owner(bench: &Bench<'_>, store: &Store, kinds: &[Kind], number: usize) -> Result<Value> {
    let metadata = json!({"namespace": namespace(number), "name": format!("storefront-{number:04}")});
    let owner = bench.driver.create(CONFIG_MAP, json!({"metadata": metadata})).await?;
    store.put(kinds.iter().map(|kind| (custom::key(*kind, &owner), custom::stored(*kind, &owner)))).await?;
    Ok(owner)
}

/// Starts a manager, and waits until it has collected one piece of garbage and is at rest.
async fn launch(bench: &mut Bench<'_>, programs: &Programs, store: &Store, manager: Manager) -> Result<()> {
    let gone = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"});
    let garbage = json!({"metadata": {"namespace": "default", "name": "garbage", "ownerReferences": [gone]}});
    bench.driver.create(CONFIG_MAP, garbage).await?;
    let cache = format!("--cache-dir={}", programs.warm_cache().display());
    let flags = match manager {
        // Its garbage collector doubles the rate, but not the burst.
        Manager::Upstream => vec!["--kube-api-qps=200", "--kube-api-burst=400"],
        Manager::Trimtab => vec!["--kube-api-qps=400", "--kube-api-burst=400", cache.as_str()],
    };
    bench.harness.start_manager(manager, &CONTROLLERS, &flags)?;
    let started = Instant::now();
    while store.count("/registry/configmaps/default/garbage").await? > 0 {
        bench.pid()?;
        ensure!(started.elapsed() < PATIENCE, "{manager:?} collects no garbage");
        sleep(POLL).await;
    }
    if let Ok(host) = bench.harness.host() {
        host.wait_until_ready().await?;
    }
    bench.rest().await
}

/// The time from the first delete of an owner until as many objects have gone as these owners had.
async fn cascade(bench: &Bench<'_>, store: &Store, owners: &[&Value]) -> Result<Duration> {
    let (client, started) = (bench.harness.cluster.client(), Instant::now());
    in_parallel(owners.iter().map(|owner| {
        let (namespace, name) = place(&json!({"metadata": owner}));
        let config_maps = Collection::new(client, CONFIG_MAP, Some(&namespace));
        async move { anyhow::Ok(config_maps.delete(&name, &DeleteParams::background()).await?) }
    }))
    .await?;
    while store.count(custom::PREFIX).await? > (OWNERS - owners.len()) * KINDS {
        ensure!(started.elapsed() < PATIENCE, "the cascade did not end in {PATIENCE:?}");
        sleep(POLL).await;
    }
    Ok(started.elapsed())
}

/// Fails unless exactly the dependents of these owners exist.
async fn ensure_dependents(store: &Store, kinds: &[Kind], owners: &[&Value]) -> Result<()> {
    for &kind in kinds {
        let mut wanted: Vec<_> = owners.iter().map(|owner| custom::key(kind, owner)).collect();
        wanted.sort();
        let found = store.keys(&custom::folder(kind)).await?;
        ensure!(found == wanted, "the {} {} are not the {} with an owner", found.len(), kind.plural, wanted.len());
    }
    Ok(())
}
