//! The cache as one plugin's controllers see it.

use std::sync::Arc;

use crate::api::Key;
use crate::cache::{Cache, Object, Selector, Store, View};
use crate::reconcile::{ANY, ResolvedPlugin, Triggers, Views};

/// A running plugin's part of the cache.
#[derive(Clone, Copy)]
pub(crate) struct PluginCache<'a> {
    pub plugin: &'a Arc<ResolvedPlugin>,
    pub views: &'a Arc<Views>,
    pub cache: &'a Cache,
}

impl<'a> PluginCache<'a> {
    pub(super) fn store(self, view: usize) -> Option<&'a Store> {
        self.cache.store(&self.views[view].collection)
    }

    pub(super) fn takes(self, triggers: &Triggers, object: &Object) -> bool {
        triggers.takes(object, self.views, &|view| self.store(view))
    }

    /// The objects that the plugin can see in one view.
    pub(super) fn select(self, view: usize, selector: &Selector) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        let found = self.store(view).map(|store| store.select(selector)).unwrap_or_default();
        found.into_iter().filter(move |object| self.views[view].reaches(object.key()))
    }

    /// Whether this is a key of any kind whose object is gone. Running those would double the work of a cascade.
    pub(super) fn has_lost(self, target: Option<usize>, key: &Key) -> bool {
        let located = target.filter(|target| *target == ANY).and_then(|target| self.views.locate(target, key));
        located.is_some_and(|(view, key)| self.store(view).is_some_and(|store| store.get(&key).is_none()))
    }
}

/// The key of a target in this view.
pub(super) fn key_of(triggers: &Triggers, view: &View, object: &Object) -> Arc<Key> {
    match triggers.target {
        Some(ANY) => Arc::new(object.key().with_kind(view.kind())),
        _ => object.key.clone(),
    }
}
