//! Waiting for the cache to show a write. A wait ends by evidence, never by a time-out.

use std::fmt;
use std::time::{Duration, Instant};

use crate::api::{Key, ObjectRef};
use crate::cache::{Cache, Collection, ResourceVersion};
use crate::reconcile::Snapshot;

/// After this long, a wait has its kind listed anew, which is evidence whatever the watch does.
pub const RELIST_AFTER: Duration = Duration::from_secs(10);

/// One write that the cache has yet to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    /// Where the plugin reads what was written.
    pub collection: Collection,
    /// What was written.
    pub key: Key,
    /// What will prove it.
    pub until: SatisfiedBy,
}

/// What proves that the cache shows a write. A list begun after the write always does.
#[derive(Clone, Debug, PartialEq)]
pub enum SatisfiedBy {
    /// The watch has reached this resourceVersion.
    Reached(ResourceVersion),
    /// The object with this uid has left the cache.
    Gone(String),
    /// The object is no longer at this resourceVersion.
    MovedOn(ResourceVersion),
    /// Nothing but such a list.
    Relist,
}

impl Expectation {
    /// `since` is no earlier than the write's reply.
    pub(crate) fn is_satisfied(&self, cache: &Cache, since: Instant) -> bool {
        // Whoever watches it next begins with a list.
        let Some(watch) = cache.watch(&self.collection, self.key.namespace.as_deref()) else { return true };
        let cached = || cache.store(&self.collection).and_then(|store| store.get(&self.key));
        watch.listed_after(since)
            || match &self.until {
                _ if watch.listed_at.is_none() => false,
                SatisfiedBy::Reached(version) => watch.progress >= *version,
                SatisfiedBy::Gone(uid) => cached().is_none_or(|object| object.uid() != **uid),
                SatisfiedBy::MovedOn(version) => cached().is_none_or(|object| object.version() != *version),
                SatisfiedBy::Relist => false,
            }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.collection.kind.kind, self.key)
    }
}

/// The views through which the plugin can see this object. Writes to others are not waited for.
pub(super) fn watching<'s>(snapshot: &'s Snapshot, object: &'s ObjectRef) -> impl Iterator<Item = usize> + 's {
    let views = snapshot.views.of_resource(object.kind.group(), &object.kind.kind);
    views.filter(|view| snapshot.views[*view].reaches(&object.key))
}

/// The evidence to wait for in each of those views. `state` is the object as the API server last showed it.
pub(super) fn expectations(
    snapshot: &Snapshot,
    object: &ObjectRef,
    state: Option<&str>,
    evidence: impl IntoIterator<Item = SatisfiedBy>,
) -> Vec<Expectation> {
    let each = |until: SatisfiedBy| {
        watching(snapshot, object).filter_map(move |view| {
            let collection = snapshot.views[view].collection.clone();
            let until = match &until {
                // The watch will not deliver this state. At most, it reports that the object has left its selector.
                SatisfiedBy::Reached(_) if state.is_some_and(|state| !collection.takes(state)) => {
                    SatisfiedBy::MovedOn(snapshot.stores[view].get(&object.key)?.version())
                }
                until => until.clone(),
            };
            Some(Expectation { collection, key: object.key.clone(), until })
        })
    };
    evidence.into_iter().flat_map(each).collect()
}

/// The evidence that the cache shows a deleted collection: each object that the snapshot has of it has changed.
pub(super) fn collection_expectations(snapshot: &Snapshot, deleted: &ObjectRef) -> Vec<Expectation> {
    let of_view = |view: usize| {
        let held = snapshot.stores[view].within(deleted.key.namespace.as_deref());
        let hit = held.filter(|held| !held.is_deleting() && ["", &held.key().name].contains(&&*deleted.key.name));
        hit.map(move |held| Expectation {
            collection: snapshot.views[view].collection.clone(),
            key: held.key().clone(),
            until: SatisfiedBy::MovedOn(held.version()),
        })
    };
    watching(snapshot, deleted).flat_map(of_view).collect()
}
