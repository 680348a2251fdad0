//! A plugin's own metrics, as its manifest declares them. `docs/plugin-metrics.md` gives the meaning.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_NAME_BYTES: usize = 100;
const MAX_HELP_BYTES: usize = 1024;
const MAX_LABELS: usize = 10;
const MAX_BUCKETS: usize = 30;

/// One metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Metric")]
pub struct MetricSpec {
    /// Lower-case letters, digits and underscores. The host puts `plugin_` and the plugin's name before it.
    pub name: String,
    /// Its type.
    pub r#type: MetricType,
    /// What it measures, for people.
    pub help: String,
    /// The names of its labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// For a histogram: the upper bounds of its buckets, ascending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buckets: Vec<f64>,
}

/// A type of Prometheus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "named as in Prometheus")]
pub enum MetricType {
    Counter,
    Gauge,
    Histogram,
}

/// What a counter grows by, what a gauge is for this key, or what a histogram observes.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MetricValue {
    /// One of the manifest's metrics.
    pub name: String,
    /// The number.
    pub value: f64,
    /// A value for each of the metric's labels.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

impl MetricSpec {
    /// What is wrong with it, if anything is.
    pub(super) fn flaw(&self) -> Option<String> {
        let Self { name, r#type, help, labels, buckets } = self;
        let is_name = |name: &String| {
            name.len() <= MAX_NAME_BYTES
                && name.starts_with(|c: char| c.is_ascii_lowercase())
                && name.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'_')
        };
        let is_taken =
            |(at, label): (usize, &String)| ["plugin", "le"].contains(&&**label) || labels[..at].contains(label);
        let is_histogram = *r#type == MetricType::Histogram;
        Some(if !is_name(name) || !labels.iter().all(is_name) {
            format!("a name must be a lower-case letter and up to {} more, digits or underscores", MAX_NAME_BYTES - 1)
        } else if ["_bucket", "_sum", "_count"].iter().any(|suffix| name.ends_with(suffix)) {
            "its name ends as the series of a histogram do; choose another".to_owned()
        } else if labels.len() > MAX_LABELS || labels.iter().enumerate().any(is_taken) {
            format!("it may have {MAX_LABELS} different labels, and none named plugin or le")
        } else if help.is_empty() || help.len() > MAX_HELP_BYTES {
            format!("it needs a help text of up to {MAX_HELP_BYTES} bytes")
        } else if is_histogram == buckets.is_empty()
            || buckets.len() > MAX_BUCKETS
            || !buckets.is_sorted_by(|a, b| a < b)
        {
            format!("a histogram needs up to {MAX_BUCKETS} ascending buckets, and no other type takes any")
        } else {
            return None;
        })
    }
}
