//! A spec's limits.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_core::api::Limits;

/// Limits that differ from the host's defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LimitsSpec {
    /// Wall time of one reconcile, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 300_000))]
    pub time_ms: Option<u32>,
    /// Memory of one reconcile, in MiB. Above 256, it also raises the size of a plan, to an eighth of itself.
    #[serde(rename = "memoryMiB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 4096))]
    pub memory_mib: Option<u32>,
    /// Reads in one reconcile.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 200_000))]
    pub reads: Option<u32>,
    /// Actions in one plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub actions: Option<u32>,
    /// Requests a second, over all keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub requests_per_second: Option<u32>,
    /// Keys that each controller works on at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub workers: Option<u32>,
    /// Deletes and evictions in an hour, over all keys. A plan with more than are left is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000_000))]
    pub deletions_per_hour: Option<u32>,
    /// What the host keeps between reconciles, over all keys, in MiB: half for reads, half for memos and outcomes.
    #[serde(rename = "retainedMiB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65_536))]
    pub retained_mib: Option<u32>,
    /// Series of the plugin's own metrics.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub series: Option<u32>,
}

/// A limit that cannot be set so.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("limits.{name} is {value}; it must be from {least} to {most}")]
pub struct LimitOutOfRange {
    name: String,
    value: u64,
    least: u64,
    most: u64,
}

impl LimitsSpec {
    /// What sets these limits apart from the defaults.
    pub fn of(limits: &Limits) -> Self {
        let differing =
            |get: fn(&Limits) -> usize| Some(get(limits) as u32).filter(|_| get(limits) != get(&Limits::default()));
        Self {
            time_ms: differing(|limits| limits.time.as_millis() as usize),
            memory_mib: differing(|limits| limits.memory_bytes >> 20),
            reads: differing(|limits| limits.reads),
            actions: differing(|limits| limits.actions),
            requests_per_second: differing(|limits| limits.requests_per_second as usize),
            workers: differing(|limits| limits.workers),
            deletions_per_hour: differing(|limits| limits.deletions_per_hour),
            retained_mib: differing(|limits| limits.retained_bytes >> 20),
            series: differing(|limits| limits.series),
        }
    }

    /// Whether it sets nothing.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The ranges stand once, in the schema.
    pub fn validate(&self) -> Result<(), LimitOutOfRange> {
        let schema = schemars::schema_for!(LimitsSpec).to_value();
        for (name, value) in serde_json::json!(self).as_object().into_iter().flatten() {
            let [least, most] = ["minimum", "maximum"].map(|bound| &schema["properties"][name][bound]);
            let [least, most, value] = [least, most, value].map(|number| Value::as_u64(number).unwrap_or_default());
            if !(least..=most).contains(&value) {
                return Err(LimitOutOfRange { name: name.clone(), value, least, most });
            }
        }
        Ok(())
    }

    /// These limits, and the defaults for the rest.
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        let count = |set: Option<u32>, default: usize| set.map_or(default, |count| count as usize);
        let memory_bytes = count(self.memory_mib, default.memory_bytes >> 20) << 20;
        Limits {
            time: self.time_ms.map_or(default.time, |ms| Duration::from_millis(ms.into())),
            memory_bytes,
            // More than fits its memory can only be the same bytes many times.
            output_bytes: default.output_bytes.max(memory_bytes / 8).min(memory_bytes),
            reads: count(self.reads, default.reads),
            actions: count(self.actions, default.actions),
            requests_per_second: self.requests_per_second.unwrap_or(default.requests_per_second),
            workers: count(self.workers, default.workers),
            deletions_per_hour: count(self.deletions_per_hour, default.deletions_per_hour),
            retained_bytes: count(self.retained_mib, default.retained_bytes >> 20) << 20,
            series: count(self.series, default.series),
            ..default
        }
    }
}
