//! What a Job's new Pods look like.

use serde_json::Value;
use serde_json::value::to_raw_value;
use trimtab_plugin_common::scaling::{Scaler, Template, name_prefix};
use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;

use crate::indexed::{History, INDEX};
use crate::job::{FINALIZER, Job, STOCK_MANAGER};
use crate::orphans::MANAGED_BY;

const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";
/// The API server would cut a longer prefix, and the index with it.
const LONGEST_PREFIX: usize = 58;
/// Half of what the host takes in one plan by default.
const MOST_BYTES: usize = 16 << 20;

/// Creates Pods that are all alike.
pub fn create(job: &Job, count: usize, scaler: &mut Scaler) -> Result {
    scaler.create(job, &name_prefix(job.name()), &tracked(job), count)
}

/// Creates a Pod for each index, or for as many as fit into a plan.
pub fn create_indexed(job: &Job, indexes: &[(usize, History)], turns: &mut Turns, scaler: &mut Scaler) -> Result {
    let common = tracked(job);
    let mut spec: Value = serde_json::from_str(common.spec.map_or("{}", |spec| spec.get()))?;
    for list in ["initContainers", "containers"] {
        spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(add_index_variable);
    }
    let size = spec.to_string().len() + serde_json::to_string(&common.metadata)?.len();
    for &(index, history) in indexes.iter().take((MOST_BYTES / size).max(1)) {
        let mut metadata = common.metadata.clone();
        metadata.labels.insert(INDEX.to_owned(), index.to_string());
        metadata.annotations.insert(INDEX.to_owned(), index.to_string());
        if job.spec.backoff_limit_per_index.is_some() {
            history.annotate(&mut metadata.annotations);
        }
        spec["hostname"] = format!("{}-{index}", job.name()).into();
        let suffix = format!("-{index}-");
        let name = job.name().get(..LONGEST_PREFIX - suffix.len()).unwrap_or(job.name());
        let spec = to_raw_value(&spec)?;
        scaler.in_turn(turns.take(index));
        scaler.create(job, &format!("{name}{suffix}"), &Template { metadata, spec: Some(&spec) }, 1)?;
    }
    Ok(())
}

fn tracked<'a>(job: &Job<'a>) -> Template<'a> {
    let mut template = job.spec.template.clone();
    template.metadata.finalizers.retain(|finalizer| finalizer != FINALIZER);
    template.metadata.finalizers.push(FINALIZER.to_owned());
    if job.manager() != STOCK_MANAGER {
        template.metadata.annotations.insert(MANAGED_BY.to_owned(), job.manager().to_owned());
    }
    template
}

fn add_index_variable(container: &mut Value) {
    let env = container.as_object_mut().map(|container| container.entry("env").or_insert(json!([])));
    if let Some(env) = env.and_then(Value::as_array_mut)
        && !env.iter().any(|variable| variable["name"] == INDEX_VARIABLE)
    {
        let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
        env.push(json!({"name": INDEX_VARIABLE, "valueFrom": source}));
    }
}
