//! Shadow mode: a tally of what a plugin would have done.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trimtab_core::api::Inputs;
use trimtab_core::api::{Effect, Key, abridge};

use trimtab_core::cache::ResourceVersion;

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
    /// For `trimtab check`: each key whose latest reconcile has planned writes or has failed, and what it came to.
    #[serde(skip)]
    pub pending: BTreeMap<String, Pending>,
}

/// What a key's latest reconcile came to.
#[derive(Clone, Debug, PartialEq)]
pub struct Pending {
    /// In a few words.
    pub summary: String,
    /// If it would write nothing but a status, its target's resourceVersion.
    pub status_of: Option<ResourceVersion>,
}

impl Shadowed {
    /// Counts a valid plan, and returns its writes in a few words.
    pub(crate) fn observe(&mut self, record: &ReconcileRecord, keeps_pending: bool) -> Option<String> {
        let plan = record.plan.as_ref().filter(|_| record.result.is_ok());
        let effects = plan.iter().flat_map(|plan| &plan.actions).map(|action| &action.effect);
        let writes: Vec<_> = effects.filter(|effect| effect.is_write()).collect();
        let summary = abridge(&Vec::from_iter(writes.iter().copied().map(Effect::summary))).join(", ");
        if keeps_pending {
            let key = format!("{} {}", record.snapshot.controller_spec().name, record.snapshot.key());
            let is_of_status =
                |it: &&Effect| matches!(it, Effect::Request(it) if it.subresource.as_deref() == Some("status"));
            let status_of =
                record.snapshot.target_version().filter(|_| plan.is_some() && writes.iter().all(is_of_status));
            let pending = |summary| Pending { summary, status_of };
            match &record.result {
                Err(error) => self.pending.insert(key, pending(format!("it would fail: {error}"))),
                Ok(_) if writes.is_empty() => self.pending.remove(&key),
                Ok(_) => self.pending.insert(key, pending(format!("it would {summary}"))),
            };
        }
        plan?;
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
