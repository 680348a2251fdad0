//! Owner references, and the finalizers that say what becomes of dependents.

use trimtab_sdk::AnyObject;
use trimtab_sdk::prelude::*;

pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";

/// Whether it is being deleted, and held by this finalizer.
pub fn is_held_by(object: &AnyObject, finalizer: &str) -> bool {
    object.metadata.deletion_timestamp.is_some() && object.metadata.finalizers.iter().any(|held| held == finalizer)
}

/// Finds an object's dependents. A reference from outside its namespace is not valid, and does not count.
pub fn owned_by(owner: &AnyObject) -> Query {
    let within = owner.metadata.namespace.as_deref().map_or_else(Query::everywhere, Query::in_namespace);
    within.field("metadata.ownerReferences.uid", Is::equal(&owner.metadata.uid))
}

/// Replaces an object's references once those steps have succeeded, unless it has changed since the snapshot.
pub fn set_references(object: &AnyObject, references: &[OwnerReference], after: &[Handle], plan: &mut Plan) -> Handle {
    let patch = json!({"metadata": {"ownerReferences": references}});
    plan.merge_patch(object, patch).tolerate(404).after(after.iter().copied()).handle()
}
