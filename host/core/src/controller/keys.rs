//! One controller's keys, and each key's way through the work queue.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::plugin_cache::PluginCache;
use super::series::ControllerSeries;
use super::shrink::shrink;
use super::subscriptions::Subscriptions;
use super::workqueue::{QueueStats, Requeue, Woken, WorkQueue};
use crate::api::{Key, Kind};
use crate::cache::{Cache, Change, ResourceVersion};
use crate::execute::{KeyState, Own, Report, identity};

/// With more changes than this during one run, some are surely the work of others.
const MAX_TRACES: usize = 50_000;

/// One controller's state. It outlives a swap, so that a key never runs in two versions at once.
pub(crate) struct Controller {
    pub name: String,
    /// Its index in the current version's manifest; absent while it only drains.
    pub index: Option<usize>,
    pub queue: WorkQueue,
    pub subscriptions: Subscriptions,
    pub key_states: HashMap<Arc<Key>, KeyState>,
    /// The [`KeyState::bytes`] of all those.
    pub remembered: usize,
    pub last_runs: HashMap<Arc<Key>, LastRun>,
    /// How many waits for writes have ended, and the time that they took.
    pub write_waits: (u64, Duration),
    /// For each running or waiting key, the changes that reached it meanwhile.
    traces: HashMap<Arc<Key>, Vec<Trace>>,
    pub waiting: HashMap<Arc<Key>, AwaitedWrites>,
    /// The running keys that wait for another server than the API server.
    pub parked: HashSet<Arc<Key>>,
    pub series: ControllerSeries,
    /// Each scan for its keys has a clone.
    pub(super) scans: Arc<()>,
}

/// A change of one object.
struct Trace {
    key: Arc<Key>,
    /// Its new resourceVersion, unless it is gone.
    version: Option<ResourceVersion>,
    /// Its [`identity`], if it is new.
    appeared: Option<u64>,
}

/// A key whose run is over, but for the cache showing its writes.
pub(crate) struct AwaitedWrites {
    pub since: Instant,
    pub report: Report,
    pub requeue: Requeue,
    /// Its target is gone or filtered out, so there is nothing to keep its record for.
    pub unwanted: bool,
}

/// A key that keeps going without converging.
#[derive(Clone, Debug, PartialEq)]
pub struct Slowed {
    /// The plugin's name.
    pub plugin: Arc<str>,
    /// The controller's name.
    pub controller: String,
    /// The key.
    pub key: Key,
    /// The pause before its next run.
    pub delay: Duration,
    /// What it keeps doing.
    pub cause: String,
}

/// What is kept of a key's latest run. It holds no body.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LastRun {
    /// When, in milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// The component that ran.
    pub digest: Arc<str>,
    /// Its actions, in a few words each.
    pub actions: Vec<String>,
    /// What became of those of its writes that changed nothing, or may not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<String>,
    /// How many of its requests failed.
    pub failed: usize,
    /// The trap, the refusal, or the verdict unless that was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Controller {
    pub fn new(name: &str, index: usize) -> Self {
        Self {
            name: name.to_owned(),
            index: Some(index),
            queue: WorkQueue::default(),
            subscriptions: Subscriptions::default(),
            key_states: HashMap::new(),
            remembered: 0,
            last_runs: HashMap::new(),
            write_waits: Default::default(),
            traces: HashMap::new(),
            waiting: HashMap::new(),
            parked: HashSet::new(),
            series: ControllerSeries::default(),
            scans: Arc::default(),
        }
    }

    /// Parts it from its plugin, whose views its subscriptions refer to.
    pub fn detach(&mut self) {
        (self.index, self.subscriptions, self.scans) = Default::default();
    }

    pub fn wake(&mut self, key: &Arc<Key>, kind: &Kind, change: &Change, now: Instant) {
        let Some(object) = change.states().next() else { return };
        let appeared = change.old.is_none().then(|| identity(kind, object.key()));
        match self.traces.get_mut(key) {
            Some(traces) if traces.len() < MAX_TRACES => {
                let version = change.new.as_ref().map(|new| new.version());
                traces.push(Trace { key: object.key.clone(), version, appeared });
            }
            _ => {
                self.queue.wake(key, now);
                self.note_appeared(key, appeared);
            }
        }
        let what = if change.old.is_none() {
            "appeared"
        } else if change.new.is_none() {
            "vanished"
        } else {
            "changed"
        };
        self.queue.note_cause(key, || format!("{} {} {what}", kind.kind, object.key()));
    }

    fn note_appeared(&mut self, key: &Key, identities: impl IntoIterator<Item = u64>) {
        if let Some(key_state) = self.key_states.get_mut(key) {
            identities.into_iter().for_each(|identity| key_state.unanswered.note_appeared(identity));
        }
    }

    /// Takes the next key that is due, if a worker is free.
    pub fn pop(&mut self, seen: PluginCache, now: Instant) -> Option<(Arc<Key>, KeyState)> {
        self.queue.next_due(now).filter(|due| *due <= now)?;
        let target = seen.plugin.controllers[self.index?].target;
        let key = loop {
            let key = self.has_worker(seen.plugin.limits.workers).then(|| self.queue.pop(now))??;
            // Its kind may be unreadable, or it may have been running when its namespace left the grant.
            let is_visible = target.is_none_or(|target| seen.views.locate(target, &key).is_some());
            if is_visible && !seen.has_lost(target, &key) {
                break key;
            }
            self.queue.finish(&key, Requeue::default(), now);
            self.discard(&key);
        };
        self.traces.insert(key.clone(), Vec::new());
        let key_state = self.key_states.remove(&key).unwrap_or_default();
        self.remembered -= key_state.bytes();
        Some((key, key_state))
    }

    /// Waiting for the cache or for an HTTP answer occupies no worker.
    pub fn has_worker(&self, workers: usize) -> bool {
        self.index.is_some() && self.queue.active() - self.waiting.len() - self.parked.len() < workers
    }

    pub fn hand_back(&mut self, key: Arc<Key>, key_state: KeyState, last_run: LastRun, waiting: AwaitedWrites) {
        self.parked.remove(&key);
        self.last_runs.insert(key.clone(), last_run);
        self.remembered += key_state.bytes();
        self.key_states.insert(key.clone(), key_state);
        self.waiting.insert(key, waiting);
    }

    /// Ends the runs whose writes the cache now shows.
    pub fn check_expectations(
        &mut self,
        plugin: &Arc<str>,
        (cache, seen): (&Cache, Option<PluginCache>),
        now: Instant,
        slowed: &mut Vec<Slowed>,
    ) {
        if self.waiting.is_empty() {
            return;
        }
        let over = |_: &Arc<Key>, AwaitedWrites { report, since, .. }: &mut AwaitedWrites| {
            while report.expectations.pop_if(|expected| expected.is_satisfied(cache, *since)).is_some() {}
            report.expectations.is_empty()
        };
        for (key, AwaitedWrites { report, requeue, unwanted, since }) in
            self.waiting.extract_if(over).collect::<Vec<_>>()
        {
            if requeue.wrote {
                self.write_waits = (self.write_waits.0 + 1, self.write_waits.1 + now.saturating_duration_since(since));
            }
            let traces = self.traces.remove(&key).unwrap_or_default();
            self.note_appeared(&key, traces.iter().filter_map(|trace| trace.appeared));
            let woken = who_woke(&traces, &report.own);
            if let Some(delay) = self.queue.finish(&key, Requeue { woken, ..requeue }, now) {
                let cause =
                    report.last_write.map_or("it keeps asking to run at once".to_owned(), |write| write.describe());
                slowed.push(Slowed {
                    plugin: plugin.clone(),
                    controller: self.name.clone(),
                    key: (*key).clone(),
                    delay,
                    cause,
                });
            }
            let controller = seen.zip(self.index);
            if controller.is_some_and(|(seen, index)| seen.has_lost(seen.plugin.controllers[index].target, &key)) {
                self.discard(&key);
            } else if unwanted && self.queue.forget(&key) {
                self.drop_state(&key);
            }
            shrink(&mut self.waiting);
            shrink(&mut self.traces);
        }
    }

    pub fn stats(&self, plugin: &Arc<str>, now: Instant) -> QueueStats {
        let (waits, waited) = self.write_waits;
        let (plugin, controller) = (plugin.clone(), self.name.clone());
        QueueStats { plugin, controller, awaiting: self.waiting.len(), waits, waited, ..self.queue.stats(now) }
    }

    /// Drops a key with its timer and back-off, unless it is running.
    pub(super) fn discard(&mut self, key: &Arc<Key>) {
        self.queue.cancel(key);
        if self.queue.forget(key) {
            self.drop_state(key);
        }
    }

    fn drop_state(&mut self, key: &Arc<Key>) {
        self.subscriptions.remove(key);
        self.remembered -= self.key_states.remove(key).as_ref().map_or(0, KeyState::bytes);
        self.last_runs.remove(key);
        self.series.forget(key);
        shrink(&mut self.key_states);
        shrink(&mut self.last_runs);
    }
}

fn who_woke(traces: &[Trace], own: &Own) -> Woken {
    let is_own = |Trace { key, version, .. }: &Trace| {
        own.removed.contains(&**key) || version.is_some_and(|version| own.versions.contains(&version))
    };
    traces.iter().map(|trace| if is_own(trace) { Woken::ByItself } else { Woken::ByOthers }).max().unwrap_or_default()
}
