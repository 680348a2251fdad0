//! Waiting for the cache to show a write. A wait ends by evidence, never by a time-out.

use std::time::{Duration, Instant};

use crate::api::ObjectRef;
use crate::cache::{Cache, ResourceVersion};

/// After this long, a wait has its kind listed anew, which is evidence whatever the watch does.
pub const RELIST_AFTER: Duration = Duration::from_secs(10);

/// One write that the cache has yet to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    /// What was written, under the kind that the plugin reads.
    pub object: ObjectRef,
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
    /// The object is no longer at this resourceVersion, which the API server refused as stale.
    MovedOn(ResourceVersion),
    /// Nothing but such a list.
    Relist,
}

impl Expectation {
    /// `since` is no earlier than the write's reply.
    pub(crate) fn is_satisfied(&self, cache: &Cache, since: Instant) -> bool {
        let ObjectRef { kind, key } = &self.object;
        // Whoever watches it next begins with a list.
        let Some(watch) = cache.watch(kind, &key.namespace) else { return true };
        let cached = || cache.store(kind).and_then(|store| store.get(key));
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
