//! Every write, from etcd's own watch: in one order for all kinds, and unbroken while the API server restarts.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::cleanup_judge::CleanupJudge;
use super::cluster_judge::ClusterJudge;
use super::judge::Judge;
use super::world::Change;
use crate::etcd::{Entry, Etcd, decode};

/// Makes what etcd holds readable.
pub(super) const STORE_JSON: &str = "--storage-media-type=application/json";
/// Where the judged kinds are, under `/registry`.
const FOLDERS: [&str; 14] = [
    "controllers",
    "cronjobs",
    "daemonsets",
    "deployments",
    "endpointslices",
    "horizontalpodautoscalers",
    "jobs",
    "persistentvolumeclaims",
    "poddisruptionbudgets",
    "pods",
    "replicasets",
    "services/endpoints",
    "services/specs",
    "statefulsets",
];
/// Where the kinds of the [`CleanupJudge`] are.
const CLEANUP_FOLDERS: [&str; 6] = [
    "configmaps",
    "faults.example.com/gadgets",
    "faults.example.com/widgets",
    "namespaces",
    "resourcequotas",
    "secrets",
];
/// Ends the name of a Namespace that a seed deletes. It is judged with the seed's own.
pub(super) const SIDE: &str = "-side";

/// Ends the name of a Namespace whose claims and Pods are the [`ClusterJudge`]'s.
pub(super) const VOLUMES: &str = "-volumes";
/// Where its other kinds are.
const CLUSTER_FOLDERS: [&str; 3] = ["minions/", "persistentvolumes/", "volumeattachments/"];

pub(super) struct History {
    etcd: Etcd,
    records: Arc<Mutex<Records>>,
    task: JoinHandle<()>,
}

#[derive(Default)]
pub(super) struct Records {
    pub namespaces: BTreeMap<String, Case>,
    pub cluster: ClusterJudge,
    pub cluster_timeline: Vec<(Instant, String)>,
    /// When each Node's Lease was written.
    renewals: BTreeMap<String, Vec<Instant>>,
    revision: u64,
    /// Why the history ends here.
    broken: Option<String>,
}

#[derive(Default)]
pub(super) struct Case {
    pub judge: Judge,
    pub cleanup: CleanupJudge,
    pub timeline: Vec<(Instant, String)>,
}

#[derive(Deserialize)]
struct Message {
    result: Batch,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Batch {
    canceled: bool,
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    kv: Entry,
}

impl History {
    /// Follows the writes from now on.
    pub async fn start(etcd_url: &str) -> Result<Self> {
        let etcd = Etcd::connect(etcd_url)?;
        let body = etcd.watch().await?;
        let records = Arc::<Mutex<Records>>::default();
        let shared = records.clone();
        let task = tokio::spawn(async move {
            let cause = follow(body, &shared).await.map_or_else(|error| format!("{error:#}"), |()| "it ended".into());
            shared.lock().expect("no holder panics").broken = Some(cause);
        });
        Ok(Self { etcd, records, task })
    }

    /// Panics if a write may have been missed.
    pub fn records(&self) -> MutexGuard<'_, Records> {
        let records = self.records.lock().expect("no holder panics");
        assert_eq!(records.broken, None, "the watch on etcd broke");
        records
    }

    /// Has etcd forget every revision before the latest that was judged.
    pub async fn compact(&self) -> Result<()> {
        let revision = self.records().revision;
        self.etcd.compact(revision).await
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn follow(mut body: Body, records: &Mutex<Records>) -> Result<()> {
    let mut unfinished = String::new();
    while let Some(frame) = body.frame().await {
        let Ok(bytes) = frame?.into_data() else { continue };
        unfinished += std::str::from_utf8(&bytes)?;
        while let Some(end) = unfinished.find('\n') {
            let line = &unfinished[..end];
            let Message { result } = serde_json::from_str(line).with_context(|| format!("etcd sent {line}"))?;
            ensure!(!result.canceled, "etcd cancelled it: {line}");
            let mut records = records.lock().expect("no holder panics");
            result.events.into_iter().try_for_each(|event| records.take(event.kv))?;
            unfinished.drain(..=end);
        }
    }
    Ok(())
}

impl Records {
    /// The longest time between two renewals of a Node's Lease.
    pub fn longest_silence(&self, node: &str) -> Option<Duration> {
        self.renewals.get(node)?.windows(2).map(|pair| pair[1] - pair[0]).max()
    }

    fn take(&mut self, entry: Entry) -> Result<()> {
        let key = decode(&entry.key)?;
        self.revision = entry.mod_revision.parse()?;
        let place = key.strip_prefix("/registry/").unwrap_or_default();
        let namespace_in = |folders: &[&str]| {
            let rest = folders.iter().find_map(|folder| place.strip_prefix(*folder)?.strip_prefix('/'))?;
            Some(rest.split('/').next()?.trim_end_matches(SIDE).to_owned())
        };
        if let Some(node) = place.strip_prefix("leases/kube-node-lease/") {
            self.renewals.entry(node.to_owned()).or_default().push(Instant::now());
        }
        // What is not judged may not be text.
        let object = || entry.value.as_deref().map(decode).transpose();
        if CLUSTER_FOLDERS.iter().any(|folder| place.starts_with(folder))
            || namespace_in(&FOLDERS).is_some_and(|namespace| namespace.ends_with(VOLUMES))
        {
            let line = self.cluster.observe(Change { revision: self.revision, key, object: object()? })?;
            self.cluster_timeline.push((Instant::now(), line));
            return Ok(());
        }
        let (case, is_cleanup) = match (namespace_in(&FOLDERS), namespace_in(&CLEANUP_FOLDERS)) {
            (Some(namespace), _) => (Some(self.namespaces.entry(namespace).or_default()), false),
            // The API server keeps objects of these kinds in namespaces of its own.
            (None, Some(namespace)) => (self.namespaces.get_mut(&namespace), true),
            (None, None) => (None, false),
        };
        let Some(case) = case else { return Ok(()) };
        let change = Change { revision: self.revision, key, object: object()? };
        let line = if is_cleanup { case.cleanup.observe(change)? } else { case.judge.observe(change)? };
        case.timeline.push((Instant::now(), line));
        Ok(())
    }
}
