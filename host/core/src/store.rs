//! The objects of one kind, with their index. A clone is a snapshot, and costs nothing.

use std::sync::Arc;

use imbl::ordmap::DiffItem;
use imbl::{OrdMap, OrdSet};

use crate::names::Key;
use crate::object::Object;
use crate::path::FieldPath;
use crate::selector::Selector;
use crate::term::Term;

const MAX_INDEXED_FIELDS: usize = 8;

/// The objects of one kind.
#[derive(Clone, Default)]
pub struct Store {
    objects: OrdMap<Arc<Key>, Arc<Object>>,
    index: OrdSet<(Term, Arc<Key>)>,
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

type Keys<'a> = Box<dyn Iterator<Item = &'a Arc<Key>> + 'a>;

impl Store {
    /// The object at this key.
    pub fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.objects.get(key)
    }

    /// How many objects it holds, and their trimmed size in bytes.
    pub fn size(&self) -> (usize, usize) {
        (self.objects.len(), self.bytes)
    }

    /// Adds or replaces an object.
    pub fn insert(&mut self, mut object: Object) -> Change {
        let old = self.get(object.key()).cloned();
        if let Some(old) = &old {
            object.key = old.key.clone();
        }
        let new = Arc::new(object);
        self.objects.insert(new.key.clone(), new.clone());
        self.reindex(Change { old, new: Some(new) })
    }

    /// Removes an object, if it is there.
    pub fn remove(&mut self, key: &Key) -> Option<Change> {
        let old = self.objects.remove(key)?;
        Some(self.reindex(Change { old: Some(old), new: None }))
    }

    fn reindex(&mut self, change: Change) -> Change {
        let [before, after] = [&change.old, &change.new]
            .map(|state| state.as_ref().map(|object| object.index_terms(&self.indexed_fields)).unwrap_or_default());
        if let Some(old) = &change.old {
            self.bytes -= old.size();
            for term in before.iter().filter(|term| !after.contains(term)) {
                self.index.remove(&(*term, old.key.clone()));
            }
        }
        if let Some(new) = &change.new {
            self.bytes += new.size();
            for term in after.iter().filter(|term| !before.contains(term)) {
                self.index.insert((*term, new.key.clone()));
            }
        }
        change
    }

    /// The matching objects, ordered by key.
    pub fn select(&self, selector: &Selector) -> Vec<&Arc<Object>> {
        let namespace = selector.namespace.as_deref();
        let mut sources: Vec<Keys> = Vec::new();
        for terms in selector.anchors(&self.indexed_fields) {
            let terms = terms.to_vec();
            sources.push(Box::new(terms.into_iter().flat_map(move |term| self.filed_under(term, namespace))));
        }
        let mut found: Vec<_> = match shortest(sources) {
            Some(keys) => keys.into_iter().filter_map(|key| self.get(key)).collect(),
            None => self.within(namespace).collect(),
        };
        found.retain(|object| selector.matches(object));
        found.sort_by(|a, b| a.key.cmp(&b.key));
        found.dedup_by(|a, b| Arc::ptr_eq(a, b));
        found
    }

    /// The objects of one namespace or, with none, all of them.
    pub fn within<'s>(&'s self, namespace: Option<&str>) -> impl Iterator<Item = &'s Arc<Object>> + use<'s> {
        let first = Arc::new(Key::new(namespace, ""));
        let objects = self.objects.range(first.clone()..).map(|(_, object)| object);
        objects.take_while(move |object| lies_with(&object.key, &first))
    }

    fn filed_under<'s>(&'s self, term: Term, namespace: Option<&str>) -> impl Iterator<Item = &'s Arc<Key>> + use<'s> {
        let first = Arc::new(Key::new(namespace, ""));
        let entries = self.index.range((term, first.clone())..);
        entries.take_while(move |entry| entry.0 == term && lies_with(&entry.1, &first)).map(|entry| &entry.1)
    }

    /// Builds the index that this query lacks, so that authors never have to ask for one.
    pub(crate) fn index_for(&mut self, selector: &Selector) {
        let Some(path) = selector.wanted_index() else { return };
        if self.indexed_fields.contains(path) || self.indexed_fields.len() >= MAX_INDEXED_FIELDS {
            return;
        }
        self.indexed_fields = self.indexed_fields.iter().chain([path]).cloned().collect();
        for object in self.objects.values() {
            for term in object.index_terms(std::slice::from_ref(path)) {
                self.index.insert((term, object.key.clone()));
            }
        }
    }

    pub(crate) fn indexed_fields(&self) -> &[FieldPath] {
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

fn lies_with(key: &Key, first: &Key) -> bool {
    first.namespace.is_none() || key.namespace == first.namespace
}

/// Walks the sources in step, so that the cost is that of the shortest.
fn shortest<'a>(mut sources: Vec<Keys<'a>>) -> Option<Vec<&'a Arc<Key>>> {
    let mut walked = vec![Vec::new(); sources.len()];
    for place in (0..sources.len()).cycle() {
        match sources[place].next() {
            Some(key) => walked[place].push(key),
            None => return Some(walked.swap_remove(place)),
        }
    }
    None
}
