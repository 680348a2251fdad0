//! What one reconcile can see, and the notes of what it looked at.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::plugin::ResolvedPlugin;
use super::subscription::Subscription;
use super::views::{ANY, Views};
use crate::api::{ControllerSpec, Inputs, Key, Kind, ObjectRef, Query, ReadError, WrongScope};
use crate::cache::{Object, Selector, Store, Tombstones, View};

/// Reads stay in the host as subscriptions, so their total size needs a bound of its own.
const MAX_READ_SIZE: usize = 200_000;

/// The unchanging input of one reconcile. It notes each read.
#[derive(Clone)]
pub struct Snapshot {
    /// The plugin that it is for.
    pub plugin: Arc<ResolvedPlugin>,
    pub(crate) controller: usize,
    pub(crate) key: Arc<Key>,
    pub(crate) views: Arc<Views>,
    /// One for each view.
    pub(crate) stores: Vec<Store>,
    pub(crate) tombstones: Tombstones,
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
    /// Milliseconds on a clock that is never set.
    pub monotonic_ms: u64,
    /// A secret: whatever the plugin generates follows from it.
    pub seed: [u8; 32],
}

impl Snapshot {
    pub(crate) fn new(
        plugin: Arc<ResolvedPlugin>,
        controller: usize,
        key: Arc<Key>,
        (views, stores): (Arc<Views>, Vec<Store>),
        clock_and_seed: ClockAndSeed,
    ) -> Self {
        let (memo, outcomes, reads, tombstones) = Default::default();
        Self { plugin, controller, key, views, stores, tombstones, clock_and_seed, memo, outcomes, reads, read_size: 0 }
    }

    /// The running controller, as the manifest describes it.
    pub fn controller_spec(&self) -> &ControllerSpec {
        &self.plugin.manifest.controllers[self.controller]
    }

    /// The resourceVersion of the target, if it exists.
    pub fn target_version(&self) -> Option<crate::cache::ResourceVersion> {
        self.target_object().map(|(_, object)| object.version())
    }

    /// The target's kind and state, if there is one.
    pub(crate) fn target_object(&self) -> Option<(&View, &Arc<Object>)> {
        let (view, key) = self.views.locate(self.plugin.controllers[self.controller].target?, &self.key)?;
        Some((&self.views[view], self.stores[view].get(&key)?))
    }

    /// Whether the controller has no more use for this key: its target is gone, or is not taken.
    pub fn is_unwanted(&self) -> bool {
        let triggers = &self.plugin.controllers[self.controller];
        match self.target_object() {
            Some((_, target)) => !triggers.takes(target, &self.views, &|view| self.stores.get(view)),
            None => triggers.target.is_some(),
        }
    }

    /// The object, if the plugin could have read it here.
    pub(crate) fn seen(&self, object: &ObjectRef) -> Option<&Arc<Object>> {
        let view = self.readable(&object.kind, object.key.namespace.as_deref()).ok()?;
        self.stores[view].get(&object.key)
    }

    /// The view that is declared for this kind, or for `*`, in this namespace.
    pub(crate) fn declared(&self, kind: &Kind, namespace: Option<&str>) -> Result<usize, ReadError> {
        let unknown = if self.views.has_wildcard() { ReadError::Unreadable } else { ReadError::Undeclared };
        let view = self.views.of(kind).ok_or_else(|| unknown(kind.clone()))?;
        match namespace {
            Some(_) if self.stores.get(view).is_some_and(|store| store.namespaced == Some(false)) => {
                Err(WrongScope::ClusterScoped(kind.clone()).into())
            }
            Some(name) if !self.views[view].scope.contains(namespace) => {
                Err(ReadError::NotGranted(kind.clone(), name.to_owned()))
            }
            _ => Ok(view),
        }
    }

    /// The view through which this one kind is read in this namespace, or why there is none.
    pub(crate) fn readable(&self, kind: &Kind, namespace: Option<&str>) -> Result<usize, ReadError> {
        match self.declared(kind, namespace)? {
            view if view != ANY && self.views.is_readable(view) => Ok(view),
            _ => Err(ReadError::Unreadable(kind.clone())),
        }
    }

    /// As [`Self::readable`], for a guest, whose key is woken when a kind that it could not read can be.
    fn open(&mut self, kind: &Kind, namespace: Option<&str>) -> Result<usize, ReadError> {
        let view = self.readable(kind, namespace);
        if let Err(ReadError::Unreadable(_)) = view {
            self.note(Subscription::failed(self.views.of(kind).unwrap_or(ANY)))?;
        }
        view
    }

    /// The objects that a query finds, each with its view, in the order of their keys.
    pub(super) fn matching(&self, view: usize, selector: &Selector) -> Vec<(usize, &Arc<Object>)> {
        let of_view = |view: usize| self.stores[view].select(selector).into_iter().map(move |object| (view, object));
        let mut found: Vec<_> = self.views.readable(view).flat_map(of_view).collect();
        found.retain(|(view, object)| self.views[*view].reaches(object.key()));
        if view == ANY {
            let kind = |view: usize| (&self.views[view].kind().kind, &self.views[view].kind().api_version);
            found.sort_by_key(|&(view, object)| (object.key(), kind(view)));
        }
        found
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
        object.view(self.views[view].kind(), &self.views[view].field_set)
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
        self.target_object().map(|(view, object)| object.view(view.kind(), &view.field_set))
    }

    fn get(&mut self, ObjectRef { kind, key }: ObjectRef) -> Result<Option<String>, ReadError> {
        let view = self.open(&kind, key.namespace.as_deref())?;
        if key.namespace.is_none() && self.stores[view].namespaced == Some(true) {
            return Err(WrongScope::Namespaced(kind, key.name).into());
        }
        let json = self.stores[view].get(&key).map(|object| self.show(view, object));
        self.note(Subscription::Object(view, key))?;
        Ok(json)
    }

    fn select(&mut self, kind: Kind, query: Query) -> Result<Vec<String>, ReadError> {
        let namespace = query.namespace.as_deref();
        let view = if kind.is_wildcard() { self.declared(&kind, namespace)? } else { self.open(&kind, namespace)? };
        let selector = Selector::new(query.namespace, &query.labels, &query.fields, &self.views[view].field_set)?;
        let found = self.matching(view, &selector).into_iter().map(|(view, object)| self.show(view, object)).collect();
        self.note(Subscription::Query(view, selector))?;
        Ok(found)
    }

    fn now_ms(&self) -> u64 {
        self.clock_and_seed.now_ms
    }

    fn monotonic_ms(&self) -> u64 {
        self.clock_and_seed.monotonic_ms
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
