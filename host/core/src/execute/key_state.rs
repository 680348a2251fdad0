//! What the host remembers of a key from one reconcile to the next.

use std::collections::HashMap;

use super::idempotency::IdempotencyKeys;
use super::unanswered::UnansweredCreates;
use crate::api::ObjectRef;
use crate::reconcile::Snapshot;

/// What the host remembers of a key. It travels with the key's run, so that it needs no lock.
#[derive(Debug, Default)]
pub struct KeyState {
    /// The plugin version and target uid that the memo and the outcomes belong to.
    owner: (u64, String),
    pub(crate) memo: Vec<u8>,
    pub(crate) outcomes: Vec<String>,
    /// Creates that may have been stored, or may yet be.
    unsettled: Vec<Unsettled>,
    pub(crate) unanswered: UnansweredCreates,
    /// For each apply of the last plan: its body, and the object as it left it.
    pub(crate) applied: HashMap<u64, u64>,
    pub(crate) idempotency_keys: IdempotencyKeys,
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

impl KeyState {
    /// About how much room goes to the part that its plugin fills.
    pub(crate) fn bytes(&self) -> usize {
        let outcomes: usize = self.outcomes.iter().map(|outcome| size_of::<String>() + outcome.capacity()).sum();
        self.memo.len() + outcomes + 32 * self.applied.len()
    }

    /// Forgets what belonged to another version of the plugin or to a namesake of the target. The versions from
    /// `memos_since` on share their memos.
    pub(crate) fn claim(&mut self, generation: u64, memos_since: u64, target_uid: &str) {
        if self.owner.1 != target_uid {
            (self.idempotency_keys, self.unanswered) = Default::default();
        }
        if self.owner.0 < memos_since || self.owner.1 != target_uid {
            self.memo = Vec::new();
        }
        if self.owner.0 != generation || self.owner.1 != target_uid {
            (self.owner, self.outcomes) = ((generation, target_uid.to_owned()), Vec::new());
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
        let (index, _) = with(body).next().or_else(spare)?;
        Some(self.unsettled.swap_remove(index))
    }

    pub(crate) fn keep_unsettled(&mut self, create: Unsettled) {
        self.unsettled.push(create);
    }
}
