//! Running a case through the same sandbox, pruning and checks as a live reconcile.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use trimtab_core::api::{Manifest, Plan};
use trimtab_core::reconcile::Recording;
use trimtab_core::validate::{Constraints, validate};
use trimtab_manager::describe;
use trimtab_sandbox::{Component, LogLine, Run};
use trimtab_yaml as yaml;

use super::Case;

/// A case and the plugin that it is for.
pub struct Trial<'a> {
    component: &'a Component,
    case: &'a Case,
    pub(super) manifest: Manifest,
    pub(super) recording: Recording,
}

impl<'a> Trial<'a> {
    /// Gives the plugin the case's configuration.
    pub async fn new(component: &'a Component, case: &'a Case) -> Result<Self> {
        let manifest = describe(component, &case.config, &case.limits.limits()).await?;
        Ok(Self { component, case, recording: case.recording(&manifest)?, manifest })
    }

    /// The plan or `{failure: ...}`, and the plugin's log.
    pub async fn run(&self) -> Result<(Value, Vec<LogLine>)> {
        self.run_with(self.manifest.clone(), true).await
    }

    /// Where this trial's plan first departs from another's, without any value.
    pub async fn difference_from(&self, other: &Trial<'_>) -> Result<Option<String>> {
        Ok(match (other.plan(other.manifest.clone(), true).await?.0, self.plan(self.manifest.clone(), true).await?.0) {
            (Ok(theirs), Ok(ours)) => theirs.difference(&ours, false),
            (Ok(_), Err(_)) => Some("it fails".to_owned()),
            (Err(_), Ok(_)) => Some("it does not fail".to_owned()),
            (Err(_), Err(_)) => None,
        })
    }

    /// As if the plugin had given this manifest.
    pub(super) async fn run_with(&self, manifest: Manifest, checked: bool) -> Result<(Value, Vec<LogLine>)> {
        let (plan, logs) = self.plan(manifest, checked).await?;
        Ok((
            plan.map_or_else(|cause| json!({"failure": cause}), |plan| yaml::with_whole_numbers(plan.to_value())),
            logs,
        ))
    }

    async fn plan(&self, manifest: Manifest, checked: bool) -> Result<(Result<Plan, String>, Vec<LogLine>)> {
        let snapshot = self.recording.snapshot(Arc::new(self.case.resolve(manifest)?))?;
        let limits = &self.case.limits;
        let Run { result, inputs: mut snapshot, logs, .. } = self.component.reconcile(snapshot, &limits.limits()).await;
        let plan = result.map_err(|fault| fault.to_string()).and_then(|plan| {
            if checked {
                validate(plan.clone(), &mut snapshot, &Constraints::default()).map_err(|denial| denial.to_string())?;
            }
            Ok(plan)
        });
        Ok((plan, logs))
    }
}

/// Whether a result is the expected one. A failure need only contain the expected words.
pub fn is_met(expected: &Value, result: &Value) -> bool {
    match (expected["failure"].as_str(), result["failure"].as_str()) {
        (Some(words), Some(message)) => message.contains(words),
        _ if expected.is_object() && expected["actions"].is_null() && result["actions"].is_array() => {
            let mut spelt_out = expected.clone();
            spelt_out["actions"] = json!([]);
            spelt_out == *result
        }
        _ => expected == result,
    }
}

/// A unified diff of two results, as YAML.
pub fn diff(expected: &Value, result: &Value, names: [&str; 2]) -> Result<String> {
    let (before, after) = (yaml::write(&[in_order_of(result, expected)])?, yaml::write(std::slice::from_ref(result))?);
    Ok(similar::TextDiff::from_lines(&before, &after)
        .unified_diff()
        .context_radius(5)
        .header(names[0], names[1])
        .to_string())
}

/// The order of members means nothing, so it must not show as a difference.
fn in_order_of(model: &Value, value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let names = model.as_object().into_iter().flat_map(|model| model.keys()).chain(members.keys());
            names.filter_map(|name| Some((name.clone(), in_order_of(&model[name], members.get(name)?)))).collect()
        }
        Value::Array(elements) => {
            elements.iter().enumerate().map(|(place, element)| in_order_of(&model[place], element)).collect()
        }
        _ => value.clone(),
    }
}
