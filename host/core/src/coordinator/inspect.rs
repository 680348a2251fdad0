//! Questions about the state, which change nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use super::{Coordinator, Installed, PluginEntry, Version};
use crate::api::{Key, Kind};
use crate::cache::{Collection, Store};
use crate::controller::{Explanation, PluginCache, QueueStats, SeriesMap};
use crate::reconcile::{Availability, ClockAndSeed, Snapshot};

impl<P: Clone> Coordinator<P> {
    /// Where a key stands with each controller of this target kind or, with none, of this name.
    pub fn explain(&self, kind: Option<&Kind>, key: &Key, now: Instant) -> Vec<Explanation> {
        let mut found = Vec::new();
        for PluginEntry { current, controllers, .. } in self.plugins.values() {
            let Some(Installed { version: Version { plugin, views, .. }, running, .. }) = current else { continue };
            for controller in controllers {
                let Some(target) = controller.index.map(|index| plugin.manifest.controllers[index].target.as_ref())
                else {
                    continue;
                };
                let key = match target.zip(kind) {
                    Some((target, kind)) if target.is_wildcard() => {
                        let watched = views.of_resource(kind.group(), &kind.kind).next();
                        if watched.is_none_or(|view| views[view].kind() != kind) {
                            continue;
                        }
                        key.with_kind(kind)
                    }
                    _ if target == kind && (kind.is_some() || controller.name == key.name) => key.clone(),
                    _ => continue,
                };
                let explanation =
                    Explanation::new(controller, PluginCache { plugin, views, cache: &self.cache }, &key, now);
                found.push(if *running {
                    explanation
                } else {
                    Explanation { state: "not-synced".to_owned(), ..explanation }
                });
            }
        }
        found
    }

    /// The series of each installed plugin's own metrics.
    pub fn series(&self) -> Vec<(Arc<str>, SeriesMap)> {
        let of_plugin = |(name, entry): (&Arc<str>, &PluginEntry<P>)| {
            let mut all = SeriesMap::new();
            entry.controllers.iter().for_each(|controller| controller.series.add_to(&mut all));
            (name.clone(), all)
        };
        self.plugins.iter().filter(|(_, entry)| entry.current.is_some()).map(of_plugin).collect()
    }

    /// What a key would see if it ran now.
    pub fn peek(
        &self,
        name: &str,
        controller_name: &str,
        key: Key,
        clock_and_seed: ClockAndSeed,
    ) -> Option<(P, Snapshot)> {
        let entry = self.plugins.get(name)?;
        let Installed { version: Version { plugin, views, .. }, payload, .. } =
            entry.current.as_ref().filter(|version| version.running)?;
        let controller = entry.controllers.iter().find(|controller| controller.name == controller_name)?;
        let mut snapshot = Snapshot::new(
            plugin.clone(),
            controller.index?,
            Arc::new(key),
            (views.clone(), self.cache.stores(views.all())),
            clock_and_seed,
        );
        if let Some(key_state) = controller.key_states.get(&snapshot.key) {
            (snapshot.memo, snapshot.outcomes) = (key_state.memo.clone(), key_state.outcomes.clone());
        }
        Some((payload.clone(), snapshot))
    }

    /// A snapshot of one collection's objects.
    pub fn store(&self, collection: &Collection) -> Store {
        self.cache.store(collection).cloned().unwrap_or_default()
    }

    /// The fields of a kind that are indexed.
    pub fn indexed_fields(&self, kind: &Kind) -> Vec<String> {
        self.cache
            .store(&kind.clone().into())
            .iter()
            .flat_map(|store| store.indexed_fields())
            .map(ToString::to_string)
            .collect()
    }

    /// The figures of every queue.
    pub fn queue_stats(&self, now: Instant) -> Vec<QueueStats> {
        self.plugins
            .iter()
            .flat_map(|(name, entry)| entry.controllers.iter().map(move |controller| controller.stats(name, now)))
            .collect()
    }

    /// For each plugin and kind that it reads: how many objects are cached, and their pruned size.
    pub fn cached(&self) -> Vec<(Arc<str>, Kind, (usize, usize))> {
        let mut cached = BTreeMap::new();
        for Version { plugin, views, .. } in
            self.plugins.values().flat_map(|entry| &entry.current).map(|it| &it.version)
        {
            let sizes =
                views.served().filter_map(|(_, view)| Some((view.kind(), self.cache.store(&view.collection)?.size())));
            cached.extend(sizes.map(|(kind, size)| ((&plugin.name, kind), size)));
        }
        cached.into_iter().map(|((plugin, kind), size)| (plugin.clone(), kind.clone(), size)).collect()
    }

    /// The optional kinds that a plugin runs without because their watches fail.
    pub fn failing_kinds(&self, name: &str) -> Vec<Kind> {
        let views = self.plugins.get(name).and_then(|entry| entry.current.as_ref()).map(|it| &it.version.views);
        let failing = views.into_iter().flat_map(|views| {
            views
                .served()
                .filter(|(index, view)| view.is_optional && views.availability(*index) == Availability::Failing)
        });
        failing.map(|(_, view)| view.kind().clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// How many API group versions have a server that does not answer discovery.
    pub fn stale_group_versions(&self) -> usize {
        self.discovery.iter().flat_map(|discovery| discovery.group_versions.values()).filter(|stale| **stale).count()
    }
}
