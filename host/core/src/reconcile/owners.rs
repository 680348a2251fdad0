//! Owner references, held against a plugin's cache.

use super::views::Views;
use crate::api::{Key, group_of};
use crate::cache::{Change, Object, Owner, Store};

/// Whether the object names an owner that the plugin cannot see, or that is being deleted.
pub(crate) fn has_dangling_owner<'s>(
    object: &Object,
    views: &Views,
    store_of: &impl Fn(usize) -> Option<&'s Store>,
) -> bool {
    let dangles = |owner: &Owner| {
        let holds_it = |store: &Store| {
            let namespace = object.key().namespace.as_deref().filter(|_| store.namespaced != Some(false));
            store
                .get(&Key::new(namespace, &owner.name))
                .is_some_and(|held| held.uid() == owner.uid && !held.is_deleting())
        };
        let readable =
            views.of_resource(group_of(&owner.api_version), &owner.kind).filter(|view| views.is_readable(*view));
        !readable.filter_map(store_of).any(holds_it)
    };
    object.with_metadata(|metadata| metadata.owners().iter().any(dangles))
}

/// The object whose dependents this change leaves dangling, and whether it is gone altogether.
pub(crate) fn departing(Change { old, new }: &Change) -> Option<(&Object, bool)> {
    let old = old.as_deref()?;
    match new.as_deref().filter(|new| new.uid() == old.uid()) {
        Some(new) => (new.is_deleting() && !old.is_deleting()).then_some((old, false)),
        None => Some((old, true)),
    }
}
