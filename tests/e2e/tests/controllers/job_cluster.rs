//! What the Job plugin does better than kube-controller-manager, and how it runs beside one.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use trimtab_harness::kinds::{JOB, POD};
use trimtab_harness::workloads::{self, with};
use trimtab_harness::{Behaviour, HOST_USER, Options, TestCluster, TestHost, eventually, name_of};

const MANAGER: &str = "trimtab.dev/job-controller";
const STOCK_USER: &str = "system:kube-controller-manager";

/// Pods start and turn ready, and run until the test ends them.
fn endless() -> Behaviour {
    Behaviour { finish_after: None, ..Behaviour::default() }
}

/// Ends the first of the Job's running Pods, as of this time.
async fn end_one(cluster: &TestCluster, job: &str, phase: &str, at: jiff::Timestamp) {
    let pods = cluster.list(POD, &format!("app={job}")).await;
    let pod = name_of(pods.iter().find(|pod| pod["status"]["phase"] == "Running").expect("a Pod runs"));
    let unready = json!({ "type": "Ready", "status": "False", "lastTransitionTime": format!("{at:.0}") });
    cluster.patch_status(POD, pod, json!({ "phase": phase, "conditions": [unready] })).await;
}

fn counts(job: &Value) -> [u64; 3] {
    ["active", "ready", "failed"].map(|count| job["status"][count].as_u64().unwrap_or(0))
}

#[tokio::test]
async fn a_failure_shows_during_the_back_off_where_upstream_stalls() {
    let (cluster, _host, _dir) = side_by_side().await;
    let _node = cluster.node(endless()).await;
    // Dated ahead, the failure starts a back-off that outlasts the test, so what shows did not wait for its end.
    let ahead = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    for (name, manager) in [("ours", Some(MANAGER)), ("stock", None)] {
        cluster.create(JOB, with(workloads::job(name, 2, 2), json!({ "spec": { "managedBy": manager } }))).await;
        cluster.wait_for(JOB, name, "/status/ready", 2).await;
        end_one(&cluster, name, "Failed", ahead).await;
    }

    assert_eq!(counts(&cluster.wait_for(JOB, "ours", "/status/failed", 1).await), [1, 1, 1]);
    assert_eq!(cluster.list(POD, "app=ours").await.len(), 2);

    eventually("the API server refuses upstream's status", async || {
        let refused = cluster.writes().into_iter().any(|write| write.user == STOCK_USER && write.code == 422);
        anyhow::ensure!(refused, "it has not");
        Ok(())
    })
    .await;
    assert_eq!(counts(&cluster.get(JOB, "stock").await.unwrap()), [2, 2, 0]);
}

#[tokio::test]
async fn the_replacement_is_the_first_write_after_a_pod_finishes() {
    let cluster = TestCluster::start().await;
    let _node = cluster.node(endless()).await;
    let _host = cluster.host(&["--controllers=job"]).await;
    cluster.create(JOB, workloads::job("work", 2, 1)).await;
    cluster.wait_for(JOB, "work", "/status/ready", 1).await;
    let settled = cluster.settle().await;

    end_one(&cluster, "work", "Succeeded", jiff::Timestamp::now()).await;
    cluster.wait_for(JOB, "work", "/status/succeeded", 1).await;
    cluster.settle().await;
    let writes = cluster.writes().split_off(settled).into_iter().filter(|write| write.resource != "events");
    let writes: Vec<_> = writes.map(|write| format!("{} {}", write.verb, write.resource)).collect();
    assert_eq!(writes[..2], ["create pods", "patch jobs/status"]);
}

#[tokio::test]
async fn beside_a_stock_manager_each_keeps_to_its_own_jobs_and_pods() {
    let (mut cluster, _host, _dir) = side_by_side().await;
    let _node = cluster.node(endless()).await;
    let jobs = [("ours", Some(MANAGER)), ("stock", None), ("third", Some("example.com/jobs"))];
    for (name, manager) in jobs {
        let spec = json!({ "spec": { "managedBy": manager, "completionMode": "Indexed" } });
        cluster.create(JOB, with(workloads::job(name, 3, 2), spec)).await;
    }
    for name in ["ours", "stock"] {
        cluster.wait_for(JOB, name, "/status/ready", 2).await;
        end_one(&cluster, name, "Succeeded", jiff::Timestamp::now()).await;
        cluster.wait_for(JOB, name, "/status/completedIndexes", "0").await;
        cluster.wait_for(JOB, name, "/status/ready", 2).await;
        assert_eq!(cluster.list(POD, &format!("app={name}")).await.len(), 3);
    }
    assert_eq!(cluster.get(JOB, "third").await.unwrap()["status"], json!({}));

    // The stock manager would let go of any deleted Job's Pods, which would hide whose work it was.
    cluster.stop_controller_manager();
    cluster.delete(JOB, "stock").await;
    cluster.delete(JOB, "ours").await;
    let tracked = async |name: &str| {
        let pods = cluster.list(POD, &format!("app={name}")).await;
        pods.iter().filter(|pod| pod["metadata"]["finalizers"].is_array()).count()
    };
    eventually("the Pods of our deleted Job are let go", async || {
        anyhow::ensure!(tracked("ours").await == 0, "they are not");
        Ok(())
    })
    .await;
    cluster.settle().await;
    assert_eq!(tracked("stock").await, 2);

    let writes = cluster.writes();
    let named = writes.iter().filter(|write| write.resource != "events" && !write.name.is_empty());
    let touched: BTreeSet<_> =
        named.map(|write| (write.user.as_str(), write.name.split('-').next().unwrap())).collect();
    assert_eq!(touched, [(STOCK_USER, "stock"), (HOST_USER, "ours")].into());
    let creates =
        |user: &str| writes.iter().filter(|w| w.user == user && w.verb == "create" && w.resource == "pods").count();
    assert_eq!([STOCK_USER, HOST_USER].map(creates), [3, 3]);
}

/// A cluster with the stock Job controller, and a host that serves [`MANAGER`]. Both are audited.
async fn side_by_side() -> (TestCluster, TestHost, tempfile::TempDir) {
    let mut cluster =
        TestCluster::start_with(Options { audited_users: vec![STOCK_USER.into()], ..Options::default() }).await;
    cluster.start_controller_manager(&["job"], &[]).unwrap();
    let plugin = json!({
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "Plugin",
        "metadata": { "name": "job" },
        "spec": { "source": { "builtin": "job" }, "config": { "managedBy": MANAGER } },
    });
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("job.yaml"), plugin.to_string()).unwrap();
    let host = cluster.host(&[&format!("--plugin-dir={}", dir.path().display()), "--trust-plugin-dir"]).await;
    (cluster, host, dir)
}
