//! The host's whole state as one machine: watch events go in, and work items come out.
//!
//! A work item's way is [`Coordinator::next_work`], the guest, [`validate`](crate::validate::validate),
//! [`Coordinator::subscribe`], its [`Execution`](crate::execute::Execution), and [`Coordinator::finish`].

mod inspect;
mod scan_steps;
mod scans;
mod version;
mod watches;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::scans::Scan;
use self::version::Version;
pub use self::watches::Demand;
use crate::api::{ControllerSpec, Discovery, Kind, Retry};
use crate::cache::{Cache, Collection, RecentTombstones};
use crate::controller::{AwaitedWrites, Controller, LastRun, PluginCache, Requeue, Slowed};
use crate::execute::{Failure, KeyState, Report};
use crate::reconcile::{ANY, ClockAndSeed, ResolvedPlugin, Snapshot, Subscription, weight};
use crate::validate::Sample;

/// A key's changes are batched for this many times its guest's running time, so that a large owner
/// under a stream of changes takes a bounded share of the CPU.
const COST_FACTOR: u32 = 10;
const MAX_COST_BATCH: Duration = Duration::from_secs(1);
/// For this long, a plugin that starts waits for its optional kinds to be listed.
pub const OPTIONAL_PATIENCE: Duration = Duration::from_secs(30);

/// The cache, and every plugin's queues. `P` is whatever the caller needs to run a plugin.
pub struct Coordinator<P> {
    cache: Cache,
    /// Present while the host follows it.
    discovery: Option<Arc<Discovery>>,
    tombstones: RecentTombstones,
    plugins: BTreeMap<Arc<str>, PluginEntry<P>>,
    generations: u64,
    slowed: Vec<Slowed>,
    scans: Vec<Scan>,
}

struct PluginEntry<P> {
    current: Option<Installed<P>>,
    /// Other versions whose kinds are kept in the cache: the next one, a candidate, a fallback.
    staged: Vec<Version>,
    controllers: Vec<Controller>,
}

struct Installed<P> {
    version: Version,
    payload: P,
    generation: u64,
    /// The earliest generation whose memos it takes over.
    memos_since: u64,
    since: Instant,
    /// Whether the cache serves it, and its keys have been queued.
    running: bool,
}

/// One key to reconcile.
pub struct WorkItem<P> {
    /// What was installed with the plugin.
    pub payload: P,
    /// The guest's input.
    pub snapshot: Snapshot,
    /// To be handed to [`Coordinator::finish`].
    pub in_flight: InFlight,
}

/// Proof that a key is running, with what the host remembers of it.
pub struct InFlight {
    /// For the plan's execution.
    pub key_state: KeyState,
    /// How long the key had been due.
    pub delay: Duration,
    /// The room that the reads of the plugin's other keys took as it began, in bytes.
    pub other_reads: usize,
    generation: u64,
    started: Instant,
}

/// How a reconcile went.
#[derive(Default)]
pub struct ReconcileResult {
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
        let (cache, discovery, tombstones, plugins, slowed, scans) = Default::default();
        Self { cache, discovery, tombstones, plugins, generations: 0, slowed, scans }
    }
}

/// Plugins.
impl<P: Clone> Coordinator<P> {
    /// Sets the versions whose kinds are cached although they are not installed.
    pub fn stage(&mut self, name: &Arc<str>, plugins: Vec<Arc<ResolvedPlugin>>) {
        let stage = |plugin| {
            let mut version = Version::new(plugin, None, self.discovery.as_deref());
            version.refresh(&self.cache, None);
            version
        };
        self.entry(name).staged = plugins.into_iter().map(stage).collect();
    }

    /// Makes this the plugin's version. Its keys run once the cache serves it, from lists begun
    /// after `listed_after`. Runs and waits of the version before it go on to their end.
    pub fn install(&mut self, plugin: Arc<ResolvedPlugin>, payload: P, listed_after: Option<Instant>, now: Instant) {
        self.generations += 1;
        let generation = self.generations;
        self.cache.drop_indexes(&plugin.name);
        let version = Version::new(plugin.clone(), listed_after, self.discovery.as_deref());
        let entry = self.entry(&plugin.name);
        entry.controllers.iter_mut().for_each(Controller::detach);
        entry.controllers.iter_mut().for_each(|controller| controller.series.retain(&plugin.metrics));
        for (index, spec) in plugin.manifest.controllers.iter().enumerate() {
            match entry.controllers.iter_mut().find(|controller| controller.name == spec.name) {
                Some(controller) => controller.index = Some(index),
                None => entry.controllers.push(Controller::new(&spec.name, index)),
            }
        }
        // With another `listed_after`, somebody else may have acted meanwhile.
        let shares_memos = |Installed { version: earlier, .. }: &&Installed<P>| {
            plugin.manifest.memo_version.is_some()
                && earlier.plugin.manifest.memo_version == plugin.manifest.memo_version
                && earlier.listed_after == listed_after
        };
        let memos_since = entry.current.as_ref().filter(shares_memos).map_or(generation, |earlier| earlier.memos_since);
        entry.current = Some(Installed { version, payload, generation, memos_since, since: now, running: false });
        self.advance(None, now);
    }

    /// Starts no more of the plugin's keys.
    pub fn uninstall(&mut self, name: &str, now: Instant) {
        self.cache.drop_indexes(name);
        if let Some(entry) = self.plugins.get_mut(name) {
            entry.current = None;
            entry.controllers.iter_mut().for_each(Controller::detach);
        }
        self.advance(None, now);
    }

    /// Whether the plugin's keys are being run.
    pub fn is_running(&self, name: &str) -> bool {
        self.plugins.get(name).and_then(|entry| entry.current.as_ref()).is_some_and(|version| version.running)
    }

    /// What was installed with the plugin's current version.
    pub fn payload(&self, name: &str) -> Option<&P> {
        Some(&self.plugins.get(name)?.current.as_ref()?.payload)
    }

    /// Whether some key has not had its first reconcile in the plugin's version.
    pub fn has_backlog(&self, name: &str) -> bool {
        !self.is_running(name) || self.plugins[name].controllers.iter().any(Controller::has_backlog)
    }

    /// The kinds that this plugin cannot run without, and that the cache does not yet hold as it needs them.
    pub fn unsynced<'c>(&self, plugin: &'c ResolvedPlugin) -> Vec<&'c Kind> {
        plugin
            .views
            .iter()
            .filter(|view| !view.is_optional && !self.cache.serves(view))
            .map(|view| view.kind())
            .collect()
    }

    fn entry(&mut self, name: &Arc<str>) -> &mut PluginEntry<P> {
        self.plugins.entry(name.clone()).or_insert_with(|| PluginEntry {
            current: None,
            staged: Vec::new(),
            controllers: Vec::new(),
        })
    }

    /// Ends waits, starts or pauses plugins, and drops what has drained. With a collection, no other has changed.
    fn advance(&mut self, only: Option<&Collection>, now: Instant) {
        self.check_expectations(now);
        for PluginEntry { current, staged, controllers } in self.plugins.values_mut() {
            staged.iter_mut().for_each(|version| drop(version.refresh(&self.cache, only)));
            let Some(Installed { version, since, running, .. }) = current else { continue };
            let changes = version.refresh(&self.cache, only);
            let seen = PluginCache { plugin: &version.plugin, views: &version.views, cache: &self.cache };
            let is_patient = || seen.views.is_listing() && now < *since + OPTIONAL_PATIENCE;
            let was_running = *running;
            *running = seen.views.has_required() && (was_running || !is_patient());
            for controller in controllers.iter_mut().filter(|_| *running) {
                let scan = if was_running { controller.follow(seen, &changes) } else { controller.start(seen) };
                self.scans.extend(scan.map(Scan::of_keys));
            }
        }
    }

    fn check_expectations(&mut self, now: Instant) {
        self.plugins.retain(|name, entry| {
            let version = entry.current.as_ref().map(|current| &current.version);
            let seen = version.map(|Version { plugin, views, .. }| PluginCache { plugin, views, cache: &self.cache });
            for controller in &mut entry.controllers {
                controller.check_expectations(name, (&self.cache, seen), now, &mut self.slowed);
            }
            entry.controllers.retain(|controller| controller.index.is_some() || controller.queue.active() > 0);
            entry.current.is_some() || !entry.staged.is_empty() || !entry.controllers.is_empty()
        });
    }
}

/// Reconciles.
impl<P: Clone> Coordinator<P> {
    /// Starts every key that is due and has a free worker.
    pub fn next_work(&mut self, now: Instant, mut clock_and_seed: impl FnMut() -> ClockAndSeed) -> Vec<WorkItem<P>> {
        self.take_scans().into_iter().for_each(|scan| self.complete(scan, now));
        let mut items = Vec::new();
        for entry in self.plugins.values_mut().filter(|entry| entry.is_open()) {
            let Some(Installed { version: Version { plugin, views, .. }, payload, generation, memos_since, .. }) =
                &entry.current
            else {
                continue;
            };
            let seen = PluginCache { plugin, views, cache: &self.cache };
            let all_reads: usize = entry.controllers.iter().map(|controller| controller.subscriptions.bytes).sum();
            for controller in &mut entry.controllers {
                let Some(index) = controller.index else { continue };
                while let Some((key, mut key_state)) = controller.pop(seen, now) {
                    let cached = (views.clone(), self.cache.stores(views.all()));
                    let mut snapshot = Snapshot::new(plugin.clone(), index, key, cached, clock_and_seed());
                    snapshot.tombstones = self.tombstones.current.clone();
                    key_state.claim(
                        *generation,
                        *memos_since,
                        &snapshot.target_object().map(|(_, target)| target.uid()).unwrap_or_default(),
                    );
                    (snapshot.memo, snapshot.outcomes) = (key_state.memo.clone(), key_state.outcomes.clone());
                    let other_reads = all_reads - weight(controller.subscriptions.reads(&snapshot.key));
                    let in_flight = InFlight {
                        other_reads,
                        key_state,
                        delay: controller.queue.delay(&snapshot.key),
                        generation: *generation,
                        started: now,
                    };
                    items.push(WorkItem { payload: payload.clone(), snapshot, in_flight });
                }
            }
        }
        items
    }

    /// What a staged version would see in place of a snapshot that has just been handed out.
    pub fn snapshot_for(&self, plugin: &Arc<ResolvedPlugin>, like: &Snapshot) -> Option<Snapshot> {
        let running = like.controller_spec();
        let same = |spec: &ControllerSpec| spec.name == running.name && spec.target == running.target;
        let controller = plugin.manifest.controllers.iter().position(same)?;
        let versions = self.plugins.get(&plugin.name)?.versions();
        let reads_alike = |it: &&Version| (&it.plugin.views, &it.plugin.wildcard) == (&plugin.views, &plugin.wildcard);
        let Version { views, .. } = versions.filter(reads_alike).last()?;
        (views.has_required() && !views.is_listing()).then(|| Snapshot {
            plugin: plugin.clone(),
            controller,
            views: views.clone(),
            stores: self.cache.stores(views.all()),
            ..like.clone()
        })
    }

    /// When [`Coordinator::next_work`] will next have work, unless something else happens first.
    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        let due = |entry: &PluginEntry<P>| {
            let workers = entry.current.as_ref()?.version.plugin.limits.workers;
            entry
                .controllers
                .iter()
                .filter(|controller| controller.has_worker(workers))
                .filter_map(|controller| controller.queue.next_due(now))
                .min()
        };
        self.plugins.values().filter(|entry| entry.is_open()).filter_map(due).min()
    }

    /// Turns a guest's reads into the key's subscriptions. After a trap they are not `complete`,
    /// and the earlier ones stay too. Returns false if the plugin has no room for them: nothing
    /// would wake the key then, so it must be retried.
    pub fn subscribe(&mut self, snapshot: &Snapshot, in_flight: &InFlight, complete: bool, now: Instant) -> bool {
        let Some(entry) = self.plugins.get_mut(&snapshot.plugin.name) else { return true };
        let used: usize = entry.controllers.iter().map(|controller| controller.subscriptions.bytes).sum();
        let current = entry.current.as_ref().filter(|current| current.generation == in_flight.generation);
        let controller = entry.controllers.iter_mut().find(|controller| controller.index == Some(snapshot.controller));
        let Some((current, controller)) = current.zip(controller) else { return true };
        let views = &*snapshot.views;

        let mut reads = snapshot.reads.clone();
        if !complete {
            reads.extend(
                controller.subscriptions.reads(&snapshot.key).iter().take(snapshot.plugin.limits.reads).cloned(),
            );
        }
        let others = used - weight(controller.subscriptions.reads(&snapshot.key));
        if others + weight(&reads) > snapshot.plugin.limits.retained_bytes / 2 {
            return false;
        }
        // Indexes are built as queries need them, so that authors never have to ask for one.
        let plugin = &snapshot.plugin.name;
        for read in &reads {
            if let Subscription::Query(view @ ..ANY, selector) = read
                && let Some(field) = selector.wanted_index()
            {
                self.cache.index(&views[*view].collection, plugin, field);
            }
        }
        let read: BTreeSet<_> = reads.iter().map(Subscription::view).collect();
        controller
            .subscriptions
            .replace(&snapshot.key, reads, |view| self.cache.indexes(&views[view].collection, plugin));

        // What changed while the guest ran was matched only against the reads of the run before.
        let has_optional = read.iter().any(|view| *view == ANY || views[*view].is_optional);
        if has_optional && !Arc::ptr_eq(&snapshot.views, &current.version.views) {
            controller.queue.wake(&snapshot.key, now);
        }
        for (index, member) in
            read.into_iter().flat_map(|index| views.readable(index).map(move |member| (index, member)))
        {
            let (view, then) = (&views[member], &snapshot.stores[member]);
            let Some(store) = self.cache.store(&view.collection) else { continue };
            let missed =
                |change: &_| controller.subscriptions.has_read(&snapshot.key, index, change) && view.notices(change);
            if let Some(change) = store.changes_since(then).find(missed) {
                controller.wake(&snapshot.key, view.kind(), &change, now);
            }
        }
        true
    }

    /// Frees the worker of a key that is running, since its plan waits for an HTTP answer.
    pub fn park(&mut self, snapshot: &Snapshot) {
        let controllers = self.plugins.get_mut(&snapshot.plugin.name).into_iter().flat_map(|it| &mut it.controllers);
        for controller in controllers.filter(|controller| controller.name == snapshot.controller_spec().name) {
            controller.parked.insert(snapshot.key.clone());
        }
    }

    /// Takes in the samples of a key's plan, before it finishes. Returns how many found no room.
    pub fn record_samples(&mut self, snapshot: &Snapshot, mut samples: Vec<Sample>) -> usize {
        let entry = self.plugins.get_mut(&snapshot.plugin.name);
        let Some(PluginEntry { current: Some(current), controllers, .. }) = entry else { return 0 };
        let plugin = &current.version.plugin;
        // Another version may have taken over meanwhile.
        samples.retain(|sample| plugin.metrics.contains(&sample.metric));
        let all: usize = controllers.iter().map(|controller| controller.series.count()).sum();
        let own = controllers.iter_mut().find(|controller| controller.name == snapshot.controller_spec().name);
        own.map_or(0, |Controller { series, .. }| {
            series.record(&snapshot.key, samples, plugin.limits.series.saturating_sub(all - series.count()))
        })
    }

    /// Ends a reconcile. The key runs again no sooner than the cache shows its writes. Returns false if the
    /// plugin has no room for the key's memo and outcomes, which are then lost as in a restart.
    pub fn finish(
        &mut self,
        snapshot: &Snapshot,
        mut in_flight: InFlight,
        result: ReconcileResult,
        now: Instant,
    ) -> bool {
        let ReconcileResult { retry, requeue_after_ms, cost, mut report, last_run } = result;
        let spec = snapshot.controller_spec();
        let millis = |ms: u32| Duration::from_millis(ms.into());
        let unwanted = snapshot.is_unwanted();
        // After a failure, the back-off runs it again.
        let at_once = (report.wake && !retry && report.failures.is_empty()).then_some(0);
        let timer = requeue_after_ms.into_iter().chain(spec.period_ms.filter(|_| !unwanted)).chain(at_once).min();
        let requeue = Requeue {
            retry: match &report.failures[..] {
                [] if !retry => None,
                failures if !retry && failures.iter().all(Failure::is_stale) => Some(Retry::default()),
                _ => Some(spec.retry),
            },
            timer: timer.map(|ms| in_flight.started + millis(ms)),
            is_continued: report.is_continued,
            wrote: report.wrote,
            repeated: report.repeated,
            batch: millis(spec.batch_ms).max((cost * COST_FACTOR).min(MAX_COST_BATCH)),
            ..Requeue::default()
        };
        (report.failures, report.writes) = Default::default();
        let controllers =
            self.plugins.get_mut(&snapshot.plugin.name).map_or(&mut [][..], |entry| &mut entry.controllers);
        let others: usize = controllers.iter().map(|controller| controller.remembered).sum();
        let room = (snapshot.plugin.limits.retained_bytes / 2).saturating_sub(others);
        let fits = in_flight.key_state.bytes() <= room;
        if !fits {
            (in_flight.key_state.memo, in_flight.key_state.outcomes, in_flight.key_state.applied) = Default::default();
        }
        if let Some(controller) = controllers.iter_mut().find(|controller| controller.name == spec.name) {
            if unwanted {
                controller.series.forget(&snapshot.key);
            }
            controller.hand_back(
                snapshot.key.clone(),
                in_flight.key_state,
                last_run,
                AwaitedWrites { since: now, report, requeue, unwanted },
            );
        }
        self.check_expectations(now);
        fits
    }

    /// The keys that were slowed since the last call.
    pub fn take_slowed(&mut self) -> Vec<Slowed> {
        std::mem::take(&mut self.slowed)
    }
}

impl<P> PluginEntry<P> {
    fn versions(&self) -> impl Iterator<Item = &Version> {
        self.current.iter().map(|current| &current.version).chain(&self.staged)
    }

    /// A renamed controller may have the same keys, so its successor waits for it to drain.
    fn is_open(&self) -> bool {
        self.current.as_ref().is_some_and(|version| version.running)
            && self.controllers.iter().all(|controller| controller.index.is_some())
    }
}
