//! How many replicas one metric asks for.

use serde_json::Value;
use trimtab_plugin_common::pod::Phase;
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

use crate::Autoscalers;
use crate::autoscaler::{MetricSpec, MetricType, Number};
use crate::metrics::Answer;
use crate::pod::Pod;
use crate::target::Scale;

/// What every metric is weighed against.
pub struct Workload<'a> {
    pub config: &'a Autoscalers,
    pub now: Time,
    pub scale: &'a Scale,
    pub pods: &'a [Pod],
    /// The ratios of a metric to its target that change nothing.
    pub tolerated: std::ops::RangeInclusive<f64>,
}

pub struct Proposal {
    pub replicas: i32,
    /// For the status.
    pub current: Value,
}

/// What some Pods use and request, in thousandths.
#[derive(Clone, Copy, Default)]
struct Usage {
    pods: i128,
    used: i128,
    requested: i128,
}

/// What each Pod should use.
#[derive(Clone, Copy)]
enum Goal {
    /// A percentage of its request.
    Utilization(i128),
    Average(i128),
}

impl Workload<'_> {
    pub fn propose(&self, metric: &MetricSpec, answer: &Answer) -> Result<Proposal, String> {
        match metric.r#type {
            MetricType::Object | MetricType::External => self.of_total(metric, answer),
            _ => self.of_pods(metric, answer),
        }
    }

    fn of_total(&self, metric: &MetricSpec, answer: &Answer) -> Result<Proposal, String> {
        let (target, current) = (&metric.source.target, self.scale.spec.replicas);
        let total = answer.total().ok_or("the metrics API has no value for it")?;
        // The API server lets an object's metric have both.
        if target.average_value.is_some() && (target.r#type != "Value" || target.value.is_none()) {
            let (share, running) = (total as f64 / positive(&target.average_value)? as f64, self.scale.status.replicas);
            let is_tolerated = self.tolerated.contains(&(share / f64::from(running)));
            let average = (total as f64 / f64::from(running.max(1))).ceil() as i128;
            let replicas = if is_tolerated { current } else { rounded_up(share) };
            return Ok(Proposal { replicas, current: json!({"averageValue": quantity(average)}) });
        }
        let ratio = total as f64 / positive(&target.value)? as f64;
        let replicas = match self.pods.iter().filter(|pod| pod.is_ready()).count() {
            _ if current == 0 => rounded_up(ratio),
            _ if self.tolerated.contains(&ratio) => current,
            _ if self.pods.is_empty() => return Err("the target has no Pods".to_owned()),
            // With no Pod ready, a metric above its target would ask for none.
            ready if ratio > 1.0 => rounded_up(ratio * ready as f64).max(current),
            ready => rounded_up(ratio * ready as f64).min(current),
        };
        Ok(Proposal { replicas, current: json!({"value": quantity(total)}) })
    }

    fn of_pods(&self, metric: &MetricSpec, answer: &Answer) -> Result<Proposal, String> {
        let (source, current) = (&metric.source, self.scale.spec.replicas);
        let goal = match source.target.average_utilization.filter(|_| source.target.average_value.is_none()) {
            Some(percent) if percent > 0 => Goal::Utilization(percent.into()),
            _ => Goal::Average(positive(&source.target.average_value)?),
        };
        let (samples, is_cpu) = (answer.samples(metric), source.name.as_deref() == Some("cpu"));
        let [mut measured, mut unready, mut missing] = [Usage::default(); 3];
        for pod in self.pods.iter().filter(|pod| !pod.is_deleting() && pod.status.phase != Phase::Failed) {
            let requested = match goal {
                Goal::Utilization(_) => pod.request(source.name(), source.container.as_deref())?,
                Goal::Average(_) => 0,
            };
            let (group, used) = match samples.get(pod.name()) {
                _ if pod.status.phase == Phase::Pending => (&mut unready, 0),
                None => (&mut missing, goal.assumed_use(requested)),
                Some(sample) if is_cpu && pod.is_starting(sample.from, self.config, self.now) => (&mut unready, 0),
                Some(sample) => (&mut measured, sample.value),
            };
            *group = group.plus(Usage { pods: 1, used, requested });
        }
        if measured.pods == 0 {
            return Err("the metrics API has no value for any ready Pod".to_owned());
        }
        let written = if source.name.as_deref() == Some("memory") { bytes } else { quantity };
        let mut status = json!({"averageValue": written(measured.used / measured.pods)});
        if let Goal::Utilization(_) = goal {
            let percent = (measured.used * 100).checked_div(measured.requested).ok_or("the Pods request none of it")?;
            status["averageUtilization"] = (percent.clamp(0, i32::MAX.into()) as i32).into();
        }

        // Pods without a sample are taken to work against the change, so that it is never too large.
        let ratio = goal.ratio(measured);
        let all = match ratio {
            1.0 => measured,
            ..1.0 => measured.plus(missing),
            _ => measured.plus(unready).plus(Usage { used: 0, ..missing }),
        };
        let cautious = goal.ratio(all);
        let mut replicas = rounded_up(cautious * all.pods as f64);
        let is_estimate = missing.pods > 0 || all.pods > measured.pods;
        let is_reversed = (cautious < 1.0) != (ratio < 1.0) || (cautious < 1.0) != (replicas < current);
        if self.tolerated.contains(&cautious) || (is_estimate && is_reversed) {
            replicas = current;
        }
        Ok(Proposal { replicas, current: status })
    }
}

impl Usage {
    fn plus(self, other: Self) -> Self {
        Self { pods: self.pods + other.pods, used: self.used + other.used, requested: self.requested + other.requested }
    }
}

impl Goal {
    /// From whole percent or thousandths, as the status shows them.
    fn ratio(self, usage: Usage) -> f64 {
        match self {
            Goal::Utilization(percent) => (usage.used * 100 / usage.requested.max(1)) as f64 / percent as f64,
            Goal::Average(value) => (usage.used / usage.pods) as f64 / value as f64,
        }
    }

    /// What a Pod without a sample is taken to use, when the others use too little.
    fn assumed_use(self, requested: i128) -> i128 {
        match self {
            Goal::Utilization(percent) => requested.saturating_mul(percent.max(100)).min(1 << 96) / 100,
            Goal::Average(value) => value,
        }
    }
}

fn positive(target: &Option<Number>) -> Result<i128, &'static str> {
    target.as_ref().and_then(Number::millis).filter(|millis| *millis > 0).ok_or("it has no target above 0")
}

/// The cast saturates, so no load is too large to ask for the most replicas.
fn rounded_up(replicas: f64) -> i32 {
    replicas.ceil().max(0.0) as i32
}

fn quantity(millis: i128) -> String {
    exact(millis).to_string()
}

/// With a binary suffix, which a sum takes from its first term.
fn bytes(millis: i128) -> String {
    let kibibyte = Quantity::parse("1Ki").unwrap_or_default();
    (kibibyte + exact(millis) - kibibyte).to_string()
}

fn exact(millis: i128) -> Quantity {
    Quantity::parse(&format!("{millis}m")).unwrap_or_default()
}
