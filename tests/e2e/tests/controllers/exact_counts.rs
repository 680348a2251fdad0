//! The built-in plugins make exactly the writes that are needed, as counted by the API server.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::StreamExt;
use kube::api::WatchEvent;
use serde_json::json;
use trimtab_harness::kinds::{ENDPOINTS, JOB, POD, REPLICA_SET, SERVICE};
use trimtab_harness::{Behaviour, TestCluster, eventually, name_of, workloads};

async fn wait_until_complete(cluster: &TestCluster, job: &str) -> serde_json::Value {
    eventually("the Job is Complete", async || {
        let status = cluster.get(JOB, job).await.unwrap()["status"].take();
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        let complete = conditions.any(|condition| condition["type"] == "Complete" && condition["status"] == "True");
        anyhow::ensure!(complete, "its status is {status}");
        Ok(status)
    })
    .await
}

#[tokio::test]
async fn scaling_from_0_to_600_to_3_takes_600_creates_and_597_deletes() {
    let cluster = TestCluster::start().await;
    let _host = cluster.host(&["--controllers=replicaset", "--kube-api-qps=0"]).await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 0)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/observedGeneration", 1).await;

    for (replicas, deletes) in [(600, 0), (3, 597)] {
        cluster.patch(REPLICA_SET, "web", json!({ "spec": { "replicas": replicas } })).await;
        cluster.wait_for(REPLICA_SET, "web", "/status/replicas", replicas).await;
        cluster.settle().await;
        assert_eq!((cluster.count("create", "pods"), cluster.count("delete", "pods")), (600, deletes));
        assert_eq!(cluster.list(POD, "").await.len(), replicas);
    }
}

#[tokio::test]
async fn a_job_counts_exactly_50_though_each_pod_is_deleted_as_it_finishes() {
    let cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour { finish_after: Some(Duration::ZERO), ..Behaviour::default() }).await;
    let _host = cluster.host(&["--controllers=job"]).await;
    let mut events = cluster.objects(POD).watch().await.unwrap();
    cluster.create(JOB, workloads::job("work", 50, 10)).await;

    let delete_each_as_it_finishes = async {
        let mut deleted = BTreeSet::new();
        while deleted.len() < 50 {
            let event = events.next().await.expect("the watch stays open").unwrap();
            if let WatchEvent::Modified(pod) = event
                && pod["status"]["phase"] == "Succeeded"
                && deleted.insert(name_of(&pod).to_owned())
            {
                cluster.delete(POD, name_of(&pod)).await;
            }
        }
    };
    let (status, ()) = tokio::join!(wait_until_complete(&cluster, "work"), delete_each_as_it_finishes);

    assert_eq!((&status["succeeded"], status["failed"].as_u64().unwrap_or(0)), (&json!(50), 0), "{status}");
    // A finalizer left behind would keep its Pod.
    cluster.wait_for_count(POD, "", 0).await;
    cluster.settle().await;
    assert_eq!(cluster.count("create", "pods"), 50);
}

#[tokio::test]
async fn a_converged_cluster_gets_no_write_even_after_restarts() {
    let flags = ["--controllers=replicaset,job,endpoints"];
    let mut cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour { finish_after: Some(Duration::ZERO), ..Behaviour::default() }).await;
    let host = cluster.host(&flags).await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 3)).await;
    cluster.create(SERVICE, workloads::service("web")).await;
    cluster.create(SERVICE, workloads::service("selects-nothing")).await;
    cluster.create(JOB, workloads::job("work", 3, 2)).await;
    let mut suspended = workloads::job("suspended", 1, 1);
    suspended["spec"]["suspend"] = true.into();
    cluster.create(JOB, suspended).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/availableReplicas", 3).await;
    cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/2/targetRef/kind", "Pod").await;
    cluster.wait_for(ENDPOINTS, "selects-nothing", "/metadata/name", "selects-nothing").await;
    cluster.wait_for(JOB, "suspended", "/status/conditions/0/type", "Suspended").await;
    wait_until_complete(&cluster, "work").await;
    let settled = cluster.settle().await;

    for pod in cluster.list(POD, "").await {
        cluster.patch(POD, name_of(&pod), json!({ "metadata": { "annotations": { "irrelevant": "yes" } } })).await;
    }
    cluster.assert_silent_since(settled).await;

    drop(host);
    let _host = cluster.host(&flags).await;
    cluster.assert_silent_since(settled).await;

    let pod_watches = cluster.count("watch", "pods");
    cluster.start_api_server().await.unwrap();
    eventually("the host watches Pods again", async || {
        anyhow::ensure!(cluster.count("watch", "pods") > pod_watches, "it does not");
        Ok(())
    })
    .await;
    cluster.assert_silent_since(settled).await;

    // A dead host would be silent too.
    cluster.patch(REPLICA_SET, "web", json!({ "spec": { "replicas": 4 } })).await;
    cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/3/targetRef/kind", "Pod").await;
}
