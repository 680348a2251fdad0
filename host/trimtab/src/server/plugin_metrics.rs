//! Plugins' own metrics, in the form of a scrape.

use std::collections::BTreeMap;
use std::sync::Arc;

use prometheus::proto::{self, Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily};
use trimtab_core::api::MetricType;
use trimtab_core::controller::{Series, SeriesMap};

/// Each is named `plugin_PLUGIN_METRIC`. Should two plugins come to the same name with two types, the first keeps it.
pub(super) fn families(plugins: Vec<(Arc<str>, SeriesMap)>) -> Vec<MetricFamily> {
    let mut families: BTreeMap<String, (MetricType, MetricFamily)> = BTreeMap::new();
    for (plugin, all) in plugins {
        for ((name, values), series) in all {
            let name = format!("plugin_{}_{name}", plugin.replace('-', "_"));
            let (r#type, family) =
                families.entry(name.clone()).or_insert_with(|| (series.metric.r#type, family(name, &series)));
            if *r#type == series.metric.r#type {
                let labels =
                    series.metric.labels.iter().cloned().zip(values).chain([("plugin".to_owned(), plugin.to_string())]);
                family.mut_metric().push(metric(labels, &series));
            }
        }
    }
    families.into_values().map(|(_, family)| family).collect()
}

fn family(name: String, Series { metric, .. }: &Series) -> MetricFamily {
    let mut family = MetricFamily::default();
    family.set_name(name);
    family.set_help(metric.help.clone());
    family.set_field_type(match metric.r#type {
        MetricType::Counter => proto::MetricType::COUNTER,
        MetricType::Gauge => proto::MetricType::GAUGE,
        MetricType::Histogram => proto::MetricType::HISTOGRAM,
    });
    family
}

/// The encoder takes the value that suits the family's type.
fn metric(labels: impl Iterator<Item = (String, String)>, Series { metric: spec, sum, counts }: &Series) -> Metric {
    let pair = |(name, value)| {
        let mut pair = LabelPair::default();
        pair.set_name(name);
        pair.set_value(value);
        pair
    };
    let bucket = |(bound, count): (&f64, &u64)| {
        let mut bucket = Bucket::default();
        bucket.set_upper_bound(*bound);
        bucket.set_cumulative_count(*count);
        bucket
    };
    let (mut counter, mut gauge, mut histogram) = (Counter::default(), Gauge::default(), Histogram::default());
    counter.set_value(*sum);
    gauge.set_value(*sum);
    histogram.set_sample_sum(*sum);
    histogram.set_sample_count(counts.last().copied().unwrap_or_default());
    histogram.set_bucket(spec.buckets.iter().zip(counts).map(bucket).collect());
    let mut metric = Metric::from_label(labels.map(pair).collect());
    metric.set_counter(counter);
    metric.set_gauge(gauge);
    metric.set_histogram(histogram);
    metric
}
