//! A cluster for one test.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::thread::panicking;

use anyhow::{Context, ensure};
use kube::api::{DeleteParams, Patch};
use serde_json::Value;
use trimtab_local::{Behaviour, Cluster, ClusterBinaries, Collection, Kind, Node, Options, User};

use crate::audit::AuditLog;
use crate::pool::{self, Baseline};
use crate::waiting::eventually;

/// The user that the host runs as. It may do anything, and its requests are audited.
pub const HOST_USER: &str = "trimtab";
/// An audited user with only the rights that a test binds to it.
pub const RESTRICTED_USER: &str = "restricted";

/// A [`Cluster`] with helpers that act as its admin in the `default` namespace. It has no node until asked.
pub struct TestCluster {
    /// Absent only once it is dropped.
    cluster: Option<Cluster>,
    /// Present if it goes back to the pool.
    baseline: Option<Baseline>,
    pub(crate) audit: Mutex<AuditLog>,
}

impl TestCluster {
    /// Takes an empty control plane, which an earlier test may have used.
    pub async fn start() -> Self {
        if let Some((cluster, baseline)) = pool::take().await {
            return Self { cluster: Some(cluster), baseline: Some(baseline), audit: Mutex::default() };
        }
        let mut cluster = Self::start_unshared().await;
        cluster.baseline = Some(Baseline::of(&cluster).await.expect("etcd can be read"));
        cluster
    }

    /// Starts a control plane that no other test uses, for one that wipes etcd or reads the API server's counters.
    pub async fn start_unshared() -> Self {
        Self::start_with(Options::default()).await
    }

    /// Starts a control plane that no other test uses, with these options and with the host's users.
    pub async fn start_with(options: Options) -> Self {
        Self::start_exactly(Options { partial: true, ..options }).await
    }

    /// Starts one with the usual admission plugins, for a test that runs every controller.
    pub async fn start_complete() -> Self {
        Self::start_exactly(Options::default()).await
    }

    /// As [`start_with`](Self::start_with), but [`partial`](Options::partial) only if the options say so.
    pub async fn start_exactly(mut options: Options) -> Self {
        options.users.extend([User::admin(HOST_USER), User::unprivileged(RESTRICTED_USER)]);
        options.audited_users.extend([HOST_USER.into(), RESTRICTED_USER.into()]);
        let binaries = ClusterBinaries::ensure_all().expect("the cluster's programs are installed");
        let cluster = Cluster::start(&binaries, &options).await.expect("the cluster starts");
        // The API server may put off creating the log until its first event.
        std::fs::File::options().create(true).append(true).open(cluster.audit_log()).expect("the folder is writable");
        cluster.into()
    }

    /// Starts the simulated node, which runs until it is dropped.
    #[must_use = "the node stops when it is dropped"]
    pub async fn node(&self, behaviour: Behaviour) -> Node {
        Node::start(self.client(), behaviour).await.expect("the simulated node starts")
    }

    /// The objects of a kind, for watches, other kinds of patch, and requests that may fail.
    pub fn objects(&self, kind: Kind) -> Collection {
        Collection::new(self.client(), kind, Some("default"))
    }

    /// Creates an object, in `default` unless it names a namespace.
    pub async fn create(&self, kind: Kind, object: Value) -> Value {
        let objects =
            Collection::new(self.client(), kind, object["metadata"]["namespace"].as_str().or(Some("default")));
        done("create", kind, objects.create(object).await)
    }

    /// The object of this name, if there is one.
    pub async fn get(&self, kind: Kind, name: &str) -> Option<Value> {
        done("get", kind, self.objects(kind).get(name).await)
    }

    /// The objects that match a label selector; an empty one matches all.
    pub async fn list(&self, kind: Kind, selector: &str) -> Vec<Value> {
        done("list", kind, self.objects(kind).list(selector).await)
    }

    /// Merge-patches an object.
    pub async fn patch(&self, kind: Kind, name: &str, patch: Value) -> Value {
        done("patch", kind, self.objects(kind).patch(name, &Patch::Merge(patch)).await)
    }

    /// Merges `status` into an object's status.
    pub async fn patch_status(&self, kind: Kind, name: &str, status: Value) -> Value {
        let patch = Patch::Merge(serde_json::json!({ "status": status }));
        done("patch the status of", kind, self.objects(kind).patch_status(name, &patch).await)
    }

    /// Deletes an object as kubectl does: gracefully, leaving its dependants to the garbage collector.
    pub async fn delete(&self, kind: Kind, name: &str) {
        done("delete", kind, self.objects(kind).delete(name, &DeleteParams::background()).await);
    }

    /// Waits until the object has this value at a JSON pointer, where null stands for absent, and returns it.
    pub async fn wait_for(&self, kind: Kind, name: &str, pointer: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(&format!("{} {name} has {value} at {pointer}", kind.name), async || {
            let object = self.objects(kind).get(name).await?.context("it does not exist")?;
            ensure!(*object.pointer(pointer).unwrap_or(&Value::Null) == value, "it is {object}");
            Ok(object)
        })
        .await
    }

    /// Waits until exactly `count` objects match a label selector, and returns them.
    pub async fn wait_for_count(&self, kind: Kind, selector: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{count} {} match {selector:?}", kind.plural), async || {
            let objects = self.objects(kind).list(selector).await?;
            ensure!(objects.len() == count, "{} do", objects.len());
            Ok(objects)
        })
        .await
    }
}

impl From<Cluster> for TestCluster {
    fn from(cluster: Cluster) -> Self {
        Self { cluster: Some(cluster), baseline: None, audit: Mutex::default() }
    }
}

impl Drop for TestCluster {
    fn drop(&mut self) {
        // A test that fails may have left anything behind.
        if let Some((cluster, baseline)) = self.cluster.take().zip(self.baseline.take()).filter(|_| !panicking()) {
            pool::give_back(cluster, baseline);
        }
    }
}

impl Deref for TestCluster {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.cluster.as_ref().expect("it has not been dropped")
    }
}

impl DerefMut for TestCluster {
    fn deref_mut(&mut self) -> &mut Cluster {
        self.cluster.as_mut().expect("it has not been dropped")
    }
}

/// An object's name.
pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().expect("the object has a name")
}

fn done<T>(verb: &str, kind: Kind, reply: kube::Result<T>) -> T {
    reply.unwrap_or_else(|error| panic!("cannot {verb} {}: {error}", kind.plural))
}
