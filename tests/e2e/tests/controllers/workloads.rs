//! StatefulSets, CronJobs and autoscalers, where one scenario's two clusters do not reach.

use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::*;
use trimtab_harness::metrics::MetricsServer;
use trimtab_harness::plugins::WIDGET;
use trimtab_harness::workloads::{self, with};
use trimtab_harness::{Behaviour, Harness, Manager, Options, TestCluster, eventually, name_of};

const HPA: trimtab_harness::Kind = HORIZONTAL_POD_AUTOSCALER;
const EACH_SECOND: &str = "--horizontal-pod-autoscaler-sync-period=1s";

async fn uids(cluster: &TestCluster, kind: trimtab_harness::Kind, selector: &str) -> Vec<Value> {
    cluster.list(kind, selector).await.iter().map(|object| object["metadata"]["uid"].clone()).collect()
}

fn queue() -> Value {
    json!([workloads::external_metric("queue", json!({"type": "AverageValue", "averageValue": "10"}))])
}

/// Each manager takes over twice: in the middle of the other's rollout, with a Job due and a load that has fallen.
#[tokio::test(flavor = "multi_thread")]
async fn a_takeover_restarts_no_pod_repeats_no_job_and_shrinks_no_workload() {
    let mut harness = Harness::new(TestCluster::start_unshared().await);
    let _node = harness.cluster.node(Behaviour::default()).await;
    let _metrics = MetricsServer::start(&harness.cluster).await.unwrap();
    let cluster = &harness.cluster;
    cluster.create(STATEFUL_SET, workloads::stateful_set("db", 4)).await;
    cluster.create(CRON_JOB, with(workloads::cron_job("tick"), json!({"spec": {"suspend": true}}))).await;
    cluster.patch_status(CRON_JOB, "tick", json!({"lastScheduleTime": "2021-03-01T00:00:00Z"})).await;
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "metrics"}, "data": {"queue": "10"}})).await;
    cluster.create(DEPLOYMENT, workloads::deployment("web", 5)).await;
    cluster.create(HPA, workloads::autoscaler("web", "Deployment", queue())).await;

    for (turn, manager) in [Manager::Upstream, Manager::Trimtab].into_iter().cycle().take(5).enumerate() {
        let before = uids(&harness.cluster, POD, "app=db").await;
        harness.cluster.patch_status(HPA, "web", json!({"conditions": null})).await;
        let controllers = ["statefulset-controller", "cronjob-controller", "horizontal-pod-autoscaler-controller"];
        harness.start_manager(manager, &controllers, &[EACH_SECOND]).unwrap();
        let cluster = &harness.cluster;
        cluster.wait_for(HPA, "web", "/status/conditions/0/reason", "ScaleDownStabilized").await;

        // A change that needs no restart shows that this manager has seen the set.
        let set = cluster.patch(STATEFUL_SET, "db", json!({"spec": {"revisionHistoryLimit": 20 + turn}})).await;
        cluster.wait_for(STATEFUL_SET, "db", "/status/observedGeneration", set["metadata"]["generation"].clone()).await;
        cluster.wait_for(STATEFUL_SET, "db", "/status/readyReplicas", 4).await;
        assert!(turn == 0 || uids(cluster, POD, "app=db").await == before, "{manager:?} restarted a Pod");
        assert_eq!(cluster.list(JOB, "").await.len(), turn.min(1), "{manager:?} ran a time again");

        // Each turn rolls one Pod more, and the last completes the rollout.
        let before = uids(cluster, POD, "app=db").await;
        let partition = json!({"updateStrategy": {"rollingUpdate": {"partition": 3_usize.saturating_sub(turn)}}});
        cluster.patch(STATEFUL_SET, "db", json!({"spec": with(workloads::edition(1), partition)})).await;
        eventually("one more Pod has been replaced", async || {
            let status = cluster.get(STATEFUL_SET, "db").await.unwrap()["status"].take();
            let replaced = uids(cluster, POD, "app=db").await.iter().filter(|uid| !before.contains(uid)).count();
            let counts = [&status["updatedReplicas"], &status["readyReplicas"]];
            ensure!(counts == [(turn + 1).min(4), 4] && replaced == usize::from(turn < 4), "{replaced}, {status}");
            Ok(())
        })
        .await;

        // The Job is deleted, so only the status keeps the next manager from running its time again.
        for job in cluster.list(JOB, "").await {
            cluster.delete(JOB, name_of(&job)).await;
        }
        cluster.wait_for(CRON_JOB, "tick", "/status/active", Value::Null).await;
        assert_eq!(cluster.list(JOB, "").await.len(), 0, "{manager:?} ran a time again");
        let schedule = workloads::new_year(turn as u32);
        cluster.patch(CRON_JOB, "tick", json!({"spec": {"suspend": true, "schedule": schedule}})).await;
        cluster.patch(CRON_JOB, "tick", json!({"spec": {"suspend": false}})).await;
        let job = cluster.wait_for_count(JOB, "", 1).await.remove(0);
        cluster.wait_for(CRON_JOB, "tick", "/status/active/0/name", name_of(&job)).await;
        assert_eq!(cluster.get(DEPLOYMENT, "web").await.unwrap()["spec"]["replicas"], 5, "{manager:?} shrank it");
        harness.kill_manager();
    }
    assert_eq!(harness.cluster.list(CONTROLLER_REVISION, "").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_autoscaler_follows_a_custom_kind_and_outlasts_its_metrics_server() {
    let cluster = TestCluster::start_unshared().await;
    let metrics = MetricsServer::start(&cluster).await.unwrap();
    let flags = [
        "--controllers=horizontalpodautoscaling",
        EACH_SECOND,
        "--horizontal-pod-autoscaler-downscale-stabilization=0",
    ];
    let _host = cluster.host(&flags).await;
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "metrics"}, "data": {"queue": "30"}})).await;
    let target = json!({"spec": {"scaleTargetRef": {"apiVersion": "example.com/v1alpha7"}}});
    cluster.create(HPA, with(workloads::autoscaler("w", "Widget", queue()), target)).await;
    cluster.wait_for(HPA, "w", "/status/conditions/0/reason", "FailedGetScale").await;

    cluster.install_crd(WIDGET).await;
    let scale = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size", "labelSelectorPath": ".spec.pods"});
    let mut versions = cluster.get(CRD, "widgets.example.com").await.unwrap()["spec"]["versions"].take();
    versions[0]["subresources"]["scale"] = scale;
    cluster.patch(CRD, "widgets.example.com", json!({"spec": {"versions": versions}})).await;
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}, "spec": {"size": 1}})).await;
    cluster.wait_for(HPA, "w", "/status/conditions/1/reason", "InvalidSelector").await;
    cluster.patch(WIDGET, "w", json!({"spec": {"pods": "app in (w)"}})).await;
    cluster.wait_for(WIDGET, "w", "/spec/size", 3).await;
    cluster.wait_for(HPA, "w", "/status/conditions/0/reason", "ReadyForNewScale").await;
    let writes = cluster.writes().len();
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(cluster.writes().iter().skip(writes).filter(|write| write.resource != "events").count(), 0);

    drop(metrics);
    cluster.wait_for(HPA, "w", "/status/conditions/1/reason", "FailedGetExternalMetric").await;
    assert_eq!(cluster.get(WIDGET, "w").await.unwrap()["spec"]["size"], 3);
}

/// These gates are on by default from 1.35.
#[tokio::test(flavor = "multi_thread")]
async fn fields_of_a_later_api_server_are_followed() {
    let gates = "--feature-gates=DeploymentReplicaSetTerminatingReplicas=true,MaxUnavailableStatefulSet=true";
    let cluster = TestCluster::start_with(Options { api_server_flags: vec![gates.into()], ..Options::default() }).await;
    let node = cluster.node(Behaviour { complete_deletions: false, ..Behaviour::default() }).await;
    let _host = cluster.host(&["--controllers=deployment,replicaset,statefulset"]).await;
    cluster.create(DEPLOYMENT, workloads::deployment("web", 3)).await;
    cluster.create(STATEFUL_SET, workloads::stateful_set("db", 4)).await;
    cluster.wait_for(DEPLOYMENT, "web", "/status/readyReplicas", 3).await;
    cluster.wait_for(STATEFUL_SET, "db", "/status/readyReplicas", 4).await;

    cluster.patch(DEPLOYMENT, "web", json!({"spec": {"replicas": 1}})).await;
    let two_at_once = json!({"updateStrategy": {"rollingUpdate": {"maxUnavailable": "50%"}}});
    cluster.patch(STATEFUL_SET, "db", json!({"spec": with(workloads::edition(1), two_at_once)})).await;
    cluster.wait_for(DEPLOYMENT, "web", "/status/terminatingReplicas", 2).await;
    cluster.wait_for(STATEFUL_SET, "db", "/status/currentReplicas", 2).await;

    drop(node);
    let _node = cluster.node(Behaviour::default()).await;
    cluster.wait_for(DEPLOYMENT, "web", "/status/terminatingReplicas", 0).await;
    cluster.wait_for(STATEFUL_SET, "db", "/status/updatedReplicas", 4).await;
}
