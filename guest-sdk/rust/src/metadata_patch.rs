//! Changing an object's owners and finalizers without disturbing other people's entries.

use serde_json::{Map, Value, json};

use crate::object::sealed::Access;
use crate::{Object, OwnerReference, Plan, Request, Step};

#[derive(Clone, Copy)]
pub(crate) enum Change {
    Add,
    Remove,
}

impl Plan {
    /// Adds the finalizer, unless the object has it or is being deleted. Put what the finalizer
    /// protects [`after`](Step::after) this. See [`Manifest::finalizes`](crate::Manifest::finalizes).
    pub fn add_finalizer(&mut self, object: &impl Object, finalizer: &str) -> Option<Step<'_, Request>> {
        let needed = !object.has_finalizer(finalizer) && !object.is_deleting();
        needed.then(|| self.patch_metadata(object, Change::Add, None, Some(finalizer)))
    }

    /// Removes the finalizer, if the object has it. That the object is gone is no failure.
    pub fn remove_finalizer(&mut self, object: &impl Object, finalizer: &str) -> Option<Step<'_, Request>> {
        let needed = object.has_finalizer(finalizer);
        needed.then(|| self.patch_metadata(object, Change::Remove, None, Some(finalizer)).tolerate(404))
    }

    /// A strategic patch names single entries, so it cannot conflict. Kinds that may not take one
    /// get whole lists, which the host makes conditional on the object being unchanged.
    pub(crate) fn patch_metadata<T: Object>(
        &mut self,
        object: &T,
        change: Change,
        owner: Option<&OwnerReference>,
        finalizer: Option<&str>,
    ) -> Step<'_, Request> {
        let strategic = T::KIND.is_surely_built_in();
        let mut metadata = Map::new();
        if let Some(owner) = owner {
            let owners = match (strategic, change) {
                (true, Change::Add) => json!([owner]),
                (true, Change::Remove) => json!([{"$patch": "delete", "uid": owner.uid}]),
                (false, _) => edited(object.meta().owners(), change, owner.clone(), |other| other.uid == owner.uid),
            };
            metadata.insert("ownerReferences".into(), owners);
        }
        if let Some(finalizer) = finalizer {
            let (member, list) = match (strategic, change) {
                (true, Change::Add) => ("finalizers", json!([finalizer])),
                (true, Change::Remove) => ("$deleteFromPrimitiveList/finalizers", json!([finalizer])),
                (false, _) => {
                    let held = object.meta().view().finalizers.to_vec();
                    ("finalizers", edited(held, change, finalizer.to_owned(), |other| other == finalizer))
                }
            };
            metadata.insert(member.into(), list);
        }
        let patch = json!({"metadata": metadata});
        if strategic { self.strategic_patch(object, patch) } else { self.merge_patch(object, patch) }
    }
}

fn edited<T: serde::Serialize>(mut list: Vec<T>, change: Change, entry: T, same: impl Fn(&T) -> bool) -> Value {
    list.retain(|other| !same(other));
    if let Change::Add = change {
        list.push(entry);
    }
    json!(list)
}
