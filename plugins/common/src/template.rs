//! Telling Pod templates apart.
//!
//! Our hash differs from upstream's, so it only names what is new. Whether something belongs to a template is
//! decided by [`same`] or by the hash stored on it, which lets either manager take over from the other.

use serde_json::Value;
use trimtab_sdk::Quantity;

/// Consonants and digits that spell no words.
pub(crate) const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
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

/// Whether two templates, as the API server serves them, mean the same but for the label `hash_label`.
pub fn same(one: &Value, other: &Value, hash_label: &str) -> bool {
    essence(one, hash_label) == essence(other, hash_label)
}

/// The path of a field in which two templates are not the [`same`], such as `.spec.containers[0].image`.
pub fn difference(one: &Value, other: &Value, hash_label: &str) -> Option<String> {
    departure(&essence(one, hash_label), &essence(other, hash_label), true)
}

/// Whether a field that both templates have differs. The defaults that a newer API server adds never do that.
pub fn contradict(one: &Value, other: &Value) -> bool {
    departure(&essence(one, ""), &essence(other, ""), false).is_some()
}

fn departure(one: &Value, other: &Value, absence_counts: bool) -> Option<String> {
    match (one, other) {
        _ if one == other => None,
        (Value::Null, _) | (_, Value::Null) if !absence_counts => None,
        (Value::Object(ours), Value::Object(theirs)) => (ours.keys().chain(theirs.keys()))
            .find_map(|name| Some(format!(".{name}{}", departure(&one[name], &other[name], absence_counts)?))),
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            (0..ours.len()).find_map(|at| Some(format!("[{at}]{}", departure(&one[at], &other[at], absence_counts)?)))
        }
        _ => Some(String::new()),
    }
}

fn essence(template: &Value, hash_label: &str) -> Value {
    let mut template = template.clone();
    if let Some(metadata) = template.get_mut("metadata").and_then(Value::as_object_mut) {
        if let Some(labels) = metadata.get_mut("labels").and_then(Value::as_object_mut) {
            labels.remove(hash_label);
        }
        metadata.retain(|_, member| member.as_object().is_none_or(|map| !map.is_empty()));
    }
    normalise(&mut template, "");
    template
}

/// Gives each quantity one spelling, and drops nulls: before 1.34, all metadata had `creationTimestamp: null`.
fn normalise(value: &mut Value, own_name: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| normalise(item, "")),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            for (name, member) in members {
                if !is_quantity(own_name, name) {
                    normalise(member, name);
                } else if let Some(quantity) = Quantity::parse(member.to_string().trim_matches('"')) {
                    *member = quantity.nanos().to_string().into();
                }
            }
        }
        _ => {}
    }
}

/// Every quantity in a Pod's spec. Labels and other free maps hold only text, so their keys are never a `parent`.
fn is_quantity(parent: &str, name: &str) -> bool {
    matches!(
        (parent, name),
        ("limits" | "requests" | "overhead", _) | ("emptyDir", "sizeLimit") | ("resourceFieldRef", "divisor")
    )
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
    fn every_quantity_and_nothing_else_compares_by_value() {
        let quantities = |size: &str| {
            let resources = json!({"resources": {"limits": {"memory": size}, "requests": {"example.com/x": size}}});
            let field = json!({"resourceFieldRef": {"divisor": size}});
            [
                json!({"containers": [resources]}),
                json!({"initContainers": [resources]}),
                json!({"containers": [{"env": [{"valueFrom": field}]}]}),
                json!({"overhead": {"memory": size}}),
                json!({"volumes": [{"emptyDir": {"sizeLimit": size}}]}),
                json!({"volumes": [{"downwardAPI": {"items": [field]}}]}),
                json!({"volumes": [{"projected": {"sources": [{"downwardAPI": {"items": [field]}}]}}]}),
                json!({"volumes": [{"ephemeral": {"volumeClaimTemplate": {"spec": resources}}}]}),
                resources,
            ]
        };
        let texts = |size: &str| {
            [
                json!({"containers": [{"env": [{"name": "limits", "value": size}], "args": [size]}]}),
                json!({"nodeSelector": {"limits": size, "sizeLimit": size, "divisor": size}}),
            ]
        };
        let alike = |(one, other): (Value, Value)| same(&json!({"spec": one}), &json!({"spec": other}), "");
        assert!(quantities("1Gi").into_iter().zip(quantities("1073741824")).all(alike));
        assert!(!quantities("1Gi").into_iter().zip(quantities("1073741825")).any(alike));
        assert!(!texts("1Gi").into_iter().zip(texts("1073741824")).any(alike));
    }

    #[test]
    fn an_added_field_is_a_difference_but_no_contradiction() {
        let added = template().but(json!({"spec": {"hostPID": true}}));
        let changed = template().but(json!({"spec": {"containers": [{"name": "a", "image": "two"}]}}));
        assert_eq!(difference(&template(), &added, "").as_deref(), Some(".spec.hostPID"));
        assert_eq!(difference(&template(), &changed, "").as_deref(), Some(".spec.containers[0].image"));
        assert_eq!([&added, &changed].map(|other| contradict(&template(), other)), [false, true]);
    }

    #[test]
    fn only_the_hash_label_and_empty_metadata_are_ignored() {
        let same_after = |patch| same(&template(), &template().but(patch), "hash");
        assert!(same_after(json!({"metadata": {"labels": {"hash": "x"}, "annotations": {}}})));
        assert!(!same_after(json!({"metadata": {"labels": {"tier": "x"}}})));
        assert!(!same_after(json!({"spec": {"unheardOf": {}}})));
    }
}
