//! Jobs whose Pods finish at a steady rate, oldest first.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};
use trimtab_harness::{Manager, usage};
use trimtab_local::kinds::{JOB, POD};

use super::{Run, apps};
use crate::bench::Bench;
use crate::driver::{Detail, in_parallel, next_where};
use crate::figure::{self, quantile};
use crate::objects::App;
use crate::state::settle;

/// On two cores this keeps the API server busy, so the times include queues.
const FINISH_EVERY: Duration = Duration::from_millis(15);

pub async fn run(bench: &mut Bench<'_>, manager: Manager, jobs: &[App]) -> Result<Run> {
    bench.launch(manager)?;
    apps::create_namespaces(bench, jobs).await?;
    let (api_cpu, writes) = (bench.api_cpu_seconds()?, bench.driver.manager_writes().await?);
    let mut pods = bench.driver.watch(POD, None, Detail::Metadata).await?;
    in_parallel(jobs.iter().map(|job| bench.driver.create(JOB, job.job()))).await?;
    bench.driver.wait_for_count(POD, jobs.len()).await?;
    bench.rest().await?;

    // When each Job's latest Pod was told to finish.
    let finished = RefCell::new(HashMap::<String, Instant>::new());
    let job_of = |pod: &serde_json::Value| pod["ownerReferences"][0]["name"].to_string();
    let (running, mut to_finish) = mpsc::unbounded_channel();
    let observe = async {
        let (running, mut seen, mut times) = (running, HashSet::new(), Vec::new());
        for _ in 0..jobs.iter().map(|job| job.replicas).sum() {
            let pod =
                next_where(&mut pods, |pod| seen.insert(pod["metadata"]["uid"].to_string())).await?["metadata"].take();
            times.extend(finished.borrow_mut().remove(&job_of(&pod)).map(|at| at.elapsed().as_secs_f64() * 1e3));
            running.send(pod)?;
        }
        anyhow::Ok(times)
    };
    let finish = async {
        let mut pace = interval(FINISH_EVERY);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while let Some(pod) = to_finish.recv().await {
            pace.tick().await;
            finished.borrow_mut().insert(job_of(&pod), Instant::now());
            bench.driver.set_status(POD, &pod, json!({"phase": "Succeeded"})).await?;
        }
        Ok(())
    };
    let (times, ()) = tokio::try_join!(observe, finish)?;
    drop(pods);
    settle(bench, JOB, |job| job["status"]["completionTime"].is_string()).await?;

    let at = |share| quantile(&times, share).context("no Job had a second Pod");
    Ok(vec![
        (figure::NEXT_POD_MEDIAN, at(0.5)?),
        (figure::NEXT_POD_P99, at(0.99)?),
        (figure::PEAK, usage::peak_mib(bench.pid()?)?),
        (figure::MANAGER_CPU, usage::cpu_seconds(bench.pid()?)?),
        (figure::API_CPU, bench.api_cpu_seconds()? - api_cpu),
        (figure::WRITES, bench.driver.manager_writes().await? - writes),
    ])
}
