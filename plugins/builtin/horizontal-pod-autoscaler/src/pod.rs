//! The Pods of an autoscaler's target.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_plugin_common::pod::{Phase, READY_FIELDS, Readiness, RestartPolicy};
use trimtab_sdk::prelude::*;

use crate::Autoscalers;
use crate::autoscaler::Number;

/// They wake nothing, since an autoscaler goes by the clock.
pub const FIELDS: &[&str] = &[
    "spec.resources.requests",
    "spec.containers.name",
    "spec.containers.resources.requests",
    "spec.initContainers.name",
    "spec.initContainers.restartPolicy",
    "spec.initContainers.resources.requests",
    "status.phase",
    "status.startTime",
    READY_FIELDS[0],
    READY_FIELDS[1],
    READY_FIELDS[2],
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    metadata: Meta,
    spec: Spec,
    pub status: Status,
}

object!(Pod, "v1", []);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    resources: Resources,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Container {
    name: String,
    restart_policy: RestartPolicy,
    resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    requests: BTreeMap<String, Number>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub phase: Phase,
    start_time: Option<Time>,
    #[serde(rename = "conditions")]
    readiness: Readiness,
}

impl Pod {
    pub fn is_ready(&self) -> bool {
        self.status.phase == Phase::Running && self.status.readiness.is_ready()
    }

    /// In thousandths: what the Pod requests, or else its containers and sidecars, or just this one of them.
    pub fn request(&self, resource: &str, only: Option<&str>) -> Result<i128, String> {
        let of = |resources: &Resources| resources.requests.get(resource)?.millis();
        if let Some(request) = of(&self.spec.resources).filter(|_| only.is_none()) {
            return Ok(request);
        }
        let sidecars = self.spec.init_containers.iter().filter(|init| init.restart_policy == RestartPolicy::Always);
        let counted = self.spec.containers.iter().chain(sidecars).filter(|it| only.is_none_or(|name| name == it.name));
        let missing = |name: &str| format!("container {name} of Pod {} has no request for {resource}", self.name());
        counted.map(|container| of(&container.resources).ok_or_else(|| missing(&container.name))).sum()
    }

    /// Whether a sample of its CPU that began at this time may show its start, and not its load.
    pub fn is_starting(&self, sampled_from: Time, config: &Autoscalers, now: Time) -> bool {
        let Readiness { status, since } = self.status.readiness;
        let Some(started) = self.status.start_time.filter(|_| status.is_some() || since.is_some()) else { return true };
        let (is_unready, changed) = (status == Some(false), since.unwrap_or_default());
        if now < started + Duration::from_millis(config.cpu_initialization_ms) {
            is_unready || sampled_from < changed
        } else {
            is_unready && changed < started + Duration::from_millis(config.initial_readiness_delay_ms)
        }
    }
}
