//! Many seeds at once in one environment, with the faults that hit them all.

use std::ops::Range;
use std::time::Duration;

use futures::future::join_all;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use super::env::{FaultEnv, Verdict};
use super::history::{SIDE, VOLUMES};
use super::proxy::{Proxy, WatchFault};
use super::script::{Script, SeededRng};
use super::{cleanup_script, cluster_script};
use crate::Manager;

/// The watches that are disturbed, in groups that have one fault at a time.
const WATCHES: [&[&str]; 4] = [
    &["pods"],
    &["replicasets", "jobs"],
    &["deployments", "daemonsets", "replicationcontrollers", "controllerrevisions"],
    &["services", "endpoints", "endpointslices", "poddisruptionbudgets", "nodes"],
];
/// The same for the kinds of the other scripts.
const FURTHER_WATCHES: [&[&str]; 6] = [
    &["configmaps", "widgets"],
    &["secrets", "gadgets"],
    &["resourcequotas", "namespaces"],
    &["statefulsets", "persistentvolumeclaims", "cronjobs", "horizontalpodautoscalers"],
    &["persistentvolumes", "volumeattachments"],
    &["leases", "nodes", "persistentvolumeclaims"],
];

#[derive(Clone, Copy)]
enum Outage {
    Kill,
    Restart,
    Compaction,
}

/// Runs these seeds together. The first also seeds the faults of watches and processes.
pub async fn run(manager: Manager, seeds: Range<u64>) -> Verdict {
    let mut env = FaultEnv::start(manager).await;
    let mut rng = SeededRng::seed_from_u64(!seeds.start);
    let scripts: Vec<_> = seeds.clone().map(Script::of).collect();
    for script in &scripts {
        env.open(&script.namespace).await;
        for end in ["", SIDE, VOLUMES] {
            env.proxy.set_fault_profile(&format!("{}{end}", script.namespace), script.profile.clone());
        }
    }
    scripts.first().into_iter().for_each(|first| env.proxy.set_fault_profile("", first.profile.clone()));
    let (proxy, client, history) = (env.proxy.clone(), env.client.clone(), env.history.clone());
    let watches = join_all(WATCHES.map(|group| disturb(&proxy, group, SeededRng::seed_from_u64(rng.random()))));
    // With a generator of their own, so that they change nothing about the other faults.
    let mut cleanup_rng = SeededRng::seed_from_u64(!seeds.start.wrapping_add(1 << 32));
    let cleanup_watches =
        join_all(FURTHER_WATCHES.map(|group| disturb(&proxy, group, SeededRng::seed_from_u64(cleanup_rng.random()))));
    let workloads = join_all(scripts.iter().map(|script| script.play(&client, &history)));
    let volumes = join_all(
        seeds
            .clone()
            .zip(&scripts)
            .map(|(seed, script)| cluster_script::play(seed, &script.namespace, &client, &history)),
    );
    let cleanups = join_all(
        seeds.zip(&scripts).map(|(seed, script)| cleanup_script::play(seed, &script.namespace, &client, &history)),
    );
    let faulting = async {
        tokio::join!(workloads, cleanups, volumes, outages(&mut env, rng));
        // The last moves get their share of faults.
        sleep(Duration::from_secs(3)).await;
    };
    tokio::select! {
        () = faulting => {}
        _ = watches => {}
        _ = cleanup_watches => {}
    }
    env.conclude().await
}

/// Never returns.
async fn disturb(proxy: &Proxy, group: &[&str], mut rng: SeededRng) {
    loop {
        sleep(Duration::from_millis(rng.random_range(0..2500))).await;
        let (fault, longest) = match rng.random_range(0..7) {
            0..=2 => (WatchFault::Lag(Duration::from_millis(rng.random_range(300..4000))), 6000),
            3 => (WatchFault::Silence, 12_000),
            4 => (WatchFault::Cut, 600),
            5 => (WatchFault::Refuse(410), 1500),
            _ => (WatchFault::Refuse([429, 500, 504][rng.random_range(0..3)]), 2500),
        };
        let resource = group.choose(&mut rng).expect("no group is empty");
        proxy.set_watch_fault(resource, Some(fault));
        sleep(Duration::from_millis(rng.random_range(500..longest))).await;
        proxy.set_watch_fault(resource, None);
    }
}

async fn outages(env: &mut FaultEnv, mut rng: SeededRng) {
    let mut outages = [Outage::Kill, Outage::Kill, Outage::Restart, Outage::Compaction];
    outages.shuffle(&mut rng);
    for outage in outages {
        sleep(Duration::from_millis(rng.random_range(2000..4500))).await;
        match outage {
            Outage::Kill => {
                env.kill_manager();
                // A create that outlives its sender is beyond any manager; `tests/e2e/tests/controllers/faults.rs` shows it.
                env.proxy.drain().await;
                env.start_manager();
            }
            Outage::Restart => env.restart_api_server().await,
            Outage::Compaction => env.compact().await,
        }
    }
}
