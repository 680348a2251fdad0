//! Spacing out the replacement of failed Pods, so as not to race a kubelet that rejects each of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::template;
use trimtab_sdk::prelude::*;

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(15 * 60);
/// The Nodes of the largest cluster. Many more would not fit the host's default limit on a memo.
const MOST_NODES: usize = 5000;

/// What a DaemonSet remembers of its pauses.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pauses {
    generation: i64,
    /// By a hash of the Node's name: when a failed Pod last went, in Unix milliseconds, and the pause in seconds.
    nodes: BTreeMap<String, (i64, u64)>,
}

/// The pauses of one DaemonSet. A change to its spec ends them, and so does a restart.
pub struct BackOff {
    now: Time,
    memo: Pauses,
}

impl BackOff {
    pub fn recall(recalled: &Pauses, now: Time, generation: i64) -> Self {
        let mut nodes = recalled.nodes.clone();
        nodes.retain(|_, (at, _)| {
            recalled.generation == generation && now.since(Time::from_unix_ms(*at)) <= 2 * LONGEST
        });
        Self { now, memo: Pauses { generation, nodes } }
    }

    /// What is left of this Node's pause. If nothing is, the next one begins, and is twice as long.
    pub fn wait_or_take_turn(&mut self, node: &str) -> Option<Duration> {
        let key = template::hash(&node.into(), 0);
        let last = self.memo.nodes.get(&key).map(|(at, pause)| (Time::from_unix_ms(*at), Duration::from_secs(*pause)));
        let pause = match last {
            Some((at, pause)) if at + pause > self.now => return Some((at + pause).since(self.now)),
            Some((_, pause)) => (2 * pause).min(LONGEST),
            None if self.memo.nodes.len() >= MOST_NODES => return None,
            None => FIRST,
        };
        self.memo.nodes.insert(key, (self.now.unix_ms(), pause.as_secs()));
        None
    }

    pub fn into_pauses(self) -> Pauses {
        if self.memo.nodes.is_empty() { Pauses::default() } else { self.memo }
    }
}
