//! Questions about the state, which change nothing.

use std::sync::Arc;
use std::time::Instant;

use super::{Coordinator, Installed, PluginEntry};
use crate::api::{Key, Kind};
use crate::controller::{Controller, Explanation, QueueStats};
use crate::reconcile::{ClockAndSeed, Snapshot};

impl<P: Clone> Coordinator<P> {
    /// Where a key stands with each controller of this target kind or, with none, of this name.
    pub fn explain(&self, kind: Option<&Kind>, key: &Key, now: Instant) -> Vec<Explanation> {
        let mut found = Vec::new();
        for PluginEntry { current, controllers, .. } in self.plugins.values() {
            let Some(Installed { plugin, running, .. }) = current else { continue };
            let has_key = |controller: &&Controller| {
                controller.index.is_some_and(|index| plugin.manifest.controllers[index].target.as_ref() == kind)
                    && (kind.is_some() || controller.name == key.name)
            };
            for controller in controllers.iter().filter(has_key) {
                let explanation =
                    Explanation::new(controller, plugin, key, kind.and_then(|kind| self.cache.store(kind)), now);
                found.push(if *running {
                    explanation
                } else {
                    Explanation { state: "not-synced".to_owned(), ..explanation }
                });
            }
        }
        found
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
        let Installed { plugin, payload, .. } = entry.current.as_ref().filter(|version| version.running)?;
        let controller = entry.controllers.iter().find(|controller| controller.name == controller_name)?;
        let mut snapshot = Snapshot::new(
            plugin.clone(),
            controller.index?,
            Arc::new(key),
            self.cache.stores(&plugin.views),
            clock_and_seed,
        );
        if let Some(key_state) = controller.key_states.get(&snapshot.key) {
            (snapshot.memo, snapshot.outcomes) = (key_state.memo.clone(), key_state.outcomes.clone());
        }
        Some((payload.clone(), snapshot))
    }

    /// The fields of a kind that are indexed.
    pub fn indexed_fields(&self, kind: &Kind) -> Vec<String> {
        self.cache.store(kind).iter().flat_map(|store| store.indexed_fields()).map(ToString::to_string).collect()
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
        let plugins = self.plugins.values().flat_map(|entry| &entry.current).map(|version| &version.plugin);
        let views = plugins.flat_map(|plugin| plugin.views.iter().map(|view| (plugin.name.clone(), view.kind.clone())));
        views.filter_map(|(plugin, kind)| self.cache.store(&kind).map(|store| (plugin, kind, store.size()))).collect()
    }
}
