//! The plans that wrote, as `trimtab history` and `trimtab explain` show them.

use serde::{Deserialize, Serialize};
use trimtab_core::api::{Key, Kind};
use trimtab_core::execute::WriteRecord;
use trimtab_runtime::PastPlan;

/// One plan that wrote.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanSummary {
    pub id: u64,
    pub at_ms: u64,
    pub plugin: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    pub controller: String,
    pub key: String,
    pub digest: String,
    /// Whether it can be recorded.
    pub has_inputs: bool,
    pub writes: Vec<WriteSummary>,
}

/// One of its writes.
#[derive(Serialize, Deserialize)]
pub struct WriteSummary {
    pub action: String,
    pub result: String,
    /// Without values if the plugin handles secrets.
    pub changes: Vec<String>,
}

/// With some objects: only if the plan was made for one of them, or else with only its writes to them.
pub(super) fn summarize(plan: &PastPlan, objects: Option<&[(Option<Kind>, Key)]>) -> Option<PlanSummary> {
    let target = plan.plugin.manifest.controllers.iter().find(|it| it.name == plan.controller)?.target.as_ref();
    let is_for = |(kind, key): &(Option<Kind>, Key)| match (kind, target) {
        (Some(kind), Some(target)) if target.is_wildcard() => key.with_kind(kind) == plan.key,
        _ => kind.as_ref() == target && *key == plan.key,
    };
    let is_to = |write: &WriteRecord, (kind, key): &(Option<Kind>, Key)| {
        kind.as_ref().is_some_and(|kind| kind.same_resource(&write.object.kind)) && *key == write.object.key
    };
    let writes = plan
        .writes
        .iter()
        .filter(|write| objects.is_none_or(|all| all.iter().any(|it| is_for(it) || is_to(write, it))));
    let summary = |write: &WriteRecord| WriteSummary {
        action: write.to_string(),
        result: write.state.to_string(),
        changes: write.changes(!plan.plugin.handles_secrets() && !write.object.kind.holds_secrets()),
    };
    let writes: Vec<_> = writes.map(summary).collect();
    (!writes.is_empty()).then(|| PlanSummary {
        id: plan.id,
        at_ms: plan.at_ms,
        plugin: plan.plugin.name.to_string(),
        cluster: plan.cluster.as_deref().map(str::to_owned),
        controller: plan.controller.clone(),
        key: plan.key.to_string(),
        digest: plan.digest.to_string(),
        has_inputs: plan.inputs.is_some(),
        writes,
    })
}
