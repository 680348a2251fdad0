//! Keeps a burst of keys from leaving large maps behind.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

/// Gives back the room of a map that has mostly emptied.
pub(crate) fn shrink<K: Eq + Hash, V>(map: &mut HashMap<K, V, impl BuildHasher>) {
    if map.capacity() > 64.max(8 * map.len()) {
        map.shrink_to(2 * map.len());
    }
}
