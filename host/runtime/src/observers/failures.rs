//! The inputs of recent failed reconciles, kept for `trimtab explain --record`.

use std::collections::VecDeque;
use std::sync::Arc;

use trimtab_core::api::Key;
use trimtab_core::reconcile::{Recording, ResolvedPlugin, Snapshot};
use trimtab_sandbox::Component;

const MAX_COUNT: usize = 64;
const MAX_BYTES: usize = 16 << 20;
/// So that one plugin's failures do not push out all the others'.
const MAX_PER_PLUGIN: usize = 16;

/// All that it takes to repeat a reconcile.
#[derive(Clone)]
pub struct FailedReconcile {
    /// The code that ran.
    pub component: Component,
    /// Its manifest, grant and limits.
    pub plugin: Arc<ResolvedPlugin>,
    /// Its input.
    pub recording: Recording,
}

/// The latest failure of each key, oldest first.
#[derive(Default)]
pub struct RecentFailures(VecDeque<(usize, FailedReconcile)>);

impl FailedReconcile {
    /// Saves what the guest has read of this snapshot.
    pub fn new(component: Component, snapshot: &Snapshot) -> Self {
        Self { component, plugin: snapshot.plugin.clone(), recording: Recording::of(snapshot) }
    }

    fn is_of(&self, plugin: &str, controller: &str, key: &Key) -> bool {
        &*self.plugin.name == plugin && self.recording.controller == controller && self.recording.key == *key
    }
}

impl RecentFailures {
    /// Keeps this one, at the cost of the oldest.
    pub fn add(&mut self, failure: FailedReconcile) {
        let FailedReconcile { plugin, recording, .. } = &failure;
        let size =
            recording.memo.len() + recording.objects.iter().chain(&recording.outcomes).map(String::len).sum::<usize>();
        self.0.retain(|(_, old)| !old.is_of(&plugin.name, &recording.controller, &recording.key));
        let its_own: Vec<_> = (0..self.0.len()).filter(|place| self.0[*place].1.plugin.name == plugin.name).collect();
        if its_own.len() >= MAX_PER_PLUGIN {
            self.0.remove(its_own[0]);
        }
        self.0.extend((size <= MAX_BYTES).then_some((size, failure)));
        while self.0.len() > MAX_COUNT || self.0.iter().map(|(size, _)| size).sum::<usize>() > MAX_BYTES {
            self.0.pop_front();
        }
    }

    /// The key's latest failure, if it is still here.
    pub fn latest(&self, plugin: &str, controller: &str, key: &Key) -> Option<FailedReconcile> {
        self.0.iter().map(|(_, failure)| failure).find(|failure| failure.is_of(plugin, controller, key)).cloned()
    }

    /// Drops those of a plugin that has been removed.
    pub fn forget(&mut self, plugin: &str) {
        self.0.retain(|(_, failure)| &*failure.plugin.name != plugin);
    }
}
