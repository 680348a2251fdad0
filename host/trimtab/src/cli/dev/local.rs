//! A local cluster that the built-in plugins drive.

use anyhow::{Context, Result};
use trimtab_local::kinds::{CRD, SERVICE_ACCOUNT};
use trimtab_local::{Behaviour, Cluster, ClusterBinaries, Collection, Node, Options, User};
use trimtab_manager::crd;

use crate::cli::output::say;

/// Whom the host runs as there.
pub const HOST_USER: &str = "trimtab";

/// A control plane and its simulated node. Dropping it ends them in the reverse order.
pub struct LocalCluster {
    _node: Node,
    pub cluster: Cluster,
}

impl LocalCluster {
    /// Starts both, saying so as it goes.
    pub async fn start(binaries: &ClusterBinaries) -> Result<Self> {
        say("Starting etcd and kube-apiserver");
        let options = Options { users: vec![User::admin(HOST_USER)], ..Options::default() };
        let cluster = Cluster::start(binaries, &options).await?;
        say(&format!("  serving {} from {}", cluster.url(), cluster.dir().display()));
        Collection::new(cluster.client(), CRD, None).create(crd()).await.context("cannot install the Plugin CRD")?;
        // A project's manifests are applied before any controller runs, and may hold Pods.
        let accounts = Collection::new(cluster.client(), SERVICE_ACCOUNT, Some("default"));
        accounts.create(serde_json::json!({"metadata": {"name": "default"}})).await?;
        let node = Node::start(cluster.client(), Behaviour::default()).await?;
        Ok(Self { _node: node, cluster })
    }

    /// The flags of a host that runs these built-in plugins there.
    pub fn host_flags(&self, builtins: &[&str]) -> Vec<String> {
        let own = [format!("--controllers={}", builtins.join(",")), "--webhook-listen=127.0.0.1:0".to_owned()];
        own.into_iter().chain(self.cluster.controller_flags()).collect()
    }
}
