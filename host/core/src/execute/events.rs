//! Combines Events so that a busy or broken controller cannot flood the API server with them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use lru::LruCache;

use crate::cache::fingerprint;
use crate::reconcile::EventRecord;
use crate::token_bucket::TokenBucket;

/// These four are what kube-controller-manager uses, so `kubectl describe` looks the same.
const DISTINCT_MESSAGES: usize = 10;
const SIMILAR_WITHIN: Duration = Duration::from_secs(600);
const BURST: u32 = 25;
const REFILL: Duration = Duration::from_secs(300);

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
const MAX_PENDING: usize = 1000;

/// The state that one Event object should be given.
#[derive(Clone, Debug, PartialEq)]
pub struct EventSeries {
    /// Its latest occurrence.
    pub latest: EventRecord,
    /// Unique, and the same for every write of this Event.
    pub id: u64,
    /// How often it has happened.
    pub count: u32,
    /// When it first happened, in milliseconds since the Unix epoch.
    pub first_ms: u64,
    /// When it last happened.
    pub last_ms: u64,
    /// Whether it was handed out before, so that the object should exist.
    pub is_update: bool,
}

/// Turns Events into the fewest writes. Repeats that wait for their turn become one write.
#[derive(Default)]
pub struct Correlator {
    similar: Recent<HashSet<u64>>,
    budgets: Recent<TokenBucket>,
    tallies: Recent<Tally>,
    pending: HashMap<u64, EventSeries>,
    line: VecDeque<u64>,
    last_id: u64,
}

struct Tally {
    id: u64,
    count: u32,
    first_ms: u64,
    written: bool,
}

/// The entries that were used within [`SIMILAR_WITHIN`]. Kept longer, those of deleted objects would pile up for hours.
struct Recent<V>(LruCache<u64, (V, Instant)>);

impl<V> Default for Recent<V> {
    fn default() -> Self {
        // It grows as it is used, since most plugins record few Events.
        let mut cache = LruCache::unbounded();
        cache.resize(REMEMBERED);
        Self(cache)
    }
}

impl<V> Recent<V> {
    fn entry(&mut self, key: u64, now: Instant, fresh: impl FnOnce() -> V) -> &mut V {
        while self.0.peek_lru().is_some_and(|(_, (_, used))| now > *used + SIMILAR_WITHIN) {
            self.0.pop_lru();
        }
        let (value, used) = self.0.get_or_insert_mut(key, || (fresh(), now));
        *used = now;
        value
    }
}

impl Correlator {
    /// Notes an Event. Returns false if it was dropped as spam.
    pub fn record(&mut self, mut event: EventRecord, now: Instant, now_ms: u64) -> bool {
        let subject = fingerprint(&(&event.source, &event.about, &event.uid, event.warning));
        let group = fingerprint(&(subject, &event.reason));
        let mut series = fingerprint(&(group, &event.message));

        let messages = self.similar.entry(group, now, HashSet::new);
        if messages.len() + 1 < DISTINCT_MESSAGES {
            messages.insert(series);
        } else if !messages.contains(&series) {
            series = group;
            event.message.insert_str(0, "(combined from similar events): ");
        }

        // Nanoseconds, as upstream names Events; the random part keeps two plugins' names apart.
        self.last_id = (self.last_id + 1).max(now_ms.saturating_mul(1_000_000) + rand::random_range(0..1_000_000));
        let tally =
            self.tallies.entry(series, now, || Tally { id: self.last_id, count: 0, first_ms: now_ms, written: false });
        tally.count = tally.count.saturating_add(1);
        let is_update = match self.pending.get(&series) {
            Some(waiting) => waiting.is_update,
            None if self.line.len() < MAX_PENDING
                && self.budgets.entry(subject, now, || TokenBucket::new(REFILL, BURST)).take(now) =>
            {
                self.line.push_back(series);
                std::mem::replace(&mut tally.written, true)
            }
            None => return false,
        };
        let Tally { id, count, first_ms, .. } = *tally;
        self.pending.insert(series, EventSeries { latest: event, id, count, first_ms, last_ms: now_ms, is_update });
        true
    }

    /// The next Event to write.
    pub fn pop(&mut self) -> Option<EventSeries> {
        self.pending.remove(&self.line.pop_front()?)
    }
}
