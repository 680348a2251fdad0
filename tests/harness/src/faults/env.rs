//! A control plane with a manager behind the proxy, and the verdict on it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use trimtab_local::kinds::{NAMESPACE, NODE};
use trimtab_local::{ADMIN, Behaviour, NODE_NAME, Node, Options};

use super::history::{History, SIDE, STORE_JSON, VOLUMES};
use super::judge::{Judge, Rule, Violation};
use super::proxy::{Connections, Proxy};
use super::{cleanup_script, simulation};
use crate::{Harness, Manager, TestCluster, eventually};

/// The built-in controllers of workloads and Services, by the names that both managers take.
pub(super) const CONTROLLERS: [&str; 9] = [
    "daemonset-controller",
    "deployment-controller",
    "disruption-controller",
    "endpoints-controller",
    "endpointslice-controller",
    "job-controller",
    "pod-garbage-collector-controller",
    "replicaset-controller",
    "replicationcontroller-controller",
];
/// Those that the workload script needs besides.
const OF_WORKLOADS: [&str; 5] = [
    "cronjob-controller",
    "endpointslice-mirroring-controller",
    "horizontal-pod-autoscaler-controller",
    "statefulset-controller",
    "ttl-after-finished-controller",
];
/// Those of Nodes and volumes.
const OF_THE_CLUSTER: [&str; 8] = [
    "node-ipam-controller",
    "node-lifecycle-controller",
    "persistentvolume-attach-detach-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "taint-eviction-controller",
    "ttl-controller",
];
/// Those that work on every kind, each with what upstream calls it in its log.
const CLEANERS: [(&str, &str); 3] = [
    ("garbage-collector-controller", "garbage collector"),
    ("namespace-controller", "namespace"),
    ("resourcequota-controller", "resource quota"),
];
/// Both get the same rate, and collect ended Pods eagerly, so that a Job must count Pods that vanish.
const FLAGS: [&str; 9] = [
    "--kube-api-qps=200",
    "--kube-api-burst=300",
    "--terminated-pod-gc-threshold=1",
    "--horizontal-pod-autoscaler-sync-period=1s",
    "--pvclaimbinder-sync-period=3s",
    "--node-monitor-period=2s",
    "--node-monitor-grace-period=25s",
    "--allocate-node-cidrs",
    "--cluster-cidr=10.244.0.0/16",
];
const HEARTBEAT: Duration = Duration::from_secs(5);
const NODES: [&str; 3] = [NODE_NAME, "second", "third"];
/// How long a Job's Pod runs.
const WORK: Duration = Duration::from_secs(2);
/// A manager that is behind and has stored nothing for this long has stalled.
const STALL: Duration = Duration::from_secs(45);
/// One that keeps storing gets this long.
const PATIENCE: Duration = Duration::from_secs(240);
/// After convergence, for writes that were already decided.
const GRACE: Duration = Duration::from_secs(2);
const SILENCE: Duration = Duration::from_secs(4);

/// A cluster with three Nodes, whose manager reaches it only through the proxy.
pub struct FaultEnv {
    /// Between the manager and the API server.
    pub proxy: Arc<Proxy>,
    pub(super) history: Arc<History>,
    /// Goes straight to the API server, and repeats nothing.
    pub(super) client: Client,
    manager: Manager,
    began: Instant,
    _simulation: (Node, JoinSet<()>),
    /// The control plane and the manager.
    pub harness: Harness,
}

/// What came of a run.
#[derive(Debug, Default)]
pub struct Verdict {
    /// Every broken rule.
    pub violations: Vec<Violation>,
    /// By namespace, how many Pods were created.
    pub created: BTreeMap<String, usize>,
    /// See [`Judge::revived`].
    pub revived: usize,
    /// See [`CleanupJudge::collected`](super::CleanupJudge::collected).
    pub collected: usize,
    /// See [`ClusterJudge::detached`](super::ClusterJudge::detached).
    pub detached: usize,
    /// Those that the manager made to the proxy.
    pub connections: Connections,
    /// How often each fault struck.
    pub faults: BTreeMap<&'static str, usize>,
    /// The requests and the stored changes in the first namespace to break each rule.
    pub timeline: String,
}

impl FaultEnv {
    /// Starts everything, and waits until the manager is at work.
    pub async fn start(manager: Manager) -> Self {
        let options = Options { api_server_flags: vec![STORE_JSON.into()], ..Options::default() };
        let cluster = TestCluster::start_with(options).await;
        let client = plain_client(&cluster).await.expect("the admin's kubeconfig works");
        let history = Arc::new(History::start(&cluster.etcd_url()).await.expect("etcd can be watched"));
        let (proxy, kubeconfig) = proxy_for(&cluster).await;
        let (proxy, heartbeat) = (Arc::new(proxy), Some(HEARTBEAT));
        let node =
            cluster.node(Behaviour { bind: false, finish_after: Some(WORK), heartbeat, ..Behaviour::default() }).await;
        for name in &NODES[1..] {
            let ready = json!({ "conditions": [{ "type": "Ready", "status": "True" }] });
            cluster.create(NODE, json!({ "metadata": { "name": name }, "status": ready })).await;
        }
        cleanup_script::define_kinds(&cluster).await;
        let mut simulation = JoinSet::new();
        simulation.spawn(simulation::run(client.clone(), history.clone()));
        let (mut harness, began) = (Harness::new(cluster), Instant::now());
        harness.kubeconfig = Some(kubeconfig);
        let mut env = Self { proxy, history, client, manager, began, _simulation: (node, simulation), harness };
        env.start_manager();
        env.wait_for_manager().await;
        env
    }

    /// Creates a namespace, and so puts it before the judge.
    pub async fn open(&self, namespace: &str) {
        self.harness.cluster.create(NAMESPACE, json!({ "metadata": { "name": namespace } })).await;
        self.history.records().namespaces.entry(namespace.to_owned()).or_default();
    }

    /// Starts the manager without waiting for it.
    pub fn start_manager(&mut self) {
        let controllers: Vec<_> = CONTROLLERS
            .into_iter()
            .chain(OF_WORKLOADS)
            .chain(OF_THE_CLUSTER)
            .chain(CLEANERS.map(|(name, _)| name))
            .collect();
        self.harness.start_manager(self.manager, &controllers, &FLAGS).expect("the manager starts");
    }

    /// Sends the manager SIGKILL.
    pub fn kill_manager(&mut self) {
        self.proxy.count("manager is killed");
        self.harness.kill_manager();
    }

    /// Sends the API server SIGKILL, and waits for its successor.
    pub async fn restart_api_server(&mut self) {
        self.proxy.count("API server is restarted");
        self.harness.cluster.start_api_server().await.expect("the API server restarts");
        self.check_manager();
    }

    /// Compacts etcd up to the present.
    pub async fn compact(&self) {
        // With nothing stored since the last time, etcd refuses.
        eventually("etcd is compacted", async || self.history.compact().await).await;
        self.proxy.count("etcd is compacted");
    }

    /// Asks a namespace's judge.
    pub fn judge<T>(&self, namespace: &str, ask: impl FnOnce(&Judge) -> T) -> T {
        ask(&self.history.records().namespaces[namespace].judge)
    }

    /// Ends the faults, waits for convergence, listens for silence, and sums up.
    pub async fn conclude(mut self) -> Verdict {
        self.proxy.heal().await;
        let healed = Instant::now();
        let mut converged_since = None;
        while converged_since.is_none_or(|since: Instant| since.elapsed() < GRACE) && healed.elapsed() < PATIENCE {
            sleep(Duration::from_millis(500)).await;
            self.check_manager();
            let (converged, latest) = (self.unconverged().is_empty(), self.latest_change().unwrap_or(healed));
            converged_since = converged.then(|| converged_since.unwrap_or_else(Instant::now).max(latest));
            if latest.max(healed).elapsed() > STALL {
                break;
            }
        }
        let (mut violations, silent_from) = (self.unconverged(), Instant::now());
        sleep(SILENCE).await;

        let mut verdict =
            Verdict { faults: self.proxy.faults(), connections: self.proxy.connections(), ..Verdict::default() };
        let mut shown = BTreeSet::new();
        let (of_cluster, cluster_lines) = {
            let records = self.history.records();
            verdict.detached = records.cluster.detached;
            if records.cluster.violations().iter().any(|violation| violation.rule == Rule::Unreachable) {
                let silences = NODES.map(|node| records.longest_silence(node));
                let _ = writeln!(verdict.timeline, "The Leases of {NODES:?} went unrenewed for up to {silences:.1?}");
            }
            (
                records.cluster.violations().to_vec(),
                [self.proxy.requests(""), records.cluster_timeline.clone()].concat(),
            )
        };
        let noise = noise_in(&self.proxy.requests(""), silent_from).filter(|_| violations.is_empty());
        violations.extend(noise.map(|detail| Violation { namespace: String::new(), rule: Rule::Noisy, detail }));
        violations.extend(of_cluster);
        for (namespace, case) in self.history.records().namespaces.iter().filter(|(name, _)| *name != "default") {
            let requests = ["", SIDE, VOLUMES].map(|end| self.proxy.requests(&format!("{namespace}{end}"))).concat();
            let is_behind = violations.iter().any(|violation| violation.namespace == *namespace);
            let noise = noise_in(&requests, silent_from).filter(|_| !is_behind).map(|request| (Rule::Noisy, request));
            let found = case.judge.breaches().iter().chain(case.cleanup.breaches()).cloned().chain(noise);
            violations.extend(found.map(|(rule, detail)| Violation { namespace: namespace.clone(), rule, detail }));
            verdict.created.insert(namespace.clone(), case.judge.created);
            verdict.collected += case.cleanup.collected;
            verdict.revived += case.judge.revived;
            let rules = violations.iter().filter(|violation| violation.namespace == *namespace);
            if rules.filter(|violation| shown.insert(violation.rule)).count() > 0 {
                let mut lines: Vec<_> = requests.iter().chain(&case.timeline).collect();
                lines.extend(cluster_lines.iter().filter(|(_, line)| line.contains(&format!("{namespace}-"))));
                lines.sort_by_key(|(at, _)| *at);
                for (at, line) in lines {
                    let _ = writeln!(verdict.timeline, "{namespace} {:7.3} {line}", (*at - self.began).as_secs_f64());
                }
            }
        }
        if let Some(host) = self.harness.host().ok().filter(|_| !shown.is_empty()) {
            verdict.timeline += &host.process.log_tail(40);
        }
        Verdict { violations, ..verdict }
    }

    fn unconverged(&self) -> Vec<Violation> {
        let records = self.history.records();
        let (mut unconverged, mut ended) = (records.cluster.unconverged(), Vec::new());
        for (namespace, case) in records.namespaces.iter().filter(|(name, _)| *name != "default") {
            let located = |(rule, detail)| Violation { namespace: namespace.clone(), rule, detail };
            unconverged.extend(case.judge.unconverged(NODES.len()).into_iter().map(located));
            unconverged.extend(case.cleanup.unconverged().into_iter().map(located));
            let pods = case.judge.world.all("Pod").filter(|pod| pod.has_ended() && !pod.is_deleting());
            ended.extend(pods.map(|pod| located((Rule::Unconverged, format!("{} is not collected", pod.title())))));
        }
        // The threshold lets one stay.
        unconverged.extend(ended.into_iter().skip(1));
        unconverged
    }

    fn latest_change(&self) -> Option<Instant> {
        let records = self.history.records();
        let timelines = records.namespaces.values().map(|case| &case.timeline).chain([&records.cluster_timeline]);
        timelines.filter_map(|timeline| Some(timeline.last()?.0)).max()
    }

    /// Upstream gives up if the API server is away as it starts, and counts on being restarted. The host must not.
    fn check_manager(&mut self) {
        if let Ok(host) = self.harness.host() {
            host.process.check().expect("the host keeps running");
        } else if self.harness.process().is_ok_and(|process| process.check().is_err()) {
            self.start_manager();
        }
    }

    async fn wait_for_manager(&mut self) {
        if let Ok(host) = self.harness.host() {
            return host.wait_until_ready().await.expect("the host becomes ready");
        }
        eventually("upstream has synced", async || {
            let process = self.harness.process().expect("it was started");
            process.check().expect("upstream keeps running");
            // Some of the cleaners say so twice, so they are looked for by name.
            let log = process.log();
            let synced = log.lines().filter(|line| line.contains("Caches are synced"));
            let others = synced.clone().filter(|line| CLEANERS.iter().all(|(_, name)| !line.contains(*name)));
            anyhow::ensure!(
                others.count() >= CONTROLLERS.len() + OF_WORKLOADS.len() + OF_THE_CLUSTER.len() - 2,
                "it has not"
            );
            for (_, name) in CLEANERS {
                anyhow::ensure!(synced.clone().any(|line| line.contains(name)), "its {name} controller has not");
            }
            Ok(())
        })
        .await;
    }
}

/// A write that breaks the silence.
///
/// A quota may be corrected once. Convergence cannot wait for that, since a create that the API server charged and then
/// failed to store leaves the usage too high until the controller next counts.
fn noise_in(requests: &[(Instant, String)], silent_from: Instant) -> Option<String> {
    let late = requests.iter().filter(|(at, _)| *at > silent_from).map(|(_, request)| request.clone());
    let (quotas, others): (Vec<_>, Vec<_>) = late.partition(|request| request.contains("resourcequotas/"));
    others.into_iter().chain(quotas.into_iter().skip(1)).next()
}

/// Starts a proxy in front of a cluster, and writes a kubeconfig that leads to it.
pub async fn proxy_for(cluster: &TestCluster) -> (Proxy, PathBuf) {
    let client = plain_client(cluster).await.expect("the admin's kubeconfig works");
    let (proxy, kubeconfig) =
        (Proxy::start(client).await.expect("the proxy starts"), cluster.dir().join("proxy.kubeconfig"));
    std::fs::write(&kubeconfig, proxy.kubeconfig()).expect("the folder is writable");
    (proxy, kubeconfig)
}

async fn plain_client(cluster: &TestCluster) -> anyhow::Result<Client> {
    let kubeconfig = Kubeconfig::read_from(cluster.kubeconfig(ADMIN)?)?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    (config.proxy_url, config.read_timeout) = (None, None);
    (config.default_retry, config.disable_compression) = (false, true);
    Ok(Client::try_from(config)?)
}
