//! Shadow mode: a tally of what a plugin would have done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trimtab_core::api::Inputs;
use trimtab_core::api::{Effect, Key, Verb, abridge};

use crate::record::ReconcileRecord;

const SAMPLES: usize = 10;

/// What a plugin in shadow mode would have done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shadowed {
    /// Plans made.
    pub plans: u64,
    /// Writes that they held, none of which was sent.
    pub writes: u64,
    /// The latest plans with writes.
    pub sample: Vec<String>,
}

impl Shadowed {
    /// Counts a valid plan, and returns its writes in a few words.
    pub(crate) fn observe(&mut self, record: &ReconcileRecord) -> Option<String> {
        let plan = record.plan.as_ref().filter(|_| record.result.is_ok())?;
        let is_write = |effect: &&Effect| match effect {
            Effect::Request(request) => request.verb != Verb::Get,
            Effect::Extension(name, _) => matches!(name.as_str(), "delete-collection" | "sign"),
            _ => false,
        };
        let writes: Vec<_> =
            plan.actions.iter().map(|action| &action.effect).filter(is_write).map(Effect::summary).collect();
        let summary = abridge(&writes).join(", ");
        self.add(record.snapshot.key(), &summary, writes.len() as u64);
        Some(summary)
    }

    fn add(&mut self, key: &Key, summary: &str, writes: u64) {
        self.plans += 1;
        self.writes += writes;
        let line = format!("{key}: {summary}");
        if writes > 0 && !self.sample.contains(&line) {
            self.sample.push(line);
            self.sample.drain(..self.sample.len().saturating_sub(SAMPLES));
        }
    }
}
