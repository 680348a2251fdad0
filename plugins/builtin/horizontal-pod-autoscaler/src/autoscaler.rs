//! A HorizontalPodAutoscaler's spec.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

use crate::behavior::Behavior;
use crate::status::Status;

#[derive(Deserialize)]
pub struct HorizontalPodAutoscaler {
    metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

object!(HorizontalPodAutoscaler, "autoscaling/v2", ["spec"]);

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub scale_target_ref: Reference,
    min_replicas: Option<i32>,
    pub max_replicas: i32,
    pub metrics: Vec<MetricSpec>,
    pub behavior: Option<Behavior>,
}

impl Spec {
    pub fn min_replicas(&self) -> i32 {
        self.min_replicas.unwrap_or(1)
    }
}

/// An object in the autoscaler's namespace.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Reference {
    #[serde(skip_serializing_if = "String::is_empty")]
    api_version: String,
    pub kind: String,
    pub name: String,
}

impl Reference {
    /// Its version does not matter.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MetricSpec {
    pub r#type: MetricType,
    /// The API server allows only the member that goes with the type.
    #[serde(alias = "resource", alias = "containerResource", alias = "pods", alias = "object", alias = "external")]
    pub source: Source,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum MetricType {
    Resource,
    ContainerResource,
    Pods,
    Object,
    External,
    #[default]
    #[serde(other)]
    Unknown,
}

/// The members of all five kinds of source. The status repeats those that are set, but for the target.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Source {
    /// Of a resource.
    pub name: Option<String>,
    pub container: Option<String>,
    pub metric: Option<MetricIdentifier>,
    pub described_object: Option<Reference>,
    pub target: MetricTarget,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MetricIdentifier {
    pub name: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub selector: Value,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MetricTarget {
    pub r#type: String,
    pub value: Option<Number>,
    pub average_value: Option<Number>,
    pub average_utilization: Option<i32>,
}

/// A quantity as it is written, which may be a JSON number.
#[derive(Default, Serialize, Deserialize)]
pub struct Number(Value);

impl Number {
    pub fn quantity(&self) -> Option<Quantity> {
        self.0.as_str().map_or_else(|| Quantity::parse(&self.0.to_string()), Quantity::parse)
    }

    /// In thousandths. The bound leaves room to add up and multiply any values without overflow.
    pub fn millis(&self) -> Option<i128> {
        const MOST: i128 = 1 << 90;
        Some(self.quantity()?.millis().clamp(-MOST, MOST))
    }
}

impl Source {
    /// The name of the resource or the metric.
    pub fn name(&self) -> &str {
        self.name.as_deref().or(self.metric.as_ref().map(|metric| metric.name.as_str())).unwrap_or_default()
    }
}

impl MetricSpec {
    /// For messages.
    pub fn title(&self) -> String {
        let name = self.source.name();
        match (self.r#type, &self.source.container, &self.source.described_object) {
            (MetricType::Resource, ..) => format!("{name} resource"),
            (_, Some(container), _) => format!("{name} resource of container {container}"),
            (_, _, Some(object)) => format!("metric {name} of {} {}", object.kind, object.name),
            (MetricType::Pods, ..) => format!("pods metric {name}"),
            _ => format!("external metric {name}"),
        }
    }

    /// Its entry in `status.currentMetrics`.
    pub fn status(&self, current: Value) -> Value {
        let member = match self.r#type {
            MetricType::Resource => "resource",
            MetricType::ContainerResource => "containerResource",
            MetricType::Pods => "pods",
            MetricType::Object => "object",
            MetricType::External | MetricType::Unknown => "external",
        };
        let mut source = json!(self.source);
        source["current"] = current;
        source.as_object_mut().into_iter().for_each(|all| all.retain(|name, it| name != "target" && !it.is_null()));
        json!({"type": self.r#type, member: source})
    }
}
