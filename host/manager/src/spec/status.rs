//! What the host says about a plugin.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use trimtab_runtime::{Comparison, Shadowed};

use super::source::Source;

/// What the host says about a plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    /// The generation that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready: the version in the spec is running. Running: some version is.
    pub conditions: Vec<Condition>,
    /// Of the running component.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// From the running component's manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Why the spec could not be loaded or, if it could, the running version's latest problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
    /// In shadow mode: what the plugin would have done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Shadowed>,
    /// How the candidate's plans compare with those of the running version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Comparison>,
    /// With `clusters` in the spec: how it is doing in each of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ClusterStatus>,
    /// What a rollback needs.
    #[serde(flatten)]
    pub history: History,
}

/// How a plugin is doing in one member cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterStatus {
    /// The cluster's name.
    pub name: String,
    /// Whether the plugin's keys are being run there.
    pub running: bool,
    /// Its state there, in a sentence.
    pub message: String,
}

/// What a rollback needs after a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct History {
    /// The version to fall back on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good: Option<Release>,
    /// A version that was rolled back. It is not tried again while the spec names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Rejection>,
}

/// A component with its configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    /// Where it came from, with its digest.
    pub source: Source,
    /// What it was given.
    #[serde(default)]
    pub config: Map<String, Value>,
}

/// A version that was rolled back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rejection {
    /// Which version it was.
    #[serde(flatten)]
    pub release: Release,
    /// How it failed.
    pub cause: String,
}

/// A standard condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Ready or Running.
    pub r#type: String,
    /// True or False.
    pub status: String,
    /// One word for the state.
    pub reason: String,
    /// The state in a sentence.
    pub message: String,
    /// When the status last changed.
    pub last_transition_time: String,
    /// The generation that this describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

/// Where a plugin's spec stands: the reason of its Ready condition.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the manual explains each")]
pub enum Phase {
    Loading,
    Syncing,
    /// A kind that it reads does not exist, or may not be read.
    WaitingForKinds,
    /// The API server has not been told of its webhooks.
    WaitingForWebhooks,
    LoadFailed,
    RolledBack,
    Paused,
    /// Another replica holds its Lease, or may.
    Standby,
    Shadowing,
    Active,
}

impl Release {
    /// Whether it is the same component with the same configuration, wherever it came from.
    pub fn is(&self, other: &Release) -> bool {
        self.source.digest == other.source.digest && self.config == other.config
    }
}

impl Status {
    /// The reason of the Ready condition.
    pub fn state(&self) -> &str {
        self.ready().map_or("", |ready| &ready.reason)
    }

    /// The message of the Ready condition.
    pub fn message(&self) -> &str {
        self.ready().map_or("", |ready| &ready.message)
    }

    fn ready(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == "Ready")
    }

    /// Sets a condition, keeping its time unless its status changes.
    pub fn set_condition(&mut self, name: &str, holds: bool, reason: &str, message: &str) {
        let status = if holds { "True" } else { "False" };
        let unchanged = self.conditions.iter().find(|old| old.r#type == name && old.status == status);
        let now = || jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let condition = Condition {
            r#type: name.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: message.to_owned(),
            last_transition_time: unchanged.map_or_else(now, |old| old.last_transition_time.clone()),
            observed_generation: self.observed_generation,
        };
        match self.conditions.iter_mut().find(|old| old.r#type == name) {
            Some(old) => *old = condition,
            None => self.conditions.push(condition),
        }
    }
}
