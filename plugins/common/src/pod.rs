//! Pods, as the controllers that own them see them.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

/// A Pod. Members outside [`Object::FIELDS`] are empty unless the plugin declares them.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct Pod {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

impl Object for Pod {
    const KIND: Kind = Kind::new("v1", "Pod");
    const FIELDS: Fields = Fields::Only(&[
        "metadata.creationTimestamp",
        "spec.nodeName",
        "spec.initContainers.name",
        "spec.initContainers.restartPolicy",
        "status.phase",
        READY_FIELDS[0],
        READY_FIELDS[1],
        READY_FIELDS[2],
        "status.containerStatuses.restartCount",
        "status.initContainerStatuses.name",
        "status.initContainerStatuses.restartCount",
    ]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

/// What [`Readiness`] needs. The condition's other members change without meaning anything.
pub const READY_FIELDS: [&str; 3] = [
    "status.conditions[type=Ready].type",
    "status.conditions[type=Ready].status",
    "status.conditions[type=Ready].lastTransitionTime",
];

/// A Pod's `spec`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    /// Empty until the Pod is scheduled.
    pub node_name: String,
    init_containers: Vec<InitContainer>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct InitContainer {
    name: String,
    restart_policy: RestartPolicy,
}

/// Of a Pod or a container. An init container that always restarts is a sidecar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub enum RestartPolicy {
    Always,
    OnFailure,
    #[default]
    #[serde(other)]
    Never,
}

/// A Pod's `status`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct Status {
    pub phase: Phase,
    #[serde(rename = "conditions")]
    pub readiness: Readiness,
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
}

/// A Pod's phase. One that is missing or not known here counts as `Pending`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub enum Phase {
    Unknown,
    Running,
    Succeeded,
    Failed,
    #[default]
    #[serde(other)]
    Pending,
}

impl Phase {
    /// Whether the Pod has ended for good.
    pub fn is_terminal(self) -> bool {
        matches!(self, Phase::Succeeded | Phase::Failed)
    }
}

/// A Pod's Ready condition, picked from its list of conditions.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(from = "Vec<PodCondition>")]
pub struct Readiness {
    /// Its status, unless that is unknown.
    pub status: Option<bool>,
    /// Its last transition.
    pub since: Option<Time>,
}

impl Readiness {
    /// Whether the Pod is ready.
    pub fn is_ready(self) -> bool {
        self.status == Some(true)
    }

    /// When the Pod is or will be available, if it stays as it is.
    pub fn available_at(self, min_ready: Duration) -> Option<Time> {
        match (self.is_ready(), min_ready.is_zero()) {
            (false, _) => None,
            // A node whose clock runs ahead must not delay it.
            (true, true) => Some(Time::default()),
            (true, false) => Some(self.since? + min_ready),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PodCondition {
    r#type: Word,
    status: Word,
    last_transition_time: Option<Time>,
}

#[derive(Default, PartialEq, Deserialize)]
enum Word {
    Ready,
    True,
    False,
    #[default]
    #[serde(other)]
    Other,
}

impl From<Vec<PodCondition>> for Readiness {
    fn from(conditions: Vec<PodCondition>) -> Self {
        let Some(ready) = conditions.iter().find(|condition| condition.r#type == Word::Ready) else {
            return Self::default();
        };
        let status = matches!(ready.status, Word::True | Word::False).then_some(ready.status == Word::True);
        Self { status, since: ready.last_transition_time }
    }
}

/// How one container is doing.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct ContainerStatus {
    pub name: String,
    pub restart_count: i32,
    pub state: ContainerState,
}

/// A container's `state`.
#[derive(Debug, Default, Deserialize)]
pub struct ContainerState {
    /// Set once it has ended.
    pub terminated: Option<Terminated>,
}

/// How a container ended.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terminated {
    /// When.
    pub finished_at: Option<Time>,
}

impl Pod {
    /// Takes the Pods for which [`is_active`](Self::is_active) holds.
    pub fn active() -> Filter {
        Filter::new()
            .field("status.phase", Is::none_of(["Succeeded", "Failed"]))
            .field("metadata.deletionTimestamp", Is::Absent)
    }

    /// It has not ended and is not being deleted.
    pub fn is_active(&self) -> bool {
        !self.status.phase.is_terminal() && !self.is_deleting()
    }

    /// It has not ended and is being deleted.
    pub fn is_terminating(&self) -> bool {
        !self.status.phase.is_terminal() && self.is_deleting()
    }

    /// Its Ready condition is true.
    pub fn is_ready(&self) -> bool {
        self.status.readiness.is_ready()
    }

    /// The statuses of its sidecars.
    pub fn sidecar_statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().filter(|status| {
            let mut containers = self.spec.init_containers.iter();
            containers.any(|init| init.name == status.name && init.restart_policy == RestartPolicy::Always)
        })
    }
}
