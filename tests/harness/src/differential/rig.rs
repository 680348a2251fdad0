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
use trimtab_local::{ADMIN, Cluster, ClusterBinaries, Host, Options};

use super::compare::{SIDES, faults};
use super::mirror::Mirror;
use super::normalise::Rules;
use super::scenario::{Scenario, Stage};
use super::side::Side;
use super::{controllers, kubelet, nodes, pulse};
use crate::{compile_cache, host_binary};

/// For how many quiet beats the sides may differ. It outlasts a Job's second back-off, of 20 s.
const PATIENCE: u32 = 25;
/// For how many beats a namespace may keep changing.
const RESTLESS: u32 = 180;
const LOG_LINES: usize = 10;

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
pub struct Rig {
    clusters: [(Client, Mirror); 2],
    beats: watch::Receiver<Instant>,
    /// Trimtab's.
    log: PathBuf,
    namespaces: Cell<u32>,
    /// Held by a scenario that runs alone.
    turn: Mutex<()>,
    /// For how many quiet beats, of a second or more, the sides may differ. `TRIMTAB_PATIENCE` sets it.
    pub patience: Cell<u32>,
}

impl Rig {
    /// Runs `work` on a rig with the controllers of these built-in plugins, which Trimtab is to get from `host_flags`.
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
        let (binaries, options) = (ClusterBinaries::ensure_all()?, Options::default());
        let (mut upstream, trimtab) =
            try_join(Cluster::start(&binaries, &options), Cluster::start(&binaries, &options)).await?;
        try_join(nodes::reset(upstream.client()), nodes::reset(trimtab.client())).await?;

        // A rate limit would only make the scenarios wait for each other.
        let unlimited = ["--kube-api-qps=5000", "--kube-api-burst=5000"];
        let names: Vec<_> = controllers.iter().map(|controller| controller.upstream).collect();
        upstream.start_controller_manager(&names, &[upstream_flags, &unlimited].concat())?;
        let (cache, log) = (format!("--cache-dir={}", compile_cache().display()), trimtab.dir().join("trimtab.log"));
        let flags = [host_flags, &unlimited, &[&cache]].concat();
        let mut host = Host::spawn(&host_binary(), trimtab.kubeconfig(ADMIN)?, &flags, Some(&log))?;
        host.wait_until_ready().await?;

        let clusters = [&upstream, &trimtab].map(|cluster| (cluster.client().clone(), Mirror::default()));
        let mut mirrors: JoinSet<_> = clusters.iter().cloned().map(|(client, mirror)| mirror.follow(client)).collect();
        let (sender, beats) = watch::channel(Instant::now());
        let patience = std::env::var("TRIMTAB_PATIENCE").map_or(Ok(PATIENCE), |beats| beats.parse())?;
        let rig = Self {
            clusters,
            beats,
            log,
            namespaces: Cell::new(0),
            turn: Mutex::default(),
            patience: Cell::new(patience),
        };
        let probes = rig.sides("pulse".into(), false).await?;
        let work = async {
            rig.beats.clone().changed().await?;
            Ok(work(&rig).await)
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            Err(error) = pulse::beat(probes, &controllers, &sender) => Err(error),
            Some(Ok(Err(error))) = mirrors.join_next() => Err(error),
        };
        upstream.check()?;
        host.process.check()?;
        outcome.map_err(|error| anyhow!("{error:#}{}", host.process.log_tail(LOG_LINES)))
    }

    /// Runs a scenario in a new namespace. Others may run meanwhile, unless one of them is to run alone.
    pub async fn run(&self, scenario: &Scenario) -> Result<(), Failure> {
        let _turn = if scenario.alone { Some(self.turn.lock().await) } else { None };
        let namespace = format!("n{}", self.namespaces.replace(self.namespaces.get() + 1));
        let sides = self.sides(namespace.clone(), scenario.compares_trigger_time).await;
        let mut sides = sides.expect("a namespace can be created");
        let mut outcome = Ok(());
        for (passed, stage) in scenario.stages.iter().enumerate() {
            if let Err(faults) = self.run_stage(stage, &mut sides, scenario.lenient).await {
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

    async fn run_stage(&self, stage: &Stage, sides: &mut [Side; 2], lenient: bool) -> Result<(), Vec<String>> {
        for (at, step) in stage.steps.iter().enumerate() {
            let ([upstream, trimtab], now) = (&mut *sides, Timestamp::now());
            let replies: [_; 2] =
                join(upstream.take(step, now, at == 0), trimtab.take(step, now, at == 0)).await.into();
            let refusal =
                |(side, reply): (&str, Result<()>)| Some(format!("{side}: cannot {step}: {:#}", reply.err()?));
            let refusals: Vec<_> = SIDES.into_iter().zip(replies).filter_map(refusal).collect();
            match refusals.len() {
                0 => {}
                2 if lenient && stage.steps.len() == 1 => return Ok(()),
                2 if lenient => {}
                _ => return Err(refusals),
            }
        }
        self.quiet_point(stage, sides).await
    }

    /// Waits until both sides are quiet and nothing is wrong, or until they have been quiet and wrong for too long.
    async fn quiet_point(&self, stage: &Stage, sides: &[Side; 2]) -> Result<(), Vec<String>> {
        let (stepped, mut beats) = (Instant::now(), self.beats.clone());
        let judge = || faults(stage, sides.each_ref().map(Side::view));
        let mut quiet_beats = 0;
        for _ in 0..RESTLESS {
            beats.changed().await.expect("the pulse outlives the scenarios");
            let changed = sides.iter().filter_map(Side::changed).fold(stepped, Instant::max);
            if *beats.borrow_and_update() < changed {
                quiet_beats = 0;
                continue;
            }
            quiet_beats += 1;
            match judge() {
                faults if faults.is_empty() => return Ok(()),
                faults if quiet_beats >= self.patience.get() => return Err(faults),
                _ => {}
            }
        }
        let recently = |side: &Side| side.changed().is_some_and(|at| at.elapsed() < Duration::from_secs(30));
        let restless = SIDES.iter().zip(sides).filter(|(_, side)| recently(side));
        Err(restless.map(|(name, _)| format!("{name} never became quiet")).chain(judge()).collect())
    }

    fn log_about(&self, namespace: &str) -> String {
        let (log, key) = (std::fs::read_to_string(&self.log).unwrap_or_default(), format!("key={namespace}/"));
        let lines: Vec<_> = log.lines().rev().filter(|line| line.contains(&key)).take(LOG_LINES).collect();
        lines.iter().rev().map(|line| format!("\nTrimtab logged: {line}")).collect()
    }

    async fn sides(&self, namespace: String, keeps_trigger_time: bool) -> Result<[Side; 2]> {
        let rules = Rules { began: kubelet::time(Timestamp::now(), 0), keeps_trigger_time };
        let side =
            |(client, mirror)| Side { client, mirror, namespace: namespace.clone(), rules: rules.clone(), serial: 0 };
        let sides = self.clusters.clone().map(side);
        let create =
            async |side: &Side| side.objects(NAMESPACE).create(json!({ "metadata": { "name": namespace } })).await;
        try_join(create(&sides[0]), create(&sides[1])).await?;
        Ok(sides)
    }
}
