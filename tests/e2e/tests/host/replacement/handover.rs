//! Passing kube-controller-manager's Lease back and forth, and the check before that.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::ensure;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::time::sleep;
use trimtab_harness::kinds::*;
use trimtab_harness::populate::{self, versions};
use trimtab_harness::storage::volume;
use trimtab_harness::workloads::*;
use trimtab_harness::{Behaviour, Kind, Manager, TestCluster, compile_cache, eventually, host_binary};
use trimtab_local::ADMIN;

use super::{Running, kubeadms_flags, start, start_cluster};

const QUICK: [&str; 4] = [
    "--leader-elect-lease-duration=8s",
    "--leader-elect-renew-deadline=7s",
    "--leader-elect-retry-period=500ms",
    "--kube-api-qps=100",
];
/// Longer than upstream's slowest start.
const WATCHED: Duration = Duration::from_secs(10);
const OF_WORKLOADS: [Kind; 14] = [
    CONTROLLER_REVISION,
    CRON_JOB,
    DAEMON_SET,
    DEPLOYMENT,
    ENDPOINTS,
    ENDPOINT_SLICE,
    HORIZONTAL_POD_AUTOSCALER,
    JOB,
    NAMESPACE,
    POD_DISRUPTION_BUDGET,
    REPLICATION_CONTROLLER,
    REPLICA_SET,
    RESOURCE_QUOTA,
    STATEFUL_SET,
];

async fn populate_all(cluster: &TestCluster) {
    populate::the_clusters_own(cluster).await;
    let on_the_ready_node = |workload| {
        with(
            workload,
            json!({"spec": {"template": {"spec": {"nodeSelector": {"kubernetes.io/hostname": trimtab_local::NODE_NAME}}}}}),
        )
    };
    let by_hand = json!({"metadata": {"name": "outside"}, "subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]});
    let idle = with(autoscaler("idle", "Deployment", json!(null)), json!({"spec": {"minReplicas": 1}}));
    for (kind, object) in [
        (DEPLOYMENT, deployment("web", 3)),
        (DEPLOYMENT, deployment("idle", 0)),
        (HORIZONTAL_POD_AUTOSCALER, idle),
        (SERVICE, service("web")),
        (SERVICE, with(service("outside"), json!({"spec": {"selector": null}}))),
        (ENDPOINTS, by_hand),
        (POD_DISRUPTION_BUDGET, budget("web", json!({"minAvailable": 1}))),
        (STATEFUL_SET, stateful_set("db", 2)),
        (DAEMON_SET, on_the_ready_node(daemon_set("agent"))),
        (REPLICATION_CONTROLLER, replication_controller("old", 2)),
        (REPLICA_SET, replica_set("load", 0)),
        (CRON_JOB, cron_job("yearly")),
        (RESOURCE_QUOTA, json!({"metadata": {"name": "few"}, "spec": {"hard": {"count/cronjobs.batch": "5"}}})),
    ] {
        cluster.create(kind, object).await;
    }
    cluster.wait_for(POD_DISRUPTION_BUDGET, "web", "/status/currentHealthy", 3).await;
    cluster.wait_for(STATEFUL_SET, "db", "/status/readyReplicas", 2).await;
    cluster.wait_for(DAEMON_SET, "agent", "/status/numberReady", 1).await;
    cluster.wait_for(REPLICATION_CONTROLLER, "old", "/status/readyReplicas", 2).await;
    cluster.wait_for(HORIZONTAL_POD_AUTOSCALER, "idle", "/status/conditions/0/status", "True").await;
    cluster.wait_for(RESOURCE_QUOTA, "few", "/status/used/count~1cronjobs.batch", "1").await;
}

async fn all_versions(cluster: &TestCluster) -> BTreeMap<String, Value> {
    versions(cluster, &[&populate::KINDS[..], &OF_WORKLOADS].concat()).await
}

async fn when_quiet(cluster: &TestCluster) -> BTreeMap<String, Value> {
    eventually("the cluster is quiet", async || {
        let before = all_versions(cluster).await;
        sleep(Duration::from_secs(3)).await;
        ensure!(before == all_versions(cluster).await, "it is not");
        Ok(before)
    })
    .await
}

/// Each stored write of either manager: when it arrived and ended, whether it is Trimtab's, and its path.
fn writes(cluster: &TestCluster) -> Vec<([String; 2], bool, String)> {
    let log = std::fs::read_to_string(cluster.audit_log()).unwrap();
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let is_write = |event: &Value| !["get", "list", "watch"].iter().any(|verb| event["verb"] == *verb);
    let stored =
        events.filter(is_write).filter(|it| it["responseStatus"]["code"].as_u64().is_some_and(|code| code < 300));
    let described = stored.map(|event| {
        let text = |member: &str| event[member].as_str().unwrap().to_owned();
        let times = [text("requestReceivedTimestamp"), text("stageTimestamp")];
        (times, text("userAgent").starts_with("trimtab"), text("requestURI"))
    });
    described.collect()
}

fn is_of_the_lease(path: &str) -> bool {
    path.contains("/namespaces/kube-system/leases")
}

/// Stops the leader as the kubelet would, waits until the other leads, and starts the first again.
async fn hand_over(cluster: &TestCluster, leader: &mut Running, from: Manager) {
    leader.0.signal(Signal::TERM).unwrap();
    leader.0.wait().await.unwrap();
    eventually("the other manager has the Lease", async || {
        let is_trimtabs = writes(cluster).into_iter().rfind(|(_, _, path)| is_of_the_lease(path)).unwrap().1;
        ensure!(is_trimtabs == (from == Manager::Upstream), "it has not");
        Ok(())
    })
    .await;
    *leader = start(cluster, from, &QUICK);
}

fn check(cluster: &TestCluster) -> (bool, String) {
    let mut command = Command::new(host_binary());
    command.args(["check", "--settle=2s", "--kubeconfig"]).arg(cluster.kubeconfig(ADMIN).unwrap());
    let output =
        command.arg("--cache-dir").arg(compile_cache()).arg("--").args(kubeadms_flags(cluster)).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_lease_goes_back_and_forth_five_times_under_load() {
    let cluster = start_cluster().await;
    let _node = cluster.node(Behaviour::default()).await;
    let mut upstream = start(&cluster, Manager::Upstream, &QUICK);
    populate_all(&cluster).await;
    let mut trimtab = start(&cluster, Manager::Trimtab, &QUICK);
    let steady = async || {
        let pods = cluster.list(POD, "app in (web, db, agent, old, mounted)").await;
        Vec::from_iter(pods.iter().map(|pod| pod["metadata"]["uid"].clone()))
    };
    let pods = steady().await;
    assert!(pods.len() >= 8);

    let load = async {
        for step in 0.. {
            cluster.patch(REPLICA_SET, "load", json!({"spec": {"replicas": step * 3 % 7}})).await;
            sleep(Duration::from_millis(400)).await;
        }
    };
    let handovers = async {
        for term in 0..10 {
            let (leader, from) =
                if term % 2 == 0 { (&mut upstream, Manager::Upstream) } else { (&mut trimtab, Manager::Trimtab) };
            hand_over(&cluster, leader, from).await;
            let name = format!("term-{term}");
            cluster.create(JOB, job(&name, 3, 3)).await;
            cluster.wait_for(JOB, &name, "/status/active", 3).await;
            cluster.patch(JOB, &name, json!({"spec": {"suspend": true}})).await;
        }
    };
    tokio::select! { () = load => {}, () = handovers => {} }

    // These are the two that the manual lists.
    let without_the_unready = |mut versions: BTreeMap<_, _>| {
        assert!(versions.remove("Node /down").is_some());
        versions.remove("Pod default/waiting");
        versions
    };
    let before = when_quiet(&cluster).await;
    hand_over(&cluster, &mut upstream, Manager::Upstream).await;
    sleep(WATCHED).await;
    assert_eq!(changes(&before, &all_versions(&cluster).await), [""; 0]);
    hand_over(&cluster, &mut trimtab, Manager::Trimtab).await;
    sleep(WATCHED).await;
    assert_eq!(changes(&without_the_unready(before), &without_the_unready(all_versions(&cluster).await)), [""; 0]);
    assert_eq!(steady().await, pods);

    let (mut renewals, others): (Vec<_>, Vec<_>) = writes(&cluster).into_iter().partition(|it| is_of_the_lease(&it.2));
    renewals.sort();
    assert_eq!(renewals.windows(2).filter(|pair| pair[0].1 != pair[1].1).count(), 12);
    for (times, is_trimtabs, path) in &others {
        for time in times {
            let holder = renewals.iter().rfind(|(began, ..)| began[0] <= *time).map(|renewal| renewal.1);
            assert_eq!(holder, Some(*is_trimtabs), "{path} at {time} is in the other's term");
        }
    }
    assert!([true, false].iter().all(|side| others.iter().filter(|write| write.1 == *side).count() > 100));
}

fn changes(before: &BTreeMap<String, Value>, after: &BTreeMap<String, Value>) -> Vec<String> {
    before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name)).cloned().collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_check_passes_beside_upstream_and_names_what_would_change() {
    let cluster = start_cluster().await;
    let _node = cluster.node(Behaviour::default()).await;
    let upstream = start(&cluster, Manager::Upstream, &QUICK);
    populate_all(&cluster).await;
    when_quiet(&cluster).await;
    let (has_passed, report) = check(&cluster);
    assert!(has_passed && report.contains("41 controllers"), "{report}");

    let recycled =
        with(volume("recycled", "none", "1Gi"), json!({"spec": {"persistentVolumeReclaimPolicy": "Recycle"}}));
    cluster.create(PERSISTENT_VOLUME, recycled).await;
    let (has_passed, report) = check(&cluster);
    assert!(!has_passed && report.contains("not supported: persistentvolumes recycled"), "{report}");

    // Work that nobody does, of which the collection takes a live read first.
    cluster.delete(PERSISTENT_VOLUME, "recycled").await;
    when_quiet(&cluster).await;
    drop(upstream);
    cluster.patch(REPLICA_SET, "load", json!({"spec": {"replicas": 1}})).await;
    let owner = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"}]);
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "garbage", "ownerReferences": owner}})).await;
    let before = all_versions(&cluster).await;
    let (has_passed, report) = check(&cluster);
    let has = |plugin: &str, what: &str| report.lines().any(|line| line.starts_with(plugin) && line.contains(what));
    assert!(!has_passed && has("replicaset", "would create") && has("garbage-collector", "would delete"), "{report}");
    assert_eq!(changes(&before, &all_versions(&cluster).await), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_controller_works_within_upstreams_roles() {
    let cluster = start_cluster().await;
    let _node = cluster.node(Behaviour::default()).await;
    let trimtab = start(&cluster, Manager::Trimtab, &["--kube-api-qps=100"]);
    populate_all(&cluster).await;
    cluster.patch(DEPLOYMENT, "web", json!({"spec": edition(2)})).await;
    cluster.wait_for(DEPLOYMENT, "web", "/metadata/annotations/deployment.kubernetes.io~1revision", "2").await;
    cluster.create(NAMESPACE, json!({"metadata": {"name": "brief"}})).await;
    cluster.delete(NAMESPACE, "brief").await;
    cluster.delete(STATEFUL_SET, "db").await;
    cluster.wait_for_count(NAMESPACE, "kubernetes.io/metadata.name=brief", 0).await;
    cluster.wait_for_count(POD, "app=db", 0).await;
    when_quiet(&cluster).await;

    let log = trimtab.0.log();
    assert!(!log.contains("forbidden: User"), "{log}");
    let creators = cluster.writes().into_iter().filter(|write| write.resource == "pods" && write.verb == "create");
    assert!(creators.map(|write| write.user).all(|user| user.starts_with("system:serviceaccount:kube-system:")));
    // A verb that is refused is not tried again and again.
    let refused = cluster.requests().into_iter().filter(|it| it.code == 403 && it.resource == "deployments/status");
    assert!((1..=5).contains(&refused.count()));
}
