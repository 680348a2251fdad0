//! `spec.successPolicy`, by which an Indexed Job succeeds before all of its indexes have.

use serde::Deserialize;

use crate::indexes::Indexes;

#[derive(Deserialize)]
pub struct SuccessPolicy {
    #[serde(default)]
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    succeeded_indexes: Option<String>,
    succeeded_count: Option<usize>,
}

impl SuccessPolicy {
    /// The place of the first rule that these indexes meet.
    pub fn met_by(&self, succeeded: &Indexes, completions: usize) -> Option<usize> {
        self.rules.iter().position(|rule| {
            let named = rule.succeeded_indexes.as_ref().map(|text| Indexes::parse(text, completions));
            let done = named.as_ref().map_or(succeeded.len(), |named| named.overlap(succeeded));
            let enough = rule.succeeded_count.is_some_and(|count| done >= count);
            done > 0 && (enough || named.is_some_and(|named| done == named.len()))
        })
    }
}
