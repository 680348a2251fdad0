//! Pods that are bound to a Node that does not exist.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_sdk::prelude::*;

use crate::pod::{MOST_IN_A_RUN, Pod};
use crate::stranded::Node;

/// As many names as a query may hold. The Pods of any further Nodes are passed over here instead.
const MOST_IN_A_QUERY: usize = 9000;
/// As many of the longest names as fit the memo. Any further Nodes take their turn afterwards.
const MOST_IN_QUARANTINE: usize = 900;

/// Since when each Node has been missing, in milliseconds. Losing it only begins the quarantine anew.
type Quarantine = BTreeMap<String, i64>;

pub fn reconcile(quarantine: Duration, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let nodes: Vec<Node> = snapshot.select(Query::everywhere())?;
    let nodes: BTreeSet<&str> = nodes.iter().map(Node::name).collect();
    let elsewhere = Is::none_of(nodes.iter().copied().take(MOST_IN_A_QUERY));
    let bound = Query::everywhere().field("spec.nodeName", Is::Present);
    let pods: Vec<Pod> = snapshot.select(bound.field("spec.nodeName", elsewhere))?;
    let mut missing: BTreeMap<&str, Vec<&Pod>> = BTreeMap::new();
    for pod in pods.iter().filter(|pod| !pod.is_collected() && !nodes.contains(pod.spec.node_name.as_str())) {
        missing.entry(&pod.spec.node_name).or_default().push(pod);
    }
    // A binding may name anything, and what cannot be looked up cannot be confirmed gone.
    missing.retain(|name, _| ObjectRef::to::<Node>(None, *name).is_addressable());

    let (before, now) = (snapshot.memo::<Quarantine>().unwrap_or_default(), snapshot.now());
    let (mut after, mut room) = (Quarantine::new(), MOST_IN_A_RUN);
    for (name, pods) in missing.into_iter().take(MOST_IN_QUARANTINE) {
        let since = before.get(name).copied().unwrap_or(now.unix_ms());
        after.insert(name.to_owned(), since);
        let due = Time::from_unix_ms(since) + quarantine;
        if now < due {
            plan.requeue_after(due.since(now));
        } else if room > 0 {
            let gone = plan.confirm_absent(ObjectRef::to::<Node>(None, name)).handle();
            pods.iter().take(room).for_each(|pod| pod.collect(Some(disrupted(now)), Some(gone), plan));
            room = room.saturating_sub(pods.len());
        }
    }
    if after != before {
        plan.remember(after);
    }
    Ok(())
}

/// Lets a Job's failure policy tell the loss of a Node from a fault of the Pod.
fn disrupted(now: Time) -> Condition {
    Condition::new("DisruptionTarget", true, "DeletionByPodGC", "PodGC: node no longer exists")
        .with("lastTransitionTime", now.to_string())
}
