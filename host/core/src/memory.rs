//! What the host remembers of a key from one reconcile to the next.

use std::collections::HashMap;

use rand::seq::IndexedRandom;

use crate::names::{Key, ObjectRef};
use crate::snapshot::Snapshot;

/// The API server's own alphabet and lengths for generated names.
const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const MAX_PREFIX: usize = 58;

/// What the host remembers of a key. It travels with the key's run, so that it needs no lock.
#[derive(Debug, Default)]
pub struct Memory {
    /// The plugin version and target uid that the memo and the outcomes belong to.
    owner: (u64, String),
    pub(crate) memo: Vec<u8>,
    pub(crate) outcomes: Vec<String>,
    /// Creates that may have been stored, or may yet be.
    unsettled: Vec<Unsettled>,
    /// For each apply of the last plan: its body, and the object as it left it.
    pub(crate) applied: HashMap<u64, u64>,
    /// The updates of the last plan that changed something.
    pub(crate) last_updates: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Unsettled {
    pub object: ObjectRef,
    pub prefix: String,
    /// The fingerprint of each body that was sent under this name. Any of them may be the one stored.
    pub bodies: Vec<u64>,
}

impl Memory {
    /// Forgets what belonged to another version of the plugin or to a namesake of the target.
    pub(crate) fn claim(&mut self, generation: u64, target_uid: &str) {
        if self.owner.0 != generation || self.owner.1 != target_uid {
            self.owner = (generation, target_uid.to_owned());
            (self.memo, self.outcomes) = (Vec::new(), Vec::new());
        }
    }

    /// A create that the plugin has seen is counted in its plan, so that name is spent.
    pub(crate) fn settle_seen(&mut self, snapshot: &Snapshot) {
        self.unsettled.retain(|create| snapshot.seen(&create.object).is_none());
    }

    pub(crate) fn has_unsettled(&self) -> bool {
        !self.unsettled.is_empty()
    }

    /// Takes the name of an unsettled create with this prefix and body, or else one that the plan's other creates can
    /// spare. `to_come` counts those by body: left with a fresh name, one of them could end up beside its forerunner.
    pub(crate) fn borrow_name(
        &mut self,
        object: &ObjectRef,
        prefix: &str,
        body: u64,
        to_come: &HashMap<u64, usize>,
    ) -> Option<Unsettled> {
        let alike = self.unsettled.iter().enumerate().filter(|(_, create)| {
            create.prefix == prefix
                && create.object.kind.same_resource(&object.kind)
                && create.object.key.namespace == object.key.namespace
        });
        let with = |body: u64| alike.clone().filter(move |(_, create)| create.bodies.contains(&body));
        let is_spare = |body: &u64| to_come.get(body).is_none_or(|needed| with(*body).count() > *needed);
        let spare = || alike.clone().find(|(_, create)| create.bodies.iter().all(is_spare));
        let (place, _) = with(body).next().or_else(spare)?;
        Some(self.unsettled.swap_remove(place))
    }

    pub(crate) fn keep_unsettled(&mut self, create: Unsettled) {
        self.unsettled.push(create);
    }
}

/// A name with this prefix that the snapshot does not have.
pub(crate) fn fresh_name(object: &ObjectRef, prefix: &str, snapshot: &Snapshot) -> String {
    loop {
        let suffix = (0..SUFFIX_LENGTH).filter_map(|_| SUFFIX_LETTERS.choose(&mut rand::rng()));
        let name: String = crate::names::clip(prefix, MAX_PREFIX).chars().chain(suffix.map(|c| *c as char)).collect();
        let key = Key::new(object.key.namespace.as_deref(), &name);
        if snapshot.seen(&ObjectRef { kind: object.kind.clone(), key }).is_none() {
            return name;
        }
    }
}
