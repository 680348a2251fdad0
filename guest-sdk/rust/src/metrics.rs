//! A plugin's own metrics. `docs/plugin-metrics.md` specifies them.

use serde_json::{Value, json};

use crate::plan::Effect;
use crate::{Manifest, Plan, Step};

impl Manifest {
    /// Declares a metric that only grows.
    pub fn counter(self, name: &str, help: &str, labels: &[&str]) -> Self {
        self.metric(json!({"name": name, "type": "counter", "help": help, "labels": labels}))
    }

    /// Declares a metric whose values belong to their keys. Each plan replaces its key's.
    pub fn gauge(self, name: &str, help: &str, labels: &[&str]) -> Self {
        self.metric(json!({"name": name, "type": "gauge", "help": help, "labels": labels}))
    }

    /// Declares a metric that counts its values in buckets with these upper bounds.
    pub fn histogram(self, name: &str, help: &str, labels: &[&str], buckets: &[f64]) -> Self {
        self.metric(json!({"name": name, "type": "histogram", "help": help, "labels": labels, "buckets": buckets}))
    }

    fn metric(mut self, metric: Value) -> Self {
        self.metrics.push(metric);
        self
    }
}

impl Plan {
    /// Adds to a counter, sets this key's value of a gauge, or has a histogram observe a value.
    pub fn metric(&mut self, name: &str, value: f64, labels: &[(&str, &str)]) -> Step<'_> {
        let labels = Value::from_iter(labels.iter().copied());
        self.push(Effect::Extension("metric".to_owned(), json!({"name": name, "value": value, "labels": labels})))
    }
}
