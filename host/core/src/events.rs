//! Folds Events so that a busy or broken controller cannot flood the API server with them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use crate::names::{ObjectRef, clip};
use crate::rate::Bucket;
use crate::snapshot::Snapshot;
use crate::term::fingerprint;

/// These four are what kube-controller-manager uses, so `kubectl describe` looks the same.
const DISTINCT_MESSAGES: usize = 10;
const SIMILAR_WITHIN: Duration = Duration::from_secs(600);
const BURST: u32 = 25;
const REFILL: Duration = Duration::from_secs(300);

const REMEMBERED: usize = 2048;
const MAX_PENDING: usize = 1000;

/// Something that a plugin wants recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct Occurrence {
    /// The component that reports it.
    pub source: String,
    /// The object that it concerns.
    pub about: ObjectRef,
    /// That object's uid; empty if unknown.
    pub uid: String,
    /// Type `Warning` instead of `Normal`.
    pub warning: bool,
    /// A word in UpperCamelCase.
    pub reason: String,
    /// A sentence for people.
    pub message: String,
}

impl Occurrence {
    /// Absent if it is to be about the target, and there is none.
    pub(crate) fn new(
        snapshot: &Snapshot,
        about: Option<ObjectRef>,
        warning: bool,
        reason: &str,
        message: &str,
    ) -> Option<Self> {
        let target = || {
            snapshot
                .target_object()
                .map(|(view, target)| ObjectRef { kind: view.kind.clone(), key: target.key().clone() })
        };
        let about = about.or_else(target)?;
        let controller = snapshot.manifest_entry();
        Some(Self {
            source: clip(controller.event_source.as_ref().unwrap_or(&controller.name), 128).to_owned(),
            uid: snapshot.seen(&about).map(|object| object.uid().into_owned()).unwrap_or_default(),
            about,
            warning,
            reason: clip(reason, 128).to_owned(),
            message: clip(message, 1024).to_owned(),
        })
    }
}

/// The state that one Event object should be given.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its latest occurrence.
    pub latest: Occurrence,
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

/// Turns occurrences into the fewest writes. Repeats that wait for their turn become one write.
#[derive(Default)]
pub struct Correlator {
    similar: Recent<(HashSet<u64>, Instant)>,
    budgets: Recent<Bucket>,
    tallies: Recent<Tally>,
    pending: HashMap<u64, Series>,
    line: VecDeque<u64>,
    last_id: u64,
}

struct Tally {
    id: u64,
    count: u32,
    first_ms: u64,
    written: bool,
}

impl Correlator {
    /// Notes an occurrence. Returns false if it was dropped as spam.
    pub fn record(&mut self, mut event: Occurrence, now: Instant, now_ms: u64) -> bool {
        let subject = fingerprint(&(&event.source, &event.about, &event.uid, event.warning));
        let group = fingerprint(&(subject, &event.reason));
        let mut series = fingerprint(&(group, &event.message));

        let (messages, last) = self.similar.entry(group, || (HashSet::new(), now));
        if now > std::mem::replace(last, now) + SIMILAR_WITHIN {
            messages.clear();
        }
        if messages.len() + 1 < DISTINCT_MESSAGES {
            messages.insert(series);
        } else if !messages.contains(&series) {
            series = group;
            event.message.insert_str(0, "(combined from similar events): ");
        }

        // Nanoseconds, as upstream names Events; the random part keeps two plugins' names apart.
        self.last_id = (self.last_id + 1).max(now_ms.saturating_mul(1_000_000) + rand::random_range(0..1_000_000));
        let tally =
            self.tallies.entry(series, || Tally { id: self.last_id, count: 0, first_ms: now_ms, written: false });
        tally.count = tally.count.saturating_add(1);
        let is_update = match self.pending.get(&series) {
            Some(waiting) => waiting.is_update,
            None if self.line.len() < MAX_PENDING
                && self.budgets.entry(subject, || Bucket::new(REFILL, BURST)).take(now) =>
            {
                self.line.push_back(series);
                std::mem::replace(&mut tally.written, true)
            }
            None => return false,
        };
        let Tally { id, count, first_ms, .. } = *tally;
        self.pending.insert(series, Series { latest: event, id, count, first_ms, last_ms: now_ms, is_update });
        true
    }

    /// The next Event to write.
    pub fn pop(&mut self) -> Option<Series> {
        self.pending.remove(&self.line.pop_front()?)
    }
}

/// A map that forgets what has not been used for a while: two generations, the older one dropped.
struct Recent<V>([HashMap<u64, V>; 2]);

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<V> Recent<V> {
    fn entry(&mut self, key: u64, new: impl FnOnce() -> V) -> &mut V {
        let [young, old] = &mut self.0;
        if young.len() >= REMEMBERED && !young.contains_key(&key) {
            *old = std::mem::take(young);
        }
        young.entry(key).or_insert_with(|| old.remove(&key).unwrap_or_else(new))
    }
}
