//! What is to be cached, and what the watches' events mean for the keys.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::{Coordinator, Installed, OPTIONAL_PATIENCE, PluginEntry, Scan};
use crate::api::Discovery;
use crate::cache::{Change, Collection, Object, View, WatchEvent, WatchId, WatchState};
use crate::controller::{AwaitedWrites, IndexedChange, PluginCache};
use crate::execute::RELIST_AFTER;
use crate::json::{FieldPath, FieldSet};
use crate::reconcile::{ResolvedPlugin, departing};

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
    pub fn demand(&self) -> HashMap<Collection, Demand> {
        // Whatever plugins see, a delete has to respect the finalizers that choose what becomes of dependents.
        let field_set = Arc::new(FieldSet::only([FieldPath::of_members(["metadata", "finalizers"])]));
        let least = Demand { field_set, watches: BTreeSet::new(), is_cluster_wide: false };
        let mut demand: HashMap<Collection, Demand> = HashMap::new();
        for view in self.watched() {
            let joint = demand.entry(view.collection.clone()).or_insert_with(|| least.clone());
            if view.field_set.covers(&joint.field_set) {
                joint.field_set = view.field_set.clone();
            } else if !joint.field_set.covers(&view.field_set) {
                joint.field_set = Arc::new(joint.field_set.union(&view.field_set));
            }
            let namespaced = self.cache.store(&view.collection).is_none_or(|store| store.namespaced != Some(false));
            joint.watches.extend(view.scope.parts(namespaced));
        }
        for (collection, joint) in &mut demand {
            joint.is_cluster_wide = joint.watches.contains(&None);
            joint.watches = self.cache.needed_watches(collection, std::mem::take(&mut joint.watches));
        }
        demand
    }

    fn watched(&self) -> impl Iterator<Item = &View> {
        let views = self.plugins.values().flat_map(PluginEntry::versions).flat_map(|version| version.views.served());
        views.map(|(_, view)| view).filter(|view| !view.kind().is_discovery())
    }

    /// Whether some plugin needs [`Coordinator::discover`].
    pub fn needs_discovery(&self) -> bool {
        self.plugins.values().flat_map(PluginEntry::versions).any(|version| version.plugin.needs_discovery())
    }

    /// Takes in what the API server serves now or, with none, that the host has stopped following that. Returns
    /// whether that is news.
    pub fn discover(&mut self, discovery: Option<Arc<Discovery>>, now: Instant) -> bool {
        if self.discovery == discovery {
            return false;
        }
        self.discovery = discovery.clone();
        for (kind, objects) in discovery.as_deref().unwrap_or(&Discovery::default()).objects() {
            let collection = Collection::from(kind);
            let open = self.cache.watch(&collection, None).map(|watch| watch.id.clone());
            let id = open.unwrap_or_else(|| self.cache.open(&collection, false, None));
            if discovery.is_none() {
                self.close_watch(&id, now);
                continue;
            }
            let whole = FieldSet::whole();
            let objects = objects.iter().filter_map(|object| Object::parse(&object.to_string(), &whole).ok()).collect();
            self.cache.handle(&id, WatchEvent::Listing(whole.into()), now);
            let changes = self.cache.handle(&id, WatchEvent::Listed(objects, 0), now);
            self.wake(&collection, &changes, now);
        }
        let Some(discovery) = discovery else { return true };
        for PluginEntry { current, staged, controllers } in self.plugins.values_mut() {
            staged.iter_mut().for_each(|version| drop(version.follow(&discovery)));
            let Some(Installed { version, running, .. }) = current else { continue };
            let changes = version.follow(&discovery);
            let seen = PluginCache { plugin: &version.plugin, views: &version.views, cache: &self.cache };
            let scans = controllers.iter_mut().filter(|_| *running).filter_map(|it| it.follow(seen, &changes));
            self.scans.extend(scans.map(Scan::of_keys));
        }
        self.advance(None, now);
        true
    }

    /// Starts the plugins that have waited long enough for their optional kinds. Returns whether there were any.
    pub fn end_patience(&mut self, now: Instant) -> bool {
        let is_due =
            |it: &Installed<P>| !it.running && it.version.views.has_required() && now >= it.since + OPTIONAL_PATIENCE;
        let any = self.plugins.values().flat_map(|entry| &entry.current).any(is_due);
        any.then(|| self.advance(None, now)).is_some()
    }

    /// Why some kind that this plugin cannot run without is unreadable, if that is so.
    pub fn unreadable(&self, plugin: &ResolvedPlugin) -> Option<&str> {
        let required = plugin.views.iter().filter(|view| !view.is_optional);
        required.flat_map(|view| self.cache.watches_for(view)).flatten().find_map(WatchState::problem)
    }

    /// Registers a list-and-watch loop.
    pub fn open_watch(
        &mut self,
        collection: &Collection,
        namespaced: bool,
        namespace: Option<String>,
        now: Instant,
    ) -> WatchId {
        let id = self.cache.open(collection, namespaced, namespace);
        self.advance(Some(collection), now);
        id
    }

    /// Ends a watch and frees its objects.
    pub fn close_watch(&mut self, id: &WatchId, now: Instant) {
        self.cache.close(id);
        self.advance(Some(&id.collection), now);
    }

    /// Takes in a watch's events, in order, and wakes the keys that it concerns. Returns whether it was more than
    /// changes of objects, so that the demand, or which plugins run, may have changed.
    pub fn handle(&mut self, id: &WatchId, events: impl IntoIterator<Item = WatchEvent>, now: Instant) -> bool {
        let is_catching_up = |this: &Self| {
            this.cache.watch(&id.collection, id.namespace.as_deref()).is_some_and(WatchState::is_catching_up)
        };
        let mut had_milestone = false;
        for event in events {
            let is_routine = matches!(event, WatchEvent::Applied(_) | WatchEvent::Deleted(_) | WatchEvent::Bookmark(_));
            let was_catching_up = is_catching_up(self);
            let changes = self.cache.handle(id, event, now);
            self.wake(&id.collection, &changes, now);
            if !is_routine || (was_catching_up && !is_catching_up(self)) {
                had_milestone = true;
                self.advance(Some(&id.collection), now);
            }
        }
        self.check_expectations(now);
        had_milestone
    }

    pub(super) fn wake(&mut self, collection: &Collection, changes: &[Change], now: Instant) {
        let fields = self.cache.all_indexes(collection);
        let changes = Vec::from_iter(changes.iter().map(|change| IndexedChange::new(change, fields)));
        for PluginEntry { current, controllers, .. } in self.plugins.values_mut() {
            let Some(Installed { version, running: true, .. }) = current else { continue };
            let seen = PluginCache { plugin: &version.plugin, views: &version.views, cache: &self.cache };
            let views = seen.views.of_collection(collection).filter(|view| seen.views.is_readable(*view));
            for (view, indexed) in views.flat_map(|view| changes.iter().map(move |indexed| (view, indexed))) {
                let change = indexed.change;
                let is_noticed = LazyCell::new(|| seen.views[view].notices(change));
                for controller in controllers.iter_mut() {
                    // Looking for owners is dearer than comparing the object's states, and the other tests are cheaper.
                    let follows_owners = controller.follows_owners(seen);
                    if follows_owners && !*is_noticed {
                        continue;
                    }
                    let mut keys = controller.concerned(seen, view, indexed);
                    if let Some((owner, is_gone)) = follows_owners.then(|| departing(change)).flatten() {
                        let dependents = controller.dependents(seen, owner);
                        // An object that leaves a selector seems deleted too.
                        if is_gone && !dependents.is_empty() && collection.selector.is_none() {
                            self.tombstones.add(&collection.kind, owner.key(), &owner.uid());
                        }
                        keys.extend(dependents);
                    }
                    if !keys.is_empty() && *is_noticed {
                        keys.iter().for_each(|key| controller.wake(key, &collection.kind, change, now));
                    }
                }
            }
        }
    }

    /// The earliest time after `now` at which a wait, for a write or for optional kinds, can become overdue.
    pub fn next_overdue(&self, now: Instant) -> Instant {
        let waiting = self
            .plugins
            .values()
            .flat_map(|entry| &entry.controllers)
            .flat_map(|controller| controller.waiting.values());
        let starting = self.plugins.values().flat_map(|entry| &entry.current).map(|it| it.since + OPTIONAL_PATIENCE);
        let due = waiting.map(|waiting| waiting.since + RELIST_AFTER).chain(starting);
        due.filter(|due| *due > now).fold(now + RELIST_AFTER, Instant::min)
    }

    /// The watches that must begin a list after this moment: a wait on them is overdue, a plugin needs a fresh start,
    /// or they have namespaces to take over.
    pub fn overdue_watches(&self, now: Instant) -> HashSet<WatchId> {
        let mut overdue = Vec::new();
        let is_idle = |watch: &&WatchState| watch.listing_since().is_none();
        for entry in self.plugins.values() {
            let waiting = entry.controllers.iter().flat_map(|controller| controller.waiting.values());
            for AwaitedWrites { since, report, .. } in waiting.filter(|waiting| now >= waiting.since + RELIST_AFTER) {
                let open = report.expectations.iter().filter(|expected| !expected.is_satisfied(&self.cache, *since));
                let watches = open
                    .filter_map(|expected| self.cache.watch(&expected.collection, expected.key.namespace.as_deref()));
                overdue.extend(watches.filter(is_idle));
            }
            if let Some(Installed { version, .. }) = &entry.current
                && let Some(time) = version.listed_after
            {
                let awaited = version.views.served().filter(|(index, _)| !version.views.is_readable(*index));
                let needed = awaited.flat_map(|(_, view)| self.cache.watches_for(view)).flatten();
                overdue.extend(
                    needed.filter(|watch| watch.listing_since().or(watch.listed_at).is_some_and(|t| t <= time)),
                );
            }
        }
        for watches in self.watched().map(|view| self.cache.watches(&view.collection)) {
            let is_shared = watches.clone().any(|watch| watch.id.namespace.is_some() && watch.has_listed());
            let can_take_over = |watch: &WatchState| is_shared && watch.id.namespace.is_none() && watch.is_healthy();
            overdue.extend(watches.filter(is_idle).filter(|watch| !watch.has_listed() || can_take_over(watch)));
        }
        overdue.into_iter().map(|watch| watch.id.clone()).collect()
    }
}
