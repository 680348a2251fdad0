//! Every watched kind's store, and the feeds that keep it current.
//!
//! A kind can have a cluster-wide feed and feeds of single namespaces at once, while one kind of feed takes over from
//! the other or the cluster-wide one is refused. Each namespace is kept by one of them: the one that listed it last.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use crate::contract::{Contract, View};
use crate::feed::Feed;
pub use crate::feed::{FeedId, News, UNREADABLE_AFTER};
use crate::grant::Scope;
use crate::names::{Key, Kind};
use crate::object::{Object, ResourceVersion};
use crate::path::FieldPath;
use crate::store::{Change, Store};

/// For each plugin and kind.
const MAX_INDEXED_FIELDS: usize = 8;

#[derive(Default)]
pub(crate) struct Cache {
    kinds: HashMap<Kind, Cached>,
    serials: u64,
}

#[derive(Default)]
struct Cached {
    store: Store,
    feeds: BTreeMap<Option<String>, Feed>,
    /// The fields that are indexed for each plugin.
    indexes: BTreeMap<Arc<str>, Vec<FieldPath>>,
}

/// Feeds.
impl Cache {
    pub fn open(&mut self, kind: &Kind, namespaced: bool, namespace: Option<String>) -> FeedId {
        self.serials += 1;
        let id = FeedId { kind: kind.clone(), namespace: namespace.clone(), serial: self.serials };
        let cached = self.kinds.entry(kind.clone()).or_default();
        cached.store.namespaced = Some(namespaced);
        if let Some(earlier) = cached.feeds.insert(namespace, Feed::new(id.clone())) {
            cached.abandon(&earlier);
        }
        id
    }

    /// Ends a feed, and drops the objects that no other feed will keep current.
    pub fn close(&mut self, id: &FeedId) {
        let Some(cached) = self.kinds.get_mut(&id.kind) else { return };
        let Some((_, closed)) = cached.feeds.extract_if(.., |_, feed| &feed.id == id).next() else { return };
        if cached.feeds.is_empty() {
            self.kinds.remove(&id.kind);
        } else {
            cached.abandon(&closed);
        }
    }

    /// Takes in news, and returns what it changed.
    pub fn absorb(&mut self, id: &FeedId, news: News, now: Instant) -> Vec<Change> {
        let Some(cached) = self.kinds.get_mut(&id.kind) else { return Vec::new() };
        let Some(feed) = cached.feeds.get_mut(&id.namespace).filter(|feed| &feed.id == id) else { return Vec::new() };
        match news {
            News::Listing(projection) => feed.begin_list(projection, now),
            News::Listed(objects, version) => return cached.replace(id, objects, version),
            News::Applied(object) => return Vec::from_iter(cached.apply(id, object, false)),
            News::Deleted(object) => return Vec::from_iter(cached.apply(id, object, true)),
            News::Bookmark(version) => _ = feed.advance(None, version),
            News::Failed(cause) => feed.fail(cause, now),
            News::Recovered => feed.recover(),
        }
        Vec::new()
    }

    /// A kind's feeds, the cluster-wide one first.
    pub fn feeds(&self, kind: &Kind) -> impl Iterator<Item = &Feed> + Clone {
        self.kinds.get(kind).into_iter().flat_map(|cached| cached.feeds.values())
    }

    /// The feed that keeps this namespace, or else one that is going to.
    pub fn feed(&self, kind: &Kind, namespace: &Option<String>) -> Option<&Feed> {
        self.kinds.get(kind)?.feed(namespace)
    }

    /// The feeds that a view needs, `None` for each that does not exist yet.
    pub fn feeds_for(&self, view: &View) -> Vec<Option<&Feed>> {
        let Some(cached) = self.kinds.get(&view.kind) else { return vec![None] };
        let parts = view.scope.parts(cached.store.namespaced == Some(true));
        let namespaced = cached.namespaced_feeds().filter(|feed| view.scope == Scope::Everywhere && feed.has_listed());
        parts.iter().map(|part| cached.feed(part)).chain(namespaced.map(Some)).collect()
    }

    /// Whether all of a view's objects are here, with all of its fields.
    pub fn serves(&self, view: &View) -> bool {
        self.feeds_for(view).into_iter().all(|feed| feed.is_some_and(|feed| feed.serves(&view.projection)))
    }

    /// The feeds that a kind needs, given the namespaces that its plugins read; `None` stands for all.
    pub fn needed_feeds(&self, kind: &Kind, mut read: BTreeSet<Option<String>>) -> BTreeSet<Option<String>> {
        let Some(cached) = self.kinds.get(kind) else {
            return if read.contains(&None) { [None].into() } else { read };
        };
        if cached.store.namespaced == Some(false) {
            return [None].into();
        }
        let cluster_wide = cached.feeds.get(&None);
        let has_listed = |namespace: &Option<String>| cached.feeds.get(namespace).is_some_and(Feed::has_listed);
        if !read.contains(&None) {
            if cluster_wide.is_some_and(Feed::is_healthy) && !read.iter().all(has_listed) {
                read.insert(None);
            }
        } else if cluster_wide.and_then(Feed::problem).is_none() {
            read.retain(|namespace| namespace.is_none() || has_listed(namespace));
        }
        read
    }
}

/// Stores.
impl Cache {
    pub fn store(&self, kind: &Kind) -> Option<&Store> {
        self.kinds.get(kind).map(|cached| &cached.store)
    }

    /// A snapshot of the store behind each of the contract's views.
    pub fn stores(&self, contract: &Contract) -> Vec<Store> {
        contract.views.iter().map(|view| self.store(&view.kind).cloned().unwrap_or_default()).collect()
    }

    /// Indexes a field for a plugin, unless it has used up its share.
    pub fn index(&mut self, kind: &Kind, plugin: &Arc<str>, field: &FieldPath) {
        let Some(Cached { store, indexes, .. }) = self.kinds.get_mut(kind) else { return };
        let own = indexes.entry(plugin.clone()).or_default();
        if !own.contains(field) && own.len() < MAX_INDEXED_FIELDS {
            own.push(field.clone());
            store.add_index(field);
        }
    }

    /// The indexes that last as long as this version of the plugin does.
    pub fn indexes(&self, kind: &Kind, plugin: &str) -> &[FieldPath] {
        self.kinds.get(kind).and_then(|cached| cached.indexes.get(plugin)).map_or(&[], Vec::as_slice)
    }

    /// Frees the indexes that only this plugin has asked for.
    pub fn drop_indexes(&mut self, plugin: &str) {
        for Cached { store, indexes, .. } in self.kinds.values_mut() {
            for field in indexes.remove(plugin).unwrap_or_default() {
                if !indexes.values().flatten().any(|other| *other == field) {
                    store.remove_index(&field);
                }
            }
        }
    }
}

impl Cached {
    fn feed(&self, namespace: &Option<String>) -> Option<&Feed> {
        let choices = [self.feeds.get(namespace), self.feeds.get(&None)].into_iter().flatten();
        choices.min_by_key(|feed| !feed.has_listed())
    }

    fn namespaced_feeds(&self) -> impl Iterator<Item = &Feed> {
        self.feeds.values().filter(|feed| feed.id.namespace.is_some())
    }

    fn apply(&mut self, id: &FeedId, object: Object, is_deleted: bool) -> Option<Change> {
        let version = object.version();
        let is_news = self.feeds.get_mut(&id.namespace)?.advance(Some(object.key()), version);
        self.feed(&object.key().namespace).filter(|keeper| is_news && keeper.has_listed() && &keeper.id == id)?;
        self.note(id, &object.key, version);
        if is_deleted { self.store.remove(object.key()) } else { Some(self.store.insert(object)) }
    }

    fn replace(&mut self, id: &FeedId, objects: Vec<Object>, version: ResourceVersion) -> Vec<Change> {
        let feed = self.feeds.get_mut(&id.namespace);
        let Some(changes) = feed.and_then(|feed| feed.replace(&mut self.store, objects, version)) else {
            return Vec::new();
        };
        if id.namespace.is_none() {
            self.feeds.values_mut().filter(|feed| feed.id.namespace.is_some()).for_each(Feed::reset);
            return changes;
        }
        for Change { old, new } in &changes {
            let version = new.as_ref().map_or(version, |new| new.version());
            new.iter().chain(old).take(1).for_each(|object| self.note(id, &object.key, version));
        }
        changes
    }

    /// Tells every list under way that takes in this key about a change that one feed has made.
    fn note(&mut self, by: &FeedId, key: &Arc<Key>, version: ResourceVersion) {
        let other = if by.namespace.is_some() { &None } else { &key.namespace };
        if other != &by.namespace && self.feeds.contains_key(other) {
            let foreign = self.feeds.get(&by.namespace).map(|feed| feed.projections.clone()).unwrap_or_default();
            self.feeds.get_mut(other).into_iter().for_each(|feed| feed.note(key, version, &foreign));
        }
        self.feeds.get_mut(&by.namespace).into_iter().for_each(|feed| feed.note(key, version, &[]));
    }

    /// Drops the objects that a feed was keeping.
    fn abandon(&mut self, feed: &Feed) {
        if !feed.has_listed() {
            return;
        }
        // The cluster-wide feed has passed over this namespace, so it must list again before it is trusted.
        let cluster_wide = self.feeds.get_mut(&None).filter(|cluster_wide| cluster_wide.has_listed());
        let namespace = cluster_wide.map_or(feed.id.namespace.as_deref(), |cluster_wide| {
            cluster_wide.reset();
            None
        });
        let is_kept = |object: &&Arc<Object>| self.feed(&object.key().namespace).is_some_and(Feed::has_listed);
        let unkept = self.store.within(namespace).filter(|object| !is_kept(object));
        for key in unkept.map(|object| object.key.clone()).collect::<Vec<_>>() {
            self.store.remove(&key);
        }
    }
}
