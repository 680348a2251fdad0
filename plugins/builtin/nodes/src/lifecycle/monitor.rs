//! Looks at every Node's heartbeats, and marks those that have stopped.

use trimtab_plugin_common::conditions;
use trimtab_plugin_common::live::SYNC;
use trimtab_sdk::prelude::*;

use super::heartbeats::{self, Heartbeat, hash};
use super::node::{Lease, Node, Summary};
use super::zones::{self, Member};
use super::{LEASE_NAMESPACE, NodeLifecycle};

/// The conditions that only a kubelet can vouch for.
const REPORTED: [&str; 4] = ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure"];
/// Of each sort of action, so that a plan stays within the host's limit. The next run does the rest.
pub const MOST_IN_A_RUN: usize = 2500;

pub fn reconcile(config: &NodeLifecycle, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let nodes: Vec<Summary> = snapshot.select_as(Node::KIND, Query::everywhere())?;
    let leases: Vec<Lease> = snapshot.select_as(Lease::KIND, Query::in_namespace(LEASE_NAMESPACE))?;
    let memo = heartbeats::decode(&snapshot.memo_bytes());
    let is_first_run = memo.is_none();
    let (mut state, known) = memo.unwrap_or_default();
    // If the Leases cannot be listed, the kubelets may well be unable to renew them.
    let proof = snapshot.outcome(SYNC)?.map(|outcome| outcome.state == trimtab_sdk::State::Succeeded);
    let proved_until = if proof == Some(true) { state.now } else { 0 };
    state.advance(snapshot.monotonic(), 2 * config.period_ms);

    let was_disrupted = std::mem::replace(&mut state.is_disrupted, zones::is_disrupted(&nodes));
    let restarts_clocks = proof == Some(false) || (was_disrupted && !state.is_disrupted);
    let (mut members, mut registered, mut silent, mut needs_proof) = (Vec::new(), Vec::new(), Vec::new(), false);
    let mut latest = Vec::with_capacity(nodes.len());
    for node in &nodes {
        let lease = leases.binary_search_by(|lease| lease.metadata.name.cmp(&node.metadata.name)).ok();
        let times =
            (lease.and_then(|at| leases[at].spec.renew_time), node.ready().and_then(|it| it.last_heartbeat_time));
        let (uid, stamp) = (hash(&node.metadata.uid), hash(times) as u32);
        let before = known.get(&uid);
        let unchanged = before.filter(|before| before.stamp == stamp && !restarts_clocks);
        let seen_at = unchanged.map_or(state.now, |before| before.seen_at);
        latest.push((uid, Heartbeat { stamp, seen_at }));
        registered.extend((before.is_none() && !is_first_run).then_some(&node.metadata.name));

        let grace = if node.ready().is_some() { config.grace_period_ms } else { config.startup_grace_period_ms };
        let end = seen_at.saturating_add(grace);
        if !node.is("Unknown") && proved_until > end {
            silent.push(&node.metadata.name);
        } else if !node.is("Unknown") && state.now > end {
            // A watch that has stalled looks just like Nodes that have died.
            needs_proof = true;
        }
        members.push(Member { node, is_late: state.now - seen_at > grace / 2 });
    }

    for name in registered.into_iter().take(MOST_IN_A_RUN) {
        let message = format!("Node {name} event: Registered Node {name} in Controller");
        plan.event("RegisteredNode", message).about(ObjectRef::to::<Node>(None, &**name));
    }
    for name in silent.into_iter().take(MOST_IN_A_RUN) {
        snapshot.get::<Node>(None, name)?.iter().for_each(|node| mark_unknown(node, snapshot.now(), plan));
    }
    if needs_proof {
        plan.sync(&[Lease::KIND], Some(LEASE_NAMESPACE)).id(SYNC).wake();
    }
    zones::taint_for_eviction(config, &members, &mut state, snapshot, plan)?;
    plan.remember_bytes(heartbeats::encode(&state, latest.into_iter())?);
    Ok(())
}

/// The write is conditional, so it fails if the kubelet has reported since the snapshot.
fn mark_unknown(node: &Node, now: Time, plan: &mut Plan) {
    let unknown = |r#type: &&str| {
        let condition = match node.condition(r#type) {
            Some("Unknown") => return None,
            Some(_) => Condition::new(r#type, false, "NodeStatusUnknown", "Kubelet stopped posting node status."),
            None => Condition::new(r#type, false, "NodeStatusNeverUpdated", "Kubelet never posted node status.")
                .with("lastHeartbeatTime", node.metadata.creation_timestamp.unwrap_or(now).to_string()),
        };
        Some(condition.with("status", "Unknown").with("lastTransitionTime", now.to_string()))
    };
    let changed: Vec<_> = REPORTED.iter().filter_map(unknown).collect();
    let status = conditions::merging(&node.status.conditions, &changed);
    let write = plan.strategic_patch(node, json!({"status": status})).subresource("status").tolerate(404);
    if node.condition("Ready") == Some("True") {
        write.on_success(Notice::new("NodeNotReady", "Node {name} status is now: NodeNotReady").about_object());
    }
}
