//! A set of tasks that follows a map of specs.

use std::collections::HashMap;
use std::hash::Hash;

use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tracing::Instrument;

/// One task for each wanted key, which is told when its spec changes. Dropping this ends them all.
pub(super) struct Tasks<K, S> {
    running: HashMap<K, (AbortHandle, watch::Sender<S>)>,
    set: JoinSet<()>,
}

impl<K, S> Default for Tasks<K, S> {
    fn default() -> Self {
        Self { running: HashMap::new(), set: JoinSet::new() }
    }
}

impl<K: Eq + Hash, S: Clone + PartialEq> Tasks<K, S> {
    /// What this key's task was last told.
    pub fn spec(&self, key: &K) -> Option<S> {
        self.running.get(key).map(|(_, specs)| specs.borrow().clone())
    }

    /// Starts, updates and ends tasks to match `wanted`.
    pub fn keep<F>(&mut self, wanted: HashMap<K, S>, start: impl Fn(&K, watch::Receiver<S>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.running.extract_if(|key, _| !wanted.contains_key(key)).for_each(|(_, (task, _))| task.abort());
        for (key, spec) in wanted {
            if let Some((_, specs)) = self.running.get(&key) {
                specs.send_if_modified(|current| std::mem::replace(current, spec) != *current);
            } else {
                let (specs, receiver) = watch::channel(spec);
                let task = self.set.spawn(start(&key, receiver).in_current_span());
                self.running.insert(key, (task, specs));
            }
        }
    }

    /// Returns when a task has ended by itself.
    pub async fn one_ended(&mut self) {
        while let Some(ended) = self.set.join_next().await {
            if !ended.is_err_and(|error| error.is_cancelled()) {
                return;
            }
        }
        std::future::pending().await
    }
}
