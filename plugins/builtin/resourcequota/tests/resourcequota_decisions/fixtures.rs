//! Quotas, and runs that follow one another.

use serde_json::Value;
use trimtab_plugin_common::fixtures::But;
use trimtab_plugin_resourcequota::ResourceQuotas;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Planned, Scenario};

pub const NOTHING: [&str; 0] = [];
pub const WRITE: &str = "merge-patch ResourceQuota default/quota status";

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// An object in `default`.
pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "default", "name": name}})
}

/// A quota whose status has a limit for each of these names, and these figures.
pub fn quota(names: &[&str], used: Value) -> Value {
    let hard: Value = names.iter().map(|name| (*name, "100")).collect();
    object("v1", "ResourceQuota", "quota").but(json!({"spec": {"hard": hard}, "status": {"hard": hard, "used": used}}))
}

pub fn run(scenario: &Scenario) -> Planned {
    scenario.reconcile::<ResourceQuotas>("default/quota")
}

/// The scenario with the memo of a plan whose actions all succeeded. Its objects do not change.
pub fn after(scenario: &Scenario, planned: &Planned) -> Scenario {
    let ids = planned.actions.iter().filter_map(|action| action.id.as_ref());
    ids.fold(scenario.clone().remembering(planned), |next, id| next.outcome(json!({"id": id, "state": "succeeded"})))
}

/// The patch of `status.used`.
#[track_caller]
pub fn written(planned: &Planned) -> Value {
    planned.action(WRITE).body["status"]["used"].clone()
}

/// The first figures of a quota with these names and this in its spec.
#[track_caller]
pub fn first_figures(scenario: &Scenario, names: &[&str], spec: Value) -> Value {
    let scenario = scenario.clone().with(quota(names, json!({})).but(json!({"spec": spec})));
    written(&run(&after(&scenario, &run(&scenario))))
}

/// Checks the usage of these objects under each name.
#[track_caller]
pub fn assert_usage(scenario: &Scenario, expected: Value) {
    let names: Vec<&str> = expected.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(first_figures(scenario, &names, json!({})), expected);
}

/// The spec of a quota with one scope.
pub fn selecting(scope: &str, operator: &str, values: &[&str]) -> Value {
    json!({"scopeSelector": {"matchExpressions": [{"scopeName": scope, "operator": operator, "values": values}]}})
}
