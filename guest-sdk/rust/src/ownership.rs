//! Children: making them, adopting them and letting them go.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::metadata_patch::Change;
use crate::{
    Filter, Object, ObjectRef, OwnerReference, Plan, Query, Request, Result, Selector, Snapshot, State, Step, Verb,
};

/// How long until an adoption that was denied is tried again, if nothing wakes the key sooner.
const DENIED_ADOPTION_PAUSE: Duration = Duration::from_secs(60);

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

/// Its bounds keep a [`Claim`] as free to cross threads as its owner is.
type NameTest<'a> = dyn Fn(&str) -> bool + Sync + std::panic::RefUnwindSafe + 'a;

/// Finds the children of an owner that has a selector, as Kubernetes' own controllers do: it adopts
/// matching objects that have no controller, and releases its own that no longer match. An owner
/// that is being deleted does neither. See [`Manifest::claims`](crate::Manifest::claims).
#[must_use]
pub struct Claim<'a, O> {
    owner: &'a O,
    selector: &'a Selector,
    among: Filter,
    takes_name: &'a NameTest<'a>,
    finalizer: Option<&'a str>,
    despite_denials: bool,
}

impl<'a, O: Object> Claim<'a, O> {
    /// A claim to the objects beside `owner` that `selector` matches.
    pub fn new(owner: &'a O, selector: &'a Selector) -> Self {
        Self { owner, selector, among: Filter::new(), takes_name: &|_| true, finalizer: None, despite_denials: false }
    }

    /// Leaves alone, and leaves out, the objects that do not pass this filter.
    pub fn among(self, among: Filter) -> Self {
        Self { among, ..self }
    }

    /// Treats an object whose name fails this test as one that the selector does not match.
    pub fn named(self, takes_name: &'a NameTest<'a>) -> Self {
        Self { takes_name, ..self }
    }

    /// Adds this finalizer on adoption and removes it on release. See
    /// [`Manifest::finalizes`](crate::Manifest::finalizes).
    pub fn with_finalizer(self, finalizer: &'a str) -> Self {
        Self { finalizer: Some(finalizer), ..self }
    }

    /// Goes on without an orphan whose adoption was [denied](crate::Refusal::is_denial), as if it were somebody
    /// else's. That is recorded as the Warning `FailedAdopt`, and the adoption is tried again on every run, and at
    /// least once a minute.
    pub fn despite_denials(self) -> Self {
        Self { despite_denials: true, ..self }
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
        let Self { owner, selector, among, takes_name, finalizer, despite_denials } = self;
        let mut children: Vec<T> = snapshot.select(Query::controlled_by(owner).filter(among.clone()))?;
        let strays: Vec<T> =
            children.extract_if(.., |child| !(selector.matches(child.labels()) && takes_name(child.name()))).collect();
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
        orphans.retain(|orphan| !orphan.is_deleting() && takes_name(orphan.name()));
        if orphans.is_empty() {
            return Ok(Some(children));
        }
        // Adopted by an owner that is gone, they would be collected as garbage.
        let alive = plan.confirm(owner).handle();
        let reference = OwnerReference::to(owner);
        let mut earlier = if despite_denials { snapshot.outcomes()? } else { Vec::new() };
        earlier.retain(|outcome| outcome.kind.as_deref() == Some(&*T::KIND.kind) && outcome.subresource.is_none());
        let mut is_open = false;
        for orphan in &orphans {
            let step = plan.patch_metadata(orphan, Change::Add, Some(&reference), finalizer).tolerate(404).after(alive);
            let outcome = earlier.iter().find(|outcome| outcome.name.as_deref() == Some(orphan.name()));
            let refused = outcome.and_then(|outcome| Some((outcome.state, outcome.refusal.as_ref()?)));
            let Some((state, denial)) = refused.filter(|(_, refusal)| refusal.is_denial()) else {
                is_open = true;
                continue;
            };
            // As a failure it would put all of the owner's other work behind a growing back-off.
            step.tolerate(denial.code).id("adoption");
            plan.requeue_after(DENIED_ADOPTION_PAUSE);
            if state == State::Failed {
                plan.warning(
                    "FailedAdopt",
                    format!("Going on without {}: {}", ObjectRef::from(orphan), denial.message),
                );
            }
        }
        Ok((!is_open).then_some(children))
    }
}
