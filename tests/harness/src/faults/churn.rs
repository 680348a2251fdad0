//! A steady population whose names keep changing, and the host's use of resources meanwhile.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{MissedTickBehavior, interval};
use trimtab_local::kinds::*;
use trimtab_local::{Behaviour, Collection, Kind};

use super::env::CONTROLLERS;
use super::script::placed;
use crate::plugins::{self, PluginDir};
use crate::workloads::{self, with};
use crate::{TestCluster, TestHost, memory_bytes};

/// How many namespaces are alive at a time.
const TENANTS: u64 = 8;
/// In seconds: how often the oldest namespace makes way, and how often a plugin is swapped.
const TENANT_EVERY: u64 = 15;
const SWAP_EVERY: u64 = 45;
/// The plugins that come from a folder, so that they can be swapped. The others keep their state throughout.
const SWAPPED: [&str; 2] = ["replicaset", "endpoints"];

/// A metric that must stay flat, and by how much its median may rise once the caches have filled.
pub struct Gauge {
    /// Its name in `/metrics`.
    pub metric: &'static str,
    /// In the metric's own unit.
    pub slack: f64,
}

/// From `/proc`. The kernel may drop mapped code from the resident set, which would hide a growing heap.
const ANONYMOUS: &str = "RssAnon";

/// What is watched. Connections and threads come and go with the load, a few at a time.
pub const GAUGES: [Gauge; 5] = [
    Gauge { metric: ANONYMOUS, slack: 1024.0 * 1024.0 },
    Gauge { metric: "process_resident_memory_bytes", slack: 1024.0 * 1024.0 },
    Gauge { metric: "trimtab_tasks", slack: 4.0 },
    Gauge { metric: "process_threads", slack: 2.0 },
    Gauge { metric: "process_open_fds", slack: 4.0 },
];

/// The value of each of the [`GAUGES`] at one time.
pub type Sample = [f64; 5];

/// The median of each gauge.
pub fn medians(samples: &[Sample]) -> Sample {
    std::array::from_fn(|gauge| {
        let mut values: Vec<_> = samples.iter().map(|sample| sample[gauge]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

/// How many samples are compared: those of ten minutes, or a third of a short run.
pub fn period(samples: &[Sample]) -> usize {
    (samples.len() / 3).min(600)
}

/// The gauges that are higher in the last [`period`] than in the second. The first is for caches to fill.
pub fn rising(samples: &[Sample]) -> Vec<&'static str> {
    let period = period(samples);
    let (second, last) = (medians(&samples[period..2 * period]), medians(&samples[samples.len() - period..]));
    let rose = GAUGES.iter().enumerate().filter(|(at, gauge)| last[*at] > second[*at] + gauge.slack);
    rose.map(|(_, gauge)| gauge.metric).collect()
}

/// Churns for so many seconds, and hands over a sample after each. Returns the host's last metrics.
pub async fn run(seconds: u64, history_mib: Option<u16>, mut sampled: impl FnMut(Sample)) -> String {
    let builds = SWAPPED.map(|name| plugins::build(&format!("trimtab-plugin-{name}")));
    let dir = PluginDir::default();
    let swap = |count: u64| {
        let at = count as usize % SWAPPED.len();
        dir.put(&format!("{}.wasm", SWAPPED[at]), plugins::rebuilt(&builds[at], count / 2 % 2));
    };
    (0..2).for_each(swap);
    let mut cluster = TestCluster::start().await;
    let janitors = ["garbage-collector-controller", "namespace-controller"];
    cluster.start_controller_manager(&janitors, &[]).expect("upstream's collectors start");
    let _node = cluster.node(Behaviour::default()).await;
    let built_in = CONTROLLERS.into_iter().filter(|name| !SWAPPED.contains(&name.trim_end_matches("-controller")));
    let built_in = format!("--controllers={}", built_in.collect::<Vec<_>>().join(","));
    let (plugin_dir, history) = (dir.flag(), history_mib.map(|size| format!("--history-size={size}")));
    let mut flags = vec![built_in.as_str(), &plugin_dir, "--trust-plugin-dir", "--terminated-pod-gc-threshold=5"];
    flags.extend(history.as_deref());
    let mut host = cluster.host(&flags).await;
    for tenant in 0..TENANTS {
        move_in(&cluster, tenant).await;
    }

    let mut clock = interval(Duration::from_secs(1));
    clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for second in 1..=seconds {
        clock.tick().await;
        let oldest = second / TENANT_EVERY;
        if second % TENANT_EVERY == 0 {
            cluster.delete(NAMESPACE, &namespace(oldest - 1)).await;
            move_in(&cluster, oldest + TENANTS - 1).await;
        }
        if second % SWAP_EVERY == 0 {
            swap(second / SWAP_EVERY + 1);
        }
        stir(&cluster, oldest + second % TENANTS, second).await;
        host.process.check().expect("the host keeps running");
        let text = metrics(&host).await;
        sampled(GAUGES.map(|gauge| total(&text, gauge.metric).expect("the host has the metric")));
    }
    // A host that had stopped working would be flat too.
    cluster.create(DEPLOYMENT, placed(workloads::deployment("last", 2))).await;
    cluster.wait_for(DEPLOYMENT, "last", "/status/readyReplicas", 2).await;
    let loads = host.lines_with(&["loaded", "digest"]).len() as u64;
    assert!(loads + 1 >= CONTROLLERS.len() as u64 + seconds / SWAP_EVERY, "plugins were loaded only {loads} times");
    metrics(&host).await
}

/// The sum of a metric over its labels.
pub fn total(metrics: &str, name: &str) -> Option<f64> {
    let lines = metrics.lines().filter(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with([' ', '{'])));
    lines.filter_map(|line| line.rsplit(' ').next()?.parse().ok()).reduce(|sum: f64, value| sum + value)
}

async fn metrics(host: &TestHost) -> String {
    let (_, metrics) = host.get("/metrics").await.expect("the host serves its metrics");
    format!("{metrics}{ANONYMOUS} {}\n", memory_bytes(host, ANONYMOUS))
}

fn namespace(tenant: u64) -> String {
    format!("tenant-{tenant}")
}

async fn create(cluster: &TestCluster, tenant: u64, kind: Kind, object: Value) {
    cluster.create(kind, with(object, json!({ "metadata": { "namespace": namespace(tenant) } }))).await;
}

async fn move_in(cluster: &TestCluster, tenant: u64) {
    cluster.create(NAMESPACE, json!({ "metadata": { "name": namespace(tenant) } })).await;
    let [web, rc, daemon] = ["web", "rc", "daemon"].map(|name| format!("{name}-{tenant}"));
    for (kind, object) in [
        (DEPLOYMENT, placed(workloads::deployment(&web, 2))),
        (SERVICE, workloads::service(&web)),
        (POD_DISRUPTION_BUDGET, workloads::budget(&web, json!({ "maxUnavailable": 1 }))),
        (REPLICATION_CONTROLLER, placed(workloads::replication_controller(&rc, 1))),
        (DAEMON_SET, workloads::daemon_set(&daemon)),
    ] {
        create(cluster, tenant, kind, object).await;
    }
}

/// One change by a user. Seven is prime to the number of tenants, so each gets every sort.
async fn stir(cluster: &TestCluster, tenant: u64, second: u64) {
    let (kind, name, spec) = match second % 7 {
        0 => (DEPLOYMENT, "web", workloads::edition(second as usize)),
        2 => (DAEMON_SET, "daemon", workloads::edition(second as usize)),
        4 => (DEPLOYMENT, "web", json!({ "replicas": 1 + second % 3 })),
        1 | 5 => return create(cluster, tenant, JOB, placed(workloads::job(&format!("job-{second}"), 1, 1))).await,
        _ => (REPLICATION_CONTROLLER, "rc", json!({ "replicas": second % 3 })),
    };
    let owners = Collection::new(cluster.client(), kind, Some(&namespace(tenant)));
    let patch = kube::api::Patch::Merge(json!({ "spec": spec }));
    owners.patch(&format!("{name}-{tenant}"), &patch).await.expect("the owner can be changed");
}
