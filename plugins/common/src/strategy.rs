//! How a workload replaces its Pods when its template changes.

use serde::Deserialize;

use crate::amount::Amount;

/// A Deployment's `strategy`, or a DaemonSet's `updateStrategy`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Strategy {
    /// `RollingUpdate`, or the workload's alternative to it.
    pub r#type: String,
    /// The bounds of a rolling update.
    pub rolling_update: RollingUpdate,
}

/// The bounds of a rolling update.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RollingUpdate {
    /// How many Pods there may be beyond the wanted number.
    pub max_surge: Amount,
    /// How many of the wanted number may be unavailable.
    pub max_unavailable: Amount,
}
