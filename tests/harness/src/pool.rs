//! The control planes that the tests of one program take in turn, since starting one costs more than most tests do.
//!
//! Most tests change Nodes, CRDs, RBAC or Plugin objects, or run kube-controller-manager, so a namespace would not
//! keep them apart. A test therefore has its control plane to itself, and the next one finds it emptied.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::time::sleep;
use trimtab_local::Cluster;

use crate::etcd::Etcd;

/// Between two looks at etcd: for requests that were under way, and for the API server's caches.
const PAUSE: Duration = Duration::from_millis(200);
const LOOKS: usize = 20;
/// Removing more objects than this costs about as much as a start.
const MOST_OBJECTS: usize = 500;

/// In a control plane's folder. It would remember an earlier test's kinds.
pub(crate) const KUBECTL_CACHE: &str = "kubectl";

static IDLE: Mutex<Vec<(Cluster, Baseline)>> = Mutex::new(Vec::new());

/// What a control plane held before its first test.
pub(crate) struct Baseline {
    revisions: BTreeMap<String, String>,
    api_groups: usize,
}

/// An idle control plane that is back at its baseline. Those that cannot be brought back are stopped.
pub(crate) async fn take() -> Option<(Cluster, Baseline)> {
    loop {
        let (mut cluster, baseline) = IDLE.lock().expect("no holder panics").pop()?;
        match baseline.restore(&mut cluster).await {
            Ok(()) => return Some((cluster, baseline)),
            Err(error) => eprintln!("An earlier test's control plane is not reused: {error:#}"),
        }
    }
}

/// Leaves a control plane to the next test.
pub(crate) fn give_back(mut cluster: Cluster, baseline: Baseline) {
    cluster.stop_controller_manager();
    cluster.stop_scheduler();
    IDLE.lock().expect("no holder panics").push((cluster, baseline));
}

impl Baseline {
    /// Waits until a new API server has created its own objects, and notes them.
    pub async fn of(cluster: &Cluster) -> Result<Self> {
        let (etcd, mut before) = (Etcd::connect(&cluster.etcd_url())?, BTreeMap::new());
        loop {
            let revisions = etcd.revisions().await?;
            if revisions.keys().eq(before.keys()) {
                return Ok(Self { revisions, api_groups: api_groups(cluster).await? });
            }
            before = revisions;
            sleep(PAUSE).await;
        }
    }

    /// Objects are removed in etcd, where no finalizer holds them and no namespace waits for its controller.
    async fn restore(&self, cluster: &mut Cluster) -> Result<()> {
        cluster.reconnect().await?;
        let _ = fs::remove_dir_all(cluster.dir().join(KUBECTL_CACHE));
        let etcd = Etcd::connect(&cluster.etcd_url())?;
        for look in 0..LOOKS {
            let revisions = etcd.revisions().await?;
            for (key, revision) in &self.revisions {
                // The API server keeps changing some of its own objects, but never a Namespace.
                let is_intact = |now| now == revision || !key.starts_with("/registry/namespaces/");
                ensure!(revisions.get(key).is_some_and(is_intact), "{key} was changed");
            }
            let added: Vec<_> = revisions.keys().filter(|key| !self.revisions.contains_key(*key)).collect();
            ensure!(added.len() <= MOST_OBJECTS, "it has {} objects to remove", added.len());
            if look > 0 && added.is_empty() && api_groups(cluster).await? == self.api_groups {
                // The API server appends, so it goes on at the file's new end.
                return Ok(fs::write(cluster.audit_log(), "")?);
            }
            etcd.delete(&added).await?;
            sleep(PAUSE).await;
        }
        bail!("it does not stay empty")
    }
}

async fn api_groups(cluster: &Cluster) -> Result<usize> {
    Ok(cluster.client().list_api_groups().await?.groups.len())
}
