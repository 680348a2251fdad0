//! StatefulSets and their Pods, as far as this plugin sees them.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::amount::Amount;
use trimtab_plugin_common::pod::{Phase, READY_FIELDS, Status as PodStatus};
use trimtab_plugin_common::revision::REVISION_LABEL;
use trimtab_sdk::prelude::*;

use crate::claims::RetentionPolicy;
use crate::status::Status;

#[derive(Deserialize)]
pub struct StatefulSet {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

object!(StatefulSet, "apps/v1", ["metadata.annotations", "spec"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    replicas: Option<u32>,
    ordinals: Ordinals,
    pub selector: LabelSelector,
    pub template: Value,
    pub volume_claim_templates: Vec<Value>,
    pub persistent_volume_claim_retention_policy: RetentionPolicy,
    pub service_name: String,
    pod_management_policy: String,
    pub update_strategy: UpdateStrategy,
    min_ready_seconds: u32,
    pub revision_history_limit: Option<i64>,
}

/// New claims get its `matchLabels`.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct LabelSelector {
    pub whole: Selector,
    pub match_labels: Labels,
}

impl TryFrom<Value> for LabelSelector {
    type Error = serde_json::Error;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        let match_labels = Option::deserialize(&written["matchLabels"])?.unwrap_or_default();
        Ok(Self { whole: Selector::deserialize(&written)?, match_labels })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ordinals {
    start: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct UpdateStrategy {
    pub r#type: String,
    pub rolling_update: Option<RollingUpdate>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RollingUpdate {
    pub partition: u32,
    /// The API server keeps it only if its gate MaxUnavailableStatefulSet is on.
    pub max_unavailable: Option<Amount>,
}

impl StatefulSet {
    /// The ordinals that should have a Pod.
    pub fn ordinals(&self) -> Range<u64> {
        let start = u64::from(self.spec.ordinals.start);
        start..start + u64::from(self.spec.replicas.unwrap_or(1))
    }

    pub fn pod_name(&self, ordinal: u64) -> String {
        format!("{}-{ordinal}", self.name())
    }

    /// None for a name that no Pod of this set can have.
    pub fn ordinal_of(&self, name: &str) -> Option<u64> {
        name.rsplit('-').next()?.parse().ok().filter(|ordinal| self.pod_name(*ordinal) == name)
    }

    /// Whether each step waits for the one before it.
    pub fn is_ordered(&self) -> bool {
        self.spec.pod_management_policy != "Parallel"
    }

    /// Whether the controller replaces outdated Pods itself.
    pub fn rolls(&self) -> bool {
        self.spec.update_strategy.r#type != "OnDelete"
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub status: PodStatus,
}

object!(Pod, "v1", ["status.phase", READY_FIELDS[0], READY_FIELDS[1], READY_FIELDS[2]]);

impl Pod {
    /// The name of the revision that it was made from.
    pub fn revision(&self) -> &str {
        self.labels().get(REVISION_LABEL).map_or("", String::as_str)
    }

    pub fn is_ready(&self) -> bool {
        self.status.phase == Phase::Running && self.status.readiness.is_ready()
    }

    /// When it has been ready for long enough, if it stays as it is.
    pub fn available_at(&self, set: &StatefulSet) -> Option<Time> {
        let min_ready = Duration::from_secs(set.spec.min_ready_seconds.into());
        self.status.readiness.available_at(min_ready).filter(|_| self.is_ready())
    }
}
