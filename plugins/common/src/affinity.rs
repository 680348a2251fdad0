//! Which Nodes a Pod requires and prefers.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

/// The one field of a Node that a term can test.
pub const NAME_FIELD: &str = "metadata.name";

/// A Pod's `spec.affinity`, as far as it concerns Nodes.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Affinity {
    node_affinity: NodeAffinity,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct NodeAffinity {
    required_during_scheduling_ignored_during_execution: Option<Required>,
    preferred_during_scheduling_ignored_during_execution: Vec<Preferred>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Required {
    node_selector_terms: Vec<Term>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Preferred {
    weight: i64,
    preference: Term,
}

impl Affinity {
    fn terms(&self) -> Option<&[Term]> {
        Some(&self.node_affinity.required_during_scheduling_ignored_during_execution.as_ref()?.node_selector_terms)
    }

    /// Whether the Node has what is required.
    pub fn admits(&self, node: &impl Object) -> bool {
        self.terms().is_none_or(|terms| terms.iter().any(|term| term.matches(node)))
    }

    /// The sum of the weights of the preferences that the Node meets.
    pub fn preference(&self, node: &impl Object) -> i64 {
        let preferred = self.node_affinity.preferred_during_scheduling_ignored_during_execution.iter();
        preferred.filter(|it| it.preference.matches(node)).map(|it| it.weight).sum()
    }

    /// The one Node that it names.
    pub fn pinned_to(&self) -> Option<&str> {
        let mut tests = self.terms()?.iter().flat_map(|term| &term.match_fields);
        match tests.find(|test| test.key == NAME_FIELD && test.operator == "In")?.values.as_slice() {
            [node] => Some(node),
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Term {
    match_expressions: Vec<Test>,
    match_fields: Vec<Test>,
}

impl Term {
    /// An empty term matches no Node.
    fn matches(&self, node: &impl Object) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|test| test.holds(node.labels().get(&test.key).map(String::as_str)))
            && self.match_fields.iter().all(|test| test.holds((test.key == NAME_FIELD).then_some(node.name())))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Test {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl Test {
    fn holds(&self, found: Option<&str>) -> bool {
        let listed = || self.values.iter().any(|value| Some(value.as_str()) == found);
        let order = || Some(found?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator.as_str() {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => found.is_some(),
            "DoesNotExist" => found.is_none(),
            "Gt" => order().is_some_and(|order| order.is_gt()),
            "Lt" => order().is_some_and(|order| order.is_lt()),
            _ => false,
        }
    }
}
