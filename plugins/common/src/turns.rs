//! Putting the requests that were denied behind the others.
//!
//! The host skips a plan's remaining creates after a refusal, and a rollout takes only the first few Pods. That suits
//! Pods that are alike. Where each request is for a Node, an index or a slice of its own, one that is always denied
//! would keep the rest from ever being tried.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Refusal, State};

/// Starts the id of a request that takes a turn.
pub(crate) const ID: &str = "turn ";
/// More than the Nodes of the largest cluster, and a quarter of the host's default limit on a memo.
const MOST_DENIED: usize = 6000;
/// After this long without a new denial all is tried afresh, since a policy may have been lifted for only some.
const ROUND: Duration = Duration::from_secs(300);
/// The pause before what has not been tried. It grows, for the more is denied, the likelier it is that all will be.
const PAUSE: Duration = Duration::from_millis(100);
const PAUSE_FOR_EACH_DENIAL: Duration = Duration::from_millis(2);

/// What a key remembers of its denials. Losing it costs only the requests that find them again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Denials {
    /// A hash of what each was about, the longest ago first.
    subjects: Vec<u32>,
    /// When the latest subject joined them, in Unix milliseconds.
    grown_ms: i64,
    /// Stands for the subjects in the last plan that had not been denied.
    untried: u32,
}

impl Denials {
    /// Whether there is nothing to remember.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The order of one run's requests. A subject is whatever tells a request from the others, such as a Node's name.
pub struct Turns {
    denials: Denials,
    places: BTreeMap<u32, usize>,
    /// The host keeps the whole answer to a request with an id, so ids are given only once something was denied.
    gives_ids: bool,
    untried: u32,
}

impl Turns {
    /// Adds what the previous plan found out to what was remembered.
    pub fn resume(snapshot: &Snapshot, remembered: &Denials) -> Result<Self> {
        let (mut denials, now) = (remembered.clone(), snapshot.now());
        let mut gives_ids = !denials.subjects.is_empty();
        if now.since(Time::from_unix_ms(denials.grown_ms)) >= ROUND {
            denials.subjects.clear();
        }
        for outcome in snapshot.outcomes()? {
            let is_denied = outcome.state == State::Failed && outcome.refusal.as_ref().is_some_and(singles_out);
            gives_ids |= is_denied;
            let subject = outcome.id.and_then(|id| id.strip_prefix(ID)?.parse::<u32>().ok());
            let Some(subject) = subject.filter(|_| is_denied || outcome.state == State::Succeeded) else { continue };
            let before = denials.subjects.len();
            denials.subjects.retain(|known| *known != subject);
            if is_denied && denials.subjects.len() < MOST_DENIED {
                denials.subjects.push(subject);
            }
            if denials.subjects.len() > before {
                denials.grown_ms = now.unix_ms();
            }
        }
        let mut places = BTreeMap::new();
        places.extend(denials.subjects.iter().copied().zip(0..));
        Ok(Self { denials, places, gives_ids, untried: 0 })
    }

    /// Whether the request about this subject was denied when it was last tried.
    pub fn is_denied(&self, subject: impl Hash) -> bool {
        !self.places.is_empty() && self.places.contains_key(&digest(subject))
    }

    /// Moves what was denied to the end, with the latest denial last. The rest keeps its order.
    pub fn sort<T, S: Hash>(&self, items: &mut Vec<T>, subject: impl Fn(&T) -> S) {
        if !self.places.is_empty() {
            let mut sorted = BTreeMap::new();
            for (at, item) in items.drain(..).enumerate() {
                sorted.insert((self.places.get(&digest(subject(&item))), at), item);
            }
            items.extend(sorted.into_values());
        }
    }

    /// Notes that a request about this subject is planned, and returns the id that it must have, if any.
    pub fn take(&mut self, subject: impl Hash) -> Option<String> {
        let subject = self.gives_ids.then(|| digest(subject))?;
        if !self.places.contains_key(&subject) {
            self.untried = self.untried.wrapping_add(subject);
        }
        Some(format!("{ID}{subject}"))
    }

    /// Returns what to remember. While each run gets further, the next does not wait for the key's back-off.
    pub fn finish(self, plan: &mut Plan) -> Denials {
        let Denials { subjects, grown_ms, untried } = self.denials;
        if self.untried != 0 && self.untried != untried {
            plan.requeue_after(PAUSE + PAUSE_FOR_EACH_DENIAL * subjects.len() as u32);
        }
        Denials { grown_ms: if subjects.is_empty() { 0 } else { grown_ms }, subjects, untried: self.untried }
    }
}

/// A full quota denies whichever request comes next. The API server tells it from other denials only in words.
fn singles_out(refusal: &Refusal) -> bool {
    refusal.is_denial() && !refusal.message.contains("exceeded quota")
}

fn digest(subject: impl Hash) -> u32 {
    let mut hasher = DefaultHasher::new();
    subject.hash(&mut hasher);
    hasher.finish() as u32
}
