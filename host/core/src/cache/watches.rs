//! Every watched kind's store, and the watches that keep it current.
//!
//! A kind can have a cluster-wide watch and watches of single namespaces at once, while one kind of watch takes over from
//! the other or the cluster-wide one is refused. Each namespace is kept by one of them: the one that listed it last.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use super::collection::Collection;
use super::object::{Object, ResourceVersion};
use super::scans::{IndexBuild, LARGE_STORE, ListMerge};
use super::store::{Change, Store};
use super::view::View;
use super::watch::{WatchEvent, WatchId, WatchState};
use crate::api::{Key, Scope};
use crate::json::FieldPath;

/// For each plugin and kind.
const MAX_INDEXED_FIELDS: usize = 8;
/// The namespace under which the cluster-wide watch is filed.
const ALL: &str = "";

#[derive(Default)]
pub(crate) struct Cache {
    collections: HashMap<Collection, Cached>,
    serials: u64,
    /// The large stores that need an [`IndexBuild`].
    unindexed: Vec<Collection>,
}

#[derive(Default)]
struct Cached {
    store: Store,
    /// By namespace. They are boxed, since a map makes room for eleven and most kinds have one.
    watches: BTreeMap<String, Box<WatchState>>,
    /// The fields that are indexed for each plugin.
    indexes: BTreeMap<Arc<str>, Vec<FieldPath>>,
    /// All of those. A large store takes a while to follow.
    fields: Arc<[FieldPath]>,
    is_indexing: bool,
}

/// Watches.
impl Cache {
    pub fn open(&mut self, collection: &Collection, namespaced: bool, namespace: Option<String>) -> WatchId {
        self.serials += 1;
        let id = WatchId { collection: collection.clone(), namespace: namespace.clone(), serial: self.serials };
        let cached = self.collections.entry(collection.clone()).or_default();
        cached.store.namespaced = Some(namespaced);
        if let Some(earlier) = cached.watches.insert(namespace.unwrap_or_default(), WatchState::new(id.clone()).into())
        {
            cached.abandon(&earlier);
        }
        id
    }

    /// Ends a watch, and drops the objects that no other watch will keep current.
    pub fn close(&mut self, id: &WatchId) {
        let Some(cached) = self.collections.get_mut(&id.collection) else { return };
        let Some((_, closed)) = cached.watches.extract_if(.., |_, watch| &watch.id == id).next() else { return };
        if cached.watches.is_empty() {
            self.collections.remove(&id.collection);
        } else {
            cached.abandon(&closed);
        }
    }

    /// Takes in an event, and returns what it changed.
    pub fn handle(&mut self, id: &WatchId, event: WatchEvent, now: Instant) -> Vec<Change> {
        let Some(cached) = self.collections.get_mut(&id.collection) else { return Vec::new() };
        let Some(watch) = cached.watch_mut(id) else {
            return Vec::new();
        };
        match event {
            WatchEvent::Listing(field_set) => watch.begin_list(field_set, now),
            WatchEvent::Listed(objects, version) => {
                let mut list = ListMerge::new(id.clone(), objects, version);
                loop {
                    match cached.commit_list(&mut list) {
                        Some(changes) => return changes,
                        None => list.run(),
                    }
                }
            }
            WatchEvent::Applied(object) => return Vec::from_iter(cached.apply(id, object, false)),
            WatchEvent::Deleted(object) => return Vec::from_iter(cached.apply(id, object, true)),
            WatchEvent::Bookmark(version) => _ = watch.advance(None, version),
            WatchEvent::Failed(cause) => watch.fail(cause, now),
            WatchEvent::Recovered => watch.recover(),
        }
        Vec::new()
    }

    /// Takes in a list, and returns what it changed. Absent if the merge has to run first.
    pub fn commit_list(&mut self, list: &mut ListMerge) -> Option<Vec<Change>> {
        self.collections.get_mut(&list.id.collection).map_or(Some(Vec::new()), |cached| cached.commit_list(list))
    }

    /// A kind's watches, the cluster-wide one first.
    pub fn watches(&self, collection: &Collection) -> impl Iterator<Item = &WatchState> + Clone {
        self.collections.get(collection).into_iter().flat_map(|cached| cached.watches.values()).map(Box::as_ref)
    }

    /// The watch that keeps this namespace, or else one that is going to.
    pub fn watch(&self, collection: &Collection, namespace: Option<&str>) -> Option<&WatchState> {
        self.collections.get(collection)?.watch(namespace)
    }

    /// The watches that a view needs, `None` for each that does not exist yet.
    pub fn watches_for(&self, view: &View) -> Vec<Option<&WatchState>> {
        let Some(cached) = self.collections.get(&view.collection) else { return vec![None] };
        let parts = view.scope.parts(cached.store.namespaced == Some(true));
        let namespaced =
            cached.namespaced_watches().filter(|watch| view.scope == Scope::Everywhere && watch.has_listed());
        parts.iter().map(|part| cached.watch(part.as_deref())).chain(namespaced.map(Some)).collect()
    }

    /// Whether all of a view's objects are here, with all of its fields.
    pub fn serves(&self, view: &View) -> bool {
        self.watches_for(view).into_iter().all(|watch| watch.is_some_and(|watch| watch.serves(&view.field_set)))
    }

    /// The watches that a kind needs, given the namespaces that its plugins read; `None` stands for all.
    pub fn needed_watches(
        &self,
        collection: &Collection,
        mut read: BTreeSet<Option<String>>,
    ) -> BTreeSet<Option<String>> {
        let Some(cached) = self.collections.get(collection) else {
            return if read.contains(&None) { [None].into() } else { read };
        };
        if cached.store.namespaced == Some(false) {
            return [None].into();
        }
        let cluster_wide = cached.watches.get(ALL).map(Box::as_ref);
        let has_listed = |namespace: &Option<String>| {
            cached.watches.get(namespace.as_deref().unwrap_or(ALL)).is_some_and(|it| it.has_listed())
        };
        if !read.contains(&None) {
            if cluster_wide.is_some_and(WatchState::is_healthy) && !read.iter().all(has_listed) {
                read.insert(None);
            }
        } else if cluster_wide.and_then(WatchState::problem).is_none() {
            read.retain(|namespace| namespace.is_none() || has_listed(namespace));
        }
        read
    }
}

/// Stores.
impl Cache {
    pub fn store(&self, collection: &Collection) -> Option<&Store> {
        self.collections.get(collection).map(|cached| &cached.store)
    }

    /// A snapshot of the store behind each of these views.
    pub fn stores<'v>(&self, views: impl Iterator<Item = &'v View>) -> Vec<Store> {
        views.map(|view| self.store(&view.collection).cloned().unwrap_or_default()).collect()
    }

    /// Indexes a field for a plugin, unless it has used up its share.
    pub fn index(&mut self, collection: &Collection, plugin: &Arc<str>, field: &FieldPath) {
        let Some(cached) = self.collections.get_mut(collection) else { return };
        let own = cached.indexes.entry(plugin.clone()).or_default();
        if !own.contains(field) && own.len() < MAX_INDEXED_FIELDS {
            own.push(field.clone());
            self.unindexed.extend(cached.follow_indexes().then(|| collection.clone()));
        }
    }

    /// The fields that are indexed for any plugin, or are about to be.
    pub fn all_indexes(&self, collection: &Collection) -> &[FieldPath] {
        self.collections.get(collection).map_or(&[], |cached| &cached.fields)
    }

    /// The stores that have come to need an [`IndexBuild`].
    pub fn take_unindexed(&mut self) -> Vec<Collection> {
        std::mem::take(&mut self.unindexed)
    }

    /// Takes in built indexes. Returns false if the build has to run first.
    pub fn commit_indexes(&mut self, build: &mut IndexBuild) -> bool {
        let Some(cached) = self.collections.get_mut(&build.collection) else { return true };
        cached.is_indexing = !build.commit(&mut cached.store, &cached.fields);
        !cached.is_indexing
    }

    /// The indexes that last as long as this version of the plugin does.
    pub fn indexes(&self, collection: &Collection, plugin: &str) -> &[FieldPath] {
        self.collections.get(collection).and_then(|cached| cached.indexes.get(plugin)).map_or(&[], Vec::as_slice)
    }

    /// Frees the indexes that only this plugin has asked for.
    pub fn drop_indexes(&mut self, plugin: &str) {
        for (collection, cached) in &mut self.collections {
            if cached.indexes.remove(plugin).is_some() && cached.follow_indexes() {
                self.unindexed.push(collection.clone());
            }
        }
    }
}

impl Cached {
    /// Has the store follow a change of the plugins' indexes. Returns whether that takes a new [`IndexBuild`].
    fn follow_indexes(&mut self) -> bool {
        self.fields = BTreeSet::from_iter(self.indexes.values().flatten()).into_iter().cloned().collect();
        if self.store.size().0 < LARGE_STORE {
            self.store.set_indexes(&self.fields);
        }
        self.store.indexed_fields() != &*self.fields && !std::mem::replace(&mut self.is_indexing, true)
    }

    fn watch(&self, namespace: Option<&str>) -> Option<&WatchState> {
        let choices = [namespace.unwrap_or(ALL), ALL].into_iter().filter_map(|namespace| self.watches.get(namespace));
        choices.map(Box::as_ref).min_by_key(|watch| !watch.has_listed())
    }

    /// This very watch, unless it has been closed.
    fn watch_mut(&mut self, id: &WatchId) -> Option<&mut WatchState> {
        let watch = self.watches.get_mut(id.namespace.as_deref().unwrap_or(ALL));
        watch.map(Box::as_mut).filter(|watch| watch.id == *id)
    }

    fn namespaced_watches(&self) -> impl Iterator<Item = &WatchState> {
        self.watches.values().map(Box::as_ref).filter(|watch| watch.id.namespace.is_some())
    }

    fn apply(&mut self, id: &WatchId, object: Object, is_deleted: bool) -> Option<Change> {
        let version = object.version();
        let is_new = self.watch_mut(id)?.advance(Some(object.key()), version);
        self.watch(object.key().namespace.as_deref())
            .filter(|keeper| is_new && keeper.has_listed() && &keeper.id == id)?;
        self.note(id, &object.key, version);
        if is_deleted { self.store.remove(object.key()) } else { Some(self.store.insert(object)) }
    }

    fn commit_list(&mut self, list: &mut ListMerge) -> Option<Vec<Change>> {
        let watch =
            self.watches.get_mut(list.id.namespace.as_deref().unwrap_or(ALL)).filter(|watch| watch.id == list.id);
        let Some((newer, watch)) = watch.and_then(|watch| Some((watch.newer_than(list.version)?, watch))) else {
            return Some(Vec::new());
        };
        let (changes, id, version) = (list.commit(&mut self.store, newer)?, &list.id, list.version);
        watch.end_list(version);
        if id.namespace.is_none() {
            self.watches.values_mut().filter(|watch| watch.id.namespace.is_some()).for_each(|watch| watch.reset());
            return Some(changes);
        }
        for Change { old, new } in &changes {
            let version = new.as_ref().map_or(version, |new| new.version());
            new.iter().chain(old).take(1).for_each(|object| self.note(id, &object.key, version));
        }
        Some(changes)
    }

    /// Tells every list under way that takes in this key about a change that one watch has made.
    fn note(&mut self, by: &WatchId, key: &Arc<Key>, version: ResourceVersion) {
        let own = by.namespace.as_deref().unwrap_or(ALL);
        let other = if own == ALL { key.namespace.as_deref().unwrap_or(ALL) } else { ALL };
        if other != own && self.watches.contains_key(other) {
            let foreign = self.watches.get(own).map(|watch| watch.field_sets.clone()).unwrap_or_default();
            self.watches.get_mut(other).into_iter().for_each(|watch| watch.note(key, version, &foreign));
        }
        self.watches.get_mut(own).into_iter().for_each(|watch| watch.note(key, version, &[]));
    }

    /// Drops the objects that a watch was keeping.
    fn abandon(&mut self, watch: &WatchState) {
        if !watch.has_listed() {
            return;
        }
        // The cluster-wide watch has passed over this namespace, so it must list again before it is trusted.
        let cluster_wide = self.watches.get_mut(ALL).filter(|cluster_wide| cluster_wide.has_listed());
        let namespace = cluster_wide.map_or(watch.id.namespace.as_deref(), |cluster_wide| {
            cluster_wide.reset();
            None
        });
        let is_kept =
            |object: &&Arc<Object>| self.watch(object.key().namespace.as_deref()).is_some_and(WatchState::has_listed);
        let unkept = self.store.within(namespace).filter(|object| !is_kept(object));
        for key in unkept.map(|object| object.key.clone()).collect::<Vec<_>>() {
            self.store.remove(&key);
        }
    }
}
