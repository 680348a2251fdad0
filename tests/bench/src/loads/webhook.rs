//! A validating webhook that is asked about every Pod that the same host creates, and is then swapped under calls.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::webhooks::{ask_for_denial, swap_under_calls};
use trimtab_harness::{Manager, eventually};

use super::{Run, announce, apps};
use crate::bench::{Bench, Programs};
use crate::figure::{self, Sample};
use crate::objects::App;

const SWAPS: usize = 50;

pub async fn run(programs: &Programs, apps: &[App], repeats: usize) -> Result<Vec<Sample>> {
    let (component, mut samples) = (programs.build("trimtab-caller-plugin")?, Vec::new());
    for _ in 0..repeats {
        let (mut bench, dir) = (Bench::start(programs).await?, PluginDir::default());
        dir.put("caller.wasm", &component);
        dir.describe("caller", json!({"config": {"validates": ["Pod", "ConfigMap"], "stamp": "bench"}}));
        let flags = [&dir.flag(), "--trust-plugin-dir", "--webhook-listen=127.0.0.1:0", "--webhook-rotation-period=5s"];
        bench.launch_host(&programs.warm_cache(), &flags)?;
        bench.harness.host()?.wait_until_ready().await?;
        let client = bench.harness.cluster.client().clone();
        eventually("the webhook is called", async || ask_for_denial(&client, "default").await).await;

        apps::create(&mut bench, apps).await?;
        let mut run = latency(&mut bench, apps.iter().map(|app| app.replicas).sum()).await?;
        let for_pods = |labels: &str| labels.contains("name=\"pod.caller");
        let refused = bench.driver.metric("apiserver_admission_webhook_rejection_count", for_pods).await?;
        let calls = swap_under_calls(&client, bench.harness.host()?, &dir, &component, SWAPS).await;
        calls.failures.iter().for_each(|failure| eprintln!("  {failure}"));
        run.push((figure::SWAP_CALLS, calls.answered as f64));
        run.push((figure::FAILED_CALLS, refused.abs() + calls.failures.len() as f64));
        samples.extend(announce(Manager::Trimtab, run));
    }
    Ok(samples)
}

async fn latency(bench: &mut Bench<'_>, pods: usize) -> Result<Run> {
    let (_, metrics) = bench.harness.host()?.get("/metrics").await?;
    let series = |suffix: &str| {
        let name = format!("trimtab_webhook_duration_seconds_{suffix}");
        let lines = metrics.lines().filter(move |line| line.starts_with(&name) && line.contains("webhook=\"pod\""));
        lines.filter_map(|line| line.rsplit_once(' ').and_then(|(labels, n)| Some((labels, n.parse::<f64>().ok()?))))
    };
    let [sum, count] = ["sum", "count"].map(|suffix| series(suffix).map(|(_, value)| value).sum::<f64>());
    ensure!(count >= pods as f64, "the webhook saw only {count} of {pods} Pods");
    // The median is at most the bound of its bucket.
    let (bucket, _) = series("bucket").find(|(_, within)| *within >= count / 2.0).context("there are no buckets")?;
    let bound: f64 = bucket.rsplit('"').nth(1).context("a bucket has no bound")?.parse()?;
    let waited = async |suffix: &str| {
        let name = format!("apiserver_admission_webhook_admission_duration_seconds_{suffix}");
        bench.driver.metric(&name, |labels| labels.contains("name=\"pod.caller")).await
    };
    Ok(vec![
        (figure::WEBHOOK_MEDIAN, bound * 1e3),
        (figure::WEBHOOK_MEAN, sum / count * 1e3),
        (figure::WEBHOOK_WAIT, waited("sum").await? / waited("count").await? * 1e3),
    ])
}
