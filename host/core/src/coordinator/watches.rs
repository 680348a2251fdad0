//! What is to be cached, and what the watches' events mean for the keys.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::{Coordinator, Installed, PluginEntry};
use crate::api::Kind;
use crate::cache::{WatchEvent, WatchId, WatchState};
use crate::controller::AwaitedWrites;
use crate::execute::RELIST_AFTER;
use crate::json::{FieldPath, FieldSet};
use crate::reconcile::ResolvedPlugin;

/// What is to be cached of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Demand {
    /// The fields of all plugins together.
    pub field_set: Arc<FieldSet>,
    /// The namespace of each watch; `None` for the cluster-wide one.
    pub watches: BTreeSet<Option<String>>,
    /// Whether some plugin reads every namespace. If none does, a cluster-wide watch only waits for its successors.
    pub is_cluster_wide: bool,
}

impl<P: Clone> Coordinator<P> {
    /// What is to be cached. It changes with the plugins, and when [`Coordinator::handle`] says so.
    pub fn demand(&self) -> HashMap<Kind, Demand> {
        // Whatever plugins see, a delete has to respect the finalizers that choose what becomes of dependents.
        let field_set = Arc::new(FieldSet::of([FieldPath::of_members(["metadata", "finalizers"])]));
        let least = Demand { field_set, watches: BTreeSet::new(), is_cluster_wide: false };
        let mut demand: HashMap<Kind, Demand> = HashMap::new();
        let plugins =
            self.plugins.values().flat_map(|entry| entry.current.iter().map(|v| &v.plugin).chain(&entry.staged));
        for view in plugins.flat_map(|plugin| &plugin.views) {
            let joint = demand.entry(view.kind.clone()).or_insert_with(|| least.clone());
            if !joint.field_set.covers(&view.field_set) {
                joint.field_set = Arc::new(joint.field_set.union(&view.field_set));
            }
            let namespaced = self.cache.store(&view.kind).is_none_or(|store| store.namespaced != Some(false));
            joint.watches.extend(view.scope.parts(namespaced));
        }
        for (kind, joint) in &mut demand {
            joint.is_cluster_wide = joint.watches.contains(&None);
            joint.watches = self.cache.needed_watches(kind, std::mem::take(&mut joint.watches));
        }
        demand
    }

    /// Why some kind that this plugin reads cannot be read, if that is so.
    pub fn unreadable(&self, plugin: &ResolvedPlugin) -> Option<&str> {
        plugin.views.iter().flat_map(|view| self.cache.watches_for(view)).flatten().find_map(WatchState::problem)
    }

    /// Registers a list-and-watch loop.
    pub fn open_watch(&mut self, kind: &Kind, namespaced: bool, namespace: Option<String>, now: Instant) -> WatchId {
        let id = self.cache.open(kind, namespaced, namespace);
        self.advance(now);
        id
    }

    /// Ends a watch and frees its objects.
    pub fn close_watch(&mut self, id: &WatchId, now: Instant) {
        self.cache.close(id);
        self.advance(now);
    }

    /// Takes in a watch's events, in order, and wakes the keys that it concerns. Returns whether it was more than
    /// changes of objects, so that the demand, or which plugins run, may have changed.
    pub fn handle(&mut self, id: &WatchId, events: impl IntoIterator<Item = WatchEvent>, now: Instant) -> bool {
        let is_catching_up =
            |this: &Self| this.cache.watch(&id.kind, &id.namespace).is_some_and(WatchState::is_catching_up);
        let mut had_milestone = false;
        for event in events {
            let is_routine = matches!(event, WatchEvent::Applied(_) | WatchEvent::Deleted(_) | WatchEvent::Bookmark(_));
            let was_catching_up = is_catching_up(self);
            let changes = self.cache.handle(id, event, now);
            let Some(store) = self.cache.store(&id.kind) else { continue };
            for PluginEntry { current, controllers, .. } in self.plugins.values_mut() {
                let Some(Installed { plugin, running: true, .. }) = current else { continue };
                let Some(view) = plugin.view_of(&id.kind) else { continue };
                for change in &changes {
                    let mut noticed = None;
                    for controller in controllers.iter_mut() {
                        let keys = controller.concerned(plugin, &self.cache, view, change, store);
                        if !keys.is_empty() && *noticed.get_or_insert_with(|| plugin.views[view].notices(change)) {
                            keys.iter().for_each(|key| controller.wake(key, &id.kind, change, now));
                        }
                    }
                }
            }
            if !is_routine || (was_catching_up && !is_catching_up(self)) {
                had_milestone = true;
                self.advance(now);
            }
        }
        self.check_expectations(now);
        had_milestone
    }

    /// The earliest time after `now` at which a wait can become overdue.
    pub fn next_overdue(&self, now: Instant) -> Instant {
        let waiting = self
            .plugins
            .values()
            .flat_map(|entry| &entry.controllers)
            .flat_map(|controller| controller.waiting.values());
        waiting.map(|waiting| waiting.since + RELIST_AFTER).filter(|due| *due > now).min().unwrap_or(now + RELIST_AFTER)
    }

    /// The watches that must begin a list after this moment: a wait on them is overdue, a plugin needs a fresh start,
    /// or they have namespaces to take over.
    pub fn overdue_watches(&self, now: Instant) -> HashSet<WatchId> {
        let (mut overdue, mut kinds) = (Vec::new(), HashSet::new());
        let is_idle = |watch: &&WatchState| watch.listing_since().is_none();
        for entry in self.plugins.values() {
            let waiting = entry.controllers.iter().flat_map(|controller| controller.waiting.values());
            for AwaitedWrites { since, report, .. } in waiting.filter(|waiting| now >= waiting.since + RELIST_AFTER) {
                let open = report.expectations.iter().filter(|expected| !expected.is_satisfied(&self.cache, *since));
                let watches =
                    open.filter_map(|expected| self.cache.watch(&expected.object.kind, &expected.object.key.namespace));
                overdue.extend(watches.filter(is_idle));
            }
            if let Some(Installed { plugin, listed_after: Some(time), running: false, .. }) = &entry.current {
                let needed = plugin.views.iter().flat_map(|view| self.cache.watches_for(view)).flatten();
                overdue.extend(
                    needed.filter(|watch| watch.listing_since().or(watch.listed_at).is_some_and(|t| t <= *time)),
                );
            }
            let plugins = entry.current.iter().map(|version| &version.plugin).chain(&entry.staged);
            kinds.extend(plugins.flat_map(|plugin| &plugin.views).map(|view| &view.kind));
        }
        for watches in kinds.into_iter().map(|kind| self.cache.watches(kind)) {
            let is_shared = watches.clone().any(|watch| watch.id.namespace.is_some() && watch.has_listed());
            let can_take_over = |watch: &WatchState| is_shared && watch.id.namespace.is_none() && watch.is_healthy();
            overdue.extend(watches.filter(is_idle).filter(|watch| !watch.has_listed() || can_take_over(watch)));
        }
        overdue.into_iter().map(|watch| watch.id.clone()).collect()
    }
}
