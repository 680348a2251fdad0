//! The two control planes, and the running of a scenario on both.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use futures::future::{join, try_join};
use jiff::Timestamp;
use kube::Client;
use serde_json::json;
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use tokio::time::{Duration, Instant};
use trimtab_local::kinds::NAMESPACE;

use super::compare::{SIDES, faults};
use super::mirror::Mirror;
use super::normalise::Rules;
use super::scenario::{Scenario, StepGroup};
use super::side::Side;
use super::{barrier, controllers, kubelet, nodes};
use crate::metrics::MetricsServer;
use crate::pki::{Pki, RSA};
use crate::{Behaviour, Harness, Manager, TestCluster};

/// For how many quiet barriers the sides may differ. It outlasts a Job's second back-off, of 20 s.
const PATIENCE: u32 = 25;
/// For how many barriers a namespace may keep changing.
const RESTLESS: u32 = 180;
const LOG_LINES: usize = 10;
/// The plugin that needs the metrics APIs.
pub(super) const AUTOSCALER: &str = "horizontal-pod-autoscaler";
/// The one that needs keys.
pub(super) const SIGNER: &str = "certificatesigningrequest-signing";
/// The one that needs heartbeats.
pub(super) const NODE_LIFECYCLE: &str = "node-lifecycle";

/// Why a scenario failed.
#[derive(Debug)]
pub struct Failure {
    /// How many quiet points it had passed.
    pub(super) passed: usize,
    report: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.report)
    }
}

/// kube-controller-manager on one cluster, and Trimtab on another.
pub struct Comparison {
    clusters: [(Client, Mirror); 2],
    barriers: watch::Receiver<Instant>,
    /// Trimtab's.
    log: PathBuf,
    namespaces: Cell<u32>,
    /// Held by a scenario that runs alone.
    alone: Mutex<()>,
    /// For how many quiet barriers, of a second or more, the sides may differ. `TRIMTAB_PATIENCE` sets it.
    pub patience: Cell<u32>,
}

impl Comparison {
    /// Runs `work` with the controllers of these built-in plugins, which Trimtab is to get from `host_flags`.
    pub async fn with<T>(plugins: &[&str], host_flags: &[&str], work: impl AsyncFnOnce(&Self) -> T) -> T {
        Self::with_flags(plugins, [&[], host_flags], work).await
    }

    /// As [`with`](Self::with), with further flags for kube-controller-manager and for Trimtab.
    pub async fn with_flags<T>(plugins: &[&str], flags: [&[&str]; 2], work: impl AsyncFnOnce(&Self) -> T) -> T {
        let started = Self::try_with(plugins, flags, work).await;
        started.unwrap_or_else(|error| panic!("the two control planes did not hold up: {error:#}"))
    }

    async fn try_with<T>(plugins: &[&str], flags: [&[&str]; 2], work: impl AsyncFnOnce(&Self) -> T) -> Result<T> {
        let [upstream_flags, host_flags] = flags;
        let controllers: Vec<_> = plugins.iter().map(|plugin| controllers::named(plugin)).collect();
        let needs_metrics = plugins.contains(&AUTOSCALER);
        let needs_keys = plugins.contains(&SIGNER);
        let start = async || {
            // The signer's suite also changes the API server's own objects.
            let cluster = if needs_metrics || needs_keys {
                TestCluster::start_unshared().await
            } else {
                TestCluster::start().await
            };
            let metrics = if needs_metrics { Some(MetricsServer::start(&cluster).await?) } else { None };
            anyhow::Ok((cluster, metrics))
        };
        let ((first, _first_metrics), (second, _second_metrics)) = try_join(start(), start()).await?;
        let clusters = [first, second];
        try_join(nodes::reset(clusters[0].client()), nodes::reset(clusters[1].client())).await?;
        let mut kubelets = Vec::new();
        for cluster in clusters.iter().filter(|_| plugins.contains(&NODE_LIFECYCLE)) {
            kubelets.push(cluster.node(Behaviour { heartbeat: Some(Duration::from_secs(1)), ..Behaviour::IDLE }).await);
        }
        let [mut upstream, mut trimtab] = clusters.map(Harness::new);

        // A rate limit would only make the scenarios wait for each other.
        let mut shared = vec!["--kube-api-qps=5000", "--kube-api-burst=5000"];
        let pki = needs_keys.then(|| Pki::new(RSA));
        let keys = pki.as_ref().map(Pki::flags);
        shared.extend(keys.iter().flatten().map(String::as_str));
        let names: Vec<_> = controllers.iter().map(|controller| controller.upstream).collect();
        upstream.start_manager(Manager::Upstream, &names, &[upstream_flags, &shared].concat())?;
        trimtab.start_manager(Manager::Trimtab, &[], &[host_flags, &shared].concat())?;
        trimtab.host()?.wait_until_ready().await?;

        let clusters = [&upstream, &trimtab].map(|side| (side.cluster.client().clone(), Mirror::default()));
        let mut mirrors: JoinSet<_> = clusters.iter().cloned().map(|(client, mirror)| mirror.follow(client)).collect();
        let (sender, barriers) = watch::channel(Instant::now());
        let patience = std::env::var("TRIMTAB_PATIENCE").map_or(Ok(PATIENCE), |barriers| barriers.parse())?;
        let comparison = Self {
            clusters,
            barriers,
            log: trimtab.host_log(),
            namespaces: Cell::new(0),
            alone: Mutex::default(),
            patience: Cell::new(patience),
        };
        let probes = comparison.sides("barrier".into(), false).await?;
        let work = async {
            comparison.barriers.clone().changed().await?;
            Ok(work(&comparison).await)
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            Err(error) = barrier::run(probes, &controllers, &sender) => Err(error),
            Some(Ok(Err(error))) = mirrors.join_next() => Err(error),
        };
        upstream.cluster.check()?;
        let host = trimtab.process()?;
        host.check()?;
        outcome.map_err(|error| anyhow!("{error:#}{}", host.log_tail(LOG_LINES)))
    }

    /// Runs a scenario in a new namespace. Others may run meanwhile, unless one of them is to run alone.
    pub async fn run(&self, scenario: &Scenario) -> Result<(), Failure> {
        let _alone = if scenario.alone { Some(self.alone.lock().await) } else { None };
        let namespace = format!("n{}", self.namespaces.replace(self.namespaces.get() + 1));
        let sides = self.sides(namespace.clone(), scenario.compares_trigger_time).await;
        let mut sides = sides.expect("a namespace can be created");
        let mut outcome = Ok(());
        for (passed, group) in scenario.groups.iter().enumerate() {
            if let Err(faults) = self.run_group(group, &mut sides, scenario.lenient).await {
                let (name, reached, faults) = (&scenario.name, passed + 1, faults.join("\n"));
                let report = format!("{name} failed in the namespace {namespace} after:\n{scenario:.reached$}{faults}");
                let report = report + &self.log_about(&namespace);
                outcome = Err(Failure { passed, report });
                break;
            }
        }
        if scenario.alone {
            let reset = try_join(nodes::reset(&sides[0].client), nodes::reset(&sides[1].client)).await;
            reset.expect("the Nodes can be put back");
        }
        outcome
    }

    async fn run_group(&self, group: &StepGroup, sides: &mut [Side; 2], lenient: bool) -> Result<(), Vec<String>> {
        for (at, step) in group.steps.iter().enumerate() {
            let ([upstream, trimtab], now) = (&mut *sides, Timestamp::now());
            let replies: [_; 2] =
                join(upstream.take(step, now, at == 0), trimtab.take(step, now, at == 0)).await.into();
            let refusal =
                |(side, reply): (&str, Result<()>)| Some(format!("{side}: cannot {step}: {:#}", reply.err()?));
            let refusals: Vec<_> = SIDES.into_iter().zip(replies).filter_map(refusal).collect();
            match refusals.len() {
                0 => {}
                2 if lenient && group.steps.len() == 1 => return Ok(()),
                2 if lenient => {}
                _ => return Err(refusals),
            }
        }
        self.quiet_point(group, sides).await
    }

    /// Waits until both sides are quiet and nothing is wrong, or until they have been quiet and wrong for too long.
    async fn quiet_point(&self, group: &StepGroup, sides: &[Side; 2]) -> Result<(), Vec<String>> {
        let (stepped, mut barriers) = (Instant::now(), self.barriers.clone());
        let judge = || faults(group, sides.each_ref().map(Side::view));
        let mut quiet_barriers = 0;
        for _ in 0..RESTLESS {
            barriers.changed().await.expect("the barriers outlive the scenarios");
            let changed = sides.iter().filter_map(Side::changed).fold(stepped, Instant::max);
            if *barriers.borrow_and_update() < changed {
                quiet_barriers = 0;
                continue;
            }
            quiet_barriers += 1;
            match judge() {
                faults if faults.is_empty() => return Ok(()),
                faults if quiet_barriers >= self.patience.get() => return Err(faults),
                _ => {}
            }
        }
        let recently = |side: &Side| side.changed().is_some_and(|at| at.elapsed() < Duration::from_secs(30));
        let restless = SIDES.iter().zip(sides).filter(|(_, side)| recently(side));
        Err(restless.map(|(name, _)| format!("{name} never became quiet")).chain(judge()).collect())
    }

    fn log_about(&self, namespace: &str) -> String {
        let (log, key) = (
            std::fs::read_to_string(&self.log).unwrap_or_default(),
            ['/', '-'].map(|end| format!("key={namespace}{end}")),
        );
        let lines: Vec<_> =
            log.lines().rev().filter(|line| key.iter().any(|key| line.contains(key))).take(LOG_LINES).collect();
        lines.iter().rev().map(|line| format!("\nTrimtab logged: {line}")).collect()
    }

    async fn sides(&self, namespace: String, keeps_trigger_time: bool) -> Result<[Side; 2]> {
        let rules =
            Rules { began: kubelet::time(Timestamp::now(), 0), keeps_trigger_time, namespace: namespace.clone() };
        let side =
            |(client, mirror)| Side { client, mirror, namespace: namespace.clone(), rules: rules.clone(), serial: 0 };
        let sides = self.clusters.clone().map(side);
        let create =
            async |side: &Side| side.objects(NAMESPACE).create(json!({ "metadata": { "name": namespace } })).await;
        try_join(create(&sides[0]), create(&sides[1])).await?;
        Ok(sides)
    }
}
