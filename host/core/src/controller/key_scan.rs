//! Finds the keys that a controller has to run, when it starts or when a kind has become readable.

use std::sync::Arc;

use super::plugin_cache::{PluginCache, key_of};
use crate::api::Key;
use crate::cache::{Object, Selector, Store};
use crate::reconcile::{ResolvedPlugin, Views};

/// A search for keys, with its own snapshot of the cache.
#[derive(Clone)]
pub(crate) struct KeyScan {
    pub plugin: Arc<ResolvedPlugin>,
    /// Its controller has the same for as long as it wants the keys.
    pub(super) ticket: Arc<()>,
    controller: usize,
    views: Arc<Views>,
    stores: Vec<Store>,
    /// The views whose objects are targets.
    targets: Vec<usize>,
    /// The places of the `wake_by` triggers whose objects stand for keys.
    triggers: Vec<usize>,
}

impl KeyScan {
    /// A search among these views, unless none of them concerns the controller.
    pub(super) fn new(
        seen: PluginCache,
        controller: usize,
        ticket: &Arc<()>,
        among: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        let PluginCache { plugin, views, cache } = seen;
        let target = plugin.controllers[controller].target?;
        let targets = Vec::from_iter(views.readable(target).filter(|view| among(*view)));
        let triggers = plugin.controllers[controller].wake_by.iter().enumerate();
        let triggers = triggers.filter(|(_, it)| (among(it.view) || among(target)) && views.is_readable(it.view));
        let triggers = Vec::from_iter(triggers.map(|(place, _)| place));
        (targets.len() + triggers.len() > 0).then(|| Self {
            plugin: plugin.clone(),
            ticket: ticket.clone(),
            controller,
            views: views.clone(),
            stores: cache.stores(views.all()),
            targets,
            triggers,
        })
    }

    /// How many objects it may have to look at.
    pub fn size(&self) -> usize {
        let wake_by = &self.plugin.controllers[self.controller].wake_by;
        let views = self.targets.iter().copied().chain(self.triggers.iter().map(|place| wake_by[*place].view));
        views.map(|view| self.stores[view].size().0).sum()
    }

    /// The targets that the controller takes, and then the keys that leftovers stand for.
    pub fn run(&self) -> Vec<Arc<Key>> {
        let (triggers, mut keys) = (&self.plugin.controllers[self.controller], Vec::new());
        let Some(target) = triggers.target else { return keys };
        for &view in &self.targets {
            let is_taken = |object: &&Arc<Object>| triggers.takes(object, &self.views, &|view| self.stores.get(view));
            let taken = self.select(view, &triggers.filter).filter(is_taken);
            keys.extend(taken.map(|object| key_of(triggers, &self.views[view], object)));
        }
        let namespaced = self.stores.get(target).is_some_and(|targets| targets.namespaced == Some(true));
        for trigger in self.triggers.iter().map(|place| &triggers.wake_by[*place]) {
            let objects = self.select(trigger.view, &trigger.filter);
            keys.extend(objects.filter_map(|it| trigger.key_for(it, &self.views[target], namespaced)).map(Arc::new));
        }
        keys
    }

    fn select(&self, view: usize, selector: &Selector) -> impl Iterator<Item = &Arc<Object>> {
        self.stores[view].select(selector).into_iter().filter(move |object| self.views[view].reaches(object.key()))
    }
}
