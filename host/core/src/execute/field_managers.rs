//! Takes over the fields that an earlier operator has written.

use serde_json::{Value, json};

/// The merge patch that gives the apply manager `own` all fields of the `earlier` managers, if the object has any.
/// The next apply then meets no conflict with them, and removes the fields that it does not set.
pub fn takeover_patch(object: &str, api_version: &str, own: &str, earlier: &[String]) -> Option<String> {
    let object: Value = serde_json::from_str(object).ok()?;
    let is_earlier = |entry: &Value| earlier.iter().any(|name| entry["manager"] == **name);
    let is_own = |entry: &Value| entry["manager"] == own && entry["operation"] == "Apply";
    let (taken, mut kept): (Vec<_>, Vec<_>) = (object["metadata"]["managedFields"].as_array()?.iter().cloned())
        .partition(|entry| entry["subresource"].is_null() && (is_earlier(entry) || is_own(entry)));
    taken.iter().find(|entry| is_earlier(entry))?;
    let mut fields = json!({});
    taken.iter().for_each(|entry| unite(&mut fields, &entry["fieldsV1"]));
    kept.push(json!({
        "manager": own,
        "operation": "Apply",
        "apiVersion": api_version,
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }));
    Some(
        json!({"metadata": {"resourceVersion": object["metadata"]["resourceVersion"], "managedFields": kept}})
            .to_string(),
    )
}

fn unite(fields: &mut Value, more: &Value) {
    let Some((fields, more)) = fields.as_object_mut().zip(more.as_object()) else { return };
    for (name, inner) in more {
        unite(fields.entry(name).or_insert(json!({})), inner);
    }
}
