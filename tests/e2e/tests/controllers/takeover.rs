//! Handing a cluster from kube-controller-manager to Trimtab and back.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{ENDPOINT_SLICE, ENDPOINTS, JOB, POD, REPLICA_SET, REPLICATION_CONTROLLER, SERVICE};
use trimtab_harness::workloads::{self, with};
use trimtab_harness::{Behaviour, Kind, TestCluster, eventually, name_of};

const OURS: &str = "--controllers=replicaset,replicationcontroller,job,endpoints,endpointslice";
const UPSTREAMS: [&str; 5] = [
    "replicaset-controller",
    "replicationcontroller-controller",
    "job-controller",
    "endpoints-controller",
    "endpointslice-controller",
];
const KINDS: [Kind; 6] = [REPLICA_SET, REPLICATION_CONTROLLER, JOB, POD, ENDPOINT_SLICE, ENDPOINTS];

async fn versions(cluster: &TestCluster, kinds: &[Kind]) -> BTreeMap<String, Value> {
    let mut versions = BTreeMap::new();
    for kind in kinds {
        for object in cluster.list(*kind, "").await {
            versions
                .insert(format!("{} {}", kind.name, name_of(&object)), object["metadata"]["resourceVersion"].clone());
        }
    }
    versions
}

/// Waits until nothing has changed for longer than upstream's batch period.
async fn wait_until_quiet(cluster: &TestCluster) {
    eventually("the cluster is quiet", async || {
        let before = versions(cluster, &KINDS).await;
        tokio::time::sleep(Duration::from_secs(2)).await;
        ensure!(before == versions(cluster, &KINDS).await, "it is not");
        Ok(())
    })
    .await;
}

/// Workloads in several states, and Services whose Pods fall into several subsets.
async fn create_a_varied_cluster(cluster: &TestCluster) {
    cluster.create(REPLICA_SET, workloads::replica_set("web", 5)).await;
    cluster.create(REPLICATION_CONTROLLER, workloads::replication_controller("old", 2)).await;
    let ports = json!([{"name": "http", "containerPort": 9090}, {"name": "admin", "containerPort": 9091}]);
    let containers = json!({"spec": {"containers": [{"name": "main", "image": "none", "ports": ports}]}});
    cluster.create(POD, with(workloads::pod("odd", "web"), containers)).await;
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": 6}})).await;

    let ports = json!([
        {"name": "z", "port": 80, "targetPort": "http"},
        {"name": "a", "port": 81, "targetPort": "admin", "appProtocol": "http"},
        {"name": "m", "port": 53, "protocol": "UDP"},
        {"name": "b", "port": 54},
    ]);
    for (name, spec) in [
        ("web", json!({"ports": ports})),
        ("dual", json!({"ipFamilyPolicy": "RequireDualStack", "trafficDistribution": "PreferSameNode"})),
        ("headless", json!({"clusterIP": "None", "ports": null})),
        ("empty", json!({"selector": {"app": "nothing"}})),
    ] {
        cluster
            .create(SERVICE, with(workloads::service("web"), json!({"metadata": {"name": name}, "spec": spec})))
            .await;
    }

    cluster.create(JOB, workloads::job("running", 4, 2)).await;
    cluster.create(JOB, with(workloads::job("suspended", 1, 1), json!({"spec": {"suspend": true}}))).await;
    cluster.create(JOB, workloads::job("done", 1, 1)).await;
    let indexed = json!({"spec": {"completionMode": "Indexed", "backoffLimitPerIndex": 1}});
    cluster.create(JOB, with(workloads::job("indexed", 3, 2), indexed)).await;
    for (job, ready) in [("done", 1), ("indexed", 2), ("running", 2)] {
        cluster.wait_for(JOB, job, "/status/ready", ready).await;
        let pod = cluster.list(POD, &format!("job-name={job}")).await.remove(0);
        cluster.patch_status(POD, name_of(&pod), json!({"phase": "Succeeded"})).await;
        cluster.wait_for(JOB, job, "/status/succeeded", 1).await;
    }
    cluster.wait_for(REPLICA_SET, "web", "/status/availableReplicas", 6).await;
    cluster.wait_for(ENDPOINTS, "web", "/subsets/2/addresses/0/targetRef/kind", "Pod").await;
    wait_until_quiet(cluster).await;
}

fn reverse_lists(value: &mut Value) {
    match value {
        Value::Array(elements) => {
            elements.reverse();
            elements.iter_mut().for_each(reverse_lists);
        }
        Value::Object(members) => members.values_mut().for_each(reverse_lists),
        _ => {}
    }
}

#[tokio::test]
async fn taking_over_a_converged_cluster_writes_nothing_whatever_the_order_of_its_lists() {
    let mut cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour { finish_after: None, ..Behaviour::default() }).await;
    cluster.start_controller_manager(&UPSTREAMS, &["--max-endpoints-per-slice=2"]).unwrap();
    create_a_varied_cluster(&cluster).await;
    cluster.stop_controller_manager();

    let host = cluster.host(&[OURS]).await;
    cluster.assert_silent_since(0).await;
    drop(host);

    let before = versions(&cluster, &[ENDPOINTS, ENDPOINT_SLICE]).await;
    for kind in [ENDPOINTS, ENDPOINT_SLICE] {
        for object in cluster.list(kind, "").await {
            let mut lists =
                json!({"subsets": object["subsets"], "endpoints": object["endpoints"], "ports": object["ports"]});
            reverse_lists(&mut lists);
            cluster.patch(kind, name_of(&object), lists).await;
        }
    }
    assert_ne!(versions(&cluster, &[ENDPOINTS, ENDPOINT_SLICE]).await, before);
    let _host = cluster.host(&[OURS]).await;
    cluster.assert_silent_since(0).await;

    // A dead host would be silent too.
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": 7}})).await;
    cluster.wait_for(ENDPOINTS, "headless", "/subsets/0/addresses/6/targetRef/kind", "Pod").await;
}

#[tokio::test]
async fn handing_back_a_converged_cluster_changes_no_workload_and_no_pod() {
    let mut cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour { finish_after: None, ..Behaviour::default() }).await;
    let host = cluster.host(&[OURS]).await;
    create_a_varied_cluster(&cluster).await;
    drop(host);

    let workloads = [REPLICA_SET, REPLICATION_CONTROLLER, JOB, POD];
    let before = versions(&cluster, &workloads).await;
    cluster.start_controller_manager(&UPSTREAMS, &[]).unwrap();
    cluster.create(JOB, workloads::job("proof-of-life", 0, 0)).await;
    cluster.wait_for(JOB, "proof-of-life", "/status/conditions/1/type", "Complete").await;
    cluster.delete(JOB, "proof-of-life").await;
    wait_until_quiet(&cluster).await;
    assert_eq!(versions(&cluster, &workloads).await, before);
}

#[tokio::test]
async fn managers_that_take_turns_in_the_middle_of_the_work_neither_duplicate_nor_lose_a_pod() {
    let mut cluster = TestCluster::start_unshared().await;
    let _node =
        cluster.node(Behaviour { finish_after: Some(Duration::from_millis(100)), ..Behaviour::default() }).await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 80)).await;
    cluster.create(REPLICATION_CONTROLLER, workloads::replication_controller("old", 80)).await;
    cluster.create(SERVICE, workloads::service("web")).await;
    cluster.create(JOB, workloads::job("plain", 40, 5)).await;
    cluster.create(JOB, with(workloads::job("indexed", 40, 5), json!({"spec": {"completionMode": "Indexed"}}))).await;

    // Throttled, so that each is killed with work in hand.
    let slowly = ["--kube-api-qps=10", "--kube-api-burst=2"];
    let count = async |cluster: &TestCluster| {
        (cluster.list(POD, "app=web").await.len(), cluster.list(POD, "job-name,app!=web").await.len())
    };
    for turn in 0..4 {
        let before = count(&cluster).await;
        let host =
            (turn % 2 == 1).then(|| cluster.spawn_host(trimtab_harness::HOST_USER, &[OURS, slowly[0], slowly[1]]));
        if host.is_none() {
            cluster.start_controller_manager(&UPSTREAMS, &slowly).unwrap();
        }
        eventually("the manager has done some of the work", async || {
            let now = count(&cluster).await;
            ensure!(now.0 >= (before.0 + 5).min(80) && now.1 >= before.1 + 11, "it has made {now:?} Pods");
            Ok(())
        })
        .await;
        cluster.stop_controller_manager();
        drop(host);
        // Lets a request that was in flight land, as the time-out of a Lease would.
        tokio::time::sleep(Duration::from_millis(300)).await;
        assert!(turn > 0 || count(&cluster).await.0 < 80, "the first turn should have left work to do");
    }

    let _host = cluster.host(&[OURS]).await;
    for job in ["plain", "indexed"] {
        let status = &cluster.wait_for(JOB, job, "/status/conditions/1/type", "Complete").await["status"];
        assert_eq!((&status["succeeded"], &status["failed"]), (&json!(40), &Value::Null), "{job}");
    }
    cluster.wait_for(REPLICATION_CONTROLLER, "old", "/status/readyReplicas", 80).await;
    cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/79/targetRef/kind", "Pod").await;
    cluster.settle().await;

    // The API server counts the requests of both managers.
    let request = http::Request::get("/metrics").body(Vec::new()).unwrap();
    let metrics = cluster.client().request_text(request).await.unwrap();
    let pod_requests = |verb: &str| -> u64 {
        let marks = ["apiserver_request_total{", "resource=\"pods\"", "subresource=\"\"", &format!("verb=\"{verb}\"")];
        let lines = metrics.lines().filter(|line| marks.iter().all(|mark| line.contains(mark)));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    };
    assert!(pod_requests("POST") >= 230, "the metric should have counted the creates");
    assert_eq!(pod_requests("DELETE"), 0, "no Pod was removed, so those that exist are all that ever did");
    let pods = cluster.list(POD, "").await;
    assert_eq!(pods.len(), 80 + 80 + 40 + 40);
    assert!(pods.iter().all(|pod| pod["metadata"]["finalizers"].is_null()));
}
