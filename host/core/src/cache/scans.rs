//! Changes to a whole store. Each is made on a copy, which then takes the store's place.

use std::collections::HashSet;
use std::sync::Arc;

use super::collection::Collection;
use super::object::{Object, ResourceVersion};
use super::store::{Change, Store};
use super::watch::WatchId;
use crate::api::Key;
use crate::json::FieldPath;

/// Visiting this many objects takes a few milliseconds. Longer work is kept outside the lock.
pub const LARGE_STORE: usize = 2000;
/// If the store keeps changing under a merge, as other namespaces' watches can make it, the merge is done in place.
const MERGE_ATTEMPTS: u8 = 3;

/// A list on its way into a store.
pub(crate) struct ListMerge {
    pub id: WatchId,
    pub(super) version: ResourceVersion,
    objects: Vec<Arc<Object>>,
    /// The store as it was, and the keys of which it had something newer than the list.
    base: Option<(Store, HashSet<Arc<Key>>)>,
    merged: Option<(Store, Vec<Change>)>,
    attempts: u8,
}

impl ListMerge {
    pub fn new(id: WatchId, objects: Vec<Object>, version: ResourceVersion) -> Self {
        let objects = objects.into_iter().map(Arc::new).collect();
        Self { id, version, objects, base: None, merged: None, attempts: 0 }
    }

    pub fn run(&mut self) {
        let Some((base, newer)) = &self.base else { return };
        let mut store = base.clone();
        let changes = self.merge(&mut store, newer);
        self.merged = Some((store, changes));
    }

    /// Makes the store show the list, and returns what that changed. Absent if it has to run first.
    pub(super) fn commit(&mut self, store: &mut Store, newer: HashSet<Arc<Key>>) -> Option<Vec<Change>> {
        let is_current = self.base.as_ref().is_some_and(|base| base.0.is_same(store) && base.1 == newer);
        if let Some((merged, changes)) = self.merged.take_if(|_| is_current) {
            *store = merged;
            return Some(changes);
        }
        if self.attempts == MERGE_ATTEMPTS || self.objects.len().max(store.size().0) < LARGE_STORE {
            return Some(self.merge(store, &newer));
        }
        (self.base, self.attempts) = (Some((store.clone(), newer)), self.attempts + 1);
        None
    }

    fn merge(&self, store: &mut Store, newer: &HashSet<Arc<Key>>) -> Vec<Change> {
        let mut held = store.within(self.id.namespace.as_deref()).map(|object| &object.key).peekable();
        let listed = held.peek().map(|_| HashSet::<&Key>::from_iter(self.objects.iter().map(|object| object.key())));
        let is_listed = |key: &Key| listed.as_ref().is_some_and(|listed| listed.contains(key));
        let vanished: Vec<_> = held.filter(|key| !is_listed(key) && !newer.contains(*key)).cloned().collect();
        drop(listed);

        let mut changes: Vec<_> = vanished.iter().filter_map(|key| store.remove(key)).collect();
        for object in &self.objects {
            if !newer.contains(object.key()) && store.get(object.key()) != Some(object) {
                changes.push(store.insert(object.clone()));
            }
        }
        changes
    }
}

/// Gives a store the indexes that its plugins want.
pub(crate) struct IndexBuild {
    pub(super) collection: Collection,
    /// The latest that it knows of the store, and of the wanted fields.
    latest: (Store, Arc<[FieldPath]>),
    built: Option<Store>,
}

impl IndexBuild {
    pub fn new(collection: Collection) -> Self {
        Self { collection, latest: Default::default(), built: None }
    }

    pub fn run(&mut self) {
        let (store, fields) = &self.latest;
        let built = self.built.get_or_insert_with(|| store.clone());
        built.catch_up(store);
        built.set_indexes(fields);
    }

    /// Returns whether the store has the indexes now. If not, it has to run first.
    pub(super) fn commit(&mut self, store: &mut Store, fields: &Arc<[FieldPath]>) -> bool {
        let is_close = |built: &&mut Store| {
            built.indexed_fields() == &**fields && store.changes_since(built).nth(LARGE_STORE).is_none()
        };
        let Some(built) = self.built.as_mut().filter(is_close) else {
            self.latest = (store.clone(), fields.clone());
            return false;
        };
        built.catch_up(store);
        std::mem::swap(built, store);
        true
    }
}
