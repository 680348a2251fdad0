//! An example plugin that binds Pods to Nodes.
//!
//! One key places all Pods. The host does not run it again until its snapshot shows its bindings, so it needs no cache
//! of assumed Pods, and a lagging watch cannot make it fill a Node twice.

mod kinds;
mod node_state;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use crate::kinds::{Node, Pod, Service};
use crate::node_state::NodeState;

/// Keeps a plan short. Its writes wake the key for the rest.
const MAX_WRITES: usize = 200;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Scheduler {
    /// What Pods have as `spec.schedulerName`; `trimtab` by default.
    scheduler_name: Option<String>,
    /// A Node must have each label that is `true` here, and none that is `false`.
    required_labels: BTreeMap<String, bool>,
    /// The same, as a preference.
    preferred_labels: BTreeMap<String, bool>,
    /// The Pods of one Service run on Nodes that agree in these labels.
    service_affinity: Vec<String>,
}

trimtab_sdk::export!(Scheduler);

impl Plugin for Scheduler {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("scheduler", "1.0.0")
            .controller(Controller::singleton("scheduler"))
            .reads::<Pod>()
            .reads::<Node>()
            .reads::<Service>()
            .may_on(Pod::KIND, Some("binding"), &[Permission::Create])
            .may_on(Pod::KIND, Some("status"), &[Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let unfinished = || Query::everywhere().field("status.phase", Is::none_of(["Succeeded", "Failed"]));
        let own = unfinished()
            .field("spec.schedulerName", Is::equal(self.scheduler_name.as_deref().unwrap_or("trimtab")))
            .field("spec.schedulingGates", Is::Absent)
            .field("metadata.deletionTimestamp", Is::Absent);
        let mut pending = snapshot.select::<Pod>(own.field("spec.nodeName", Is::Absent))?;
        if pending.is_empty() {
            return Ok(());
        }
        pending.sort_by_key(|pod| (Reverse(pod.spec.priority), pod.metadata.creation_timestamp));
        let bound = snapshot.select::<Pod>(unfinished().field("spec.nodeName", Is::Present))?;
        let nodes = snapshot.select::<Node>(Query::everywhere())?;
        let services = match self.service_affinity.is_empty() {
            true => Vec::new(),
            false => snapshot.select::<Service>(Query::everywhere())?,
        };

        let mut states: BTreeMap<_, _> = nodes.iter().map(|node| (node.name(), NodeState::new(node))).collect();
        let mut placed = Vec::new();
        for pod in &bound {
            if let Some(state) = states.get_mut(pod.spec.node_name.as_str()) {
                state.add(pod);
                placed.push((pod, state.node));
            }
        }
        let mut writes = 0;
        for pod in &pending {
            let selecting = services.iter().filter(|service| service.selects(pod));
            let peers =
                selecting.filter_map(|it| placed.iter().find(|(peer, _)| !peer.is_deleting() && it.selects(peer)));
            match self.choose(pod, &states, &peers.map(|(_, node)| *node).collect::<Vec<_>>()) {
                Ok(node) => {
                    states.entry(node.name()).and_modify(|state| state.add(pod));
                    placed.push((pod, node));
                    bind(pod, node, plan);
                    writes += 1;
                }
                Err(why) => writes += usize::from(report(pod, &why, snapshot.now(), plan)),
            }
            if writes == MAX_WRITES {
                break;
            }
        }
        Ok(())
    }
}

impl Scheduler {
    /// The best Node, or why none fits. `peers` has a Node of each of the Pod's Services.
    fn choose<'a>(
        &self,
        pod: &Pod,
        states: &BTreeMap<&str, NodeState<'a>>,
        peers: &[&Node],
    ) -> Result<&'a Node, String> {
        let (requests, mut objections, mut fitting) = (pod.spec.requests(), BTreeMap::new(), Vec::new());
        for state in states.values() {
            match state.objection(pod, &requests).or_else(|| self.objection(state, peers)) {
                Some(objection) => *objections.entry(objection).or_insert(0) += 1,
                None => fitting.push(state),
            }
        }
        let best = fitting.into_iter().min_by_key(|state| {
            let met = self.preferred_labels.iter().filter(|(key, wanted)| state.label(key).is_some() == **wanted);
            Reverse((state.appeal(pod), met.count(), state.room(&requests)))
        });
        best.map(|state| state.node).ok_or_else(|| {
            let counts: String = objections.iter().map(|(objection, count)| format!("; {count} {objection}")).collect();
            format!("None of {} Nodes fits{counts}", states.len())
        })
    }

    fn objection(&self, state: &NodeState, peers: &[&Node]) -> Option<String> {
        if let Some((key, wanted)) = self.required_labels.iter().find(|(key, it)| state.label(key).is_some() != **it) {
            return Some(format!("{} the label {key}", if *wanted { "without" } else { "with" }));
        }
        let differs = |key: &&String| peers.iter().any(|peer| peer.labels().get(*key) != state.label(key));
        self.service_affinity.iter().find(differs).map(|key| format!("with another {key} than its Service's Pods"))
    }
}

fn bind(pod: &Pod, node: &Node, plan: &mut Plan) {
    let target = json!({"apiVersion": "v1", "kind": "Node", "name": node.name()});
    plan.create(pod, json!({"apiVersion": "v1", "kind": "Binding", "target": target}))
        .subresource("binding")
        .tolerate(404)
        .on_success(Notice::new("Scheduled", format!("Assigned to {}", node.name())).about_object());
}

/// Returns whether the Pod's condition had to change.
fn report(pod: &Pod, why: &str, now: Time, plan: &mut Plan) -> bool {
    let mut conditions = pod.status.conditions.clone();
    let is_news = conditions.set(Condition::new("PodScheduled", false, "Unschedulable", why), now);
    if is_news {
        // A binding by somebody else may have come first.
        let patch = json!({"status": {"conditions": conditions}});
        plan.strategic_patch(pod, patch).subresource("status").if_unchanged().tolerate(404);
    }
    is_news
}
