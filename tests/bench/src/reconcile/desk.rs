//! The host's coordinator with no cluster behind it, running one key over and over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use serde_json::Value;
use trimtab_core::cache::News;
use trimtab_core::check::check;
use trimtab_core::contract::Contract;
use trimtab_core::coordinator::{Assignment, Conclusion, Coordinator};
use trimtab_core::grant::Grant;
use trimtab_core::limits::Limits;
use trimtab_core::manifest::Manifest;
use trimtab_core::object::Object;
use trimtab_core::plan::{Plan, Verdict};
use trimtab_core::snapshot::{Moment, Snapshot};
use trimtab_sandbox::Component;

use crate::figure::quantile;

const MOST_RUNS: usize = 3000;
const LONGEST: Duration = Duration::from_secs(2);

pub struct Desk {
    coordinator: Coordinator<Component>,
    /// Runs ahead, so that the key is always due.
    clock: Instant,
    now_ms: u64,
}

impl Desk {
    /// The first plugin runs. The others widen the cached fields, as they would in a host.
    pub async fn new(plugins: &[Component], objects: &[String], now_ms: u64) -> Result<Self> {
        let (mut coordinator, clock, limits) = (Coordinator::default(), Instant::now(), Limits::default());
        let mut contracts = Vec::new();
        for plugin in plugins {
            let manifest =
                plugin.describe("{}", &limits).await?.and_then(|json| Manifest::parse(&json)).map_err(Error::msg)?;
            let (name, grant) = (manifest.name.clone(), Grant::asked_by(&manifest));
            contracts.push(Arc::new(Contract::new(&name, manifest, grant, "{}".into(), limits).map_err(Error::msg)?));
        }
        coordinator.install(contracts[0].clone(), plugins[0].clone(), None, clock);
        coordinator.stage(&"others".into(), contracts);
        for (kind, view) in coordinator.demand() {
            let is_of_kind =
                |json: &&String| serde_json::from_str::<Value>(json).is_ok_and(|it| it["kind"] == *kind.kind);
            let listed = objects.iter().filter(is_of_kind).map(|json| Object::parse(json, &view.projection));
            let listed = listed.collect::<Result<_, _>>().map_err(Error::msg)?;
            let feed = coordinator.open_feed(&kind, true, None, clock);
            coordinator.absorb(&feed, [News::Listing(view.projection), News::Listed(listed, 1)], clock);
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

    /// The median microseconds from taking the key to handing it back, and its plan, which is checked but not sent.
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
            let mut due = self.coordinator.assign(self.clock, || Moment { now_ms: self.now_ms, seed: [0; 32] });
            let Assignment { payload, snapshot, turn } = due.pop().context("no key is due")?;
            let (plan, mut snapshot) = reconcile(payload, snapshot).await?;
            last_plan = plan.clone();
            check(plan, &mut snapshot).map_err(Error::msg)?;
            self.coordinator.subscribe(&snapshot, &turn, true, self.clock);
            let again = Conclusion { requeue_after_ms: Some(1000), ..Conclusion::default() };
            self.coordinator.finish(&snapshot, turn, again, self.clock);
            times.push(started.elapsed().as_secs_f64() * 1e6);
            ensure!(due.is_empty(), "more than one key is due");
            ensure!(last_plan.verdict == Verdict::Done, "the plugin's verdict is {:?}", last_plan.verdict);
        }
        Ok((quantile(&times, 0.5).context("nothing ran")?, last_plan))
    }
}
