//! The objects of one kind, with their index. A clone is a snapshot, and costs nothing.

use std::sync::Arc;

use imbl::ordmap::DiffItem;
use imbl::{OrdMap, OrdSet};

use super::index::{IndexKey, fingerprint};
use super::object::Object;
use super::selector::Selector;
use crate::api::Key;
use crate::json::FieldPath;

/// The objects of one kind.
#[derive(Clone, Default)]
pub struct Store {
    objects: OrdMap<KeyHash, Arc<Object>>,
    index: OrdSet<(IndexKey, KeyHash)>,
    indexed_fields: Arc<[FieldPath]>,
    bytes: usize,
    /// Whether the kind has namespaces, once that is known.
    pub(crate) namespaced: Option<bool>,
}

/// One object's step from one state to another.
#[derive(Clone, Debug)]
pub struct Change {
    /// Absent if the object is new.
    pub old: Option<Arc<Object>>,
    /// Absent if the object is gone.
    pub new: Option<Arc<Object>>,
}

impl Change {
    /// The new state and the old one, where they exist.
    pub fn states(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.new.iter().chain(&self.old)
    }
}

/// A key as hashes, which are trusted as an [`IndexKey`] is. Comparing names would cost a cache miss at each step of a search.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct KeyHash {
    namespace: u64,
    name: u64,
}

impl KeyHash {
    fn of(key: &Key) -> Self {
        Self { namespace: fingerprint(&key.namespace.as_deref()), name: fingerprint(&key.name) }
    }

    /// The first and the last hash of one namespace or, with none, of all.
    fn bounds(namespace: Option<&str>) -> [Self; 2] {
        let own = namespace.map(|_| fingerprint(&namespace));
        [u64::MIN, u64::MAX].map(|end| Self { namespace: own.unwrap_or(end), name: end })
    }
}

type KeyHashes<'a> = Box<dyn Iterator<Item = KeyHash> + 'a>;

impl Store {
    /// The object at this key.
    pub fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.objects.get(&KeyHash::of(key))
    }

    /// The same object, which shares the memory of its equal in this store if there is one.
    pub fn deduplicate(&self, object: Object) -> Object {
        self.get(object.key()).filter(|held| ***held == object).map_or(object, |held| Object::clone(held))
    }

    /// How many objects it holds, and their pruned size in bytes.
    pub fn size(&self) -> (usize, usize) {
        (self.objects.len(), self.bytes)
    }

    /// Adds or replaces an object.
    pub fn insert(&mut self, object: impl Into<Arc<Object>>) -> Change {
        let mut new = object.into();
        let hash = KeyHash::of(new.key());
        let old = self.objects.get(&hash).cloned();
        if let Some((old, new)) = old.as_ref().zip(Arc::get_mut(&mut new)) {
            new.key = old.key.clone();
        }
        self.objects.insert(hash, new.clone());
        self.reindex(hash, Change { old, new: Some(new) })
    }

    /// Removes an object, if it is there.
    pub fn remove(&mut self, key: &Key) -> Option<Change> {
        let hash = KeyHash::of(key);
        let old = self.objects.remove(&hash)?;
        Some(self.reindex(hash, Change { old: Some(old), new: None }))
    }

    fn reindex(&mut self, hash: KeyHash, change: Change) -> Change {
        let [before, after] = [&change.old, &change.new]
            .map(|state| state.as_ref().map(|object| object.filed_under(&self.indexed_fields)).unwrap_or_default());
        if let Some(old) = &change.old {
            self.bytes -= old.size();
            for index_key in before.iter().filter(|index_key| !after.contains(index_key)) {
                self.index.remove(&(*index_key, hash));
            }
        }
        if let Some(new) = &change.new {
            self.bytes += new.size();
            for index_key in after.iter().filter(|index_key| !before.contains(index_key)) {
                self.index.insert((*index_key, hash));
            }
        }
        change
    }

    /// The matching objects, ordered by key.
    pub fn select(&self, selector: &Selector) -> Vec<&Arc<Object>> {
        let namespace = selector.namespace.as_deref();
        let [first, last] = KeyHash::bounds(namespace);
        let filed_under =
            |index_key: &IndexKey| self.index.range((*index_key, first)..=(*index_key, last)).map(|entry| entry.1);
        let anchors = selector.anchors(&self.indexed_fields);
        let sources =
            anchors.map(|index_keys| Box::new(index_keys.iter().flat_map(filed_under)) as KeyHashes).collect();
        let mut found: Vec<_> = match shortest(sources) {
            Some(hashes) => hashes.iter().filter_map(|hash| self.objects.get(hash)).collect(),
            None => self.within(namespace).collect(),
        };
        found.retain(|object| selector.matches(object));
        found.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        found.dedup_by(|a, b| Arc::ptr_eq(a, b));
        found
    }

    /// The objects of one namespace or, with none, all of them, in no useful order.
    pub fn within<'s>(&'s self, namespace: Option<&str>) -> impl Iterator<Item = &'s Arc<Object>> + use<'s> {
        let [first, last] = KeyHash::bounds(namespace);
        self.objects.range(first..=last).map(|(_, object)| object)
    }

    /// Indexes these fields, and no others.
    pub(crate) fn set_indexes(&mut self, fields: &Arc<[FieldPath]>) {
        let earlier = std::mem::replace(&mut self.indexed_fields, fields.clone());
        let entries = |field| {
            let objects = self.objects.iter();
            objects.flat_map(move |(hash, object)| {
                object.field_keys(field).into_iter().map(|index_key| (index_key, *hash))
            })
        };
        for entry in earlier.iter().filter(|field| !fields.contains(field)).flat_map(entries) {
            self.index.remove(&entry);
        }
        self.index.extend(fields.iter().filter(|field| !earlier.contains(field)).flat_map(entries));
    }

    /// Takes over the objects of a later state of this store, and keeps its own indexes.
    pub(crate) fn catch_up(&mut self, later: &Store) {
        for change in later.changes_since(&self.clone()) {
            let Some(hash) = change.states().next().map(|object| KeyHash::of(object.key())) else { continue };
            self.reindex(hash, change);
        }
        (self.objects, self.namespaced) = (later.objects.clone(), later.namespaced);
    }

    /// Whether nothing has changed since one was cloned from the other.
    pub(crate) fn is_same(&self, other: &Store) -> bool {
        self.objects.ptr_eq(&other.objects) && self.indexed_fields == other.indexed_fields
    }

    /// The fields that queries can look up without a scan.
    pub fn indexed_fields(&self) -> &[FieldPath] {
        &self.indexed_fields
    }

    /// What changed since a snapshot of this store. Parts that both still share are not visited.
    pub(crate) fn changes_since<'a>(&'a self, earlier: &'a Store) -> impl Iterator<Item = Change> + 'a {
        earlier.objects.diff(&self.objects).map(|item| match item {
            DiffItem::Add(_, new) => Change { old: None, new: Some(new.clone()) },
            DiffItem::Update { old, new } => Change { old: Some(old.1.clone()), new: Some(new.1.clone()) },
            DiffItem::Remove(_, old) => Change { old: Some(old.clone()), new: None },
        })
    }
}

/// Walks the sources in step, so that the cost is that of the shortest.
fn shortest(mut sources: Vec<KeyHashes>) -> Option<Vec<KeyHash>> {
    let mut walked = vec![Vec::new(); sources.len()];
    for source in (0..sources.len()).cycle() {
        match sources[source].next() {
            Some(hash) => walked[source].push(hash),
            None => return Some(walked.swap_remove(source)),
        }
    }
    None
}
