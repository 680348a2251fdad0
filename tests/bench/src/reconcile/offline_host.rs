//! The host's coordinator with no cluster behind it, running one key over and over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use serde_json::Value;
use trimtab_core::api::{Grant, Limits, Plan, Verdict, parse_manifest};
use trimtab_core::cache::{Compressor, Object, WatchEvent};
use trimtab_core::coordinator::{Coordinator, ReconcileResult, WorkItem};
use trimtab_core::reconcile::{ClockAndSeed, ResolvedPlugin, Snapshot};
use trimtab_core::validate::{Constraints, validate};
use trimtab_sandbox::Component;

use crate::figure::quantile;

const MOST_RUNS: usize = 3000;
const LONGEST: Duration = Duration::from_secs(2);

pub struct OfflineHost {
    coordinator: Coordinator<Component>,
    /// Runs ahead, so that the key is always due.
    clock: Instant,
    now_ms: u64,
}

impl OfflineHost {
    /// The first plugin runs. The others widen the cached fields, as they would in a host.
    pub async fn new(plugins: &[Component], objects: &[String], now_ms: u64) -> Result<Self> {
        let (mut coordinator, clock, limits) = (Coordinator::default(), Instant::now(), Limits::default());
        let mut resolved = Vec::new();
        for plugin in plugins {
            let manifest = parse_manifest(&plugin.describe("{}", &limits).await?.map_err(Error::msg)?)?;
            let (name, grant) = (manifest.name.clone(), Grant::asked_by(&manifest));
            resolved.push(Arc::new(ResolvedPlugin::new(&name, manifest, grant, "{}".into(), limits)?));
        }
        coordinator.install(resolved[0].clone(), plugins[0].clone(), None, clock);
        coordinator.stage(&"others".into(), resolved);
        for (collection, demand) in coordinator.demand() {
            let is_of_kind = |json: &&String| {
                serde_json::from_str::<Value>(json).is_ok_and(|it| it["kind"] == *collection.kind.kind)
            };
            let listed = objects.iter().filter(is_of_kind).map(|json| Object::parse(json, &demand.field_set));
            let (plain, mut compressor) = (listed.collect::<Result<Vec<_>, _>>()?, Compressor::default());
            // They are compressed as in a cluster that has a hundred times as many.
            let all = plain.iter().cycle().take(100 * plain.len()).map(|it| it.clone().compressed(&mut compressor));
            let listed = Vec::from_iter(all).split_off(99 * plain.len());
            let watch = coordinator.open_watch(&collection, true, None, clock);
            coordinator.handle(&watch, [WatchEvent::Listing(demand.field_set), WatchEvent::Listed(listed, 1)], clock);
        }
        Ok(Self { coordinator, clock, now_ms })
    }

    /// As [`Self::time`], with a fresh instance for each run.
    pub async fn time_in_sandbox(mut self) -> Result<(f64, Plan)> {
        let reconcile = |component: Component, snapshot| async move {
            let run = component.reconcile_in_place(snapshot, &Limits::default()).await;
            Ok((run.result?, run.inputs))
        };
        // On a worker, as in the host, so that giving the other tasks to another thread is part of the time.
        tokio::spawn(async move { self.time(reconcile).await }).await?
    }

    /// The median microseconds from taking the key to handing it back, and its plan, which is validated but not sent.
    pub async fn time<F>(&mut self, reconcile: impl Fn(Component, Snapshot) -> F) -> Result<(f64, Plan)>
    where
        F: Future<Output = Result<(Plan, Snapshot)>>,
    {
        let (began, mut times, mut last_plan) = (Instant::now(), Vec::new(), Plan::default());
        while times.len() < MOST_RUNS && began.elapsed() < LONGEST {
            // Back to a worker.
            tokio::task::yield_now().await;
            self.clock += Duration::from_secs(60);
            let started = Instant::now();
            let mut due = self.coordinator.next_work(self.clock, || ClockAndSeed {
                now_ms: self.now_ms,
                monotonic_ms: 0,
                seed: [0; 32],
            });
            let WorkItem { payload, snapshot, in_flight } = due.pop().context("no key is due")?;
            let (plan, mut snapshot) = reconcile(payload, snapshot).await?;
            last_plan = plan.clone();
            validate(plan, &mut snapshot, &Constraints::default())?;
            self.coordinator.subscribe(&snapshot, &in_flight, true, self.clock);
            let again = ReconcileResult { requeue_after_ms: Some(1000), ..ReconcileResult::default() };
            self.coordinator.finish(&snapshot, in_flight, again, self.clock);
            times.push(started.elapsed().as_secs_f64() * 1e6);
            ensure!(due.is_empty(), "more than one key is due");
            ensure!(last_plan.verdict == Verdict::Done, "the plugin's verdict is {:?}", last_plan.verdict);
        }
        Ok((quantile(&times, 0.5).context("nothing ran")?, last_plan))
    }
}
