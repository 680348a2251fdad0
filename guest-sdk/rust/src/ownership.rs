//! Children: making them, adopting them and letting them go.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::metadata_patch::Change;
use crate::{Filter, Object, ObjectRef, OwnerReference, Plan, Query, Request, Result, Selector, Snapshot, Step, Verb};

impl Plan {
    /// Applies a `T` that `owner` controls, taking back fields that others have edited. The child is
    /// in the owner's namespace; a cluster-scoped owner's is in the body's `metadata.namespace`, if
    /// any. See [`Manifest::applies`](crate::Manifest::applies).
    pub fn apply_child<T: Object>(
        &mut self,
        owner: &impl Object,
        name: &str,
        body: impl Serialize,
    ) -> Step<'_, Request> {
        self.child::<T>(Verb::Apply, owner, name, body).force()
    }

    /// Creates a `T` that `owner` controls, placed as by [`apply_child`](Self::apply_child). The name
    /// may be empty, as for [`create`](Self::create).
    pub fn create_child<T: Object>(
        &mut self,
        owner: &impl Object,
        name: &str,
        body: impl Serialize,
    ) -> Step<'_, Request> {
        self.child::<T>(Verb::Create, owner, name, body)
    }

    fn child<T: Object>(
        &mut self,
        verb: Verb,
        owner: &impl Object,
        name: &str,
        body: impl Serialize,
    ) -> Step<'_, Request> {
        let body = serde_json::to_value(body).and_then(|body| with_owner(body, OwnerReference::to(owner)));
        let written = body.as_ref().ok().and_then(|body| body["metadata"]["namespace"].as_str());
        let object = ObjectRef::to::<T>(owner.namespace().or(written), name);
        self.request(verb, object, body.and_then(|body| serde_json::to_string(&body)))
            .tolerate_reason("NamespaceTerminating")
    }
}

fn with_owner(mut body: Value, owner: OwnerReference) -> serde_json::Result<Value> {
    let metadata = body.as_object_mut().map(|body| body.entry("metadata").or_insert(json!({})));
    let owners = metadata.and_then(Value::as_object_mut).map(|meta| meta.entry("ownerReferences").or_insert(json!([])));
    let Some(owners) = owners.and_then(Value::as_array_mut) else {
        return Err(serde::ser::Error::custom("the body and its metadata must be objects, and ownerReferences a list"));
    };
    owners.retain(|other| other["uid"] != owner.uid.as_str());
    owners.push(json!(owner));
    Ok(body)
}

/// Finds the children of an owner that has a selector, as Kubernetes' own controllers do: it adopts
/// matching objects that have no controller, and releases its own that no longer match. An owner
/// that is being deleted does neither. See [`Manifest::claims`](crate::Manifest::claims).
#[must_use]
pub struct Claim<'a, O> {
    owner: &'a O,
    selector: &'a Selector,
    among: Filter,
    finalizer: Option<&'a str>,
}

impl<'a, O: Object> Claim<'a, O> {
    /// A claim to the objects beside `owner` that `selector` matches.
    pub fn new(owner: &'a O, selector: &'a Selector) -> Self {
        Self { owner, selector, among: Filter::new(), finalizer: None }
    }

    /// Leaves alone, and leaves out, the objects that do not pass this filter.
    pub fn among(self, among: Filter) -> Self {
        Self { among, ..self }
    }

    /// Adds this finalizer on adoption and removes it on release. See
    /// [`Manifest::finalizes`](crate::Manifest::finalizes).
    pub fn with_finalizer(self, finalizer: &'a str) -> Self {
        Self { finalizer: Some(finalizer), ..self }
    }

    /// Plans the releases and adoptions, and returns the children.
    ///
    /// While there are adoptions, who the children are is open and the answer is `None`: return
    /// then, and the key runs again once they have been made.
    pub fn settle<'s, T: Object + Deserialize<'s>>(
        self,
        snapshot: &Snapshot<'s>,
        plan: &mut Plan,
    ) -> Result<Option<Vec<T>>> {
        let Self { owner, selector, among, finalizer } = self;
        let mut children: Vec<T> = snapshot.select(Query::controlled_by(owner).filter(among.clone()))?;
        let strays: Vec<T> = children.extract_if(.., |child| !selector.matches(child.labels())).collect();
        if owner.is_deleting() {
            return Ok(Some(children));
        }
        for stray in &strays {
            // 422 is how a patch reports that the uid is now a namesake's.
            let reference = OwnerReference::to(owner);
            plan.patch_metadata(stray, Change::Remove, Some(&reference), finalizer).tolerate(404).tolerate(422);
        }

        let mut orphans: Vec<T> =
            snapshot.select(Query::beside(owner).matching(selector).filter(among.without_controller()))?;
        orphans.retain(|orphan| !orphan.is_deleting());
        if orphans.is_empty() {
            return Ok(Some(children));
        }
        // Adopted by an owner that is gone, they would be collected as garbage.
        let alive = plan.confirm(owner).handle();
        let reference = OwnerReference::to(owner);
        for orphan in &orphans {
            plan.patch_metadata(orphan, Change::Add, Some(&reference), finalizer).tolerate(404).after(alive);
        }
        Ok(None)
    }
}
