//! What `spec.podFailurePolicy` makes of each Pod.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_plugin_common::pod::{Phase, Pod};
use trimtab_sdk::prelude::*;

use crate::job::Job;

#[derive(Deserialize)]
pub struct FailurePolicy {
    #[serde(default)]
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    action: Action,
    on_exit_codes: Option<ExitCodes>,
    #[serde(default)]
    on_pod_conditions: Vec<PodCondition>,
}

/// What a failure leads to.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Action {
    Ignore,
    Count,
    FailIndex,
    FailJob,
    /// The API asks that rules with an action from a later version be skipped.
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExitCodes {
    container_name: Option<String>,
    operator: String,
    #[serde(default)]
    values: Vec<i32>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct PodCondition {
    r#type: String,
    status: String,
}

/// A Pod as the rules see it. Only Jobs that have a policy pay for reading this.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Evidence {
    metadata: Meta,
    status: Status,
}

impl Object for Evidence {
    const KIND: Kind = Pod::KIND;
    const FIELDS: Fields = Fields::Only(&[
        "status.phase",
        "status.conditions.type",
        "status.conditions.status",
        "status.containerStatuses.name",
        "status.containerStatuses.state.terminated.exitCode",
        "status.initContainerStatuses.name",
        "status.initContainerStatuses.state.terminated.exitCode",
    ]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Status {
    phase: Phase,
    conditions: Vec<PodCondition>,
    container_statuses: Vec<Container>,
    init_container_statuses: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    terminated: Exit,
}

/// A container that has not ended has the code 0, which matches no rule.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Exit {
    exit_code: i32,
}

/// The first rule that each of a Job's Pods matches.
#[derive(Default)]
pub struct Rulings {
    actions: BTreeMap<String, Action>,
    /// Why the Job fails, if a failed Pod matches a `FailJob` rule.
    pub fatal: Option<String>,
}

impl Rulings {
    pub fn read(job: &Job, snapshot: &Snapshot) -> Result<Self> {
        let mut rulings = Self::default();
        let Some(policy) = &job.spec.pod_failure_policy else { return Ok(rulings) };
        let query = Query::controlled_by(job).matching(&job.spec.selector);
        for pod in snapshot.select::<Evidence>(query.field("status.phase", Is::none_of(["Succeeded"])))? {
            let mut rules = policy.rules.iter().enumerate().filter(|(_, rule)| rule.action != Action::Unknown);
            let matched = rules.find_map(|(place, rule)| Some((place, rule.action, rule.cause(&pod)?)));
            let Some((place, action, cause)) = matched else { continue };
            if action == Action::FailJob && pod.status.phase == Phase::Failed {
                rulings.fatal.get_or_insert(format!("{cause} matching FailJob rule at index {place}"));
            }
            rulings.actions.insert(pod.metadata.uid, action);
        }
        Ok(rulings)
    }

    /// What this Pod's failure leads to.
    pub fn action(&self, pod: &Pod) -> Action {
        self.actions.get(pod.uid()).copied().unwrap_or(Action::Count)
    }
}

impl Rule {
    /// What about the Pod matches, in words.
    fn cause(&self, pod: &Evidence) -> Option<String> {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name());
        let Some(codes) = &self.on_exit_codes else {
            let held = pod.status.conditions.iter().find(|held| self.on_pod_conditions.contains(held))?;
            return Some(format!("Pod {namespace}/{name} has condition {}", held.r#type));
        };
        let mut containers = pod.status.container_statuses.iter().chain(&pod.status.init_container_statuses);
        let Container { name: container, state } = containers.find(|container| codes.matches(container))?;
        let code = state.terminated.exit_code;
        Some(format!("Container {container} for pod {namespace}/{name} failed with exit code {code}"))
    }
}

impl ExitCodes {
    fn matches(&self, container: &Container) -> bool {
        let code = container.state.terminated.exit_code;
        let operator = if self.values.contains(&code) { "In" } else { "NotIn" };
        code != 0
            && self.operator == operator
            && self.container_name.as_ref().is_none_or(|name| *name == container.name)
    }
}
