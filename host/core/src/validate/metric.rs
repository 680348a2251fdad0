//! Holds a metric's value against the manifest.

use super::denial::InvalidAction;
use super::validated::Sample;
use crate::api::{MetricType, MetricValue};
use crate::reconcile::ResolvedPlugin;

const MAX_LABEL_BYTES: usize = 256;

pub(super) fn check_metric(given: MetricValue, plugin: &ResolvedPlugin) -> Result<Sample, InvalidAction> {
    let MetricValue { name, value, mut labels } = given;
    let metric = plugin.metrics.iter().find(|metric| metric.name == name).ok_or(InvalidAction::MetricNotAsked)?;
    let value_of = |label: &String| labels.remove(label).filter(|value| value.len() <= MAX_LABEL_BYTES);
    let values: Option<Vec<_>> = metric.labels.iter().map(value_of).collect();
    let Some(labels) = values.filter(|_| labels.is_empty()) else {
        return Err(InvalidAction::MetricLabels { names: metric.labels.clone(), bytes: MAX_LABEL_BYTES });
    };
    if metric.r#type == MetricType::Counter && value < 0.0 {
        return Err(InvalidAction::ShrinkingCounter);
    }
    Ok(Sample { metric: metric.clone(), labels, value })
}
