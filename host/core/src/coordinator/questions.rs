//! Questions about the state, which change nothing.

use std::sync::Arc;
use std::time::Instant;

use super::{Coordinator, Slot, Version};
use crate::insight::{Explanation, Load};
use crate::lane::Lane;
use crate::names::{Key, Kind};
use crate::snapshot::{Moment, Snapshot};

impl<P: Clone> Coordinator<P> {
    /// Where a key stands with each controller of this target kind or, with none, of this name.
    pub fn explain(&self, kind: Option<&Kind>, key: &Key, now: Instant) -> Vec<Explanation> {
        let mut found = Vec::new();
        for Slot { current, lanes, .. } in self.plugins.values() {
            let Some(Version { contract, running, .. }) = current else { continue };
            let has_key = |lane: &&Lane| {
                lane.controller.is_some_and(|place| contract.manifest.controllers[place].target.as_ref() == kind)
                    && (kind.is_some() || lane.name == key.name)
            };
            for lane in lanes.iter().filter(has_key) {
                let explanation = lane.explain(contract, key, kind.and_then(|kind| self.cache.store(kind)), now);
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
    pub fn peek(&self, plugin: &str, controller: &str, key: Key, moment: Moment) -> Option<(P, Snapshot)> {
        let slot = self.plugins.get(plugin)?;
        let Version { contract, payload, .. } = slot.current.as_ref().filter(|version| version.running)?;
        let lane = slot.lanes.iter().find(|lane| lane.name == controller)?;
        let mut snapshot =
            Snapshot::new(contract.clone(), lane.controller?, Arc::new(key), self.cache.stores(contract), moment);
        if let Some(memory) = lane.memories.get(&snapshot.key) {
            (snapshot.memo, snapshot.outcomes) = (memory.memo.clone(), memory.outcomes.clone());
        }
        Some((payload.clone(), snapshot))
    }

    /// The fields of a kind that are indexed.
    pub fn indexed_fields(&self, kind: &Kind) -> Vec<String> {
        self.cache.store(kind).iter().flat_map(|store| store.indexed_fields()).map(ToString::to_string).collect()
    }

    /// The figures of every queue.
    pub fn loads(&self, now: Instant) -> Vec<Load> {
        self.plugins.iter().flat_map(|(name, slot)| slot.lanes.iter().map(move |lane| lane.load(name, now))).collect()
    }

    /// For each plugin and kind that it reads: how many objects are cached, and their trimmed size.
    pub fn cached(&self) -> Vec<(Arc<str>, Kind, (usize, usize))> {
        let contracts = self.plugins.values().flat_map(|slot| &slot.current).map(|version| &version.contract);
        let views =
            contracts.flat_map(|contract| contract.views.iter().map(|view| (contract.name.clone(), view.kind.clone())));
        views.filter_map(|(plugin, kind)| self.cache.store(&kind).map(|store| (plugin, kind, store.size()))).collect()
    }
}
