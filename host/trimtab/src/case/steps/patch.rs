//! The kinds of patch that need more than JSON's own rules.

use serde_json::{Map, Value};

/// The member by which the elements of a built-in kind's list are merged, by the list's name.
fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "ownerReferences" => Some("uid"),
        "conditions" => Some("type"),
        "containers" | "initContainers" | "volumes" | "env" | "imagePullSecrets" | "secrets" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    }
}

/// Whether two elements of this list stand for the same thing, or None if the list is replaced as a whole.
fn is_same(list: &str) -> Option<impl Fn(&Value, &Value) -> bool + use<>> {
    let key = merge_key(list);
    (key.is_some() || list == "finalizers").then_some(move |one: &Value, other: &Value| match key {
        Some(key) => one[key] == other[key],
        None => one == other,
    })
}

/// A strategic merge patch.
pub(super) fn merge(object: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return *object = patch.clone() };
    if !object.is_object() || patch["$patch"] == "replace" {
        *object = Map::new().into();
    }
    let Value::Object(members) = object else { return };
    for (name, change) in changes {
        match (name.strip_prefix("$deleteFromPrimitiveList/"), change, is_same(name)) {
            (Some(list), Value::Array(gone), _) => {
                let list = members.get_mut(list).and_then(Value::as_array_mut);
                list.into_iter().for_each(|list| list.retain(|element| !gone.contains(element)));
            }
            _ if name.starts_with('$') => {}
            (_, Value::Null, _) => drop(members.shift_remove(name)),
            (_, Value::Array(entries), Some(is_same)) => {
                let mut list = members.get(name).and_then(Value::as_array).cloned().unwrap_or_default();
                for entry in entries {
                    let place = list.iter().position(|element| is_same(element, entry)).unwrap_or_else(|| {
                        list.push(Value::Null);
                        list.len() - 1
                    });
                    if entry["$patch"] == "delete" { drop(list.remove(place)) } else { merge(&mut list[place], entry) }
                }
                members.insert(name.clone(), list.into());
            }
            _ => merge(members.entry(name).or_insert(Value::Null), change),
        }
    }
}

/// Removes what a manager applied `before` and no longer applies `now`.
pub(super) fn retract(object: &mut Value, before: &Value, now: &Value) {
    let Some((members, before)) = object.as_object_mut().zip(before.as_object()) else { return };
    for (name, earlier) in before {
        let Some(member) = members.get_mut(name) else { continue };
        match (&mut *member, earlier, is_same(name)) {
            (Value::Object(_), Value::Object(_), _) => retract(member, earlier, &now[name]),
            (Value::Array(list), Value::Array(earlier), Some(is_same)) => list.retain_mut(|element| {
                let find = |all: &[Value]| all.iter().find(|entry| is_same(entry, element)).cloned();
                match (find(earlier), now[name].as_array().and_then(|all| find(all))) {
                    (Some(earlier), Some(now)) => retract(element, &earlier, &now),
                    (Some(_), None) => return false,
                    (None, _) => {}
                }
                true
            }),
            _ if now[name].is_null() => *member = Value::Null,
            _ => {}
        }
        let is_empty = member.is_null() || *member == Value::Array(Vec::new()) || *member == Value::Object(Map::new());
        if is_empty && now[name].is_null() {
            members.shift_remove(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_strategic_patch_changes_single_entries() {
        let mut metadata = json!({"finalizers": ["a", "b"], "ownerReferences": [{"uid": "1"}, {"uid": "2"}], "x": [1]});
        let owners = json!([{"$patch": "delete", "uid": "1"}, {"uid": "3"}]);
        let patch = json!({"$deleteFromPrimitiveList/finalizers": ["a"], "ownerReferences": owners, "x": [2]});
        merge(&mut metadata, &patch);
        assert_eq!(metadata, json!({"finalizers": ["b"], "ownerReferences": [{"uid": "2"}, {"uid": "3"}], "x": [2]}));
    }

    #[test]
    fn an_apply_takes_back_only_its_own_fields() {
        let before = json!({"data": {"a": "1", "b": "2"}, "gone": {"c": 3}, "env": [{"name": "own"}]});
        let mut object = before.clone();
        merge(&mut object, &json!({"data": {"other": "3"}, "env": [{"name": "other"}]}));
        retract(&mut object, &before, &json!({"data": {"a": "1"}}));
        assert_eq!(object, json!({"data": {"a": "1", "other": "3"}, "env": [{"name": "other"}]}));
    }
}
