//! Asking the metrics APIs, and reading their answers.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_plugin_common::go_duration;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ApiGroupVersion, Key};

use crate::autoscaler::{MetricSpec, MetricType, Number};
use crate::{selector, target};

const RESOURCE: &str = "metrics.k8s.io/v1beta1";
const CUSTOM: &str = "custom.metrics.k8s.io/v1beta2";
const OLD_CUSTOM: &str = "custom.metrics.k8s.io/v1beta1";
const EXTERNAL: &str = "external.metrics.k8s.io/v1beta1";
/// Two of them still fit the host's limit on a URL.
const LONGEST_SELECTOR: usize = 8 << 10;

pub fn declare(manifest: Manifest) -> Manifest {
    [RESOURCE, CUSTOM, OLD_CUSTOM, EXTERNAL].into_iter().fold(manifest.reads::<ApiGroupVersion>(), Manifest::queries)
}

/// A GET in the autoscaler's namespace. Metrics with the same one share its answer.
#[derive(PartialEq)]
pub struct Request {
    pub api_version: &'static str,
    pub path: Vec<String>,
    pub parameters: Vec<(&'static str, String)>,
}

/// The request for a metric of the Pods that `pods` selects, or why there can be none.
pub fn request(snapshot: &Snapshot, metric: &MetricSpec, pods: &str) -> Result<Result<Request, String>> {
    let (source, name) = (&metric.source, metric.source.name());
    let Some(series) = source.metric.as_ref().map_or(Some(String::new()), |it| selector::write(&it.selector)) else {
        return Ok(Err("its selector is not valid".to_owned()));
    };
    let serves = |version| Ok::<_, Error>(snapshot.get::<ApiGroupVersion>(None, version)?.is_some());
    let is_old = serves("v1beta1.custom.metrics.k8s.io")? && !serves("v1beta2.custom.metrics.k8s.io")?;
    let custom = if is_old { OLD_CUSTOM } else { CUSTOM };
    let (of_pods, of_series) = (("labelSelector", pods.to_owned()), ("metricLabelSelector", series.clone()));
    let (api_version, path, mut parameters) = match (metric.r#type, &source.described_object) {
        (MetricType::Resource | MetricType::ContainerResource, _) => (RESOURCE, vec!["pods".into()], vec![of_pods]),
        (MetricType::Pods, _) => (custom, vec!["pods".into(), "*".into(), name.into()], vec![of_pods, of_series]),
        // Only the autoscaler's own Namespace, whichever is named.
        (MetricType::Object, Some(object)) if (object.group(), object.kind.as_str()) == ("", "Namespace") => {
            (custom, vec!["metrics".into(), name.into()], vec![of_series])
        }
        (MetricType::Object, Some(object)) => {
            let Some(served) = target::resource_of(snapshot, object)? else {
                return Ok(Err(format!("the kind {} is not served in the group {:?}", object.kind, object.group())));
            };
            let resource = format!("{}.{}", served.resource, served.group).trim_end_matches('.').to_owned();
            (custom, vec![resource, object.name.clone(), name.into()], vec![of_series])
        }
        // The name stands where a resource would, and adapters expect those in lower case.
        (MetricType::External, _) => (EXTERNAL, vec![name.to_lowercase()], vec![("labelSelector", series)]),
        _ => return Ok(Err("its type is unknown".to_owned())),
    };
    parameters.retain(|(_, value)| !value.is_empty());
    // The host would refuse the whole plan, and nothing would show why.
    let fits = |name: &String| ObjectRef { kind: Kind::new("v1", "Pod"), key: Key::new(None, name) }.is_addressable();
    if !path.iter().all(fits) || path[0] == "watch" || parameters.iter().any(|(_, it)| it.len() > LONGEST_SELECTOR) {
        return Ok(Err("its name or selector does not fit into a URL".to_owned()));
    }
    Ok(Ok(Request { api_version, path, parameters }))
}

/// The answer of any of the APIs.
#[derive(Deserialize)]
pub struct Answer {
    items: Option<Vec<Item>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Item {
    metadata: Named,
    described_object: Named,
    timestamp: Option<Time>,
    /// A duration for resources, and a number of seconds for custom metrics.
    window: serde_json::Value,
    containers: Option<Vec<ContainerUsage>>,
    value: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerUsage {
    name: String,
    usage: BTreeMap<String, Number>,
}

/// One Pod's value, in thousandths.
#[derive(Clone, Copy)]
pub struct Sample {
    pub value: i128,
    /// When its window began.
    pub from: Time,
}

impl Answer {
    fn items(&self) -> &[Item] {
        self.items.as_deref().unwrap_or_default()
    }

    /// By the Pod's name. A Pod has none if one of its containers has none.
    pub fn samples(&self, metric: &MetricSpec) -> BTreeMap<&str, Sample> {
        let (resource, only) = (metric.source.name(), metric.source.container.as_deref());
        let samples = self.items().iter().filter_map(|item| {
            if metric.r#type == MetricType::Pods {
                return Some((
                    &*item.described_object.name,
                    Sample { value: item.value.millis()?, from: Time::default() },
                ));
            }
            let containers = item.containers.iter().flatten().filter(|it| only.is_none_or(|name| name == it.name));
            let values = containers.map(|container| container.usage.get(resource)?.millis());
            let value = values.reduce(|sum, value| Some(sum? + value?))??;
            let window = item.window.as_str().and_then(go_duration::parse).unwrap_or_default();
            Some((&*item.metadata.name, Sample { value, from: item.timestamp.unwrap_or_default() - window }))
        });
        samples.collect()
    }

    /// The sum of its values, if it has any and all are quantities.
    pub fn total(&self) -> Option<i128> {
        self.items().iter().map(|item| item.value.millis()).reduce(|sum, value| Some(sum? + value?))?
    }
}
