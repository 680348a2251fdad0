//! The host's whole state as one machine: news goes in, assignments come out.
//!
//! An assignment's way is [`Coordinator::assign`], the guest, [`Coordinator::subscribe`], its
//! actions, and [`Coordinator::finish`].

mod feeds;
mod questions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::feeds::Demand;
use crate::cache::Cache;
use crate::contract::{Contract, View};
use crate::insight::LastRun;
pub use crate::lane::Slowed;
use crate::lane::{Lane, Waiting, remembered_bytes};
use crate::manifest::{Controller, Retry};
use crate::memory::Memory;
use crate::names::Kind;
use crate::queue::Ending;
use crate::report::{Failure, Report};
use crate::snapshot::{Moment, Read, Snapshot};
use crate::subscriptions::weight;

/// A key's changes are folded for this many times its guest's running time, so that a large owner
/// under a stream of changes takes a bounded share of the CPU.
const COST_FACTOR: u32 = 5;
const MAX_COST_BATCH: Duration = Duration::from_secs(1);

/// The cache, and every plugin's queues. `P` is whatever the caller needs to run a plugin.
pub struct Coordinator<P> {
    cache: Cache,
    plugins: BTreeMap<Arc<str>, Slot<P>>,
    generations: u64,
    slowed: Vec<Slowed>,
}

struct Slot<P> {
    current: Option<Version<P>>,
    /// Other versions whose kinds are kept in the cache: the next one, a candidate, a fallback.
    staged: Vec<Arc<Contract>>,
    lanes: Vec<Lane>,
}

struct Version<P> {
    contract: Arc<Contract>,
    payload: P,
    generation: u64,
    /// It acts only on lists that began after this.
    listed_after: Option<Instant>,
    /// Whether the cache serves it, and its keys have been queued.
    running: bool,
}

/// One key's turn.
pub struct Assignment<P> {
    /// What was installed with the plugin.
    pub payload: P,
    /// The guest's input.
    pub snapshot: Snapshot,
    /// To be handed to [`Coordinator::finish`].
    pub turn: Turn,
}

/// Proof that a key is running, with what the host remembers of it.
pub struct Turn {
    /// For the plan's execution.
    pub memory: Memory,
    /// How long the key had been due.
    pub delay: Duration,
    generation: u64,
    started: Instant,
}

/// How a turn went.
#[derive(Default)]
pub struct Conclusion {
    /// Whether the guest trapped, its plan was refused or its verdict was to retry.
    pub retry: bool,
    /// The plan's timer.
    pub requeue_after_ms: Option<u32>,
    /// How long the guest ran.
    pub cost: Duration,
    /// What the actions came to.
    pub report: Report,
    /// What to tell people who ask.
    pub last_run: LastRun,
}

impl<P> Default for Coordinator<P> {
    fn default() -> Self {
        Self { cache: Cache::default(), plugins: BTreeMap::new(), generations: 0, slowed: Vec::new() }
    }
}

/// Plugins.
impl<P: Clone> Coordinator<P> {
    /// Sets the versions whose kinds are cached although they are not installed.
    pub fn stage(&mut self, name: &Arc<str>, contracts: Vec<Arc<Contract>>) {
        self.slot(name).staged = contracts;
    }

    /// Makes this the plugin's version. Its keys run once the cache serves it, from lists begun
    /// after `listed_after`. Runs and waits of the version before it go on to their end.
    pub fn install(&mut self, contract: Arc<Contract>, payload: P, listed_after: Option<Instant>, now: Instant) {
        self.generations += 1;
        let generation = self.generations;
        self.cache.drop_indexes(&contract.name);
        let slot = self.slot(&contract.name);
        slot.lanes.iter_mut().for_each(Lane::detach);
        for (place, controller) in contract.manifest.controllers.iter().enumerate() {
            match slot.lanes.iter_mut().find(|lane| lane.name == controller.name) {
                Some(lane) => lane.controller = Some(place),
                None => slot.lanes.push(Lane::new(&controller.name, place)),
            }
        }
        slot.current = Some(Version { contract, payload, generation, listed_after, running: false });
        self.advance(now);
    }

    /// Starts no more of the plugin's keys.
    pub fn uninstall(&mut self, name: &str, now: Instant) {
        self.cache.drop_indexes(name);
        if let Some(slot) = self.plugins.get_mut(name) {
            slot.current = None;
            slot.lanes.iter_mut().for_each(Lane::detach);
        }
        self.advance(now);
    }

    /// Whether the plugin's keys are being run.
    pub fn is_running(&self, name: &str) -> bool {
        self.plugins.get(name).and_then(|slot| slot.current.as_ref()).is_some_and(|version| version.running)
    }

    /// What was installed with the plugin's current version.
    pub fn payload(&self, name: &str) -> Option<&P> {
        Some(&self.plugins.get(name)?.current.as_ref()?.payload)
    }

    /// Whether some key has not had its first turn in the plugin's version.
    pub fn has_backlog(&self, name: &str) -> bool {
        !self.is_running(name) || self.plugins[name].lanes.iter().any(|lane| lane.queue.has_backlog())
    }

    /// The kinds that the cache does not yet hold as this contract needs them.
    pub fn unsynced<'c>(&self, contract: &'c Contract) -> Vec<&'c Kind> {
        contract.views.iter().filter(|view| !self.cache.serves(view)).map(|view| &view.kind).collect()
    }

    fn slot(&mut self, name: &Arc<str>) -> &mut Slot<P> {
        self.plugins.entry(name.clone()).or_insert_with(|| Slot {
            current: None,
            staged: Vec::new(),
            lanes: Vec::new(),
        })
    }

    /// Ends waits, starts or pauses plugins, and drops what has drained.
    fn advance(&mut self, now: Instant) {
        self.settle(now);
        for Slot { current, lanes, .. } in self.plugins.values_mut() {
            let Some(Version { contract, listed_after, running, .. }) = current else { continue };
            let fresh = |view: &View| {
                let feeds = self.cache.feeds_for(view);
                listed_after.is_none_or(|time| feeds.iter().flatten().all(|feed| feed.listed_after(time)))
            };
            let served = contract.views.iter().all(|view| self.cache.serves(view) && fresh(view));
            if served && !*running {
                lanes.iter_mut().for_each(|lane| lane.start(contract, &self.cache));
            }
            *running = served;
        }
    }

    fn settle(&mut self, now: Instant) {
        self.plugins.retain(|name, slot| {
            slot.lanes.iter_mut().for_each(|lane| lane.settle(name, &self.cache, now, &mut self.slowed));
            slot.lanes.retain(|lane| lane.controller.is_some() || lane.queue.active() > 0);
            !slot.staged.is_empty() || !slot.lanes.is_empty()
        });
    }
}

/// Turns.
impl<P: Clone> Coordinator<P> {
    /// Starts every key that is due and has a free worker.
    pub fn assign(&mut self, now: Instant, mut moment: impl FnMut() -> Moment) -> Vec<Assignment<P>> {
        let mut assignments = Vec::new();
        for slot in self.plugins.values_mut().filter(|slot| slot.is_open()) {
            let Some(Version { contract, payload, generation, .. }) = &slot.current else { continue };
            for lane in &mut slot.lanes {
                let Some(controller) = lane.controller else { continue };
                while let Some((key, mut memory)) = lane.pop(contract, now) {
                    let stores = self.cache.stores(contract);
                    let mut snapshot = Snapshot::new(contract.clone(), controller, key, stores, moment());
                    memory.claim(
                        *generation,
                        &snapshot.target_object().map(|(_, target)| target.uid()).unwrap_or_default(),
                    );
                    (snapshot.memo, snapshot.outcomes) = (memory.memo.clone(), memory.outcomes.clone());
                    let turn =
                        Turn { memory, delay: lane.queue.delay(&snapshot.key), generation: *generation, started: now };
                    assignments.push(Assignment { payload: payload.clone(), snapshot, turn });
                }
            }
        }
        assignments
    }

    /// What a staged version would see in place of a snapshot that has just been assigned.
    pub fn snapshot_for(&self, contract: &Arc<Contract>, like: &Snapshot) -> Option<Snapshot> {
        let running = like.manifest_entry();
        let same = |entry: &Controller| entry.name == running.name && entry.target == running.target;
        let controller = contract.manifest.controllers.iter().position(same)?;
        self.unsynced(contract).is_empty().then(|| Snapshot {
            contract: contract.clone(),
            controller,
            stores: self.cache.stores(contract),
            ..like.clone()
        })
    }

    /// When [`Coordinator::assign`] will next have work, unless something else happens first.
    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        let due = |slot: &Slot<P>| {
            let workers = slot.current.as_ref()?.contract.limits.workers;
            slot.lanes.iter().filter(|lane| lane.has_worker(workers)).filter_map(|lane| lane.queue.next_due(now)).min()
        };
        self.plugins.values().filter(|slot| slot.is_open()).filter_map(due).min()
    }

    /// Turns a guest's reads into the key's subscriptions. After a trap they are not `complete`,
    /// and the earlier ones stay too. Returns false if the plugin has no room for them: nothing
    /// would wake the key then, so it must be retried.
    pub fn subscribe(&mut self, snapshot: &Snapshot, turn: &Turn, complete: bool, now: Instant) -> bool {
        let Some(slot) = self.plugins.get_mut(&snapshot.contract.name) else { return true };
        let used: usize = slot.lanes.iter().map(|lane| lane.subscriptions.bytes).sum();
        let is_current = slot.current.as_ref().is_some_and(|version| version.generation == turn.generation);
        let lane = slot.lanes.iter_mut().find(|lane| is_current && lane.controller == Some(snapshot.controller));
        let Some(lane) = lane else { return true };
        let views = &snapshot.contract.views;

        let mut reads = snapshot.reads.clone();
        if !complete {
            reads.extend(lane.subscriptions.reads(&snapshot.key).iter().take(snapshot.contract.limits.reads).cloned());
        }
        let others = used - weight(lane.subscriptions.reads(&snapshot.key));
        if others + weight(&reads) > snapshot.contract.limits.retained_bytes / 2 {
            return false;
        }
        // Indexes are built as queries need them, so that authors never have to ask for one.
        let plugin = &snapshot.contract.name;
        for read in &reads {
            if let Read::Query(view, selector) = read
                && let Some(field) = selector.wanted_index()
            {
                self.cache.index(&views[*view].kind, plugin, field);
            }
        }
        lane.subscriptions.replace(&snapshot.key, reads, |view| self.cache.indexes(&views[view].kind, plugin));

        // What changed while the guest ran was matched only against the reads of the run before.
        for (place, (view, then)) in views.iter().zip(&snapshot.stores).enumerate() {
            let Some(store) = self.cache.store(&view.kind) else { continue };
            let missed = |change: &_| lane.subscriptions.has_read(&snapshot.key, place, change) && view.notices(change);
            if let Some(change) = store.changes_since(then).find(missed) {
                lane.wake(&snapshot.key, &view.kind, &change, now);
            }
        }
        true
    }

    /// Ends a turn. The key runs again no sooner than the cache shows its writes. Returns false if the
    /// plugin has no room for the key's memo and outcomes, which are then lost as in a restart.
    pub fn finish(&mut self, snapshot: &Snapshot, mut turn: Turn, conclusion: Conclusion, now: Instant) -> bool {
        let Conclusion { retry, requeue_after_ms, cost, mut report, last_run } = conclusion;
        let controller = snapshot.manifest_entry();
        let millis = |ms: u32| Duration::from_millis(ms.into());
        let wiring = &snapshot.contract.controllers[snapshot.controller];
        let unwanted = match snapshot.target_object() {
            Some((_, target)) => !wiring.filter.matches(target),
            None => wiring.target.is_some(),
        };
        let timer = requeue_after_ms.into_iter().chain(controller.period_ms.filter(|_| !unwanted)).min();
        let ending = Ending {
            retry: match &report.failures[..] {
                [] if !retry => None,
                failures if !retry && failures.iter().all(Failure::is_stale) => Some(Retry::default()),
                _ => Some(controller.retry),
            },
            timer: timer.map(|ms| turn.started + millis(ms)),
            wrote: report.wrote,
            repeated: report.repeated,
            batch: millis(controller.batch_ms).max((cost * COST_FACTOR).min(MAX_COST_BATCH)),
            ..Ending::default()
        };
        report.failures = Vec::new();
        let lanes = self.plugins.get_mut(&snapshot.contract.name).map_or(&mut [][..], |slot| &mut slot.lanes);
        let others: usize = lanes.iter().map(|lane| lane.remembered).sum();
        let room = (snapshot.contract.limits.retained_bytes / 2).saturating_sub(others);
        let fits = remembered_bytes(&turn.memory) <= room;
        if !fits {
            (turn.memory.memo, turn.memory.outcomes, turn.memory.applied) = Default::default();
        }
        if let Some(lane) = lanes.iter_mut().find(|lane| lane.name == controller.name) {
            lane.hand_back(
                snapshot.key.clone(),
                turn.memory,
                last_run,
                Waiting { since: now, report, ending, unwanted },
            );
        }
        self.settle(now);
        fits
    }

    /// The keys that were slowed since the last call.
    pub fn take_slowed(&mut self) -> Vec<Slowed> {
        std::mem::take(&mut self.slowed)
    }
}

impl<P> Slot<P> {
    /// A renamed controller may have the same keys, so its successor waits for it to drain.
    fn is_open(&self) -> bool {
        self.current.as_ref().is_some_and(|version| version.running)
            && self.lanes.iter().all(|lane| lane.controller.is_some())
    }
}
