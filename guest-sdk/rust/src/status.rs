//! Writing only what differs.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Object, Plan, Request, Step, Verb};

impl Plan {
    /// Patches the object's status from `current` to `wanted`, unless they are equal. Members that
    /// the type does not have are left alone. See [`Manifest::writes_status`](crate::Manifest::writes_status).
    pub fn set_status<S: Serialize + PartialEq>(
        &mut self,
        object: &impl Object,
        current: &S,
        wanted: &S,
    ) -> Option<Step<'_, Request>> {
        if current == wanted {
            return None;
        }
        let patch = match (serde_json::to_value(current), serde_json::to_value(wanted)) {
            (Ok(current), Ok(wanted)) => serde_json::to_string(&json!({"status": merge_diff(&current, &wanted)?})),
            (Err(error), _) | (_, Err(error)) => Err(error),
        };
        Some(self.request(Verb::MergePatch, object.into(), patch).subresource("status"))
    }
}

/// The JSON merge patch that turns `current` into `wanted`, unless they are equal. As in such a
/// patch, a null member is an absent one.
pub fn merge_diff(current: &Value, wanted: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (current, wanted) else {
        return (current != wanted).then(|| wanted.clone());
    };
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    let mut patch = Map::new();
    for name in names {
        if let Some(change) = merge_diff(&current[name], &wanted[name]) {
            patch.insert(name.clone(), change);
        }
    }
    (!patch.is_empty()).then_some(Value::Object(patch))
}
