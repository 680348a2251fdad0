//! Creates of a given name whose outcome is unknown.
//!
//! Such an object can come and go between two reconciles. Its plugin then sees no sign of it and repeats the create,
//! which would run a Job twice, say.

use std::collections::HashMap;

use crate::api::{Key, Kind};
use crate::cache::fingerprint;
use crate::validate::Call;

/// Stands for the object of this kind and key, in any version.
pub(crate) fn identity(kind: &Kind, key: &Key) -> u64 {
    fingerprint(&(kind.group(), &kind.kind, key))
}

/// A key's unanswered creates, by the [`identity`] of their objects.
#[derive(Debug, Default)]
pub(crate) struct UnansweredCreates(HashMap<u64, Create>);

#[derive(Debug)]
struct Create {
    body: u64,
    has_appeared: bool,
}

impl UnansweredCreates {
    pub(super) fn add(&mut self, call: &Call) {
        let create = Create { body: fingerprint(&call.body), has_appeared: false };
        self.0.insert(identity(&call.object.kind, &call.object.key), create);
    }

    pub fn note_appeared(&mut self, identity: u64) {
        self.0.entry(identity).and_modify(|create| create.has_appeared = true);
    }

    /// Whether this repeats a create whose object the watch has shown, and that the snapshot no longer has.
    pub(super) fn has_come_and_gone(&self, call: &Call) -> bool {
        let earlier = (!self.0.is_empty()).then(|| self.0.get(&identity(&call.object.kind, &call.object.key)));
        call.seen.is_none() && earlier.flatten().is_some_and(|it| it.has_appeared && it.body == fingerprint(&call.body))
    }

    /// Forgets all but these, which are still to be made.
    pub(super) fn retain<'a>(&mut self, open: impl Iterator<Item = &'a Call>) {
        if !self.0.is_empty() {
            let kept = open.filter_map(|call| self.0.remove_entry(&identity(&call.object.kind, &call.object.key)));
            self.0 = kept.collect();
        }
    }
}
