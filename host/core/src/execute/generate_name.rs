//! Names for creates with `generateName`. The host chooses them, so that a repeat can use the same one.

use compact_str::CompactString;
use rand::seq::IndexedRandom;

use crate::api::{Key, ObjectRef};
use crate::reconcile::Snapshot;
use crate::text::clip;

/// The API server's own alphabet and lengths for generated names.
const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const MAX_PREFIX: usize = 58;

/// A name with this prefix that the snapshot does not have.
pub(crate) fn fresh_name(object: &ObjectRef, prefix: &str, snapshot: &Snapshot) -> CompactString {
    loop {
        let suffix = (0..SUFFIX_LENGTH).filter_map(|_| SUFFIX_LETTERS.choose(&mut rand::rng()));
        let name: CompactString = clip(prefix, MAX_PREFIX).chars().chain(suffix.map(|c| *c as char)).collect();
        let key = Key::new(object.key.namespace.as_deref(), &name);
        if snapshot.seen(&ObjectRef { kind: object.kind.clone(), key }).is_none() {
            return name;
        }
    }
}
