//! Which Pods go first when there are too many.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;

use crate::pod::{ContainerStatus, Phase, Pod};

/// The field that [`Order::Spread`] needs besides a [`Pod`]'s own.
pub const COST_FIELD: &str = r#"metadata.annotations["controller.kubernetes.io/pod-deletion-cost"]"#;
const COST: &str = "controller.kubernetes.io/pod-deletion-cost";

/// Either way, Pods that are unscheduled, not running or not ready go first.
pub enum Order<'a> {
    /// Then the most recently ready, the most restarted and the youngest.
    Newest,
    /// Then the cheapest and those on crowded nodes, and then as `Newest`, except that ages count
    /// only by their order of magnitude, so that Pods made together do not all go together.
    Spread {
        /// What ages are measured from.
        now: Time,
        /// The number of related Pods on each node.
        crowding: &'a BTreeMap<String, usize>,
    },
}

/// The `count` Pods to remove.
pub fn pick<'p>(pods: impl IntoIterator<Item = &'p Pod>, count: usize, order: &Order) -> Vec<&'p Pod> {
    let ranked: Vec<Rank> = pods.into_iter().map(|pod| Rank::new(pod, order)).collect();
    merge_sort(ranked.iter().collect(), order).into_iter().take(count).map(|rank| rank.pod).collect()
}

/// Lower goes first.
struct Rank<'p> {
    pod: &'p Pod,
    usefulness: (bool, u8, bool, i32, Reverse<usize>),
    restarts: Reverse<(i32, i32)>,
}

impl<'p> Rank<'p> {
    fn new(pod: &'p Pod, order: &Order) -> Self {
        let phase = match pod.status.phase {
            Phase::Running => 2,
            Phase::Unknown => 1,
            _ => 0,
        };
        let (cost, crowd) = match order {
            Order::Newest => (0, 0),
            Order::Spread { crowding, .. } => (cost(pod), crowding.get(&pod.spec.node_name).copied().unwrap_or(0)),
        };
        Self {
            pod,
            usefulness: (!pod.spec.node_name.is_empty(), phase, pod.is_ready(), cost, Reverse(crowd)),
            restarts: Reverse((most_restarts(&pod.status.container_statuses), most_restarts(pod.sidecar_statuses()))),
        }
    }

    fn compare(&self, other: &Self, order: &Order) -> Ordering {
        let by_age = |time: fn(&Pod) -> Option<Time>| match (time(self.pod), time(other.pod), order) {
            (a, b, _) if a == b => Ordering::Equal,
            (Some(a), Some(b), Order::Newest) => b.cmp(&a),
            (Some(a), Some(b), Order::Spread { now, .. }) => {
                let magnitude = |time| now.since(time).as_nanos().checked_ilog2();
                (magnitude(a), self.pod.uid()).cmp(&(magnitude(b), other.pod.uid()))
            }
            (a, b, _) => a.cmp(&b),
        };
        (self.usefulness.cmp(&other.usefulness))
            .then_with(|| by_age(|pod| pod.status.readiness.since.filter(|_| pod.is_ready())))
            .then(self.restarts.cmp(&other.restarts))
            .then_with(|| by_age(|pod| pod.metadata.creation_timestamp))
    }
}

fn cost(pod: &Pod) -> i32 {
    // Kubernetes takes neither a plus sign nor a leading zero.
    pod.annotation(COST).filter(|text| !text.starts_with(['+', '0'])).and_then(|text| text.parse().ok()).unwrap_or(0)
}

fn most_restarts<'a>(statuses: impl IntoIterator<Item = &'a ContainerStatus>) -> i32 {
    statuses.into_iter().map(|status| status.restart_count).max().unwrap_or(0)
}

/// The `Spread` order is not transitive, and the standard sorts may panic on such an order.
fn merge_sort<'r, 'p>(mut ranks: Vec<&'r Rank<'p>>, order: &Order) -> Vec<&'r Rank<'p>> {
    if ranks.len() < 2 {
        return ranks;
    }
    let mut merged = Vec::with_capacity(ranks.len());
    let mut right = merge_sort(ranks.split_off(ranks.len() / 2), order).into_iter().peekable();
    for left in merge_sort(ranks, order) {
        merged.extend(std::iter::from_fn(|| right.next_if(|right| right.compare(left, order).is_lt())));
        merged.push(left);
    }
    merged.extend(right);
    merged
}
