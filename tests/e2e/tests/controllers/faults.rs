//! The built-in plugins behind the fault proxy. `cargo xtask measure faults` and `lag` do more of the same.

use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::faults::{FaultEnv, FaultProfile, RequestFault, Rule, lag, round};
use trimtab_harness::kinds::REPLICA_SET;
use trimtab_harness::{Manager, eventually, workloads};

#[tokio::test(flavor = "multi_thread")]
async fn a_round_of_seeds_breaks_no_rule() {
    let verdict = round::run(Manager::Trimtab, 0..12).await;
    assert_eq!(verdict.violations, [], "\n{}", verdict.timeline);
    assert!(verdict.faults.len() >= 9 && verdict.created.values().all(|pods| *pods > 0), "{verdict:?}");
    assert!(verdict.collected > 0 && verdict.detached > 0, "{verdict:?}");
    assert!(verdict.connections.http1 == 0 && verdict.connections.http2 > 0, "{:?}", verdict.connections);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lagging_watch_and_lost_replies_bring_no_extra_pod() {
    // Longer than the host waits before it lists anew.
    let verdict = lag::run(Manager::Trimtab, Duration::from_secs(13)).await;
    assert_eq!(verdict.violations, [], "\n{}", verdict.timeline);
    assert_eq!([verdict.created[lag::LAGGING], verdict.created[lag::LOSSY]], [lag::WANTED; 2]);
    assert!(verdict.faults.contains_key("reply is lost"));
}

/// What remains possible, and so also proof that the judge sees a real breach.
#[tokio::test(flavor = "multi_thread")]
async fn a_create_that_outlives_the_host_makes_an_extra_pod_which_is_then_removed() {
    let mut env = FaultEnv::start(Manager::Trimtab).await;
    env.open("held").await;
    env.proxy.set_fault_profile("held", FaultProfile::OnPodCreates(RequestFault::Held));
    let set =
        json!({ "metadata": { "namespace": "held" }, "spec": { "template": { "spec": { "nodeName": "second" } } } });
    env.harness.cluster.create(REPLICA_SET, workloads::with(workloads::replica_set("web", 1), set)).await;
    eventually("the create is on its way", async || {
        ensure!(!env.proxy.faults().is_empty(), "it is not");
        Ok(())
    })
    .await;

    env.kill_manager();
    env.proxy.set_fault_profile("held", FaultProfile::Random { seed: 0, rate: 0.0, faults: vec![] });
    env.start_manager();
    eventually("the next host has created a Pod", async || {
        ensure!(env.judge("held", |judge| judge.created) == 1, "it has not");
        Ok(())
    })
    .await;

    let verdict = env.conclude().await;
    let rules: Vec<_> = verdict.violations.iter().map(|violation| violation.rule).collect();
    assert_eq!((rules, verdict.created["held"]), (vec![Rule::Excess], 2), "\n{}", verdict.timeline);
}
