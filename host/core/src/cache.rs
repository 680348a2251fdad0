//! Every watched kind's store, and how far the lists and watches that feed it have come.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::contract::{Contract, View};
use crate::names::{Key, Kind};
use crate::object::Object;
use crate::projection::Projection;
use crate::store::{Change, Store};

/// One list-and-watch loop: a kind in one namespace or, with none, in all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FeedId {
    /// The kind.
    pub kind: Kind,
    /// The namespace.
    pub namespace: Option<String>,
    /// Tells it from an earlier loop for the same objects, whose late news must not count.
    serial: u64,
}

/// What a feed reports.
pub enum News {
    /// A consistent list begins. From now on this feed's objects are trimmed to these fields.
    Listing(Arc<Projection>),
    /// That list is complete, as of this resourceVersion.
    Listed(Vec<Object>, u64),
    /// An object was added or changed.
    Applied(Object),
    /// An object is gone.
    Deleted(Object),
    /// Nothing else happened up to this resourceVersion.
    Bookmark(u64),
}

#[derive(Default)]
pub(crate) struct Cache {
    kinds: HashMap<Kind, Cached>,
    serials: u64,
}

#[derive(Default)]
struct Cached {
    store: Store,
    feeds: BTreeMap<Option<String>, Feed>,
}

pub(crate) struct Feed {
    pub id: FeedId,
    /// When the last complete list began.
    pub listed_at: Option<Instant>,
    /// The resourceVersion up to which the store is right.
    pub progress: u64,
    /// When it last reported anything, be it only that its watch has opened again.
    pub heard_at: Option<Instant>,
    /// Each projection that some stored object may have been trimmed to.
    projections: Vec<Arc<Projection>>,
    listing: Option<Listing>,
}

/// The watch goes on during a list, so that no plugin has to pause for another's wider fields.
struct Listing {
    began: Instant,
    watched: HashMap<Arc<Key>, u64>,
}

impl Feed {
    /// When the list that is under way began.
    pub fn listing_since(&self) -> Option<Instant> {
        self.listing.as_ref().map(|listing| listing.began)
    }

    pub fn listed_after(&self, time: Instant) -> bool {
        self.listed_at.is_some_and(|began| began > time)
    }
}

impl Cache {
    pub fn open(&mut self, kind: &Kind, namespaced: bool, namespace: Option<String>) -> FeedId {
        self.serials += 1;
        let id = FeedId { kind: kind.clone(), namespace: namespace.clone(), serial: self.serials };
        let cached = self.kinds.entry(kind.clone()).or_default();
        cached.store.namespaced = Some(namespaced);
        let feed = Feed {
            id: id.clone(),
            listed_at: None,
            progress: 0,
            heard_at: None,
            projections: Vec::new(),
            listing: None,
        };
        cached.feeds.insert(namespace, feed);
        id
    }

    /// Ends a feed, and drops the objects that no other feed will keep current.
    pub fn close(&mut self, id: &FeedId) {
        let Some(cached) = self.kinds.get_mut(&id.kind) else { return };
        cached.feeds.retain(|_, feed| &feed.id != id);
        if cached.feeds.is_empty() {
            self.kinds.remove(&id.kind);
            return;
        }
        let unfed = cached.store.within(id.namespace.as_deref()).filter(|o| cached.feed(&o.key().namespace).is_none());
        for key in unfed.map(|object| object.key.clone()).collect::<Vec<_>>() {
            cached.store.remove(&key);
        }
    }

    /// Takes in news, and returns what it changed.
    pub fn absorb(&mut self, id: &FeedId, news: News, now: Instant) -> Vec<Change> {
        let Some(Cached { store, feeds }) = self.kinds.get_mut(&id.kind) else { return Vec::new() };
        let Some(feed) = feeds.get_mut(&id.namespace).filter(|feed| &feed.id == id) else { return Vec::new() };
        match news {
            News::Listing(projection) => {
                if feed.projections.last() != Some(&projection) {
                    feed.projections.push(projection);
                }
                feed.listing = Some(Listing { began: now, watched: HashMap::new() });
            }
            News::Listed(objects, version) => return feed.replace(store, objects, version),
            News::Applied(object) if feed.advance(&object) => return vec![store.insert(object)],
            News::Deleted(object) if feed.advance(&object) => return Vec::from_iter(store.remove(object.key())),
            News::Applied(_) | News::Deleted(_) => {}
            News::Bookmark(version) => feed.progress = feed.progress.max(version),
        }
        Vec::new()
    }

    pub fn note_alive(&mut self, id: &FeedId, now: Instant) {
        let feed = self.kinds.get_mut(&id.kind).and_then(|cached| cached.feeds.get_mut(&id.namespace));
        feed.filter(|feed| &feed.id == id).into_iter().for_each(|feed| feed.heard_at = Some(now));
    }

    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        self.kinds.values().flat_map(|cached| cached.feeds.values())
    }

    pub fn store(&self, kind: &Kind) -> Option<&Store> {
        self.kinds.get(kind).map(|cached| &cached.store)
    }

    /// A snapshot of the store behind each of the contract's views.
    pub fn stores(&self, contract: &Contract) -> Vec<Store> {
        contract.views.iter().map(|view| self.store(&view.kind).cloned().unwrap_or_default()).collect()
    }

    pub fn store_mut(&mut self, kind: &Kind) -> Option<&mut Store> {
        self.kinds.get_mut(kind).map(|cached| &mut cached.store)
    }

    pub fn feed(&self, kind: &Kind, namespace: &Option<String>) -> Option<&Feed> {
        self.kinds.get(kind)?.feed(namespace)
    }

    /// The feeds that a view needs, `None` for each that does not exist yet.
    pub fn feeds_for(&self, view: &View) -> Vec<Option<&Feed>> {
        let Some(cached) = self.kinds.get(&view.kind) else { return vec![None] };
        view.scope.parts(cached.store.namespaced == Some(true)).iter().map(|part| cached.feed(part)).collect()
    }

    /// Whether all of a view's objects are here, with all of its fields.
    pub fn serves(&self, view: &View) -> bool {
        let complete =
            |feed: &Feed| feed.listed_at.is_some() && feed.projections.iter().all(|kept| kept.covers(&view.projection));
        self.feeds_for(view).into_iter().all(|feed| feed.is_some_and(complete))
    }
}

impl Cached {
    fn feed(&self, namespace: &Option<String>) -> Option<&Feed> {
        self.feeds.get(&None).or_else(|| self.feeds.get(namespace))
    }
}

impl Feed {
    /// Returns whether this watch event is newer than what the store shows.
    fn advance(&mut self, object: &Object) -> bool {
        if object.version() <= self.progress {
            return false;
        }
        self.progress = object.version();
        if let Some(listing) = &mut self.listing {
            listing.watched.insert(object.key.clone(), object.version());
        }
        true
    }

    fn replace(&mut self, store: &mut Store, objects: Vec<Object>, version: u64) -> Vec<Change> {
        let Some(Listing { began, mut watched }) = self.listing.take() else { return Vec::new() };
        watched.retain(|_, seen| *seen > version);
        let listed: HashSet<&Key> = objects.iter().map(Object::key).collect();
        let held = store.within(self.id.namespace.as_deref()).map(|object| &object.key);
        let vanished: Vec<_> =
            held.filter(|key| !listed.contains(&***key) && !watched.contains_key(*key)).cloned().collect();
        drop(listed);

        let mut changes: Vec<_> = vanished.iter().filter_map(|key| store.remove(key)).collect();
        for object in objects {
            if !watched.contains_key(object.key()) && store.get(object.key()).is_none_or(|held| **held != object) {
                changes.push(store.insert(object));
            }
        }
        self.progress = watched.into_values().max().unwrap_or(version);
        self.listed_at = Some(began);
        self.projections.drain(..self.projections.len().saturating_sub(1));
        changes
    }
}
