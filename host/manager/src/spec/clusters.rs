//! Which member clusters a plugin runs in.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A label selector. An empty one picks every member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ClusterSelector {
    /// Labels that a cluster must have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    match_labels: BTreeMap<String, String>,
    /// Further tests that it must pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Expression {
    /// The label.
    key: String,
    /// How it is tested.
    operator: Operator,
    /// For In and NotIn.
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl ClusterSelector {
    /// Whether it picks a cluster with these labels.
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        let holds = |Expression { key, operator, values }: &Expression| match (operator, labels.get(key)) {
            (Operator::In, value) => value.is_some_and(|value| values.contains(value)),
            (Operator::NotIn, value) => value.is_none_or(|value| !values.contains(value)),
            (Operator::Exists, value) => value.is_some(),
            (Operator::DoesNotExist, value) => value.is_none(),
        };
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(holds)
    }
}
