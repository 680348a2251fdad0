//! Which of a controller's keys an event concerns.

use std::sync::Arc;

use super::key_scan::KeyScan;
use super::keys::Controller;
use super::plugin_cache::{PluginCache, key_of};
use super::subscriptions::IndexedChange;
use crate::api::Key;
use crate::cache::{LARGE_STORE, Object, Selector};
use crate::reconcile::{ANY, Triggers};

/// A view that became readable, or ceased to be.
pub(crate) struct ViewChange {
    pub view: usize,
    /// Whether it had been readable before, so that its objects may have gone unnoticed since.
    pub was_readable: bool,
}

impl Controller {
    fn triggers<'a>(&self, seen: PluginCache<'a>) -> Option<&'a Triggers> {
        self.index.map(|index| &seen.plugin.controllers[index])
    }

    /// Queues every key anew: those known, those in the cache, and those that leftovers stand for. Returns what
    /// is left to do.
    pub(crate) fn start(&mut self, seen: PluginCache) -> Option<KeyScan> {
        let triggers = self.triggers(seen)?;
        (self.subscriptions, self.scans) = Default::default();
        let Some(target) = triggers.target else {
            self.queue.add_to_backlog(&Arc::new(Key::new(None, &self.name)));
            return None;
        };
        let (known, unreadable): (Vec<_>, Vec<_>) =
            self.queue.keys().cloned().partition(|key| seen.views.locate(target, key).is_some());
        unreadable.iter().for_each(|key| self.discard(key));
        let scan = self.scan(seen, |_| true);
        known.iter().for_each(|key| self.queue.add_to_backlog(key));
        scan
    }

    /// Queues the keys of the objects in these views, or returns the scan if there are many.
    fn scan(&mut self, seen: PluginCache, among: impl Fn(usize) -> bool) -> Option<KeyScan> {
        let scan = KeyScan::new(seen, self.index?, &self.scans, among)?;
        if scan.size() >= LARGE_STORE {
            return Some(scan);
        }
        scan.run().iter().for_each(|key| self.queue.add_to_backlog(key));
        None
    }

    /// Whether it wants the keys of this scan.
    pub(crate) fn awaits(&self, scan: &KeyScan) -> bool {
        Arc::ptr_eq(&self.scans, &scan.ticket)
    }

    /// Whether some key may not have had its first reconcile.
    pub(crate) fn has_backlog(&self) -> bool {
        self.queue.has_backlog() || Arc::strong_count(&self.scans) > 1
    }

    /// Queues the keys that read, or tried to read, these optional views, and the keys of the objects in them.
    pub(crate) fn follow(&mut self, seen: PluginCache, changes: &[ViewChange]) -> Option<KeyScan> {
        let triggers = self.triggers(seen).filter(|_| !changes.is_empty())?;
        let has_changed = |index: usize| changes.iter().any(|change| seen.views.stands_for(index, change.view));
        // An owner may have gone while its kind was not watched, and its dependents can be of any kind.
        let is_in_doubt = triggers.dangling_owners && changes.iter().any(|change| change.was_readable);
        let scan = self.scan(seen, |view| is_in_doubt || has_changed(view));
        let mut keys = Vec::from_iter(self.subscriptions.readers_of(has_changed).cloned());
        if let Some(target) = triggers.target.filter(|target| has_changed(*target)) {
            // Those that can no longer be read are dropped as they come up, and the others may have missed a change.
            let is_concerned =
                |key: &&Arc<Key>| seen.views.locate(target, key).is_none_or(|(view, _)| has_changed(view));
            keys.extend(self.queue.keys().filter(is_concerned).cloned());
        }
        keys.iter().for_each(|key| self.queue.add_to_backlog(key));
        scan
    }

    /// The keys that a change in this view concerns, if the plugin can see a difference.
    pub(crate) fn concerned(&self, seen: PluginCache, view: usize, indexed: &IndexedChange) -> Vec<Arc<Key>> {
        let Some(triggers) = self.triggers(seen) else { return Vec::new() };
        let (mut keys, change) = (self.subscriptions.readers(view, indexed), indexed.change);
        if seen.views.stands_for(ANY, view) {
            keys.extend(self.subscriptions.readers(ANY, indexed));
        }
        let Some((target, object)) = triggers.target.zip(change.states().next()) else { return keys };
        if seen.views.stands_for(target, view) {
            let key = key_of(triggers, &seen.views[view], object);
            // A key with a record has run for some other reason, and may have read its target.
            let is_wanted = self.queue.knows(&key) || change.states().any(|state| seen.takes(triggers, state));
            keys.extend(is_wanted.then_some(key));
        }
        for trigger in triggers.wake_by.iter().filter(|trigger| trigger.view == view && !trigger.at_start_only) {
            let namespaced = seen.store(target).is_some_and(|targets| targets.namespaced == Some(true));
            let key_for = |state: &Arc<Object>| trigger.key_for(state, &seen.views[target], namespaced);
            keys.extend(change.states().filter_map(key_for).map(Arc::new));
        }
        keys
    }

    /// Whether it takes the targets that an owner leaves dangling.
    pub(crate) fn follows_owners(&self, seen: PluginCache) -> bool {
        self.triggers(seen).is_some_and(|triggers| triggers.dangling_owners)
    }

    /// The keys of the targets that name this owner.
    pub(crate) fn dependents(&self, seen: PluginCache, owner: &Object) -> Vec<Arc<Key>> {
        let Some((triggers, Some(target))) = self.triggers(seen).map(|triggers| (triggers, triggers.target)) else {
            return Vec::new();
        };
        let owned = Selector::owned_by(owner);
        let of_view = |view: usize| {
            let taken = seen.select(view, &owned).filter(|object| triggers.filter.matches(object));
            taken.map(move |object| key_of(triggers, &seen.views[view], object))
        };
        seen.views.readable(target).flat_map(of_view).collect()
    }
}
