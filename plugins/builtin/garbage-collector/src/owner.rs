//! An object whose deletion waits for its dependents to go, or to be orphaned.

use trimtab_sdk::prelude::*;
use trimtab_sdk::{AnyObject, ApiResource};

use crate::references::{FOREGROUND, ORPHAN, is_held_by, owned_by, set_references};

/// Well within a plan's limit. The key's own writes run it again for the rest.
const MOST_IN_A_RUN: usize = 2000;

pub fn reconcile(owner: &AnyObject, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    if is_held_by(owner, ORPHAN) {
        return orphan(owner, snapshot, plan);
    }
    if is_held_by(owner, FOREGROUND) {
        // One that is missed here is still collected, only after its owner.
        let dependents: Vec<AnyObject> = snapshot.select_as(Kind::ANY, owned_by(owner))?;
        let mut references = dependents.iter().flat_map(|dependent| &dependent.metadata.owner_references);
        if !references.any(|it| it.uid == owner.metadata.uid && it.block_owner_deletion == Some(true)) {
            lift(owner, FOREGROUND, Vec::new(), plan);
        }
    }
    Ok(())
}

/// A dependent that is missed here would be deleted, so the cache must be proved fresh, and every kind readable.
fn orphan(owner: &AnyObject, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let namespace = owner.metadata.namespace.as_deref();
    let mut dependents: Vec<AnyObject> = Vec::new();
    for resource in snapshot.select::<ApiResource>(Query::everywhere())? {
        if is_collected(&resource) && (resource.namespaced || namespace.is_none()) {
            dependents.extend(snapshot.select_as(resource.served_kind(), owned_by(owner))?);
        }
    }
    if snapshot.memo::<bool>() != Some(true) {
        let synced = plan.sync(&[Kind::ANY], namespace).wake().handle();
        plan.remember(true).after(synced);
        return Ok(());
    }
    let release = |dependent: &AnyObject| {
        let others = dependent.metadata.owner_references.iter().filter(|it| it.uid != owner.metadata.uid);
        set_references(dependent, &Vec::from_iter(others.cloned()), &[], plan)
    };
    let released: Vec<_> = dependents.iter().take(MOST_IN_A_RUN).map(release).collect();
    if released.len() == dependents.len() {
        lift(owner, ORPHAN, released, plan);
    }
    Ok(())
}

/// Whether the wildcard read has it, and it can be deleted.
fn is_collected(resource: &ApiResource) -> bool {
    let is_event = resource.resource_kind == "Event" && matches!(resource.group.as_str(), "" | "events.k8s.io");
    resource.preferred && !is_event && ["list", "watch", "delete"].iter().all(|verb| resource.has_verb(verb))
}

fn lift(owner: &AnyObject, finalizer: &str, after: Vec<Handle>, plan: &mut Plan) {
    let others: Vec<_> = owner.metadata.finalizers.iter().filter(|held| *held != finalizer).collect();
    plan.merge_patch(owner, json!({"metadata": {"finalizers": others}})).tolerate(404).after(after);
}
