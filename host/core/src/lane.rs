//! One controller's keys: which a change wakes, and each key's way from queued to settled.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cache::Cache;
use crate::contract::Contract;
use crate::insight::LastRun;
use crate::limits::shrink;
use crate::memory::Memory;
use crate::names::{Key, Kind};
use crate::object::ResourceVersion;
use crate::queue::{Ending, Queue, Woken};
use crate::report::{Own, Report};
use crate::store::{Change, Store};
use crate::subscriptions::Subscriptions;

/// With more changes than this during one run, some are surely the work of others.
const MAX_TRACES: usize = 50_000;

/// One controller's state. It outlives a swap, so that a key never runs in two versions at once.
pub(crate) struct Lane {
    pub name: String,
    /// The controller's place in the current contract; absent while the lane only drains.
    pub controller: Option<usize>,
    pub queue: Queue,
    pub subscriptions: Subscriptions,
    pub memories: HashMap<Arc<Key>, Memory>,
    /// The [`remembered_bytes`] of all those.
    pub remembered: usize,
    pub last_runs: HashMap<Arc<Key>, LastRun>,
    /// How many waits for writes have ended, and the time that they took.
    pub waits: (u64, Duration),
    /// For each running or waiting key, the changes that reached it meanwhile.
    traces: HashMap<Arc<Key>, Vec<Trace>>,
    pub waiting: HashMap<Arc<Key>, Waiting>,
}

/// A changed object and, unless it is gone, its new resourceVersion.
type Trace = (Arc<Key>, Option<ResourceVersion>);

/// A key whose run is over, but for the cache showing its writes.
pub(crate) struct Waiting {
    pub since: Instant,
    pub report: Report,
    pub ending: Ending,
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

impl Lane {
    pub fn new(name: &str, controller: usize) -> Self {
        Self {
            name: name.to_owned(),
            controller: Some(controller),
            queue: Queue::default(),
            subscriptions: Subscriptions::default(),
            memories: HashMap::new(),
            remembered: 0,
            last_runs: HashMap::new(),
            waits: Default::default(),
            traces: HashMap::new(),
            waiting: HashMap::new(),
        }
    }

    /// Parts it from its contract, whose views its subscriptions refer to.
    pub fn detach(&mut self) {
        (self.controller, self.subscriptions) = (None, Subscriptions::default());
    }

    /// Queues every key anew: those known, those in the cache, and those that leftovers stand for.
    pub fn start(&mut self, contract: &Contract, cache: &Cache) {
        let Some(wiring) = self.controller.map(|controller| &contract.controllers[controller]) else { return };
        self.subscriptions = Subscriptions::default();
        let Some(target) = wiring.target.map(|target| &contract.views[target]) else {
            return self.queue.add_to_backlog(&Arc::new(Key::new(None, &self.name)));
        };
        let Some(targets) = cache.store(&target.kind) else { return };
        let wanted = targets.select(&wiring.filter).into_iter().filter(|object| target.reaches(object.key()));
        let mut keys: Vec<_> = wanted.map(|object| object.key.clone()).collect();
        for trigger in &wiring.triggers {
            let view = &contract.views[trigger.view];
            let objects = cache.store(&view.kind).into_iter().flat_map(|store| store.within(None));
            let objects = objects.filter(|object| view.reaches(object.key()));
            let namespaced = targets.namespaced == Some(true);
            keys.extend(objects.filter_map(|object| trigger.key_for(object, target, namespaced)).map(Arc::new));
        }
        let (known, ungranted): (Vec<_>, Vec<_>) = self.queue.keys().cloned().partition(|key| target.reaches(key));
        ungranted.iter().for_each(|key| self.discard(key));
        keys.extend(known);
        keys.iter().for_each(|key| self.queue.add_to_backlog(key));
    }

    /// The keys that a change in this view concerns, if the plugin can see a difference.
    pub fn concerned(
        &self,
        contract: &Contract,
        cache: &Cache,
        view: usize,
        change: &Change,
        store: &Store,
    ) -> Vec<Arc<Key>> {
        let Some(wiring) = self.controller.map(|controller| &contract.controllers[controller]) else {
            return Vec::new();
        };
        let mut keys = self.subscriptions.readers(view, change, store);
        if wiring.target == Some(view) {
            // A key with a record has run for some other reason, and may have read its target.
            let wanted = change.states().find(|state| wiring.filter.matches(state) || self.queue.knows(state.key()));
            keys.extend(wanted.map(|state| state.key.clone()));
        }
        if let Some(target) = wiring.target.map(|target| &contract.views[target]) {
            for trigger in wiring.triggers.iter().filter(|trigger| trigger.view == view && !trigger.at_start_only) {
                let namespaced = cache.store(&target.kind).is_some_and(|targets| targets.namespaced == Some(true));
                keys.extend(
                    change.states().filter_map(|state| trigger.key_for(state, target, namespaced)).map(Arc::new),
                );
            }
        }
        keys
    }

    pub fn wake(&mut self, key: &Arc<Key>, kind: &Kind, change: &Change, now: Instant) {
        let Some(object) = change.states().next() else { return };
        match self.traces.get_mut(key) {
            Some(traces) if traces.len() < MAX_TRACES => {
                traces.push((object.key.clone(), change.new.as_ref().map(|new| new.version())));
            }
            _ => self.queue.wake(key, now),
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

    /// Takes the next key that is due, if a worker is free.
    pub fn pop(&mut self, contract: &Contract, now: Instant) -> Option<(Arc<Key>, Memory)> {
        let target = contract.controllers[self.controller?].target.map(|target| &contract.views[target]);
        let key = loop {
            let key = self.has_worker(contract.limits.workers).then(|| self.queue.pop(now))??;
            if target.is_none_or(|target| target.reaches(&key)) {
                break key;
            }
            // It was running when its namespace left the grant.
            self.queue.finish(&key, Ending::default(), now);
            self.discard(&key);
        };
        self.traces.insert(key.clone(), Vec::new());
        let memory = self.memories.remove(&key).unwrap_or_default();
        self.remembered -= remembered_bytes(&memory);
        Some((key, memory))
    }

    /// Waiting for the cache occupies no worker.
    pub fn has_worker(&self, workers: usize) -> bool {
        self.controller.is_some() && self.queue.active() - self.waiting.len() < workers
    }

    pub fn hand_back(&mut self, key: Arc<Key>, memory: Memory, last_run: LastRun, waiting: Waiting) {
        self.last_runs.insert(key.clone(), last_run);
        self.remembered += remembered_bytes(&memory);
        self.memories.insert(key.clone(), memory);
        self.waiting.insert(key, waiting);
    }

    /// Ends the runs whose writes the cache now shows.
    pub fn settle(&mut self, plugin: &Arc<str>, cache: &Cache, now: Instant, slowed: &mut Vec<Slowed>) {
        let over = |_: &Arc<Key>, Waiting { report, since, .. }: &mut Waiting| {
            while report.waits.pop_if(|wait| wait.is_over(cache, *since)).is_some() {}
            report.waits.is_empty()
        };
        for (key, Waiting { report, ending, unwanted, since }) in self.waiting.extract_if(over).collect::<Vec<_>>() {
            if ending.wrote {
                self.waits = (self.waits.0 + 1, self.waits.1 + now.saturating_duration_since(since));
            }
            let woken = who_woke(&self.traces.remove(&key).unwrap_or_default(), &report.own);
            if let Some(delay) = self.queue.finish(&key, Ending { woken, ..ending }, now) {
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
            if unwanted && self.queue.forget(&key) {
                self.drop_state(&key);
            }
            shrink(&mut self.waiting);
            shrink(&mut self.traces);
        }
    }

    /// Drops a key with its timer and back-off, unless it is running.
    fn discard(&mut self, key: &Arc<Key>) {
        self.queue.cancel(key);
        if self.queue.forget(key) {
            self.drop_state(key);
        }
    }

    fn drop_state(&mut self, key: &Arc<Key>) {
        self.subscriptions.remove(key);
        self.remembered -= self.memories.remove(key).as_ref().map_or(0, remembered_bytes);
        self.last_runs.remove(key);
        shrink(&mut self.memories);
        shrink(&mut self.last_runs);
    }
}

/// About how much room goes to the part of a key's memory that its plugin fills.
pub(crate) fn remembered_bytes(memory: &Memory) -> usize {
    let outcomes: usize = memory.outcomes.iter().map(|outcome| size_of::<String>() + outcome.capacity()).sum();
    memory.memo.len() + outcomes + 32 * memory.applied.len()
}

fn who_woke(traces: &[Trace], own: &Own) -> Woken {
    let is_own = |(key, version): &Trace| {
        own.removed.contains(&**key) || version.is_some_and(|version| own.versions.contains(&version))
    };
    traces.iter().map(|trace| if is_own(trace) { Woken::ByItself } else { Woken::ByOthers }).max().unwrap_or_default()
}
