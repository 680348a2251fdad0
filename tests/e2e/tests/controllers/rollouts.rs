//! Deployments under the real kubectl, and handed between kube-controller-manager and Trimtab.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{DEPLOYMENT, POD, REPLICA_SET};
use trimtab_harness::workloads::{deployment, with};
use trimtab_harness::{Behaviour, TestCluster, eventually, name_of};

const OURS: &str = "--controllers=deployment,replicaset";
const UPSTREAMS: [&str; 2] = ["deployment-controller", "replicaset-controller"];

/// Runs a kubectl command while the simulated node carries on.
async fn kubectl(cluster: &TestCluster, line: &str) -> Result<String, String> {
    let arguments: Vec<_> = line.split(' ').collect();
    let output = tokio::process::Command::from(cluster.kubectl(&arguments)).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

async fn names(cluster: &TestCluster, selector: &str) -> BTreeSet<String> {
    cluster.list(POD, selector).await.iter().map(|pod| name_of(pod).to_owned()).collect()
}

/// Runs a command, then `rollout status`, and checks that it told the truth. Returns the Pods' names.
async fn roll(cluster: &TestCluster, line: &str, count: usize, image: &str) -> BTreeSet<String> {
    kubectl(cluster, line).await.unwrap();
    let status = kubectl(cluster, "rollout status deployment/web --timeout=120s").await.unwrap();
    assert!(status.ends_with("deployment \"web\" successfully rolled out\n"), "{status}");
    let mut pods = cluster.list(POD, "").await;
    pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    let state = |pod: &Value| json!([pod["spec"]["containers"][0]["image"], pod["status"]["phase"]]);
    assert_eq!(pods.iter().map(state).collect::<Vec<_>>(), vec![json!([image, "Running"]); count], "after {line}");
    pods.iter().map(|pod| name_of(pod).to_owned()).collect()
}

#[tokio::test]
async fn kubectl_drives_rollouts_with_only_trimtab_and_the_scheduler() {
    let mut cluster = TestCluster::start().await;
    cluster.start_scheduler().unwrap();
    let _node = cluster.node(Behaviour { bind: false, ..Behaviour::default() }).await;
    let _host = cluster.host(&[OURS]).await;

    roll(&cluster, "create deployment web --image=app:1 --replicas=2", 2, "app:1").await;
    roll(&cluster, "annotate deployment/web kubernetes.io/change-cause=first", 2, "app:1").await;
    roll(&cluster, "set image deployment/web app=app:2", 2, "app:2").await;
    roll(&cluster, "annotate --overwrite deployment/web kubernetes.io/change-cause=second", 2, "app:2").await;
    let undone = roll(&cluster, "rollout undo deployment/web", 2, "app:1").await;
    let history = kubectl(&cluster, "rollout history deployment/web").await.unwrap();
    assert_eq!(history.split_whitespace().skip(3).collect::<Vec<_>>(), ["2", "second", "3", "first"]);

    let restarted = roll(&cluster, "rollout restart deployment/web", 2, "app:1").await;
    assert!(restarted.is_disjoint(&undone));
    assert!(roll(&cluster, "scale deployment/web --replicas=3", 3, "app:1").await.is_superset(&restarted));

    kubectl(&cluster, "rollout pause deployment/web").await.unwrap();
    kubectl(&cluster, "set image deployment/web app=app:3").await.unwrap();
    let generation = cluster.get(DEPLOYMENT, "web").await.unwrap()["metadata"]["generation"].clone();
    cluster.wait_for(DEPLOYMENT, "web", "/status/observedGeneration", generation).await;
    assert_eq!(cluster.list(REPLICA_SET, "").await.len(), 3, "a paused Deployment rolls nothing out");
    roll(&cluster, "rollout resume deployment/web", 3, "app:3").await;
    roll(&cluster, "rollout undo deployment/web --to-revision=2", 3, "app:2").await;

    let nowhere = json!({"progressDeadlineSeconds": 1, "template": {"spec": {"nodeSelector": {"no": "where"}}}});
    cluster.patch(DEPLOYMENT, "web", json!({"spec": nowhere})).await;
    let complaint = kubectl(&cluster, "rollout status deployment/web --timeout=120s").await.unwrap_err();
    assert!(complaint.contains("exceeded its progress deadline"), "{complaint}");
}

const REPLICAS: usize = 4;

/// Starts the rollout of a version. It replaces one Pod at a time, as the test makes each ready.
async fn release(cluster: &TestCluster, version: u32) {
    let labels = json!({"version": version.to_string()});
    cluster.patch(DEPLOYMENT, "web", json!({"spec": {"template": {"metadata": {"labels": labels}}}})).await;
}

/// Makes `ready` Pods of a version ready, and waits until the rollout has gone as far as that allows.
async fn advance(cluster: &TestCluster, version: u32, ready: usize) {
    let (selector, updated) = (format!("version={version}"), REPLICAS.min(ready + 1));
    let is_ready = |pod: &&Value| {
        pod["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(|one| one["type"] == "Ready"))
    };
    eventually("the rollout has advanced", async || {
        let pods = cluster.list(POD, &selector).await;
        let missing = ready - pods.iter().filter(is_ready).count();
        for pod in pods.iter().filter(|pod| !is_ready(pod)).take(missing) {
            let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
            cluster.patch_status(POD, name_of(pod), status).await;
        }
        let status = cluster.get(DEPLOYMENT, "web").await.unwrap()["status"].take();
        let counts = [&status["replicas"], &status["updatedReplicas"], &status["availableReplicas"]];
        ensure!(missing == 0 && pods.len() == updated, "there are {} new Pods", pods.len());
        ensure!(counts == [REPLICAS - ready + updated, updated, REPLICAS], "the status is {status}");
        Ok(())
    })
    .await;
}

/// Returns once whichever manager runs has reconciled `web`, having checked that it kept every Pod and set.
async fn assert_taken_over(cluster: &TestCluster, pods: &BTreeSet<String>, sets: usize) {
    let generation = cluster.get(DEPLOYMENT, "web").await.unwrap()["metadata"]["generation"].as_u64().unwrap();
    // A harmless change, whose being observed shows that the manager is at work.
    cluster.patch(DEPLOYMENT, "web", json!({"spec": {"revisionHistoryLimit": 100 + generation}})).await;
    cluster.wait_for(DEPLOYMENT, "web", "/status/observedGeneration", generation + 1).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(&names(cluster, "").await, pods);
    assert_eq!(cluster.list(REPLICA_SET, "").await.len(), sets);
}

#[tokio::test]
async fn a_handover_in_either_direction_replaces_no_pod_converged_or_in_a_rollout() {
    let mut cluster = TestCluster::start().await;
    let one_by_one = json!({"spec": {
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        "template": {"metadata": {"labels": {"version": "1"}}},
    }});
    cluster.create(DEPLOYMENT, with(deployment("web", REPLICAS as u32), one_by_one)).await;
    cluster.start_controller_manager(&UPSTREAMS, &[]).unwrap();
    advance(&cluster, 1, REPLICAS).await;

    let mut host = None;
    let mut hand_over = async |cluster: &mut TestCluster, sets: usize| {
        let pods = names(cluster, "").await;
        if host.take().is_some() {
            cluster.start_controller_manager(&UPSTREAMS, &[]).unwrap();
        } else {
            cluster.stop_controller_manager();
            host = Some(cluster.host(&[OURS]).await);
        }
        assert_taken_over(cluster, &pods, sets).await;
    };

    // Converged, to Trimtab. Its only write is the status for the harmless change.
    hand_over(&mut cluster, 1).await;
    assert_eq!(cluster.writes().iter().map(|write| &write.resource).collect::<Vec<_>>(), ["deployments/status"]);
    // Trimtab begins a rollout and upstream ends it, then the other way round. The last returns to upstream's first set.
    for (version, sets) in [(2, 2), (3, 3), (1, 3)] {
        release(&cluster, version).await;
        advance(&cluster, version, 2).await;
        let begun = names(&cluster, &format!("version={version}")).await;
        hand_over(&mut cluster, sets).await;
        advance(&cluster, version, REPLICAS).await;
        assert!(names(&cluster, "").await.is_superset(&begun));
    }
    // Converged on a set that Trimtab made, to upstream.
    hand_over(&mut cluster, 3).await;
    release(&cluster, 4).await;
    advance(&cluster, 4, REPLICAS).await;
    hand_over(&mut cluster, 4).await;
}
