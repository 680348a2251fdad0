//! An object that names an owner which is gone, or is being deleted.

use trimtab_sdk::prelude::*;
use trimtab_sdk::{AnyObject, ApiResource, Key, Propagation};

use crate::references::{FOREGROUND, is_held_by, owned_by, set_references};

/// What one reference comes to.
enum Owner {
    /// It keeps its dependents.
    Solid,
    /// It is being deleted in the foreground, as a live read has shown.
    Waiting,
    /// The cache shows it as waiting, but the deletion may have turned into an orphaning one since.
    Unchecked,
    /// The cache does not have it, which proves nothing yet.
    Missing(ObjectRef),
    /// No object can answer to the reference.
    Invalid,
}

pub fn reconcile(object: &AnyObject, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let references = &object.metadata.owner_references;
    let mut to_check = Vec::new();
    let owners = references.iter().map(|reference| classify(object, reference, snapshot, plan, &mut to_check));
    let owners: Vec<_> = references.iter().zip(owners.collect::<Result<Vec<_>>>()?).collect();
    let any = |is_such: fn(&Owner) -> bool| owners.iter().any(|(_, owner)| is_such(owner));
    let is_deletable = snapshot.api_resource(&ObjectRef::from(object).kind)?.is_some_and(|it| it.has_verb("delete"));
    if !is_deletable || any(|owner| matches!(owner, Owner::Invalid)) || !any(|owner| !matches!(owner, Owner::Solid)) {
        return Ok(());
    }
    if any(|owner| matches!(owner, Owner::Unchecked)) {
        // An answer lasts for one run, so those that have one are asked again with the others.
        for owner in &to_check {
            plan.get(owner).tolerate(404).wake().id(&owner.metadata.uid);
        }
        return Ok(());
    }

    let (mut solid, mut gone) = (Vec::new(), Vec::new());
    for (reference, owner) in &owners {
        match owner {
            Owner::Solid => solid.push((*reference).clone()),
            Owner::Missing(place) => gone.push(plan.confirm_gone(place.clone(), &reference.uid).handle()),
            _ => {}
        }
    }
    if !solid.is_empty() {
        set_references(object, &solid, &gone, plan);
        return Ok(());
    }
    let is_awaited = any(|owner| matches!(owner, Owner::Waiting));
    let dependents: Vec<AnyObject> = if is_awaited { snapshot.select_as(Kind::ANY, owned_by(object))? } else { vec![] };
    // One of them may be waiting for this object, which would then wait for it in turn.
    if dependents.iter().any(|dependent| is_held_by(dependent, FOREGROUND))
        && references.iter().any(|reference| reference.block_owner_deletion == Some(true))
    {
        let unblock = |it: &OwnerReference| OwnerReference {
            block_owner_deletion: it.block_owner_deletion.map(|_| false),
            ..it.clone()
        };
        set_references(object, &Vec::from_iter(references.iter().map(unblock)), &gone, plan);
    }
    // The object may have been orphaned or adopted since the snapshot.
    let delete = plan.delete(object).if_unchanged().after(gone);
    if !dependents.is_empty() {
        delete.propagation(Propagation::Foreground);
    }
    Ok(())
}

/// Adds the owner to `to_check` if the cache shows it as waiting.
fn classify(
    object: &AnyObject,
    reference: &OwnerReference,
    snapshot: &Snapshot,
    plan: &mut Plan,
    to_check: &mut Vec<AnyObject>,
) -> Result<Owner> {
    let (kind, namespace) = (reference.owner_kind(), object.metadata.namespace.as_deref());
    let versions = Query::everywhere().field("resourceKind", Is::equal(&reference.kind));
    let versions: Vec<ApiResource> = snapshot.select(versions.field("group", Is::equal(kind.group())))?;
    let namespaced = versions.first().map(|resource| resource.namespaced);
    let place = ObjectRef { kind, key: Key::new(namespace.filter(|_| namespaced != Some(false)), &reference.name) };
    if !place.is_addressable() {
        return Ok(Owner::Invalid);
    }
    if namespaced == Some(true) && namespace.is_none() {
        report_other_namespace(object, reference, snapshot, plan);
        return Ok(Owner::Invalid);
    }
    // An owner whose kind cannot be read from the cache is looked up live, as a missing one is.
    let is_named = |owner: &AnyObject| owner.metadata.uid == reference.uid;
    let Some(cached) = snapshot.get_as::<AnyObject>(place.clone()).unwrap_or_default().filter(is_named) else {
        report_other_namespace(object, reference, snapshot, plan);
        return Ok(Owner::Missing(place));
    };
    if !is_held_by(&cached, FOREGROUND) {
        return Ok(Owner::Solid);
    }
    to_check.push(cached);
    let Some(checked) =
        snapshot.outcome(&reference.uid)?.filter(|it| it.refusal.as_ref().is_none_or(|it| it.code == 404))
    else {
        return Ok(Owner::Unchecked);
    };
    Ok(match checked.object::<AnyObject>()?.filter(is_named) {
        Some(live) if is_held_by(&live, FOREGROUND) => Owner::Waiting,
        Some(_) => Owner::Solid,
        None => Owner::Missing(place),
    })
}

/// Warns if the uid is that of an object in a namespace that this one is not in.
fn report_other_namespace(object: &AnyObject, reference: &OwnerReference, snapshot: &Snapshot, plan: &mut Plan) {
    let by_uid = Query::everywhere().field("metadata.uid", Is::equal(&reference.uid));
    let found: Vec<AnyObject> = snapshot.select_as(reference.owner_kind(), by_uid).unwrap_or_default();
    let own = &object.metadata.namespace;
    if found.iter().any(|owner| owner.metadata.namespace.is_some() && owner.metadata.namespace != *own) {
        let (OwnerReference { api_version, kind, name, uid, .. }, own) =
            (reference, own.as_deref().unwrap_or_default());
        let owner = format!("{api_version}/{kind}, namespace: {own}, name: {name}, uid: {uid}");
        plan.warning("OwnerRefInvalidNamespace", format!("ownerRef [{owner}] does not exist in namespace {own:?}"));
    }
}
