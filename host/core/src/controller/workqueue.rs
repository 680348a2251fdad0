//! One controller's workqueue. Time is an argument, so tests run it on a paused clock.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::shrink::shrink;
use crate::api::{Key, Retry};

/// One run in this many goes to the start-up backlog, so that a busy cluster cannot starve it.
const BACKLOG_SHARE: u64 = 8;
/// How many runs in a row a key may cause by itself, or spend on the same write, at full speed.
const FREE_SPINS: u32 = 32;
const SLOWEST_SPIN: Duration = Duration::from_secs(30);
/// A timer shorter than this is the key calling itself.
const SHORT_TIMER: Duration = Duration::from_millis(100);
/// A key that stays quiet for this long, beyond its slowdown, has converged.
const QUIET: Duration = Duration::from_secs(10);

/// A run that begins this soon after the key was last free to run is part of a burst of changes.
const BURST_GAP: Duration = Duration::from_millis(50);
/// In a burst, changes are batched for this long.
const BURST_BATCH: Duration = Duration::from_millis(100);

/// How a key's run ended, once its writes show in the cache.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requeue {
    /// The back-off to apply, if it failed.
    pub retry: Option<Retry>,
    /// Whether it was a step of an exchange, whose success does not yet end a back-off.
    pub is_continued: bool,
    /// When it asked to run again.
    pub timer: Option<Instant>,
    /// Who changed what it had read since its snapshot.
    pub woken: Woken,
    /// Whether it changed anything.
    pub wrote: bool,
    /// Whether those were the very changes that it made the time before.
    pub repeated: bool,
    /// How long after its start further changes are batched into one run.
    pub batch: Duration,
}

/// Who changed what a running key had read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Woken {
    /// Nobody.
    #[default]
    No,
    /// Only the key itself.
    ByItself,
    /// Someone else.
    ByOthers,
}

/// Keys that are due, de-duplicated. A key that was popped is not popped again until it finishes.
#[derive(Default)]
pub struct WorkQueue {
    /// They are boxed, since up to half of a map is empty, and it is held twice while it grows.
    entries: HashMap<Arc<Key>, Box<KeyEntry>>,
    schedule: BTreeMap<(Instant, u64), Arc<Key>>,
    backlog: VecDeque<Arc<Key>>,
    /// When the backlog was first drawn on.
    backlog_since: Option<Instant>,
    adds: u64,
    tickets: u64,
    pops: u64,
    active: usize,
}

#[derive(Default)]
struct KeyEntry {
    active_since: Option<Instant>,
    /// Asked for while it was active.
    again: bool,
    due: Option<(Instant, u64)>,
    in_backlog: bool,
    /// Changes do not run it before this.
    hold_until: Option<Instant>,
    /// When its last run and the hold after it had both ended.
    free_since: Option<Instant>,
    burst_batch: Duration,
    failures: u32,
    self_caused: bool,
    spins: u32,
    last_spin: Option<Instant>,
    /// The first change since its last run began, and what caused that run.
    next_cause: Option<String>,
    cause: Option<Cow<'static, str>>,
    /// How long its last run had been due when it began.
    delay: Duration,
}

/// Where a key stands in its queue.
pub(crate) struct KeyStatus {
    pub is_active: bool,
    pub due_in: Option<Duration>,
    pub failures: u32,
    pub cause: Option<String>,
}

/// The figures of one controller's queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueStats {
    /// The plugin's name.
    pub plugin: Arc<str>,
    /// The controller's name.
    pub controller: String,
    /// Keys that it has a record of.
    pub keys: usize,
    /// Keys that are due and not running.
    pub depth: usize,
    /// Keys whose last run failed.
    pub failing: usize,
    /// How often a key has been queued.
    pub adds: u64,
    /// Keys that wait for the cache to show their writes.
    pub awaiting: usize,
    /// Such waits that have ended.
    pub waits: u64,
    /// The time that they took.
    pub waited: Duration,
    /// The time so far of all runs under way.
    pub unfinished: Duration,
    /// That of the oldest.
    pub longest: Duration,
}

impl WorkQueue {
    /// Something that the key depends on has changed.
    pub fn wake(&mut self, key: &Arc<Key>, now: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        entry.self_caused &= entry.active_since.is_some();
        if entry.active_since.is_some() {
            entry.again = true;
        } else {
            let due = entry.hold_until.map_or(now, |hold| hold.max(now));
            self.schedule(key, due);
        }
    }

    /// Queues the key behind all changes, with a clean record.
    pub fn add_to_backlog(&mut self, key: &Arc<Key>) {
        let entry = self.entries.entry(key.clone()).or_default();
        (entry.failures, entry.spins, entry.hold_until) = (0, 0, None);
        if entry.active_since.is_some() {
            entry.again = true;
        } else if !std::mem::replace(&mut entry.in_backlog, true) {
            self.backlog_since.take_if(|_| self.backlog.is_empty());
            self.backlog.push_back(key.clone());
            self.adds += 1;
        }
    }

    /// The next key to run, if one is due.
    pub fn pop(&mut self, now: Instant) -> Option<Arc<Key>> {
        let due = self.schedule.first_key_value().filter(|((due, _), _)| *due <= now).map(|(_, key)| key.clone());
        let key = match due {
            Some(key) if self.pops % BACKLOG_SHARE != BACKLOG_SHARE - 1 => key,
            _ => self.pop_backlog().or(due)?,
        };
        let entry = self.entries.get_mut(&key)?;
        let due_since =
            if entry.in_backlog { Some(*self.backlog_since.get_or_insert(now)) } else { entry.due.map(|due| due.0) };
        entry.delay = due_since.map_or(Duration::ZERO, |since| now.saturating_duration_since(since));
        entry.cause = Some(match entry.next_cause.take() {
            Some(change) => change.into(),
            None if entry.in_backlog => "the plugin's start".into(),
            None if entry.failures > 0 => "the end of its back-off".into(),
            None => "its timer".into(),
        });
        if let Some(due) = entry.due.take() {
            self.schedule.remove(&due);
        }
        (entry.active_since, entry.in_backlog) = (Some(now), false);
        self.pops += 1;
        self.active += 1;
        Some(key)
    }

    fn pop_backlog(&mut self) -> Option<Arc<Key>> {
        let entries = &self.entries;
        let waiting = |key: &Arc<Key>| entries.get(key).is_some_and(|entry| entry.in_backlog);
        std::iter::from_fn(|| self.backlog.pop_front()).find(waiting)
    }

    /// Ends a key's run. Returns its slowdown, if it keeps going without converging.
    pub fn finish(&mut self, key: &Arc<Key>, requeue: Requeue, now: Instant) -> Option<Duration> {
        let entry = self.entries.get_mut(key)?;
        let started = entry.active_since.take()?;
        self.active -= 1;
        let woken = if std::mem::take(&mut entry.again) { Woken::ByOthers } else { requeue.woken };

        let batch = entry.follow_burst(started).max(requeue.batch);
        entry.failures = match requeue {
            Requeue { retry: Some(_), .. } => entry.failures.saturating_add(1),
            Requeue { is_continued: true, .. } => entry.failures,
            _ => 0,
        };
        let retry_at = requeue.retry.map(|retry| now + back_off(retry, entry.failures));
        let short_timer = requeue.timer.is_some_and(|timer| timer < started + SHORT_TIMER);
        let spun = entry.count_spin(requeue.wrote || short_timer, requeue.repeated, started, now);
        let slowdown = slowdown(entry.spins).filter(|_| spun);
        let slowed_until = now + slowdown.unwrap_or_default();

        // Only a fight over a field holds back the changes of others too.
        let fight_hold = if requeue.repeated { slowed_until } else { started };
        let hold_until = (started + batch).max(fight_hold).max(entry.hold_until.unwrap_or(started));
        (entry.hold_until, entry.free_since) = (Some(hold_until), Some(hold_until.max(now)));
        let wake_at = match woken {
            Woken::No => None,
            Woken::ByItself => retry_at.or(Some(hold_until.max(slowed_until))),
            Woken::ByOthers => Some(hold_until.max(now)),
        };
        entry.self_caused =
            woken != Woken::ByOthers && (short_timer || (woken == Woken::ByItself && retry_at.is_none()));
        let timer = requeue.timer.map(|timer| timer.max(slowed_until));
        if let Some(due) = [retry_at, wake_at, timer].into_iter().flatten().min() {
            self.schedule(key, due);
        }
        slowdown
    }

    fn schedule(&mut self, key: &Arc<Key>, due: Instant) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        if entry.due.is_some_and(|(earlier, _)| earlier <= due) {
            return;
        }
        self.tickets += 1;
        self.adds += u64::from(entry.due.is_none());
        if let Some(later) = entry.due.replace((due, self.tickets)) {
            self.schedule.remove(&later);
        }
        self.schedule.insert((due, self.tickets), key.clone());
    }

    /// Drops the key's record if nothing is pending for it, and says whether it did.
    pub fn forget(&mut self, key: &Key) -> bool {
        let idle = |entry: &KeyEntry| entry.active_since.is_none() && entry.due.is_none() && !entry.in_backlog;
        let is_forgotten = self.entries.get(key).is_some_and(|entry| idle(entry)) && self.entries.remove(key).is_some();
        shrink(&mut self.entries);
        is_forgotten
    }

    /// Takes back whatever is pending for the key.
    pub(crate) fn cancel(&mut self, key: &Key) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        entry.in_backlog = false;
        if let Some(due) = entry.due.take() {
            self.schedule.remove(&due);
        }
    }

    /// When [`WorkQueue::pop`] will next have a key, unless something changes.
    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        if self.backlog.is_empty() { self.schedule.first_key_value().map(|((due, _), _)| *due) } else { Some(now) }
    }

    /// How many keys are running or waiting for their writes.
    pub fn active(&self) -> usize {
        self.active
    }

    /// Whether keys of the start-up backlog may still be waiting.
    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Whether the key has a record.
    pub fn knows(&self, key: &Key) -> bool {
        self.entries.contains_key(key)
    }

    /// Notes what woke a key, unless something already has.
    pub(crate) fn note_cause(&mut self, key: &Key, cause: impl FnOnce() -> String) {
        self.entries.get_mut(key).map(|entry| entry.next_cause.get_or_insert_with(cause));
    }

    /// How long the key's latest run had been due when it began.
    pub(crate) fn delay(&self, key: &Key) -> Duration {
        self.entries.get(key).map_or(Duration::ZERO, |entry| entry.delay)
    }

    pub(crate) fn status(&self, key: &Key, now: Instant) -> Option<KeyStatus> {
        self.entries.get(key).map(|entry| KeyStatus {
            is_active: entry.active_since.is_some(),
            due_in: entry.due_in(now),
            failures: entry.failures,
            cause: entry.cause.as_deref().map(str::to_owned),
        })
    }

    pub(crate) fn stats(&self, now: Instant) -> QueueStats {
        let mut stats = QueueStats { keys: self.entries.len(), adds: self.adds, ..QueueStats::default() };
        for entry in self.entries.values() {
            let running = entry.active_since.map_or(Duration::ZERO, |since| now.saturating_duration_since(since));
            stats.depth += usize::from(entry.due_in(now) == Some(Duration::ZERO));
            stats.failing += usize::from(entry.failures > 0);
            stats.unfinished += running;
            stats.longest = stats.longest.max(running);
        }
        stats
    }

    /// Every key with a record.
    pub fn keys(&self) -> impl Iterator<Item = &Arc<Key>> {
        self.entries.keys()
    }
}

impl KeyEntry {
    fn due_in(&self, now: Instant) -> Option<Duration> {
        if self.in_backlog { Some(Duration::ZERO) } else { self.due.map(|(due, _)| due.saturating_duration_since(now)) }
    }

    /// Returns for how long changes are batched after this run. Only the changes of others begin a burst.
    fn follow_burst(&mut self, started: Instant) -> Duration {
        if self.free_since.is_none_or(|free| started > free + BURST_GAP) {
            self.burst_batch = Duration::ZERO;
        } else if !self.self_caused && self.failures == 0 {
            self.burst_batch = BURST_BATCH;
        }
        self.burst_batch
    }

    /// Returns whether this run was one more of a key that does not come to rest.
    fn count_spin(&mut self, busy: bool, repeated: bool, started: Instant, now: Instant) -> bool {
        if !busy {
            return false;
        }
        let patience = QUIET + slowdown(self.spins).unwrap_or_default();
        let recent = self.last_spin.replace(now).is_some_and(|last| started < last + patience);
        let spun = recent && (self.self_caused || repeated);
        self.spins = if spun { self.spins.saturating_add(1) } else { 0 };
        spun
    }
}

fn doubled(base: Duration, times: u32, most: Duration) -> Duration {
    base.saturating_mul(1 << times.min(30)).min(most)
}

fn back_off(retry: Retry, failures: u32) -> Duration {
    let [initial, most] = [retry.initial_ms, retry.max_ms].map(|ms| Duration::from_millis(ms.into()));
    doubled(initial, failures.saturating_sub(1), most)
}

fn slowdown(spins: u32) -> Option<Duration> {
    spins.checked_sub(FREE_SPINS).map(|excess| doubled(Duration::from_millis(250), excess, SLOWEST_SPIN))
}
