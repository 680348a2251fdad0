//! `federation`, over three real control planes. The first is also the host's own.

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::kinds::{DEPLOYMENT, POD, REPLICA_SET};
use trimtab_harness::plugins::{PluginDir, stdout, trimtab};
use trimtab_harness::workloads::replica_set;
use trimtab_harness::{HOST_USER, Kind, TestCluster, eventually};
use trimtab_toolchain::Language;

use super::support::Example;

const FEDERATED: Kind = Kind::namespaced("example.com/v1", "FederatedDeployment", "federateddeployments");

#[tokio::test]
async fn the_share_of_a_stopped_member_moves_and_returns_and_nothing_is_deleted() {
    let (example, members) = (Example::build(Language::Rust, "federation"), PluginDir::default());
    let (east, north, mut west) =
        tokio::join!(TestCluster::start(), TestCluster::start(), TestCluster::start_unshared());
    for (name, cluster) in [("east", &east), ("north", &north), ("west", &west)] {
        std::os::unix::fs::symlink(cluster.kubeconfig(HOST_USER).unwrap(), members.path().join(format!("{name}.yaml")))
            .unwrap();
    }
    east.apply(&stdout(trimtab(&["crd"]).arg(example.component())));
    east.wait_until_served(FEDERATED).await;
    example.dir.describe("sets", json!({"source": {"builtin": "replicaset"}, "clusters": {}}));
    let clusters = format!("--cluster-dir={}", members.path().display());
    let host = east.host(&[&example.flag(&example.spec()), &clusters, "--trust-plugin-dir"]).await;
    east.apply(&example.file("sample.yaml"));
    let mut uids = Vec::new();
    for (cluster, share) in [(&east, 2), (&north, 4), (&west, 6)] {
        uids.push(cluster.wait_for(DEPLOYMENT, "web", "/spec/replicas", share).await["metadata"]["uid"].take());
        cluster.patch_status(DEPLOYMENT, "web", json!({"replicas": share, "readyReplicas": share - 1})).await;
    }
    east.wait_for(FEDERATED, "web", "/status/readyReplicas", 9).await;
    east.patch(FEDERATED, "web", json!({"spec": {"failoverSeconds": 3}})).await;

    west.stop_api_server();
    east.wait_for(FEDERATED, "web", "/status/clusters/west/ready", false).await;
    north.create(REPLICA_SET, replica_set("other", 2)).await;
    north.wait_for_count(POD, "app=other", 2).await;
    east.wait_for(DEPLOYMENT, "web", "/spec/replicas", 4).await;
    north.wait_for(DEPLOYMENT, "web", "/spec/replicas", 8).await;
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);
    let (_, metrics) = host.get("/metrics").await.unwrap();
    assert!(metrics.contains("trimtab_cluster_ready{cluster=\"west\"} 0") && metrics.contains("cluster=\"north\"} 1"));

    let explain = format!("explain federateddeployment/web --record outage.yaml --host {}", host.address());
    stdout(trimtab(&Vec::from_iter(explain.split(' '))).current_dir(north.dir()));
    let replayed = stdout(trimtab(&["replay"]).arg(north.dir().join("outage.yaml")).arg(example.component()));
    assert!(replayed.contains("north:apps/v1") && !replayed.contains("west:apps/v1"), "{replayed}");

    // A host that starts during the outage keeps to what the last one decided.
    drop(host);
    let _host = east.host(&[&example.flag(&example.spec()), &clusters, "--trust-plugin-dir"]).await;
    west.start_api_server().await.unwrap();
    for ((cluster, share), uid) in [(&east, 2), (&north, 4), (&west, 6)].into_iter().zip(uids) {
        assert_eq!(cluster.wait_for(DEPLOYMENT, "web", "/spec/replicas", share).await["metadata"]["uid"], uid);
        assert_eq!(cluster.count("delete", "deployments"), 0);
    }
    west.create(REPLICA_SET, replica_set("other", 1)).await;
    west.wait_for_count(POD, "app=other", 1).await;

    east.delete(FEDERATED, "web").await;
    eventually("the workload is gone", async || {
        ensure!(east.get(FEDERATED, "web").await.is_none());
        Ok(())
    })
    .await;
    for cluster in [&east, &north, &west] {
        assert_eq!(cluster.get(DEPLOYMENT, "web").await, None);
    }
}
