//! Running many scenarios and sequences against the built-in plugins.

use futures::future::{join, join3};
use futures::{StreamExt, stream};
use tokio::time::Instant;
use trimtab_toolchain::BUILTIN_PLUGINS;

use super::comparison::Comparison;
use super::podgc;
use super::scenario::Scenario;
use super::sequence::Sequence;

/// Enough for the quiet periods to overlap until the processors are the limit.
const AT_ONCE: usize = 100;
/// Shrinking is slow, and a few examples of a fault are enough.
const SHRUNK: usize = 3;
/// The plugins of the second suite. They would meddle with the first one's ReplicaSets and Pods.
const SECOND: [&str; 3] = ["daemonset", "deployment", "disruption"];
const IN_BOTH: &str = "replicaset";
/// It has a suite to itself, since upstream's would remove other scenarios' Pods at times of its own choosing. That
/// suite mostly waits, so it runs beside the others.
const PODGC: &str = "podgc";
/// They would remove what other scenarios leave on purpose. Their suite mostly waits too.
const OF_EVERY_KIND: [&str; 3] = ["garbage-collector", "namespace", "resourcequota"];

/// A scenario, and the sequence that it was made from, if any.
type Trial = (Scenario, Option<Sequence>);

/// Runs scenarios and sequences, and returns a report of each failure. Progress goes to stderr.
pub async fn run(mut scenarios: Vec<Scenario>, sequences: Vec<Sequence>) -> Vec<String> {
    scenarios.sort_by_key(|scenario| std::cmp::Reverse(scenario.groups.len()));
    let generated = sequences.into_iter().map(|sequence| (sequence.scenario(), Some(sequence)));
    let all = generated.chain(scenarios.into_iter().map(|scenario| (scenario, None)));
    let (slow, all): (_, Vec<_>) = all.partition(|(scenario, _)| scenario.name.starts_with(PODGC));
    let is_of_every_kind = |name: &str| OF_EVERY_KIND.iter().any(|plugin| name.starts_with(plugin));
    let (third, all): (_, Vec<_>) = all.into_iter().partition(|(scenario, _)| is_of_every_kind(&scenario.name));
    let in_second = |name: &str| SECOND.iter().any(|plugin| name.starts_with(plugin));
    let (second, first) = all.into_iter().partition(|(scenario, _)| in_second(&scenario.name));
    let plugins = |second: bool| -> Vec<&str> {
        let others = BUILTIN_PLUGINS.iter().copied().filter(|plugin| *plugin != PODGC && !is_of_every_kind(plugin));
        others.filter(|plugin| *plugin == IN_BOTH || in_second(plugin) == second).collect()
    };
    let quick = async { [run_suite(&plugins(false), &[], first).await, run_suite(&plugins(true), &[], second).await] };
    let (quick, slow, third) =
        join3(quick, run_suite(&[PODGC], &[podgc::THRESHOLD], slow), run_suite(&OF_EVERY_KIND, &[], third)).await;
    [quick.concat(), slow, third].concat()
}

/// Both managers get `alone_flags` for the trials that run alone.
async fn run_suite(plugins: &[&str], alone_flags: &[&str], trials: Vec<Trial>) -> Vec<String> {
    let controllers = format!("--controllers={}", plugins.join(","));
    // Those that run alone take turns on control planes of their own meanwhile.
    let (alone, shared) = trials.into_iter().partition(|(scenario, _)| scenario.alone);
    let compare = async |trials: Vec<Trial>, flags: &[&str], at_once| {
        if trials.is_empty() {
            return Vec::new();
        }
        let host_flags = [flags, &[&controllers]].concat();
        Comparison::with_flags(plugins, [flags, &host_flags], async |comparison| {
            run_on(comparison, trials, at_once).await
        })
        .await
    };
    let (first, second) = join(compare(shared, &[], AT_ONCE), compare(alone, alone_flags, 1)).await;
    [first, second].concat()
}

async fn run_on(comparison: &Comparison, trials: Vec<Trial>, at_once: usize) -> Vec<String> {
    let run = async |(scenario, sequence): Trial| {
        let began = Instant::now();
        let outcome = comparison.run(&scenario).await;
        eprintln!("{} {} ({:.0?})", if outcome.is_ok() { "ok    " } else { "FAILED" }, scenario.name, began.elapsed());
        outcome.err().map(|failure| (failure, sequence))
    };
    let failures: Vec<_> = stream::iter(trials).map(run).buffer_unordered(at_once).collect().await;
    let (written, generated): (Vec<_>, Vec<_>) =
        failures.into_iter().flatten().partition(|(_, sequence)| sequence.is_none());
    let report = async |(at, (failure, sequence)): (usize, (_, Option<Sequence>))| match sequence {
        Some(sequence) if at < SHRUNK => sequence.shrink(comparison, failure).await.1.to_string(),
        _ => failure.to_string(),
    };
    futures::future::join_all(generated.into_iter().chain(written).enumerate().map(report)).await
}
