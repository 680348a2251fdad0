//! Two replicas of the host, with work in hand.

use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use trimtab_local::kinds::{CLUSTER_ROLE_BINDING, JOB, POD, REPLICA_SET};
use trimtab_local::{Behaviour, Kind, Node};

use crate::{HOST_USER, RESTRICTED_USER, TestCluster, TestHost, eventually, workloads};

/// Leases.
pub const LEASE: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");
/// The replicas run as different users, so that the audit log tells them apart.
pub const USERS: [&str; 2] = [HOST_USER, RESTRICTED_USER];

/// A cluster whose ReplicaSet and Job keep a throttled host busy.
pub struct Load {
    /// The cluster.
    pub cluster: TestCluster,
    _node: Node,
    size: u32,
}

impl Load {
    /// Asks for this many replicas, and for as many completions.
    pub async fn start(size: u32) -> Self {
        let cluster = TestCluster::start().await;
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"});
        let subjects = json!([{"kind": "User", "name": RESTRICTED_USER}]);
        cluster
            .create(
                CLUSTER_ROLE_BINDING,
                json!({"metadata": {"name": "second"}, "roleRef": role, "subjects": subjects}),
            )
            .await;
        let node = cluster.node(Behaviour { finish_after: Some(Duration::ZERO), ..Behaviour::default() }).await;
        cluster.create(REPLICA_SET, workloads::replica_set("web", size)).await;
        cluster.create(JOB, workloads::job("work", size, 4)).await;
        Self { cluster, _node: node, size }
    }

    /// Starts a replica that makes three requests a second for each plugin, and waits until it is ready.
    pub async fn replica(&self, user: &str, flags: &[&str]) -> TestHost {
        let usual = ["--controllers=replicaset,job", "--leader-elect-resource-namespace=default"];
        let throttle = ["--kube-api-qps=3", "--kube-api-burst=1"];
        let throttle = if flags.contains(&"--kube-api-qps=0") { &[][..] } else { &throttle };
        let mut host = self.cluster.spawn_host(user, &[&usual, throttle, flags].concat());
        host.ready().await;
        host
    }

    /// How many writes this user has made, other than to Leases.
    pub fn writes_by(&self, user: &str) -> usize {
        self.cluster.writes().iter().filter(|write| write.user == user).count()
    }

    /// Waits until this host has started both plugins more than `times` times, and has written since.
    pub async fn wait_until_leading(&self, host: &TestHost, user: &str, times: usize) {
        let before = self.writes_by(user);
        eventually(&format!("{user} leads both plugins"), async || {
            ensure!(
                host.lines_with(&["loaded", "digest"]).len() >= 2 * (times + 1) && self.writes_by(user) > before,
                "it does not"
            );
            Ok(())
        })
        .await;
    }

    /// Lets an unthrottled replica finish the work, and panics unless every count is exact.
    pub async fn finish(&self, flags: &[&str]) {
        assert!(self.cluster.list(POD, "").await.len() < 2 * self.size as usize, "the work should have lasted");
        let _host = self.replica(HOST_USER, &[flags, &["--kube-api-qps=0"]].concat()).await;
        self.cluster.wait_for(REPLICA_SET, "web", "/status/replicas", self.size).await;
        let status = &self.cluster.wait_for(JOB, "work", "/status/conditions/1/type", "Complete").await["status"];
        assert!(status["succeeded"] == self.size && status["failed"].is_null(), "{status}");
        assert_eq!(
            (self.cluster.list(POD, "").await.len(), self.cluster.count("delete", "pods")),
            (2 * self.size as usize, 0)
        );
    }
}
