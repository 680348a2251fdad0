//! The reads of one controller's keys, indexed so that a change finds its readers without a scan.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::shrink::shrink;
use crate::api::Key;
use crate::cache::{Change, IndexKey, Store, fingerprint};
use crate::json::FieldPath;
use crate::reconcile::{Subscription, weight};

/// An index key in one view and namespace. A read is filed under anchors that every object in its
/// answer has one of.
type Anchor = u64;

fn anchor(view: usize, namespace: Option<&str>, index_key: IndexKey) -> Anchor {
    fingerprint(&(view, namespace, index_key))
}

#[derive(Default)]
pub(crate) struct Subscriptions {
    by_key: HashMap<Arc<Key>, Filed>,
    by_anchor: BTreeSet<(Anchor, Arc<Key>)>,
    /// The [`weight`] of all reads.
    pub bytes: usize,
}

struct Filed {
    reads: Box<[Subscription]>,
    anchors: Box<[Anchor]>,
}

impl Subscriptions {
    /// Replaces a key's reads. `indexes` gives each view's indexed fields, which must outlast the reads.
    pub fn replace<'s>(
        &mut self,
        key: &Arc<Key>,
        reads: BTreeSet<Subscription>,
        indexes: impl Fn(usize) -> &'s [FieldPath],
    ) {
        if self.reads(key).iter().eq(&reads) {
            return;
        }
        self.remove(key);
        self.bytes += weight(&reads);
        let anchors: Box<[_]> = reads.iter().flat_map(|read| self.anchors_for(read, indexes(read.view()))).collect();
        self.by_anchor.extend(anchors.iter().map(|anchor| (*anchor, key.clone())));
        self.by_key.insert(key.clone(), Filed { reads: reads.into_iter().collect(), anchors });
    }

    pub fn remove(&mut self, key: &Arc<Key>) {
        self.bytes -= weight(self.reads(key));
        for anchor in self.by_key.remove(key).iter().flat_map(|filed| &filed.anchors) {
            self.by_anchor.remove(&(*anchor, key.clone()));
        }
        shrink(&mut self.by_key);
    }

    pub fn reads(&self, key: &Key) -> &[Subscription] {
        self.by_key.get(key).map_or(&[], |filed| &filed.reads)
    }

    /// The keys whose reads include the object before or after the change.
    pub fn readers(&self, view: usize, change: &Change, store: &Store) -> Vec<Arc<Key>> {
        let Some(object) = change.states().next().filter(|_| !self.by_anchor.is_empty()) else { return Vec::new() };
        let mut index_keys = vec![IndexKey::ANY, IndexKey::named(&object.key().name)];
        index_keys.extend(change.states().flat_map(|state| state.filed_under(store.indexed_fields())));
        index_keys.sort();
        index_keys.dedup();
        let namespaces = [None].into_iter().chain(object.key().namespace.as_deref().map(Some));
        let anchors = namespaces
            .flat_map(|namespace| index_keys.iter().map(move |index_key| anchor(view, namespace, *index_key)));
        let mut keys: Vec<_> = anchors.flat_map(|anchor| self.filed_under(anchor)).cloned().collect();
        keys.sort();
        keys.dedup();
        keys.retain(|key| self.has_read(key, view, change));
        keys
    }

    /// The keys with a read of any of these views.
    pub fn readers_of(&self, is_among: impl Fn(usize) -> bool) -> impl Iterator<Item = &Arc<Key>> {
        self.by_key.iter().filter(move |(_, filed)| filed.reads.iter().any(|read| is_among(read.view()))).map(|it| it.0)
    }

    pub fn has_read(&self, key: &Key, view: usize, change: &Change) -> bool {
        self.reads(key).iter().any(|read| change.states().any(|state| read.includes(view, state)))
    }

    fn filed_under(&self, anchor: Anchor) -> impl Iterator<Item = &Arc<Key>> {
        static FIRST: std::sync::LazyLock<Arc<Key>> = std::sync::LazyLock::new(Arc::default);
        let entries = self.by_anchor.range((anchor, FIRST.clone())..);
        entries.take_while(move |entry| entry.0 == anchor).map(|entry| &entry.1)
    }

    /// Prefers the least crowded anchors: a label that all selectors share would tell nothing.
    fn anchors_for(&self, read: &Subscription, indexed: &[FieldPath]) -> Vec<Anchor> {
        match read {
            Subscription::Object(view, key) => {
                vec![anchor(*view, key.namespace.as_deref(), IndexKey::named(&key.name))]
            }
            Subscription::Query(view, selector) => {
                let file = |index_key: &IndexKey| anchor(*view, selector.namespace.as_deref(), *index_key);
                let choices = selector.anchors(indexed);
                let choices = choices.map(|index_keys| index_keys.iter().map(file).collect::<Vec<_>>());
                let crowd = |anchors: &Vec<Anchor>| anchors.iter().flat_map(|a| self.filed_under(*a)).take(64).count();
                choices.min_by_key(crowd).unwrap_or_else(|| vec![file(&IndexKey::ANY)])
            }
        }
    }
}
