//! What a Pod uses of a quota.

use serde::Deserialize;
use serde::de::IgnoredAny;
use trimtab_plugin_common::pod::Phase;
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

use crate::resources::{Resources, amount, larger, number};
use crate::scope::Scope;

const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const HUGE_PAGES: &str = "hugepages-";

/// What a name in a quota measures of Pods.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure<'a> {
    Stored,
    Active,
    Resource(Bound, &'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Request,
    Limit,
}

impl<'a> Measure<'a> {
    pub fn named(name: &'a str) -> Option<Self> {
        let is_standard = |resource: &str| COMPUTE.contains(&resource) || resource.starts_with(HUGE_PAGES);
        let is_extended = |resource: &str| resource.contains('/') && !resource.contains("kubernetes.io/");
        match (name, name.split_once('.')) {
            ("count/pods", _) => Some(Self::Stored),
            ("pods", _) => Some(Self::Active),
            (_, Some(("requests", resource))) if is_standard(resource) || is_extended(resource) => {
                Some(Self::Resource(Bound::Request, resource))
            }
            (_, Some(("limits", resource))) if COMPUTE.contains(&resource) => {
                Some(Self::Resource(Bound::Limit, resource))
            }
            _ => is_standard(name).then_some(Self::Resource(Bound::Request, name)),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

object!(
    Pod,
    "v1",
    [
        "metadata.deletionGracePeriodSeconds",
        "spec.activeDeadlineSeconds",
        "spec.affinity.podAffinity",
        "spec.affinity.podAntiAffinity",
        "spec.containers.name",
        "spec.containers.resources",
        "spec.initContainers.name",
        "spec.initContainers.resources",
        "spec.initContainers.restartPolicy",
        "spec.overhead",
        "spec.priorityClassName",
        "spec.resources",
        "status.conditions[type=PodResizePending].reason",
        "status.containerStatuses.allocatedResources",
        "status.containerStatuses.name",
        "status.containerStatuses.resources",
        "status.initContainerStatuses.allocatedResources",
        "status.initContainerStatuses.name",
        "status.initContainerStatuses.resources",
        "status.phase",
        "status.qosClass",
    ]
);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    active_deadline_seconds: Option<i64>,
    affinity: Affinity,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    overhead: Resources,
    priority_class_name: String,
    resources: Requirements,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Container {
    name: String,
    resources: Requirements,
    restart_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirements {
    requests: Resources,
    limits: Resources,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Affinity {
    pod_affinity: Terms,
    pod_anti_affinity: Terms,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Terms {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Vec<Term>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Vec<WeightedTerm>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct WeightedTerm {
    pod_affinity_term: Term,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Term {
    namespaces: Vec<IgnoredAny>,
    namespace_selector: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Status {
    conditions: Vec<PodCondition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
    phase: Phase,
    qos_class: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodCondition {
    r#type: String,
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ContainerStatus {
    name: String,
    allocated_resources: Resources,
    resources: Option<Requirements>,
}

impl Requirements {
    fn list(&self, bound: Bound) -> &Resources {
        match bound {
            Bound::Request => &self.requests,
            Bound::Limit => &self.limits,
        }
    }
}

impl Terms {
    fn cross_namespaces(&self) -> bool {
        let mut terms = self.required.iter().chain(self.preferred.iter().map(|weighted| &weighted.pod_affinity_term));
        terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
    }
}

impl Pod {
    pub fn is_in(&self, scope: &Scope) -> bool {
        let has_deadline = self.spec.active_deadline_seconds.is_some_and(|seconds| seconds >= 0);
        let affinity = &self.spec.affinity;
        match scope.scope_name.as_str() {
            "Terminating" => has_deadline,
            "NotTerminating" => !has_deadline,
            // The API server sets the class when it creates the Pod.
            "BestEffort" => self.status.qos_class == "BestEffort",
            "NotBestEffort" => self.status.qos_class != "BestEffort",
            "PriorityClass" => scope.takes(&self.spec.priority_class_name),
            "CrossNamespacePodAffinity" => {
                affinity.pod_affinity.cross_namespaces() || affinity.pod_anti_affinity.cross_namespaces()
            }
            _ => false,
        }
    }

    /// When a Pod that is stuck in deletion stops counting. The timestamp already includes the grace period, but
    /// admission adds it again, and the two must agree.
    pub fn lapses_at(&self) -> Option<Time> {
        let grace = self.metadata.deletion_grace_period_seconds?.try_into().unwrap_or(0);
        Some(self.metadata.deletion_timestamp? + Duration::from_secs(grace))
    }

    pub fn is_active(&self, now: Time) -> bool {
        !self.status.phase.is_terminal() && self.lapses_at().is_none_or(|lapse| now < lapse)
    }

    pub fn usage(&self, measure: Measure, now: Time) -> Quantity {
        match measure {
            Measure::Stored => number(1),
            _ if !self.is_active(now) => number(0),
            Measure::Active => number(1),
            Measure::Resource(bound, resource) => self.total(bound, resource),
        }
    }

    fn total(&self, bound: Bound, resource: &str) -> Quantity {
        let own = self.spec.resources.list(bound);
        let may_be_own = matches!(resource, "cpu" | "memory") || resource.starts_with(HUGE_PAGES);
        let total =
            if may_be_own && own.contains_key(resource) { amount(own, resource) } else { self.peak(bound, resource) };
        // A Pod without a limit does not get one from its overhead.
        if bound == Bound::Limit && total == number(0) { total } else { total + amount(&self.spec.overhead, resource) }
    }

    /// The most that its containers need at any one time.
    fn peak(&self, bound: Bound, resource: &str) -> Quantity {
        let (mut sidecars, mut starting) = (number(0), number(0));
        for container in &self.spec.init_containers {
            if container.restart_policy == "Always" {
                sidecars = sidecars + self.held_by(container, bound, resource);
            } else {
                starting = larger(starting, amount(container.resources.list(bound), resource) + sidecars);
            }
        }
        let running: Quantity =
            self.spec.containers.iter().map(|container| self.held_by(container, bound, resource)).sum();
        larger(running + sidecars, starting)
    }

    /// During a resize, a container may hold more than its spec says, or may never get what that says.
    fn held_by(&self, container: &Container, bound: Bound, resource: &str) -> Quantity {
        let wanted = amount(container.resources.list(bound), resource);
        let mut statuses = self.status.container_statuses.iter().chain(&self.status.init_container_statuses);
        let Some(ContainerStatus { resources: Some(actual), allocated_resources, .. }) =
            statuses.find(|status| status.name == container.name)
        else {
            return wanted;
        };
        let held = match bound {
            Bound::Request => larger(amount(&actual.requests, resource), amount(allocated_resources, resource)),
            Bound::Limit => amount(&actual.limits, resource),
        };
        if self.is_resize_infeasible() { held } else { larger(wanted, held) }
    }

    fn is_resize_infeasible(&self) -> bool {
        let pending = self.status.conditions.iter().find(|condition| condition.r#type == "PodResizePending");
        pending.is_some_and(|condition| condition.reason == "Infeasible")
    }
}
