//! Fills a ClusterRole that has an aggregation rule with the rules of the ClusterRoles that it selects.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ClusterRole {
    metadata: Meta,
    aggregation_rule: Option<AggregationRule>,
    rules: Option<Vec<Value>>,
}

object!(ClusterRole, "rbac.authorization.k8s.io/v1", ["aggregationRule", "rules"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct AggregationRule {
    cluster_role_selectors: Vec<Selector>,
}

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Aggregation {}

impl Plugin for Aggregation {
    fn describe(&self) -> Result<Manifest> {
        let aggregates = Filter::new().field("aggregationRule", Is::Present);
        Ok(Manifest::new("clusterrole-aggregation", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<ClusterRole>("clusterrole-aggregation").filter(aggregates))
            .may::<ClusterRole>(&[Permission::Patch])
            .extra_rule("escalate", "rbac.authorization.k8s.io", "clusterroles", &[]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(role) = snapshot.target::<ClusterRole>()? else { return Ok(()) };
        let Some(aggregation) = &role.aggregation_rule else { return Ok(()) };
        let (mut rules, mut seen) = (Vec::new(), BTreeSet::new());
        for selector in &aggregation.cluster_role_selectors {
            let parts = snapshot.select::<ClusterRole>(Query::everywhere().matching(selector))?;
            let theirs = parts.into_iter().filter(|part| part.name() != role.name()).filter_map(|part| part.rules);
            rules.extend(theirs.flatten().filter(|rule| seen.insert(rule.to_string())));
        }
        if rules != role.rules.as_deref().unwrap_or_default() {
            plan.merge_patch(&role, json!({"rules": rules})).tolerate(404);
        }
        Ok(())
    }
}
