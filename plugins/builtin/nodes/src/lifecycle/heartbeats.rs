//! What the monitor remembers from one run to the next.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

/// Times are milliseconds for which the monitor has been watching. A Node is not to blame for a time in which the
/// host was frozen, paused or cut off, so such a gap hardly counts.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct State {
    pub now: u64,
    /// The host's monotonic clock at `now`.
    monotonic_ms: u64,
    /// Whether no Node was ready.
    pub is_disrupted: bool,
    /// No Node is tainted for eviction before this.
    pub resume_at: u64,
    /// For each zone that has had a Node tainted lately, when that was, and for how many.
    pub last_tainted: BTreeMap<String, (u64, usize)>,
}

/// A Node's latest heartbeat.
#[derive(Clone, Copy)]
pub struct Heartbeat {
    /// A hash of the times that the Node wrote. Any change counts, since its clock may be set back.
    pub stamp: u32,
    /// When the monitor first saw that.
    pub seen_at: u64,
}

/// By a hash of the Node's uid.
pub type Heartbeats = BTreeMap<u64, Heartbeat>;

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl State {
    /// Moves to this reading of the host's clock, by no more than `longest_step`.
    pub fn advance(&mut self, monotonic: Duration, longest_step: u64) {
        let monotonic_ms = monotonic.as_millis() as u64;
        self.now += monotonic_ms.saturating_sub(self.monotonic_ms).min(longest_step);
        self.monotonic_ms = monotonic_ms;
    }
}

/// The state as a line of JSON, and then 20 bytes for each Node, so that a memo has room for 13,000.
pub fn encode(state: &State, heartbeats: impl Iterator<Item = (u64, Heartbeat)>) -> Result<Vec<u8>> {
    let mut memo = serde_json::to_vec(state)?;
    memo.push(b'\n');
    for (uid, Heartbeat { stamp, seen_at }) in heartbeats {
        memo.extend(uid.to_le_bytes().into_iter().chain(stamp.to_le_bytes()).chain(seen_at.to_le_bytes()));
    }
    Ok(memo)
}

pub fn decode(memo: &[u8]) -> Option<(State, Heartbeats)> {
    let (state, entries) = memo.split_at(memo.iter().position(|byte| *byte == b'\n')? + 1);
    let entry = |entry: &[u8]| {
        let (uid, rest) = entry.split_first_chunk()?;
        let (stamp, seen_at) = rest.split_first_chunk()?;
        let (stamp, seen_at) = (u32::from_le_bytes(*stamp), u64::from_le_bytes(seen_at.try_into().ok()?));
        Some((u64::from_le_bytes(*uid), Heartbeat { stamp, seen_at }))
    };
    Some((serde_json::from_slice(state).ok()?, entries.chunks(20).map(entry).collect::<Option<_>>()?))
}
