//! How far and how fast an autoscaler follows a proposal.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::Autoscalers;
use crate::autoscaler::{Number, Spec};
use crate::status::{ABLE_TO_SCALE, SCALING_LIMITED};

/// The API server allows no longer period in a policy.
const LONGEST_PERIOD_MS: i64 = 1_800_000;

/// If it is there at all, the API server has filled in everything but the window for scaling down.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Behavior {
    scale_up: Rules,
    scale_down: Rules,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Rules {
    stabilization_window_seconds: Option<u32>,
    select_policy: String,
    policies: Vec<Policy>,
    /// The API server keeps it only if its gate HPAConfigurableTolerance is on.
    tolerance: Option<Number>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Policy {
    r#type: String,
    value: u32,
    period_seconds: u32,
}

/// What an autoscaler has lately proposed and done. Each entry has its time in milliseconds.
#[derive(Default, Serialize, Deserialize)]
pub struct History {
    proposals: Vec<(i64, i32)>,
    /// Replicas added, or removed if negative.
    changes: Vec<(i64, i32)>,
}

/// The ratios of a metric to its target that change nothing.
pub fn tolerated(spec: &Spec, config: &Autoscalers) -> RangeInclusive<f64> {
    let of = |rules: &Rules| Some(rules.tolerance.as_ref()?.quantity()?.nanos() as f64 / 1e9);
    let [down, up] = spec.behavior.as_ref().map_or([None; 2], |it| [of(&it.scale_down), of(&it.scale_up)]);
    1.0 - down.unwrap_or(config.tolerance)..=1.0 + up.unwrap_or(config.tolerance)
}

impl History {
    /// Whoever ran this autoscaler before may just have proposed today's size, so nothing shrinks for one window.
    pub fn seed(&mut self, current: i32, now: Time) {
        if self.proposals.is_empty() {
            self.proposals.push((now.unix_ms(), current));
        }
    }

    pub fn note_change(&mut self, change: i32, now: Time) {
        self.changes.retain(|(at, _)| *at > now.unix_ms() - LONGEST_PERIOD_MS);
        self.changes.push((now.unix_ms(), change));
    }

    /// The replicas to have now, and the conditions AbleToScale and ScalingLimited, which explain them.
    pub fn follow(
        &mut self,
        proposed: i32,
        current: i32,
        spec: &Spec,
        config: &Autoscalers,
        now: Time,
    ) -> (i32, [Condition; 2]) {
        let stable = self.stabilize(proposed, current, spec.behavior.as_ref(), config, now.unix_ms());
        let (reason, message) = if stable == proposed {
            ("ReadyForNewScale", "recommended size matches current size")
        } else if spec.behavior.is_some() && proposed >= current {
            (
                "ScaleUpStabilized",
                "recent recommendations were lower than current one, applying the lowest recent recommendation",
            )
        } else {
            (
                "ScaleDownStabilized",
                "recent recommendations were higher than current one, applying the highest recent recommendation",
            )
        };
        let able = Condition::new(ABLE_TO_SCALE, true, reason, message);

        let (lowest, highest) = match &spec.behavior {
            Some(Behavior { scale_up, scale_down }) => {
                (self.reach(scale_down, -1, current, now.unix_ms()), self.reach(scale_up, 1, current, now.unix_ms()))
            }
            None => (0, current.saturating_mul(2).max(4)),
        };
        let (min, max) = (spec.min_replicas(), spec.max_replicas);
        let (replicas, reason, message) = if stable > highest && highest < max {
            (highest, "ScaleUpLimit", "the desired replica count is increasing faster than the maximum scale rate")
        } else if stable > max {
            (max, "TooManyReplicas", "the desired replica count is more than the maximum replica count")
        } else if stable < lowest && lowest > min {
            (lowest, "ScaleDownLimit", "the desired replica count is decreasing faster than the maximum scale rate")
        } else if stable < min {
            (min, "TooFewReplicas", "the desired replica count is less than the minimum replica count")
        } else {
            (stable, "DesiredWithinRange", "the desired count is within the acceptable range")
        };
        (replicas, [able, Condition::new(SCALING_LIMITED, replicas != stable, reason, message)])
    }

    fn stabilize(
        &mut self,
        proposed: i32,
        current: i32,
        behavior: Option<&Behavior>,
        config: &Autoscalers,
        now: i64,
    ) -> i32 {
        let window = |rules: &Rules| rules.stabilization_window_seconds.map(|seconds| i64::from(seconds) * 1000);
        let up = behavior.and_then(|behavior| window(&behavior.scale_up)).unwrap_or(0);
        let down = behavior.and_then(|behavior| window(&behavior.scale_down));
        let down = down.unwrap_or(config.downscale_stabilization_ms.try_into().unwrap_or(i64::MAX));
        // Of equal proposals in a row, only the latest can matter.
        self.proposals.retain(|(at, _)| now.saturating_sub(*at) < up.max(down));
        self.proposals.pop_if(|(_, replicas)| *replicas == proposed);
        let within = |window: i64| {
            let recent = self.proposals.iter().filter(move |(at, _)| now.saturating_sub(*at) < window && window > 0);
            recent.map(|(_, replicas)| *replicas)
        };
        let (lowest, highest) = (within(up).fold(proposed, i32::min), within(down).fold(proposed, i32::max));
        self.proposals.push((now, proposed));
        if behavior.is_some() { current.clamp(lowest, highest) } else { highest }
    }

    /// The furthest count that the policies allow in a direction, which is 1 or -1.
    fn reach(&self, rules: &Rules, direction: i64, current: i32, now: i64) -> i32 {
        let steps = rules.policies.iter().map(|policy| {
            let recent = self.changes.iter().filter(|(at, _)| now - at < i64::from(policy.period_seconds) * 1000);
            let start = i64::from(current) - recent.map(|(_, change)| i64::from(*change)).sum::<i64>();
            let value = i64::from(policy.value);
            let allowed =
                if policy.r#type == "Percent" { start.saturating_mul(value).saturating_add(99) / 100 } else { value };
            (start - i64::from(current)) * direction + allowed
        });
        let step = match rules.select_policy.as_str() {
            "Disabled" => None,
            "Min" => steps.min(),
            _ => steps.max(),
        };
        (i64::from(current) + direction * step.unwrap_or(0).max(0)).clamp(0, i32::MAX.into()) as i32
    }
}
