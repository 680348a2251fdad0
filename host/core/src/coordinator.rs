//! The host's whole state as one machine: news goes in, assignments come out.
//!
//! An assignment's way is [`Coordinator::assign`], the guest, [`Coordinator::subscribe`], its
//! actions, and [`Coordinator::finish`].

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cache::{Cache, FeedId, News};
use crate::contract::{Contract, View};
use crate::insight::{Explanation, LastRun, Load};
pub use crate::lane::Slowed;
use crate::lane::{Lane, Waiting};
use crate::manifest::{Controller, Retry};
use crate::memory::Memory;
use crate::names::{Key, Kind};
use crate::queue::Ending;
use crate::report::{Failure, Report};
use crate::snapshot::{Moment, Read, Snapshot};
use crate::wait::PATIENCE;

/// A key's changes are folded for this many times its guest's running time, so that a large owner
/// under a stream of changes takes a bounded share of the CPU.
const COST_FACTOR: u32 = 5;
const MAX_COST_BATCH: Duration = Duration::from_secs(1);

/// More than twice the time after which a quiet watch is opened anew.
const DEAD_WATCH: Duration = Duration::from_secs(180);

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

/// Feeds.
impl<P: Clone> Coordinator<P> {
    /// What is to be cached: for each kind, the fields and namespaces of all plugins together.
    pub fn demand(&self) -> HashMap<Kind, View> {
        let mut demand: HashMap<Kind, View> = HashMap::new();
        let contracts =
            self.plugins.values().flat_map(|slot| slot.current.iter().map(|v| &v.contract).chain(&slot.staged));
        for view in contracts.flat_map(|contract| &contract.views) {
            let joint = demand.entry(view.kind.clone()).or_insert_with(|| view.clone());
            if !joint.projection.covers(&view.projection) {
                joint.projection = Arc::new(joint.projection.union(&view.projection));
            }
            joint.scope = joint.scope.clone().union(view.scope.clone());
        }
        demand
    }

    /// Registers a list-and-watch loop. Open a kind's new feeds before closing its old ones.
    pub fn open_feed(&mut self, kind: &Kind, namespaced: bool, namespace: Option<String>, now: Instant) -> FeedId {
        let id = self.cache.open(kind, namespaced, namespace);
        self.advance(now);
        id
    }

    /// Ends a feed and frees its objects.
    pub fn close_feed(&mut self, id: &FeedId, now: Instant) {
        self.cache.close(id);
        self.advance(now);
    }

    /// Takes in a feed's news, in order, and wakes the keys that it concerns.
    pub fn absorb(&mut self, id: &FeedId, news: impl IntoIterator<Item = News>, now: Instant) {
        let news: Vec<_> = news.into_iter().collect();
        // Beginning a list, as a feed does after each failed one, is no sign of life.
        if !matches!(news[..], [News::Listing(_)]) {
            self.cache.note_alive(id, now);
        }
        for news in news {
            let is_milestone = matches!(news, News::Listing(_) | News::Listed(..));
            let changes = self.cache.absorb(id, news, now);
            let Some(store) = self.cache.store(&id.kind) else { continue };
            for Slot { current, lanes, .. } in self.plugins.values_mut() {
                let Some(Version { contract, running: true, .. }) = current else { continue };
                let Some(view) = contract.view_of(&id.kind) else { continue };
                for change in &changes {
                    let mut noticed = None;
                    for lane in lanes.iter_mut() {
                        let keys = lane.concerned(contract, &self.cache, view, change, store);
                        if !keys.is_empty() && *noticed.get_or_insert_with(|| contract.views[view].notices(change)) {
                            keys.iter().for_each(|key| lane.wake(key, &id.kind, change, now));
                        }
                    }
                }
            }
            if is_milestone {
                self.advance(now);
            }
        }
        self.settle(now);
    }

    /// The feeds that must list anew: a wait on them is overdue, or a plugin needs a fresh start.
    pub fn overdue_feeds(&self, now: Instant) -> HashSet<FeedId> {
        let mut feeds = Vec::new();
        for slot in self.plugins.values() {
            let waiting = slot.lanes.iter().flat_map(|lane| lane.waiting.values());
            for Waiting { since, report, .. } in waiting.filter(|waiting| now >= waiting.since + PATIENCE) {
                let open = report.waits.iter().filter(|wait| !wait.is_over(&self.cache, *since));
                feeds.extend(open.filter_map(|wait| self.cache.feed(&wait.object.kind, &wait.object.key.namespace)));
            }
            if let Some(Version { contract, listed_after: Some(time), running: false, .. }) = &slot.current {
                let needed = contract.views.iter().flat_map(|view| self.cache.feeds_for(view)).flatten();
                feeds.extend(needed.filter(|feed| !feed.listed_after(*time)));
            }
        }
        feeds
            .into_iter()
            .filter(|feed| feed.listed_at.is_some() && !feed.is_listing())
            .map(|feed| feed.id.clone())
            .collect()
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
                while let Some((key, mut memory)) = lane.pop(contract.limits.workers, now) {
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
    /// and the earlier ones stay too.
    pub fn subscribe(&mut self, snapshot: &Snapshot, turn: &Turn, complete: bool, now: Instant) {
        let Some(slot) = self.plugins.get_mut(&snapshot.contract.name) else { return };
        let is_current = slot.current.as_ref().is_some_and(|version| version.generation == turn.generation);
        let lane = slot.lanes.iter_mut().find(|lane| is_current && lane.controller == Some(snapshot.controller));
        let Some(lane) = lane else { return };
        let views = &snapshot.contract.views;

        let mut reads = snapshot.reads.clone();
        if !complete {
            reads.extend(lane.subscriptions.reads(&snapshot.key).iter().take(snapshot.contract.limits.reads).cloned());
        }
        for read in &reads {
            if let (Read::Query(_, selector), Some(store)) = (read, self.cache.store_mut(&views[read.view()].kind)) {
                store.index_for(selector);
            }
        }
        lane.subscriptions.replace(&snapshot.key, reads, |view| self.cache.store(&views[view].kind));

        // What changed while the guest ran was matched only against the reads of the run before.
        for (place, (view, then)) in views.iter().zip(&snapshot.stores).enumerate() {
            let Some(store) = self.cache.store(&view.kind) else { continue };
            let missed = |change: &_| lane.subscriptions.has_read(&snapshot.key, place, change) && view.notices(change);
            if let Some(change) = store.changes_since(then).find(missed) {
                lane.wake(&snapshot.key, &view.kind, &change, now);
            }
        }
    }

    /// Ends a turn. The key runs again no sooner than the cache shows its writes.
    pub fn finish(&mut self, snapshot: &Snapshot, turn: Turn, conclusion: Conclusion, now: Instant) {
        let Conclusion { retry, requeue_after_ms, cost, report, last_run } = conclusion;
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
        let mut lanes = self.plugins.get_mut(&snapshot.contract.name).into_iter().flat_map(|slot| &mut slot.lanes);
        if let Some(lane) = lanes.find(|lane| lane.name == controller.name) {
            lane.hand_back(
                snapshot.key.clone(),
                turn.memory,
                last_run,
                Waiting { since: now, report, ending, unwanted },
            );
        }
        self.settle(now);
    }

    /// The keys that were slowed since the last call.
    pub fn take_slowed(&mut self) -> Vec<Slowed> {
        std::mem::take(&mut self.slowed)
    }
}

/// Insight.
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

    /// A kind that was synced, and whose feed has since gone silent for too long.
    pub fn dead_watch(&self, now: Instant) -> Option<&Kind> {
        self.cache
            .feeds()
            .find(|feed| feed.heard_at.is_some_and(|heard| now > heard + DEAD_WATCH))
            .map(|feed| &feed.id.kind)
    }

    /// Whether any of the plugin's keys is in its guest or carrying out its plan.
    pub fn has_turns(&self, name: &str) -> bool {
        self.plugins
            .get(name)
            .is_some_and(|slot| slot.lanes.iter().any(|lane| lane.queue.active() > lane.waiting.len()))
    }
}

impl<P> Slot<P> {
    /// A renamed controller may have the same keys, so its successor waits for it to drain.
    fn is_open(&self) -> bool {
        self.current.as_ref().is_some_and(|version| version.running)
            && self.lanes.iter().all(|lane| lane.controller.is_some())
    }
}
