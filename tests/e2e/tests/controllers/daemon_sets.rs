//! DaemonSets under kubectl, under both managers in turn, and among many Nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONTROLLER_REVISION, DAEMON_SET, ENDPOINTS, NODE, POD, SERVICE};
use trimtab_harness::workloads::{self, edition, rolling, with};
use trimtab_harness::{Behaviour, TestCluster, TestHost, eventually, name_of};

const OURS: &str = "--controllers=daemonset";
const UPSTREAM: [&str; 1] = ["daemonset-controller"];
const ZONE: &str = "topology.kubernetes.io/zone";
const PODGC_PERIOD: Duration = Duration::from_secs(20);

fn ready_since(heartbeat: &str) -> Value {
    let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": heartbeat});
    json!({"conditions": [ready], "allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}})
}

fn node(number: usize) -> Value {
    let metadata = json!({"name": format!("n{number}"), "labels": {ZONE: format!("z{}", number % 2)}});
    json!({"metadata": metadata, "status": ready_since("2025-01-01T00:00:00Z")})
}

/// Three Nodes and the real scheduler. The simulated node is the third, and the kubelet of them all.
async fn scheduled_cluster(ready: bool) -> (TestCluster, trimtab_local::Node) {
    let mut cluster = TestCluster::start().await;
    cluster.start_scheduler().unwrap();
    for number in 0..2 {
        cluster.create(NODE, node(number)).await;
    }
    let kubelet = cluster.node(Behaviour { bind: false, ready, ..Behaviour::default() }).await;
    (cluster, kubelet)
}

fn daemon_set(name: &str, strategy: Value) -> Value {
    with(workloads::daemon_set(name), json!({"spec": with(edition(0), strategy)}))
}

async fn names(cluster: &TestCluster, kind: trimtab_harness::Kind) -> BTreeSet<String> {
    cluster.list(kind, "").await.iter().map(|object| name_of(object).to_owned()).collect()
}

async fn rollout(cluster: &TestCluster, verb: &str, set: &str, flags: &[&str]) -> String {
    let set = format!("daemonset/{set}");
    let mut command = tokio::process::Command::from(cluster.kubectl(&[&["rollout", verb, &set], flags].concat()));
    let output = command.kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "rollout {verb}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Waits as kubectl does, and returns the Pods.
async fn rolled_out(cluster: &TestCluster) -> Vec<Value> {
    assert!(rollout(cluster, "status", "agent", &["--timeout=120s"]).await.contains("successfully rolled out"));
    let pods = cluster.list(POD, "").await;
    assert_eq!(pods.iter().filter_map(|pod| pod["spec"]["nodeName"].as_str()).collect::<BTreeSet<_>>().len(), 3);
    pods
}

#[tokio::test]
async fn kubectl_follows_lists_undoes_and_restarts_a_rollout() {
    let (cluster, _kubelet) = scheduled_cluster(true).await;
    let _host = cluster.host(&[OURS]).await;
    let annotations =
        |pods: &[Value]| pods.iter().map(|pod| pod["metadata"]["annotations"].clone()).collect::<Vec<_>>();
    let all_of = |number| vec![edition(number)["template"]["metadata"]["annotations"].clone(); 3];
    let history = async || {
        let table = rollout(&cluster, "history", "agent", &[]).await;
        table
            .lines()
            .skip(2)
            .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
            .join(",")
    };
    cluster.create(DAEMON_SET, daemon_set("agent", json!({}))).await;
    assert_eq!(annotations(&rolled_out(&cluster).await), all_of(0));

    let cause = json!({"annotations": {"kubernetes.io/change-cause": "second"}});
    cluster.patch(DAEMON_SET, "agent", json!({"metadata": cause, "spec": edition(1)})).await;
    assert_eq!(annotations(&rolled_out(&cluster).await), all_of(1));
    assert_eq!(history().await.trim_end_matches(','), "1 <none>,2 second");
    assert!(rollout(&cluster, "history", "agent", &["--revision=1"]).await.contains("0 && <"));

    rollout(&cluster, "undo", "agent", &[]).await;
    assert_eq!(annotations(&rolled_out(&cluster).await), all_of(0));
    assert_eq!(history().await.trim_end_matches(','), "2 second,3 <none>");

    let before = names(&cluster, POD).await;
    rollout(&cluster, "restart", "agent", &[]).await;
    rolled_out(&cluster).await;
    assert!(names(&cluster, POD).await.is_disjoint(&before));
    cluster.settle().await;
    assert_eq!((cluster.count("create", "pods"), cluster.count("delete", "pods")), (12, 9));
}

/// Two DaemonSets whose rollouts advance only as the test makes their Pods ready.
struct Handover {
    cluster: TestCluster,
    host: Option<TestHost>,
    /// Every Pod so far.
    seen: BTreeSet<String>,
    turns: u32,
}

impl Handover {
    const SETS: [&str; 2] = ["in-place", "surging"];

    async fn manage(&mut self, trimtab: bool) {
        self.cluster.stop_controller_manager();
        self.host = None;
        if trimtab {
            self.host = Some(self.cluster.host(&[OURS]).await);
        } else {
            self.cluster.start_controller_manager(&UPSTREAM, &[]).unwrap();
        }
    }

    /// Waits until the manager has looked at both DaemonSets anew, and they have this many Pods of which so many are
    /// not ready.
    async fn reaches(&mut self, pods: usize, unready: usize) -> Vec<Value> {
        self.turns += 1;
        for set in Self::SETS {
            let spec = json!({"spec": {"revisionHistoryLimit": 10 + self.turns}});
            let generation = self.cluster.patch(DAEMON_SET, set, spec).await["metadata"]["generation"].clone();
            self.cluster.wait_for(DAEMON_SET, set, "/status/observedGeneration", generation).await;
        }
        let (all, waiting) = eventually("the Pods are as expected", async || {
            let all = self.cluster.list(POD, "").await;
            let settled =
                |pod: &Value| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null();
            let is_ready = |one: &Value| one["type"] == "Ready" && one["status"] == "True";
            ensure!(all.iter().all(settled), "some are starting or stopping");
            let mut waiting = all.clone();
            waiting.retain(|pod| !pod["status"]["conditions"].as_array().unwrap().iter().any(is_ready));
            ensure!((all.len(), waiting.len()) == (pods, unready), "{} of {} are not ready", waiting.len(), all.len());
            Ok((all, waiting))
        })
        .await;
        self.seen.extend(all.iter().map(|pod| name_of(pod).to_owned()));
        waiting
    }

    async fn make_ready(&self, pods: Vec<Value>) {
        for pod in pods {
            let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
            self.cluster.patch_status(POD, name_of(&pod), ready).await;
        }
    }

    async fn hands_over_and_nothing_changes(&mut self, to_trimtab: bool, pods: usize, unready: usize) -> Vec<Value> {
        let state =
            async |cluster: &TestCluster| (names(cluster, POD).await, names(cluster, CONTROLLER_REVISION).await);
        let before = state(&self.cluster).await;
        self.manage(to_trimtab).await;
        let waiting = self.reaches(pods, unready).await;
        assert_eq!(state(&self.cluster).await, before, "to Trimtab: {to_trimtab}");
        waiting
    }

    async fn set_edition(&self, number: usize) {
        for set in Self::SETS {
            self.cluster.patch(DAEMON_SET, set, json!({"spec": edition(number)})).await;
        }
    }
}

#[tokio::test]
async fn managers_that_take_turns_replace_only_the_pods_that_a_rollout_must() {
    let (cluster, _kubelet) = scheduled_cluster(false).await;
    cluster.create(DAEMON_SET, daemon_set("in-place", rolling(1, 0))).await;
    cluster.create(DAEMON_SET, daemon_set("surging", rolling(0, 1))).await;
    let mut handover = Handover { cluster, host: None, seen: BTreeSet::new(), turns: 0 };
    handover.manage(false).await;
    let waiting = handover.reaches(6, 6).await;
    handover.make_ready(waiting).await;
    for set in Handover::SETS {
        handover.cluster.wait_for(DAEMON_SET, set, "/status/numberAvailable", 3).await;
    }
    handover.manage(true).await;
    handover.cluster.assert_silent_since(0).await;

    // Trimtab makes the second revision and upstream the third, and each has to carry on with the other's.
    let mut trimtab = true;
    for number in 1..=2 {
        handover.set_edition(number).await;
        for _ in 0..3 {
            handover.reaches(7, 2).await;
            trimtab = !trimtab;
            let waiting = handover.hands_over_and_nothing_changes(trimtab, 7, 2).await;
            handover.make_ready(waiting).await;
        }
        handover.reaches(6, 0).await;
        assert_eq!(handover.seen.len(), 6 * (number + 1));
    }

    // After a change that is undone, nothing but Trimtab's revision tells upstream that the Pods are up to date.
    for set in Handover::SETS {
        handover.cluster.patch(DAEMON_SET, set, json!({"spec": {"updateStrategy": {"type": "OnDelete"}}})).await;
    }
    handover.set_edition(3).await;
    handover.reaches(6, 0).await;
    for pod in names(&handover.cluster, POD).await {
        handover.cluster.delete(POD, &pod).await;
    }
    let waiting = handover.reaches(6, 6).await;
    handover.make_ready(waiting).await;
    handover.set_edition(0).await;
    handover.set_edition(3).await;
    for set in Handover::SETS {
        handover.cluster.patch(DAEMON_SET, set, json!({"spec": rolling(3, 0)})).await;
    }
    handover.reaches(6, 0).await;
    assert!(trimtab);
    for to_trimtab in [false, true] {
        handover.hands_over_and_nothing_changes(to_trimtab, 6, 0).await;
        for set in Handover::SETS {
            handover.cluster.wait_for(DAEMON_SET, set, "/status/updatedNumberScheduled", 3).await;
        }
    }
    assert_eq!((handover.seen.len(), names(&handover.cluster, CONTROLLER_REVISION).await.len()), (24, 8));
}

/// `trimtab_reconciles_total` for each controller.
async fn reconciles(host: &TestHost) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for line in host.get("/metrics").await.unwrap().1.lines() {
        let Some(series) = line.strip_prefix("trimtab_reconciles_total{controller=\"") else { continue };
        let (controller, count) = (series.split('"').next().unwrap(), series.rsplit(' ').next().unwrap());
        *counts.entry(controller.to_owned()).or_default() += count.parse::<u64>().unwrap();
    }
    counts
}

#[tokio::test]
async fn among_a_thousand_nodes_a_heartbeat_wakes_no_plugin() {
    const NODES: usize = 1000;
    let (cluster, _kubelet) = scheduled_cluster(true).await;
    // The DaemonSet reads every Node, as does a Service with Auto hints. Taints keep the Pods few.
    let tainted = json!({"spec": {"taints": [{"key": "reserved", "effect": "NoSchedule"}]}});
    let nodes = (2..NODES).map(|number| with(node(number), if number < 10 { json!({}) } else { tainted.clone() }));
    stream::iter(nodes).for_each_concurrent(8, async |node| drop(cluster.create(NODE, node).await)).await;
    let host = cluster.host(&["--controllers=*"]).await;
    let auto = json!({"metadata": {"annotations": {"service.kubernetes.io/topology-mode": "Auto"}}});
    cluster.create(SERVICE, with(workloads::service("agent"), auto)).await;
    cluster.create(DAEMON_SET, workloads::daemon_set("agent")).await;
    cluster.wait_for(DAEMON_SET, "agent", "/status/numberAvailable", 11).await;
    cluster.settle().await;

    let (began, before) = (Instant::now(), reconciles(&host).await);
    let beat = async |number| {
        cluster.patch_status(NODE, &format!("n{number}"), ready_since("2025-01-01T00:00:10Z")).await;
    };
    stream::iter(0..NODES).for_each_concurrent(8, beat).await;
    cluster.settle().await;
    let after = reconciles(&host).await;
    for (controller, count) in &after {
        // Pod collection goes by the clock.
        let ticks =
            if controller.contains("podgc") { began.elapsed().div_duration_f64(PODGC_PERIOD).ceil() as u64 } else { 0 };
        let runs = count - before.get(controller).unwrap_or(&0);
        assert!(runs <= ticks, "{controller} ran {runs} times");
    }

    // The same watch does wake those who care.
    let woken = async |name: &str| {
        let of = |counts: &BTreeMap<String, u64>| -> u64 {
            counts.iter().filter(|(controller, _)| controller.contains(name)).map(|(_, count)| count).sum()
        };
        eventually(&format!("{name} runs"), async || {
            ensure!(of(&reconciles(&host).await) > of(&after), "it has not");
            Ok(())
        })
        .await;
    };
    cluster.patch_status(NODE, "n998", json!({"conditions": [{"type": "Ready", "status": "False"}]})).await;
    woken("endpointslice").await;
    cluster.patch(NODE, "n999", json!({"spec": {"taints": null}})).await;
    woken("daemonset").await;
    cluster.wait_for(DAEMON_SET, "agent", "/status/numberAvailable", 12).await;
    cluster.wait_for(ENDPOINTS, "agent", "/subsets/0/addresses/11/targetRef/kind", "Pod").await;
}
