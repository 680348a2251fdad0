//! How far one list-and-watch loop has come, and whether it still works.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::collection::Collection;
use super::object::{Object, ResourceVersion};
use crate::api::Key;
use crate::json::FieldSet;

/// A watch that has failed for this long no longer vouches for its objects. Shorter outages are only lag.
pub const UNREADABLE_AFTER: Duration = Duration::from_secs(5);

/// One list-and-watch loop: a kind in one namespace or, with none, in all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WatchId {
    /// What it watches.
    pub collection: Collection,
    /// The namespace.
    pub namespace: Option<String>,
    /// Tells it from an earlier loop for the same objects, whose late events must not count.
    pub(crate) serial: u64,
}

/// What a watch reports.
pub enum WatchEvent {
    /// A consistent list begins. From now on this watch's objects are pruned to these fields.
    Listing(Arc<FieldSet>),
    /// That list is complete, as of this resourceVersion.
    Listed(Vec<Object>, ResourceVersion),
    /// An object was added or changed.
    Applied(Object),
    /// An object is gone.
    Deleted(Object),
    /// Nothing else happened up to this resourceVersion.
    Bookmark(ResourceVersion),
    /// A list or a watch has failed, for this reason.
    Failed(String),
    /// A watch works again.
    Recovered,
}

pub(crate) struct WatchState {
    pub id: WatchId,
    /// When the last complete list began. Absent unless the store holds this watch's objects.
    pub listed_at: Option<Instant>,
    /// The resourceVersion up to which the store is right.
    pub progress: ResourceVersion,
    /// Each field set that some stored object may have been pruned to.
    pub field_sets: Vec<Arc<FieldSet>>,
    listing: Option<Listing>,
    /// What the store shows beyond the last list, until the watch has caught up with that.
    ahead: Option<Changed>,
    failure: Option<WatchFailure>,
}

/// The store goes on changing during a list, so that no plugin has to pause for it.
struct Listing {
    began: Instant,
    changed: Changed,
}

#[derive(Default)]
struct Changed {
    versions: HashMap<Arc<Key>, ResourceVersion>,
    latest: ResourceVersion,
    /// Those of the other watches that made some of these changes.
    field_sets: Vec<Arc<FieldSet>>,
}

struct WatchFailure {
    since: Instant,
    cause: String,
    is_lasting: bool,
}

impl WatchState {
    pub fn new(id: WatchId) -> Self {
        Self { id, listed_at: None, progress: 0, field_sets: Vec::new(), listing: None, ahead: None, failure: None }
    }

    /// When the list that is under way began.
    pub fn listing_since(&self) -> Option<Instant> {
        self.listing.as_ref().map(|listing| listing.began)
    }

    pub fn has_listed(&self) -> bool {
        self.listed_at.is_some()
    }

    pub fn listed_after(&self, time: Instant) -> bool {
        self.listed_at.is_some_and(|began| began > time)
    }

    pub fn is_catching_up(&self) -> bool {
        self.ahead.is_some()
    }

    /// Why its objects are unknown, unless they are known or merely being listed.
    pub fn problem(&self) -> Option<&str> {
        self.failure.as_ref().filter(|failure| failure.is_lasting || !self.has_listed()).map(|failure| &*failure.cause)
    }

    pub fn is_healthy(&self) -> bool {
        self.has_listed() && self.failure.is_none()
    }

    /// Whether its objects are here, with these fields.
    pub fn serves(&self, fields: &FieldSet) -> bool {
        let mut field_sets = self.field_sets.iter().chain(self.ahead.iter().flat_map(|ahead| &ahead.field_sets));
        self.has_listed() && self.problem().is_none() && field_sets.all(|kept| kept.covers(fields))
    }

    pub fn begin_list(&mut self, field_set: Arc<FieldSet>, now: Instant) {
        if self.field_sets.last() != Some(&field_set) {
            self.field_sets.push(field_set);
        }
        self.listing = Some(Listing { began: now, changed: Changed::default() });
    }

    pub fn fail(&mut self, cause: String, now: Instant) {
        let since = self.failure.as_ref().map_or(now, |failure| failure.since);
        self.failure = Some(WatchFailure { since, cause, is_lasting: now >= since + UNREADABLE_AFTER });
    }

    pub fn recover(&mut self) {
        self.failure = None;
    }

    /// Another watch keeps its objects now, so it counts for nothing until it has listed again.
    pub fn reset(&mut self) {
        *self = Self { failure: self.failure.take(), ..Self::new(self.id.clone()) };
    }

    /// Moves along with a watch event. Returns whether the store has yet to show it.
    pub fn advance(&mut self, key: Option<&Key>, version: ResourceVersion) -> bool {
        let shown = key.zip(self.ahead.as_ref()).and_then(|(key, ahead)| ahead.versions.get(key));
        // Events can share a version: etcd expires all the objects of one lease in one revision.
        let is_new = version >= self.progress && shown.is_none_or(|shown| version >= *shown);
        self.progress = self.progress.max(version);
        self.ahead.take_if(|ahead| self.progress >= ahead.latest);
        is_new
    }

    /// Notes a change of the store that the list under way may not show. `foreign` is what another watch pruned it to.
    pub fn note(&mut self, key: &Arc<Key>, version: ResourceVersion, foreign: &[Arc<FieldSet>]) {
        let Some(Listing { changed, .. }) = &mut self.listing else { return };
        changed.versions.insert(key.clone(), version);
        changed.latest = changed.latest.max(version);
        for field_set in foreign {
            if !changed.field_sets.iter().any(|known| Arc::ptr_eq(known, field_set)) {
                changed.field_sets.push(field_set.clone());
            }
        }
    }

    /// The keys of which the store has something newer than a list at this version. Absent if no list is under way.
    pub fn newer_than(&self, version: ResourceVersion) -> Option<HashSet<Arc<Key>>> {
        let versions = self.listing.as_ref()?.changed.versions.iter();
        Some(versions.filter(|(_, seen)| **seen > version).map(|(key, _)| key.clone()).collect())
    }

    /// The store now shows the list that was under way.
    pub fn end_list(&mut self, version: ResourceVersion) {
        let Some(Listing { began, mut changed }) = self.listing.take() else { return };
        changed.versions.retain(|_, seen| *seen > version);
        if !self.has_listed() {
            self.recover();
        }
        self.ahead = Some(changed).filter(|changed| changed.latest > version);
        (self.progress, self.listed_at) = (version, Some(began));
        self.field_sets.drain(..self.field_sets.len().saturating_sub(1));
    }
}
