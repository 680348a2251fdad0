//! What one reconcile can see, and the notes of what it looked at.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::contract::{Contract, View};
use crate::inputs::Inputs;
use crate::manifest::Controller;
use crate::names::{Key, Kind, ObjectRef};
use crate::object::Object;
use crate::query::Query;
use crate::selector::Selector;
use crate::store::Store;

/// Reads stay in the host as subscriptions, so their total size needs a bound of its own.
const MAX_READ_SIZE: usize = 200_000;

/// The unchanging input of one reconcile. It notes each read.
#[derive(Clone)]
pub struct Snapshot {
    /// The terms on which the plugin runs.
    pub contract: Arc<Contract>,
    pub(crate) controller: usize,
    pub(crate) key: Arc<Key>,
    /// One for each of the contract's views.
    pub(crate) stores: Vec<Store>,
    pub(crate) moment: Moment,
    pub(crate) memo: Vec<u8>,
    pub(crate) outcomes: Vec<String>,
    pub(crate) reads: BTreeSet<Read>,
    pub(crate) read_size: usize,
}

/// The time and the randomness of one reconcile.
#[derive(Clone, Copy)]
pub struct Moment {
    /// Milliseconds since the Unix epoch.
    pub now_ms: u64,
    /// A secret: whatever the plugin generates follows from it.
    pub seed: [u8; 32],
}

/// One question put to the cache. The number is a place in [`Contract::views`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Read {
    Object(usize, Key),
    Query(usize, Selector),
}

impl Read {
    pub fn view(&self) -> usize {
        let (Read::Object(view, _) | Read::Query(view, _)) = self;
        *view
    }

    pub fn includes(&self, view: usize, object: &Object) -> bool {
        self.view() == view
            && match self {
                Read::Object(_, key) => key == object.key(),
                Read::Query(_, selector) => selector.matches(object),
            }
    }
}

impl Snapshot {
    pub(crate) fn new(
        contract: Arc<Contract>,
        controller: usize,
        key: Arc<Key>,
        stores: Vec<Store>,
        moment: Moment,
    ) -> Self {
        let (memo, outcomes, reads) = Default::default();
        Self { contract, controller, key, stores, moment, memo, outcomes, reads, read_size: 0 }
    }

    /// The running controller, as the manifest describes it.
    pub fn manifest_entry(&self) -> &Controller {
        &self.contract.manifest.controllers[self.controller]
    }

    /// The target's kind and state, if there is one.
    pub(crate) fn target_object(&self) -> Option<(&View, &Arc<Object>)> {
        let view = self.contract.controllers[self.controller].target?;
        Some(&self.contract.views[view]).filter(|view| view.reaches(&self.key)).zip(self.stores[view].get(&self.key))
    }

    /// The object, if the plugin could have read it here.
    pub(crate) fn seen(&self, object: &ObjectRef) -> Option<&Arc<Object>> {
        let view = self.readable(&object.kind, object.key.namespace.as_deref()).ok()?;
        self.stores[view].get(&object.key)
    }

    /// The view through which this kind is read in this namespace, or why there is none.
    pub(crate) fn readable(&self, kind: &Kind, namespace: Option<&str>) -> Result<usize, String> {
        let view = self.contract.view_of(kind);
        let view = view.ok_or_else(|| format!("the manifest does not declare {kind}; add it to `reads`"))?;
        match namespace {
            Some(_) if self.stores[view].namespaced == Some(false) => {
                Err(format!("{kind} is cluster-scoped; leave the namespace out"))
            }
            Some(name) if !self.contract.views[view].scope.contains(namespace) => {
                Err(format!("the grant does not give watch on {kind} in the namespace {name:?}"))
            }
            _ => Ok(view),
        }
    }

    pub(crate) fn note(&mut self, read: Read) -> Result<(), String> {
        let (namespace, size) = match &read {
            Read::Object(_, key) => (&key.namespace, key.name.len() / 64),
            Read::Query(_, selector) => (&selector.namespace, selector.size()),
        };
        let size = 1 + size + namespace.as_ref().map_or(0, |name| name.len() / 64);
        if self.read_size + size > MAX_READ_SIZE {
            return Err(format!("the reads of one reconcile may hold {MAX_READ_SIZE} names and values in all"));
        }
        if self.reads.insert(read) {
            self.read_size += size;
        }
        Ok(())
    }

    fn show(&self, view: usize, object: &Object) -> String {
        let view = &self.contract.views[view];
        object.view(&view.kind, &view.projection)
    }
}

impl Inputs for Snapshot {
    fn controller(&self) -> &str {
        &self.manifest_entry().name
    }

    fn key(&self) -> &Key {
        &self.key
    }

    fn target(&mut self) -> Option<String> {
        self.target_object().map(|(view, object)| object.view(&view.kind, &view.projection))
    }

    fn get(&mut self, ObjectRef { kind, key }: ObjectRef) -> Result<Option<String>, String> {
        let view = self.readable(&kind, key.namespace.as_deref())?;
        if key.namespace.is_none() && self.stores[view].namespaced == Some(true) {
            return Err(format!("{kind} has namespaces; say which one holds {:?}", key.name));
        }
        let json = self.stores[view].get(&key).map(|object| self.show(view, object));
        self.note(Read::Object(view, key))?;
        Ok(json)
    }

    fn select(&mut self, kind: Kind, query: Query) -> Result<Vec<String>, String> {
        let view = self.readable(&kind, query.namespace.as_deref())?;
        let seen = &self.contract.views[view];
        let selector = Selector::new(query.namespace, &query.labels, &query.fields, &seen.projection)?;
        let found = self.stores[view].select(&selector).into_iter().filter(|object| seen.reaches(object.key()));
        let found = found.map(|object| self.show(view, object)).collect();
        self.note(Read::Query(view, selector))?;
        Ok(found)
    }

    fn now_ms(&self) -> u64 {
        self.moment.now_ms
    }

    fn seed(&self) -> [u8; 32] {
        self.moment.seed
    }

    fn config(&self) -> &str {
        &self.contract.config
    }

    fn memo(&self) -> &[u8] {
        &self.memo
    }

    fn outcomes(&self) -> Vec<String> {
        self.outcomes.clone()
    }
}
