//! Running many scenarios and sequences against the built-in plugins.

use std::ops::Range;

use futures::future::join;
use futures::{StreamExt, stream};
use tokio::time::Instant;
use trimtab_toolchain::BUILTIN_PLUGINS;

use super::generator::Sequence;
use super::rig::Rig;
use super::scenario::Scenario;

/// Enough for the quiet periods to overlap until the processors are the limit.
const AT_ONCE: usize = 100;
/// Shrinking is slow, and a few examples of a fault are enough.
const SHRUNK: usize = 3;

/// Runs scenarios and the sequences of these seeds, and returns a report of each failure. Progress goes to stderr.
pub async fn run(scenarios: Vec<Scenario>, seeds: Range<u64>) -> Vec<String> {
    let controllers = format!("--controllers={}", BUILTIN_PLUGINS.join(","));
    let (alone, mut shared): (Vec<_>, Vec<_>) = scenarios.into_iter().partition(|scenario| scenario.alone);
    shared.sort_by_key(|scenario| std::cmp::Reverse(scenario.stages.len()));
    // Those that run alone take turns on a rig of their own meanwhile.
    let on_rig = async |scenarios: Vec<Scenario>, seeds: Range<u64>, at_once| {
        if scenarios.is_empty() && seeds.is_empty() {
            return Vec::new();
        }
        Rig::with(BUILTIN_PLUGINS, &[&controllers], async |rig| run_on(rig, scenarios, seeds, at_once).await).await
    };
    let (first, second) = join(on_rig(shared, seeds, AT_ONCE), on_rig(alone, 0..0, 1)).await;
    [first, second].concat()
}

async fn run_on(rig: &Rig, scenarios: Vec<Scenario>, seeds: Range<u64>, at_once: usize) -> Vec<String> {
    let generated = seeds.map(Sequence::generate).map(|sequence| (sequence.scenario(), Some(sequence)));
    let all = generated.chain(scenarios.into_iter().map(|scenario| (scenario, None)));
    let run = async |(scenario, sequence): (Scenario, Option<Sequence>)| {
        let began = Instant::now();
        let outcome = rig.run(&scenario).await;
        eprintln!("{} {} ({:.0?})", if outcome.is_ok() { "ok    " } else { "FAILED" }, scenario.name, began.elapsed());
        outcome.err().map(|failure| (failure, sequence))
    };
    let failures: Vec<_> = stream::iter(all).map(run).buffer_unordered(at_once).collect().await;
    let (written, generated): (Vec<_>, Vec<_>) =
        failures.into_iter().flatten().partition(|(_, sequence)| sequence.is_none());
    let report = async |(at, (failure, sequence)): (usize, (_, Option<Sequence>))| match sequence {
        Some(sequence) if at < SHRUNK => sequence.shrink(rig, failure).await.1.to_string(),
        _ => failure.to_string(),
    };
    futures::future::join_all(generated.into_iter().chain(written).enumerate().map(report)).await
}
