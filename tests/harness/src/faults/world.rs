//! The stored objects, with the few fields that the judge needs of any kind.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

const TRACKING: &str = "batch.kubernetes.io/job-tracking";
const INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// One write, as etcd recorded it.
#[derive(Clone, Debug)]
pub struct Change {
    /// Its place in the order of all writes, and the object's resourceVersion.
    pub revision: u64,
    /// The key: `/registry/RESOURCE/NAMESPACE/NAME`.
    pub key: String,
    /// The object as JSON; absent if it was removed.
    pub object: Option<String>,
}

/// The objects of one namespace, by key.
#[derive(Default)]
pub(super) struct World(pub BTreeMap<String, Stored>);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Stored {
    pub kind: String,
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,
    /// Of Endpoints.
    pub subsets: Value,
    /// Of an EndpointSlice.
    pub endpoints: Value,
    #[serde(skip)]
    pub revision: u64,
    /// A write that was delivered late created it, or gave it its size.
    #[serde(skip)]
    pub late: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub name: String,
    pub uid: String,
    pub generation: u64,
    pub labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    finalizers: Vec<String>,
    deletion_timestamp: Option<String>,
    deletion_grace_period_seconds: Option<u64>,
    owner_references: Vec<Owner>,
}

#[derive(Clone, Debug, Deserialize)]
struct Owner {
    uid: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub replicas: usize,
    pub parallelism: usize,
    pub completions: usize,
    pub suspend: bool,
    pub min_replicas: usize,
    pub schedule: String,
    pub selector: Value,
    pub persistent_volume_claim_retention_policy: Value,
    pub node_name: Option<String>,
    #[serde(alias = "updateStrategy")]
    strategy: Value,
    affinity: Value,
    template: Template,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: Metadata,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub observed_generation: u64,
    pub phase: String,
    #[serde(rename = "podIP")]
    pub pod_ip: String,
    #[serde(alias = "numberReady", alias = "currentHealthy")]
    pub ready_replicas: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub last_schedule_time: String,
    /// Of a CronJob, a list.
    pub active: Value,
    conditions: Option<Vec<Condition>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

impl World {
    pub fn all<'w>(&'w self, kind: &'w str) -> impl Iterator<Item = &'w Stored> {
        self.0.values().filter(move |object| object.kind == kind)
    }

    pub fn owned<'w>(&'w self, kind: &'w str, owner: &'w Stored) -> impl Iterator<Item = &'w Stored> {
        self.all(kind).filter(|object| object.owner() == Some(&owner.metadata.uid))
    }

    /// The Pods with the label `app=NAME`.
    pub fn app<'w>(&'w self, name: &'w str) -> impl Iterator<Item = &'w Stored> {
        self.all("Pod").filter(move |pod| pod.metadata.labels.get("app").is_some_and(|app| app == name))
    }

    pub fn owner_of(&self, object: &Stored) -> Option<&Stored> {
        let uid = object.owner()?;
        self.0.values().find(|owner| owner.metadata.uid == uid)
    }
}

impl Stored {
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.metadata.name)
    }

    pub fn owner(&self) -> Option<&str> {
        Some(&self.metadata.owner_references.first()?.uid)
    }

    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// A removal is two writes, and the API server can die between them.
    pub fn is_half_removed(&self) -> bool {
        self.metadata.deletion_grace_period_seconds == Some(0) && self.metadata.finalizers.is_empty()
    }

    pub fn has_ended(&self) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed")
    }

    pub fn is_active(&self) -> bool {
        !self.is_deleting() && !self.has_ended()
    }

    pub fn is_tracked(&self) -> bool {
        self.metadata.finalizers.iter().any(|finalizer| finalizer == TRACKING)
    }

    pub fn holds(&self, condition: &str) -> bool {
        self.status.conditions.iter().flatten().any(|held| held.r#type == condition && held.status == "True")
    }

    /// The ordinal of a StatefulSet's Pod.
    pub fn ordinal(&self) -> Option<usize> {
        self.metadata.labels.get("apps.kubernetes.io/pod-index")?.parse().ok()
    }

    /// A Pod's index in an Indexed Job.
    pub fn index(&self) -> Option<&String> {
        self.metadata.annotations.get(INDEX)
    }

    /// The Node that a DaemonSet's Pod is meant for.
    pub fn pinned_to(&self) -> Option<&str> {
        let required = &self.spec.affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str()
    }

    /// The [edition](crate::workloads::edition) of a Pod, or of an owner's template.
    pub fn edition(&self) -> Option<&String> {
        let metadata = if self.kind == "Pod" { &self.metadata } else { &self.spec.template.metadata };
        metadata.annotations.get("edition")
    }

    /// The most that an owner asks for at once; for a DaemonSet, on each Node.
    pub fn ceiling(&self) -> usize {
        let surge = self.spec.strategy["rollingUpdate"]["maxSurge"].as_u64().unwrap_or(0) as usize;
        match &*self.kind {
            "Job" if self.spec.suspend => 0,
            "Job" => self.spec.parallelism,
            "DaemonSet" => 1 + surge.min(1),
            _ => self.spec.replicas + surge,
        }
    }

    /// One line for a timeline.
    pub fn summary(&self) -> String {
        let Self { status, metadata, .. } = self;
        let flags = [(self.late, " late"), (self.is_tracked(), " tracked"), (self.is_deleting(), " deleting")];
        let flags: String = flags.iter().filter(|(set, _)| *set).map(|(_, word)| *word).collect();
        let edition = self.edition().and_then(|text| text.split(' ').next()).unwrap_or("-");
        let (asked, observed) = (self.ceiling(), status.observed_generation);
        let state = match &*self.kind {
            "Pod" => format!("{} {} edition {edition}", status.phase, self.pinned_to().unwrap_or_default()),
            "Job" => format!("asks for {asked}, counts {} succeeded and {} failed", status.succeeded, status.failed),
            "CronJob" => format!("{}, last at {}", self.spec.schedule, status.last_schedule_time),
            "Service" | "Endpoints" | "EndpointSlice" | "PersistentVolumeClaim" => String::new(),
            _ => format!("asks for {asked} of edition {edition}, generation {observed}/{}", metadata.generation),
        };
        format!("{}: {state}{flags}", self.title())
    }
}
