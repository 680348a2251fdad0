//! Running many scenarios and sequences against the built-in plugins.

use futures::future::{join, join3};
use futures::{StreamExt, stream};
use tokio::time::Instant;
use trimtab_toolchain::BUILTIN_PLUGINS;

use super::comparison::{AUTOSCALER, Comparison, NODE_LIFECYCLE, SIGNER};
use super::podgc;
use super::scenario::Scenario;
use super::sequence::Sequence;

/// Enough for the quiet periods to overlap until the processors are the limit.
const AT_ONCE: usize = 100;
/// Shrinking is slow, and a few examples of a fault are enough.
const SHRUNK: usize = 3;

/// Controllers that run together.
struct Suite {
    /// A scenario belongs to the suite of the plugin that its name starts with.
    plugins: &'static [&'static str],
    /// Further plugins that its scenarios need.
    needs: &'static [&'static str],
    /// For both managers.
    flags: &'static [&'static str],
    /// For both managers, in the scenarios that run alone.
    alone_flags: &'static [&'static str],
}

impl Suite {
    const fn of(plugins: &'static [&'static str]) -> Self {
        Self { plugins, needs: &[], flags: &[], alone_flags: &[] }
    }
}

/// Beside the first suite, which has every other plugin and scenario.
const SUITES: [Suite; 7] = [
    // They would meddle with the first one's ReplicaSets and Pods.
    Suite { needs: &["replicaset"], ..Suite::of(&["daemonset", "deployment", "disruption"]) },
    // Upstream's would remove other scenarios' Pods at times of its own choosing.
    Suite { alone_flags: &[podgc::THRESHOLD], ..Suite::of(&["podgc"]) },
    // They would remove what other scenarios leave on purpose.
    Suite::of(&["garbage-collector", "namespace", "resourcequota"]),
    // Their scenarios write Jobs' statuses and Endpoints themselves.
    Suite {
        needs: &["replicaset"],
        flags: &[
            "--horizontal-pod-autoscaler-sync-period=1s",
            "--horizontal-pod-autoscaler-downscale-stabilization=3s",
        ],
        ..Suite::of(&["cronjob", "endpointslice-mirroring", AUTOSCALER, "statefulset", "ttl-after-finished"])
    },
    // They would evict Pods from the standard Nodes, and change those.
    Suite {
        flags: &[
            "--node-monitor-period=500ms",
            "--node-monitor-grace-period=8s",
            "--node-startup-grace-period=8s",
            "--allocate-node-cidrs",
            "--cluster-cidr=10.244.0.0/16,fd00:244::/56",
        ],
        ..Suite::of(&[NODE_LIFECYCLE, "node-ipam", "taint-eviction", "ttl"])
    },
    // They would bind the claims of StatefulSets. Upstream notices much only in its periodic pass.
    Suite {
        flags: &["--pvclaimbinder-sync-period=1s"],
        ..Suite::of(&[
            "ephemeral-volume",
            "persistentvolume-attach-detach",
            "persistentvolume-binder",
            "persistentvolume-expander",
            "persistentvolume-protection",
            "persistentvolumeclaim-protection",
            "resourceclaim",
            "volumeattributesclass-protection",
        ])
    },
    // They put objects into every namespace.
    Suite::of(&[
        "bootstrap-signer",
        "certificatesigningrequest-approving",
        "certificatesigningrequest-cleaner",
        SIGNER,
        "clusterrole-aggregation",
        "legacy-serviceaccount-token-cleaner",
        "root-ca-certificate-publisher",
        "service-cidr",
        "serviceaccount",
        "serviceaccount-token",
        "token-cleaner",
        "validatingadmissionpolicy-status",
    ]),
];

/// A scenario, and the sequence that it was made from, if any.
type Trial = (Scenario, Option<Sequence>);

/// Runs scenarios and sequences, and returns a report of each failure. Progress goes to stderr.
pub async fn run(mut scenarios: Vec<Scenario>, sequences: Vec<Sequence>) -> Vec<String> {
    scenarios.sort_by_key(|scenario| std::cmp::Reverse(scenario.groups.len()));
    let generated = sequences.into_iter().map(|sequence| (sequence.scenario(), Some(sequence)));
    let mut first: Vec<_> = generated.chain(scenarios.into_iter().map(|scenario| (scenario, None))).collect();
    let [second, podgc, of_every_kind, of_workloads, of_nodes, of_volumes, of_accounts] =
        SUITES.each_ref().map(|suite| {
            let is_its =
                |(scenario, _): &mut Trial| suite.plugins.iter().any(|plugin| scenario.name.starts_with(plugin));
            Box::pin(run_suite([suite.plugins, suite.needs].concat(), suite, first.extract_if(.., is_its).collect()))
        });
    let others = BUILTIN_PLUGINS.iter().filter(|plugin| SUITES.iter().all(|suite| !suite.plugins.contains(plugin)));
    let plain = Suite::of(&[]);
    let first = Box::pin(run_suite(others.copied().collect(), &plain, first));
    // The first two keep the processors busy, and the others mostly wait.
    let (busy, slow, waiting) = join3(
        async { [first.await, second.await, of_nodes.await] },
        async { [podgc.await, of_accounts.await] },
        async { [of_every_kind.await, of_workloads.await, of_volumes.await] },
    )
    .await;
    [busy.concat(), slow.concat(), waiting.concat()].concat()
}

async fn run_suite(plugins: Vec<&str>, suite: &Suite, trials: Vec<Trial>) -> Vec<String> {
    let controllers = format!("--controllers={}", plugins.join(","));
    // Those that run alone take turns on control planes of their own meanwhile.
    let (alone, shared) = trials.into_iter().partition(|(scenario, _)| scenario.alone);
    let compare = async |trials: Vec<Trial>, flags: &[&str], at_once| {
        if trials.is_empty() {
            return Vec::new();
        }
        let flags = [suite.flags, flags].concat();
        let host_flags = [&flags[..], &[&controllers]].concat();
        Comparison::with_flags(&plugins, [&flags, &host_flags], async |comparison| {
            run_on(comparison, trials, at_once).await
        })
        .await
    };
    let (first, second) = join(compare(shared, &[], AT_ONCE), compare(alone, suite.alone_flags, 1)).await;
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
