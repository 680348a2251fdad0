//! Owners that a watch has seen being deleted.

use std::collections::VecDeque;

use imbl::OrdSet;

use super::index::fingerprint;
use crate::api::{Key, Kind, ObjectRef};

/// Past this many, the oldest are forgotten, and have to be looked up live.
const MOST: usize = 10_000;

/// Proof that some objects are gone, which holds even after their kind is. A clone costs nothing.
#[derive(Clone, Default)]
pub(crate) struct Tombstones(OrdSet<u64>);

/// The latest [`Tombstones`].
#[derive(Default)]
pub(crate) struct RecentTombstones {
    pub current: Tombstones,
    order: VecDeque<u64>,
}

fn print(kind: &Kind, namespace: Option<&str>, name: &str, uid: &str) -> u64 {
    fingerprint(&(kind.group(), &kind.kind, namespace, name, uid))
}

impl Tombstones {
    /// A reference to a kind that is no longer served cannot know its scope, so a cluster-scoped object counts too.
    pub fn contains(&self, ObjectRef { kind, key }: &ObjectRef, uid: &str) -> bool {
        [key.namespace.as_deref(), None]
            .iter()
            .any(|namespace| self.0.contains(&print(kind, *namespace, &key.name, uid)))
    }
}

impl RecentTombstones {
    pub fn add(&mut self, kind: &Kind, key: &Key, uid: &str) {
        let print = print(kind, key.namespace.as_deref(), &key.name, uid);
        if self.current.0.insert(print).is_none() {
            self.order.push_back(print);
        }
        if self.order.len() > MOST {
            self.order.pop_front().map(|oldest| self.current.0.remove(&oldest));
        }
    }
}
