//! The reads of one controller's keys, indexed so that a change finds its readers without a scan.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::shrink::shrink;
use crate::api::Key;
use crate::cache::{Change, IndexKey, fingerprint};
use crate::json::FieldPath;
use crate::reconcile::{Subscription, weight};

/// An index key in one view and namespace. A read is filed under anchors that every object in its
/// answer has one of.
type Anchor = u64;

/// `namespace` is a fingerprint. Equal anchors are only a hint, so a cheap mix will do.
fn anchor(view: usize, namespace: u64, index_key: IndexKey) -> Anchor {
    (view as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ namespace ^ u64::from(index_key)
}

/// A change, with what finds its readers. That is worked out once, for all controllers.
pub(crate) struct IndexedChange<'a> {
    pub change: &'a Change,
    fields: &'a [FieldPath],
    places: OnceCell<Vec<(u64, IndexKey)>>,
}

impl<'a> IndexedChange<'a> {
    /// `fields` are all the indexed fields of its store.
    pub fn new(change: &'a Change, fields: &'a [FieldPath]) -> Self {
        Self { change, fields, places: OnceCell::new() }
    }

    /// Each namespace and index key under which a read of the object can be filed.
    fn places(&self) -> &[(u64, IndexKey)] {
        self.places.get_or_init(|| {
            let Some(object) = self.change.states().next() else { return Vec::new() };
            let mut index_keys = vec![IndexKey::ANY, IndexKey::named(&object.key().name)];
            index_keys.extend(self.change.states().flat_map(|state| state.filed_under(self.fields)));
            index_keys.sort_unstable();
            index_keys.dedup();
            let namespaces = [None].into_iter().chain(object.key().namespace.as_deref().map(Some));
            let namespaces = namespaces.map(|namespace| fingerprint(&namespace));
            namespaces.flat_map(|namespace| index_keys.iter().map(move |index_key| (namespace, *index_key))).collect()
        })
    }
}

#[derive(Default)]
pub(crate) struct Subscriptions {
    by_key: HashMap<Arc<Key>, Filed>,
    by_anchor: BTreeSet<(Anchor, Arc<Key>)>,
    /// How often each anchor is in use. Most of a change's anchors have no reader, which this tells without a search.
    uses: HashMap<Anchor, u32, foldhash::fast::RandomState>,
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
        anchors.iter().for_each(|anchor| *self.uses.entry(*anchor).or_default() += 1);
        self.by_key.insert(key.clone(), Filed { reads: reads.into_iter().collect(), anchors });
    }

    pub fn remove(&mut self, key: &Arc<Key>) {
        self.bytes -= weight(self.reads(key));
        for anchor in self.by_key.remove(key).iter().flat_map(|filed| &filed.anchors) {
            self.by_anchor.remove(&(*anchor, key.clone()));
            if let Entry::Occupied(uses) = self.uses.entry(*anchor).and_modify(|uses| *uses -= 1)
                && *uses.get() == 0
            {
                uses.remove();
            }
        }
        shrink(&mut self.by_key);
        shrink(&mut self.uses);
    }

    pub fn reads(&self, key: &Key) -> &[Subscription] {
        self.by_key.get(key).map_or(&[], |filed| &filed.reads)
    }

    /// The keys whose reads include the object before or after the change.
    pub fn readers(&self, view: usize, indexed: &IndexedChange) -> Vec<Arc<Key>> {
        let places = if self.uses.is_empty() { &[] } else { indexed.places() };
        let anchors = places.iter().map(|(namespace, index_key)| anchor(view, *namespace, *index_key));
        let anchors = anchors.filter(|anchor| self.uses.contains_key(anchor));
        let mut keys: Vec<_> = anchors.flat_map(|anchor| self.filed_under(anchor)).cloned().collect();
        keys.sort();
        keys.dedup();
        keys.retain(|key| self.has_read(key, view, indexed.change));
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
                vec![anchor(*view, fingerprint(&key.namespace.as_deref()), IndexKey::named(&key.name))]
            }
            Subscription::Query(view, selector) => {
                let namespace = fingerprint(&selector.namespace.as_deref());
                let file = |index_key: &IndexKey| anchor(*view, namespace, *index_key);
                let choices = selector.anchors(indexed);
                let choices = choices.map(|index_keys| index_keys.iter().map(file).collect::<Vec<_>>());
                let crowd = |anchors: &Vec<Anchor>| anchors.iter().filter_map(|it| self.uses.get(it)).sum::<u32>();
                choices.min_by_key(crowd).unwrap_or_else(|| vec![file(&IndexKey::ANY)])
            }
        }
    }
}
