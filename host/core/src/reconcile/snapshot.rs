//! What one reconcile can see, and the notes of what it looked at.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::plugin::ResolvedPlugin;
use super::subscription::Subscription;
use crate::api::{ControllerSpec, Inputs, Key, Kind, ObjectRef, Query, ReadError, WrongScope};
use crate::cache::{Object, Selector, Store, View};

/// Reads stay in the host as subscriptions, so their total size needs a bound of its own.
const MAX_READ_SIZE: usize = 200_000;

/// The unchanging input of one reconcile. It notes each read.
#[derive(Clone)]
pub struct Snapshot {
    /// The plugin that it is for.
    pub plugin: Arc<ResolvedPlugin>,
    pub(crate) controller: usize,
    pub(crate) key: Arc<Key>,
    /// One for each of the plugin's views.
    pub(crate) stores: Vec<Store>,
    pub(crate) clock_and_seed: ClockAndSeed,
    pub(crate) memo: Vec<u8>,
    pub(crate) outcomes: Vec<String>,
    pub(crate) reads: BTreeSet<Subscription>,
    pub(crate) read_size: usize,
}

/// The time and the randomness of one reconcile.
#[derive(Clone, Copy)]
pub struct ClockAndSeed {
    /// Milliseconds since the Unix epoch.
    pub now_ms: u64,
    /// A secret: whatever the plugin generates follows from it.
    pub seed: [u8; 32],
}

impl Snapshot {
    pub(crate) fn new(
        plugin: Arc<ResolvedPlugin>,
        controller: usize,
        key: Arc<Key>,
        stores: Vec<Store>,
        clock_and_seed: ClockAndSeed,
    ) -> Self {
        let (memo, outcomes, reads) = Default::default();
        Self { plugin, controller, key, stores, clock_and_seed, memo, outcomes, reads, read_size: 0 }
    }

    /// The running controller, as the manifest describes it.
    pub fn controller_spec(&self) -> &ControllerSpec {
        &self.plugin.manifest.controllers[self.controller]
    }

    /// The target's kind and state, if there is one.
    pub(crate) fn target_object(&self) -> Option<(&View, &Arc<Object>)> {
        let view = self.plugin.controllers[self.controller].target?;
        Some(&self.plugin.views[view]).filter(|view| view.reaches(&self.key)).zip(self.stores[view].get(&self.key))
    }

    /// The object, if the plugin could have read it here.
    pub(crate) fn seen(&self, object: &ObjectRef) -> Option<&Arc<Object>> {
        let view = self.readable(&object.kind, object.key.namespace.as_deref()).ok()?;
        self.stores[view].get(&object.key)
    }

    /// The view through which this kind is read in this namespace, or why there is none.
    pub(crate) fn readable(&self, kind: &Kind, namespace: Option<&str>) -> Result<usize, ReadError> {
        let view = self.plugin.view_of(kind);
        let view = view.ok_or_else(|| ReadError::Undeclared(kind.clone()))?;
        match namespace {
            Some(_) if self.stores[view].namespaced == Some(false) => {
                Err(WrongScope::ClusterScoped(kind.clone()).into())
            }
            Some(name) if !self.plugin.views[view].scope.contains(namespace) => {
                Err(ReadError::NotGranted(kind.clone(), name.to_owned()))
            }
            _ => Ok(view),
        }
    }

    pub(crate) fn note(&mut self, read: Subscription) -> Result<(), ReadError> {
        let (namespace, size) = match &read {
            Subscription::Object(_, key) => (&key.namespace, key.name.len() / 64),
            Subscription::Query(_, selector) => (&selector.namespace, selector.size()),
        };
        let size = 1 + size + namespace.as_ref().map_or(0, |name| name.len() / 64);
        if self.read_size + size > MAX_READ_SIZE {
            return Err(ReadError::TooMany(MAX_READ_SIZE));
        }
        if self.reads.insert(read) {
            self.read_size += size;
        }
        Ok(())
    }

    fn show(&self, view: usize, object: &Object) -> String {
        let view = &self.plugin.views[view];
        object.view(&view.kind, &view.field_set)
    }
}

impl Inputs for Snapshot {
    fn controller(&self) -> &str {
        &self.controller_spec().name
    }

    fn key(&self) -> &Key {
        &self.key
    }

    fn target(&mut self) -> Option<String> {
        self.target_object().map(|(view, object)| object.view(&view.kind, &view.field_set))
    }

    fn get(&mut self, ObjectRef { kind, key }: ObjectRef) -> Result<Option<String>, ReadError> {
        let view = self.readable(&kind, key.namespace.as_deref())?;
        if key.namespace.is_none() && self.stores[view].namespaced == Some(true) {
            return Err(WrongScope::Namespaced(kind, key.name).into());
        }
        let json = self.stores[view].get(&key).map(|object| self.show(view, object));
        self.note(Subscription::Object(view, key))?;
        Ok(json)
    }

    fn select(&mut self, kind: Kind, query: Query) -> Result<Vec<String>, ReadError> {
        let view = self.readable(&kind, query.namespace.as_deref())?;
        let seen = &self.plugin.views[view];
        let selector = Selector::new(query.namespace, &query.labels, &query.fields, &seen.field_set)?;
        let found = self.stores[view].select(&selector).into_iter().filter(|object| seen.reaches(object.key()));
        let found = found.map(|object| self.show(view, object)).collect();
        self.note(Subscription::Query(view, selector))?;
        Ok(found)
    }

    fn now_ms(&self) -> u64 {
        self.clock_and_seed.now_ms
    }

    fn seed(&self) -> [u8; 32] {
        self.clock_and_seed.seed
    }

    fn config(&self) -> &str {
        &self.plugin.config
    }

    fn memo(&self) -> &[u8] {
        &self.memo
    }

    fn outcomes(&self) -> Vec<String> {
        self.outcomes.clone()
    }
}
