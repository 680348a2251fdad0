//! Telling Pod templates apart.
//!
//! Our hash differs from upstream's, so it only names what is new. Whether something belongs to a template is
//! decided by [`same`] or by the hash stored on it, which lets either manager take over from the other.

use serde_json::Value;

/// Consonants and digits that spell no words.
const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
const HASH_LENGTH: usize = 10;

/// Ten characters fit for a name or a label. Each `collisions` gives another; the order of members does not matter.
pub fn hash(template: &Value, collisions: i32) -> String {
    let mut sorted = template.clone();
    sorted.sort_all_objects();
    // FNV-1a, 64 bits.
    let bytes = sorted.to_string().into_bytes().into_iter().chain(collisions.to_le_bytes());
    let sum = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |sum, byte| (sum ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
    let base = ALPHABET.len() as u64;
    let digits = std::iter::successors(Some(sum), |rest| Some(rest / base)).take(HASH_LENGTH);
    digits.map(|rest| char::from(ALPHABET[(rest % base) as usize])).collect()
}

/// Whether two templates, as the API server serves them, are equal but for the label `hash_label`.
pub fn same(one: &Value, other: &Value, hash_label: &str) -> bool {
    essence(one, hash_label) == essence(other, hash_label)
}

fn essence(template: &Value, hash_label: &str) -> Value {
    let mut template = template.clone();
    if let Some(metadata) = template.get_mut("metadata").and_then(Value::as_object_mut) {
        if let Some(labels) = metadata.get_mut("labels").and_then(Value::as_object_mut) {
            labels.remove(hash_label);
        }
        // Before 1.34, Kubernetes wrote `creationTimestamp: null` into every template.
        metadata.retain(|_, member| !member.is_null() && member.as_object().is_none_or(|map| !map.is_empty()));
    }
    template
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::But;

    fn template() -> Value {
        json!({"spec": {"containers": [{"name": "a", "image": "one"}]}, "metadata": {"labels": {"app": "web"}}})
    }

    #[test]
    fn the_hash_is_the_same_in_every_release() {
        assert_eq!(hash(&template(), 0), "t9g8hxpjwm");
    }

    #[test]
    fn a_change_or_a_collision_gives_another_hash() {
        assert_ne!(hash(&template(), 0), hash(&template(), 1));
        assert_ne!(hash(&template(), 0), hash(&template().but(json!({"spec": {"hostPID": true}})), 0));
    }

    #[test]
    fn only_the_hash_label_and_empty_metadata_are_ignored() {
        let same_after = |patch| same(&template(), &template().but(patch), "hash");
        assert!(same_after(json!({"metadata": {"labels": {"hash": "x"}, "annotations": {}}})));
        assert!(!same_after(json!({"metadata": {"labels": {"tier": "x"}}})));
        assert!(!same_after(json!({"spec": {"unheardOf": {}}})));
    }
}
