//! Which Nodes that are not ready get a NoExecute taint, and how fast. The more of a zone is down, the likelier it is
//! that the fault is not the Nodes', and the slower it goes.

use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;

use super::NodeLifecycle;
use super::heartbeats::State;
use super::monitor::MOST_IN_A_RUN;
use super::node::{Node, Summary};
use super::taints;

/// Fewer Nodes than this never make a zone unhealthy.
const FEWEST_UNHEALTHY: usize = 3;

pub struct Member<'a> {
    pub node: &'a Summary<'a>,
    /// It has been silent for half of its grace period. Nodes that fall silent together are marked one by one, and
    /// the first must not be evicted as if it were the only one.
    pub is_late: bool,
}

#[derive(Default)]
struct Zone<'a> {
    size: usize,
    down: usize,
    /// The names of the Nodes that wait for their taint.
    waiting: Vec<&'a str>,
}

/// Whether the cluster has Nodes that count, and none of them is ready.
pub fn is_disrupted(nodes: &[Summary]) -> bool {
    let mut counted = nodes.iter().filter(|node| node.metadata.labels.excluded.is_none()).peekable();
    counted.peek().is_some() && counted.all(|node| !node.is("True"))
}

pub fn taint_for_eviction(
    config: &NodeLifecycle,
    members: &[Member],
    state: &mut State,
    snapshot: &Snapshot,
    plan: &mut Plan,
) -> Result {
    let is_tainted = |node: &Summary| node.spec.taints.iter().any(|taint| taints::evicts(taint.key, taint.effect));
    if state.is_disrupted {
        // Those that come back a little after the first must not be evicted meanwhile.
        state.resume_at = state.now.saturating_add(config.grace_period_ms);
        for Member { node, .. } in members.iter().filter(|member| is_tainted(member.node)).take(MOST_IN_A_RUN) {
            snapshot.get::<Node>(None, &node.metadata.name)?.iter().for_each(|node| taints::stop_eviction(node, plan));
        }
        return Ok(());
    }

    let mut zones: BTreeMap<_, Zone> = BTreeMap::new();
    for Member { node, is_late } in members {
        let zone = zones.entry(node.zone()).or_default();
        if node.metadata.labels.excluded.is_none() {
            zone.size += 1;
            zone.down += usize::from(*is_late || !node.is("True"));
        }
        if (node.is("False") || node.is("Unknown")) && !is_tainted(node) {
            zone.waiting.push(&node.metadata.name);
        }
    }
    let is_all_down = zones.values().any(|zone| zone.size > 0) && zones.values().all(|zone| zone.down == zone.size);
    let (mut earlier, now) = (std::mem::take(&mut state.last_tainted), state.now);
    for ((region, name), zone) in zones {
        let (key, rate) = (format!("{region}/{name}"), zone.rate(config));
        let mut last = earlier.remove(&key);
        if !zone.waiting.is_empty() && rate > 0.0 && !is_all_down && now >= state.resume_at {
            let next = |(at, count): (u64, usize)| at.saturating_add((1000.0 * count as f64 / rate) as u64);
            if last.is_none_or(|last| now >= next(last)) {
                // A second's worth at a time, since each run reads every Node.
                let count = (rate as usize).clamp(1, zone.waiting.len()).min(MOST_IN_A_RUN);
                for name in &zone.waiting[..count] {
                    snapshot
                        .get::<Node>(None, name)?
                        .iter()
                        .for_each(|node| taints::start_eviction(node, snapshot.now(), plan));
                }
                last = Some((now, count));
            }
            plan.requeue_after(Duration::from_millis(last.map_or(0, next).saturating_sub(now)));
        }
        state.last_tainted.extend(last.map(|last| (key, last)));
    }
    Ok(())
}

impl Zone<'_> {
    /// Nodes a second. A zone that is down altogether is emptied at the usual rate, since the others can take its Pods.
    fn rate(&self, config: &NodeLifecycle) -> f64 {
        let is_unhealthy = (FEWEST_UNHEALTHY..self.size).contains(&self.down)
            && self.down as f64 / self.size as f64 >= config.unhealthy_zone_share;
        match (is_unhealthy, self.size > config.large_zone_size) {
            (false, _) => config.eviction_rate,
            (true, true) => config.secondary_eviction_rate,
            (true, false) => 0.0,
        }
    }
}
