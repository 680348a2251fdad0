//! Deletes the Pods that do not, or no longer, tolerate their Node's NoExecute taints.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_plugin_common::taint::{Taint, Toleration};
use trimtab_plugin_common::{conditions, live};
use trimtab_sdk::prelude::*;

const REASON: &str = "TaintManagerEviction";
const DISRUPTION: &str = "DisruptionTarget";
/// Before the Node is read again, while the cache and the API server disagree.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    metadata: Meta,
    spec: NodeSpec,
}

object!(Node, "v1", ["spec.taints"]);

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeSpec {
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Meta,
    spec: PodSpec,
    status: PodStatus,
}

object!(
    Pod,
    "v1",
    ["metadata.generation", "spec.nodeName", "spec.tolerations", "status.conditions.type", "status.conditions.status"]
);

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodSpec {
    tolerations: Vec<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    conditions: Conditions,
}

/// By uid: since when each Pod has had a deadline, in milliseconds of the monotonic clock.
type Memo = BTreeMap<String, u64>;

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaintEviction {}

impl Plugin for TaintEviction {
    fn describe(&self) -> Result<Manifest> {
        let tainted = Filter::new().field("spec.taints.effect", Is::equal("NoExecute"));
        let controller = Controller::of::<Node>("taint-eviction").event_source("taint-eviction-controller");
        Ok(Manifest::new("taint-eviction", env!("CARGO_PKG_VERSION"))
            .controller(controller.filter(tainted).retry(Duration::from_millis(100), Duration::from_secs(10)))
            .memo_version(1)
            .may::<Node>(&[Permission::Get])
            .reads::<Pod>()
            .may::<Pod>(&[Permission::Delete])
            .may_on(Pod::KIND, Some("status"), &[Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(node) = snapshot.target::<Node>()? else { return Ok(()) };
        let (before, now) = (snapshot.memo::<Memo>().unwrap_or_default(), snapshot.monotonic());
        let (mut memo, mut due) = (Memo::new(), Vec::new());
        for pod in snapshot.select::<Pod>(Query::everywhere().field("spec.nodeName", Is::equal(node.name())))? {
            if pod.is_deleting() && pod.status.conditions.is_true(DISRUPTION) {
                continue;
            }
            let Some(stay) = pod.stay_on(&node) else {
                if before.contains_key(pod.uid()) {
                    plan.event(REASON, format!("Cancelling deletion of Pod {}", ObjectRef::from(&pod).key)).about(&pod);
                }
                continue;
            };
            // Counting from the taint's timeAdded would, in a takeover, evict Pods that upstream lets stay.
            let since = before.get(pod.uid()).copied().unwrap_or(now.as_millis() as u64);
            let stayed = now.saturating_sub(Duration::from_millis(since));
            memo.insert(pod.uid().to_owned(), since);
            if stayed < stay { plan.requeue_after(stay - stayed) } else { due.push((pod, stayed)) }
        }
        if memo != before {
            plan.remember(memo);
        }
        if due.is_empty() {
            return Ok(());
        }
        // The taint may be long gone, and the watch on Nodes behind.
        let Some(live) = live::read(snapshot, plan, &node)? else { return Ok(()) };
        for (pod, stayed) in due {
            match pod.stay_on(&live) {
                Some(stay) if stay <= stayed && live.uid() == node.uid() => pod.evict(snapshot.now(), plan),
                _ => plan.requeue_after(PAUSE),
            }
        }
        Ok(())
    }
}

impl Pod {
    /// How long it may stay, unless that is for ever. For each taint, its first toleration counts.
    fn stay_on(&self, node: &Node) -> Option<Duration> {
        let seconds = |taint| match self.spec.tolerations.iter().find(|toleration| toleration.covers(taint)) {
            Some(toleration) => toleration.toleration_seconds,
            None => Some(0),
        };
        let least = node.spec.taints.iter().filter(|taint| taint.effect == "NoExecute").filter_map(seconds).min()?;
        Some(Duration::from_secs(least.try_into().unwrap_or(0)))
    }

    /// The condition comes first, since a Job's failure policy reads it.
    fn evict(&self, now: Time, plan: &mut Plan) {
        plan.event(REASON, format!("Marking for deletion Pod {}", ObjectRef::from(self).key)).about(self);
        if !self.status.conditions.is_true(DISRUPTION) {
            let message = "Taint manager: deleting due to NoExecute taint";
            let condition = Condition::new(DISRUPTION, true, "DeletionByTaintManager", message)
                .with("observedGeneration", self.generation())
                .with("lastTransitionTime", now.to_string());
            let status = conditions::merging(&self.status.conditions, &[condition]);
            plan.strategic_patch(self, json!({"status": status})).subresource("status").tolerate(404);
        }
        if !self.is_deleting() {
            plan.delete(self);
        }
    }
}
