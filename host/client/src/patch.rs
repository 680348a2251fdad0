//! Applies a patch as the API server would.

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use trimtab_core::api::Verb;

use crate::request::ApiRequest;

const FINALIZERS: &str = "finalizers";
const WITHOUT_FINALIZERS: &str = "$deleteFromPrimitiveList/finalizers";
const OWNERS: &str = "ownerReferences";

/// A strategic patch follows each kind's own schema, which the host knows only for these parts of the metadata.
pub(crate) fn can_apply(patch: &ApiRequest) -> bool {
    let is_known =
        |name: &String| [FINALIZERS, WITHOUT_FINALIZERS, OWNERS, "uid", "resourceVersion"].contains(&&**name);
    patch.verb() != Verb::StrategicPatch
        || serde_json::from_slice::<Map<_, _>>(patch.body()).is_ok_and(|patch| {
            let metadata = patch.get("metadata").and_then(Value::as_object);
            patch.len() == 1 && metadata.is_some_and(|metadata| metadata.keys().all(is_known))
        })
}

/// The object after the patch, and whether the patch has left its resourceVersion as it was.
pub(crate) fn patched(stored: &str, patch: &ApiRequest) -> Result<(Value, bool)> {
    let mut object: Value = serde_json::from_str(stored)?;
    let version = object["metadata"]["resourceVersion"].clone();
    match patch.verb() {
        Verb::JsonPatch => json_patch::patch(&mut object, &serde_json::from_slice::<json_patch::Patch>(patch.body())?)?,
        Verb::StrategicPatch => merge_metadata(&mut object, serde_json::from_slice(patch.body())?)?,
        _ => json_patch::merge(&mut object, &serde_json::from_slice(patch.body())?),
    }
    let is_current = object["metadata"]["resourceVersion"] == version;
    Ok((object, is_current))
}

fn merge_metadata(object: &mut Value, patch: Value) -> Result<()> {
    let metadata = object.get_mut("metadata").and_then(Value::as_object_mut).context("the object has no metadata")?;
    for (name, change) in patch["metadata"].as_object().into_iter().flatten() {
        let Value::Array(entries) = change else {
            metadata.insert(name.clone(), change.clone());
            continue;
        };
        let list = metadata.entry(if name == OWNERS { OWNERS } else { FINALIZERS }).or_insert(Value::Array(Vec::new()));
        let list = list.as_array_mut().context("the object's metadata is not valid")?;
        for entry in entries {
            let is_it = |other: &Value| if name == OWNERS { other["uid"] == entry["uid"] } else { other == entry };
            if name == WITHOUT_FINALIZERS || entry["$patch"] == "delete" {
                list.retain(|other| !is_it(other));
            } else if let Some(present) = list.iter_mut().find(|other| is_it(other)) {
                json_patch::merge(present, entry);
            } else {
                list.push(entry.clone());
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_strategic_patch_changes_single_finalizers_and_owners_and_nothing_else() {
        let request = |patch: Value| ApiRequest::new(Verb::StrategicPatch, "", patch.to_string());
        let stored = json!({"metadata": {"finalizers": ["a", "b"], "ownerReferences": [{"uid": "1"}, {"uid": "2"}]}});
        let owners = json!([{"$patch": "delete", "uid": "1"}, {"uid": "2", "controller": true}, {"uid": "3"}]);
        let changes = json!({WITHOUT_FINALIZERS: ["a"], FINALIZERS: ["b", "c"], OWNERS: owners, "uid": "u"});
        let patch = request(json!({"metadata": changes}));
        let expected =
            json!({FINALIZERS: ["b", "c"], OWNERS: [{"uid": "2", "controller": true}, {"uid": "3"}], "uid": "u"});
        assert!(can_apply(&patch));
        assert_eq!(patched(&stored.to_string(), &patch).unwrap().0["metadata"], expected);
        for other in [json!({"metadata": {}, "status": {}}), json!({"metadata": {"managedFields": []}}), json!([])] {
            assert!(!can_apply(&request(other)));
        }
    }

    #[test]
    fn a_patch_keeps_what_it_does_not_name_and_its_own_precondition() {
        let stored = json!({"metadata": {"resourceVersion": "2"}, "a": 1, "b": 2}).to_string();
        let apply = |verb, patch: Value| patched(&stored, &ApiRequest::new(verb, "", patch.to_string()));
        let stale = apply(Verb::MergePatch, json!({"metadata": {"resourceVersion": "1"}, "a": null})).unwrap();
        assert_eq!(stale, (json!({"metadata": {"resourceVersion": "1"}, "b": 2}), false));
        assert!(apply(Verb::JsonPatch, json!([{"op": "remove", "path": "/a"}])).unwrap().1);
        assert!(apply(Verb::JsonPatch, json!([{"op": "test", "path": "/a", "value": 2}])).is_err());
    }
}
