//! Waiting for the cache to show a write. A wait ends by evidence, never by a time-out.

use std::time::{Duration, Instant};

use crate::cache::Cache;
use crate::names::ObjectRef;
use crate::object::ResourceVersion;

/// After this long, a wait has its kind listed anew, which is evidence whatever the watch does.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// One write that the cache has yet to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    /// What was written, under the kind that the plugin reads.
    pub object: ObjectRef,
    /// What will prove it.
    pub until: Evidence,
}

/// What proves that the cache shows a write. A list begun after the write always does.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// The watch has reached this resourceVersion.
    Reached(ResourceVersion),
    /// The object with this uid has left the cache.
    Gone(String),
    /// The object is no longer at this resourceVersion, which the API server refused as stale.
    MovedOn(ResourceVersion),
    /// Nothing but such a list.
    Relist,
}

impl Wait {
    /// `since` is no earlier than the write's reply.
    pub(crate) fn is_over(&self, cache: &Cache, since: Instant) -> bool {
        let ObjectRef { kind, key } = &self.object;
        // Whoever watches it next begins with a list.
        let Some(feed) = cache.feed(kind, &key.namespace) else { return true };
        let cached = || cache.store(kind).and_then(|store| store.get(key));
        feed.listed_after(since)
            || match &self.until {
                _ if feed.listed_at.is_none() => false,
                Evidence::Reached(version) => feed.progress >= *version,
                Evidence::Gone(uid) => cached().is_none_or(|object| object.uid() != **uid),
                Evidence::MovedOn(version) => cached().is_none_or(|object| object.version() != *version),
                Evidence::Relist => false,
            }
    }
}
