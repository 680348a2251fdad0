//! The series of a plugin's own metrics, as one controller has given them values.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::shrink::shrink;
use crate::api::{Key, MetricSpec, MetricType};
use crate::validate::Sample;

/// One series.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its metric.
    pub metric: Arc<MetricSpec>,
    /// The sum of its values.
    pub sum: f64,
    /// For a histogram: how many values were within each bound, and then how many there were in all.
    pub counts: Vec<u64>,
}

/// Series by the name of their metric and the values of its labels.
pub type SeriesMap = BTreeMap<(String, Vec<String>), Series>;

#[derive(Default)]
pub(crate) struct ControllerSeries {
    /// Counters and histograms.
    totals: SeriesMap,
    gauges: HashMap<Arc<Key>, Vec<Sample>>,
    gauge_count: usize,
}

impl Series {
    fn of(Sample { metric, value, .. }: &Sample) -> Self {
        let all = (metric.r#type == MetricType::Histogram).then_some(1);
        let counts = metric.buckets.iter().map(|bound| u64::from(value <= bound)).chain(all).collect();
        Self { metric: metric.clone(), sum: *value, counts }
    }
}

fn name_of(sample: &Sample) -> (String, Vec<String>) {
    (sample.metric.name.clone(), sample.labels.clone())
}

fn add(map: &mut SeriesMap, name: (String, Vec<String>), more: Series) {
    let Some(series) = map.get_mut(&name) else { return drop(map.insert(name, more)) };
    series.sum += more.sum;
    series.counts.iter_mut().zip(more.counts).for_each(|(count, more)| *count += more);
}

impl ControllerSeries {
    /// How many count against the plugin's limit.
    pub fn count(&self) -> usize {
        self.totals.len() + self.gauge_count
    }

    /// Takes in a plan's samples, whose gauges replace the key's. Returns how many found no room within `most`.
    pub fn record(&mut self, key: &Arc<Key>, samples: Vec<Sample>, most: usize) -> usize {
        self.forget(key);
        let (gauges, others): (Vec<_>, Vec<_>) =
            samples.into_iter().partition(|sample| sample.metric.r#type == MetricType::Gauge);
        // The last value that a plan gives a gauge holds.
        let gauges: BTreeMap<_, _> = gauges.into_iter().map(|sample| (name_of(&sample), sample)).collect();
        let room = most.saturating_sub(self.count());
        let mut dropped = gauges.len().saturating_sub(room);
        let gauges: Vec<_> = gauges.into_values().take(room).collect();
        self.gauge_count += gauges.len();
        self.gauges.extend((!gauges.is_empty()).then(|| (key.clone(), gauges)));
        for sample in others {
            let name = name_of(&sample);
            if self.count() < most || self.totals.contains_key(&name) {
                add(&mut self.totals, name, Series::of(&sample));
            } else {
                dropped += 1;
            }
        }
        dropped
    }

    /// Drops a key's gauges.
    pub fn forget(&mut self, key: &Key) {
        self.gauge_count -= self.gauges.remove(key).map_or(0, |gauges| gauges.len());
        shrink(&mut self.gauges);
    }

    /// Drops the series of every metric that is not declared in just this form.
    pub fn retain(&mut self, declared: &[Arc<MetricSpec>]) {
        self.totals.retain(|_, series| declared.contains(&series.metric));
        self.gauges.values_mut().for_each(|gauges| gauges.retain(|sample| declared.contains(&sample.metric)));
        self.gauge_count = self.gauges.values().map(Vec::len).sum();
    }

    /// Adds them to those of other controllers. The values that several keys give one gauge add up too.
    pub fn add_to(&self, all: &mut SeriesMap) {
        self.totals.iter().for_each(|(name, series)| add(all, name.clone(), series.clone()));
        self.gauges.values().flatten().for_each(|sample| add(all, name_of(sample), Series::of(sample)));
    }
}
