//! The CustomResourceDefinitions of the kinds that a plugin defines.

use serde_json::{Map, Value, json};
use trimtab_core::api::{CustomResource, Manifest};

use crate::access::guess_resource;

/// What a schema of a CRD may hold, besides the `x-kubernetes-` extensions.
const KEYWORDS: &str = "additionalProperties allOf anyOf default description enum exclusiveMaximum exclusiveMinimum \
    format items maxItems maxLength maxProperties maximum minItems minLength minProperties minimum multipleOf not \
    nullable oneOf pattern properties required type";
const ANY_MEMBER: &str = "x-kubernetes-preserve-unknown-fields";

/// One CRD for each kind, with all of its versions.
pub fn defined_crds(manifest: &Manifest) -> Vec<Value> {
    let mut crds: Vec<Value> = Vec::new();
    for resource in &manifest.defines {
        let (kind, mut version) = (resource.target(), version(resource));
        let is_same =
            |crd: &&mut Value| crd["spec"]["group"] == kind.group() && crd["spec"]["names"]["kind"] == kind.kind;
        if let Some(versions) = crds.iter_mut().find(is_same).and_then(|crd| crd["spec"]["versions"].as_array_mut()) {
            version["storage"] = false.into();
            versions.push(version);
            continue;
        }
        let plural = resource.plural.clone().unwrap_or_else(|| guess_resource(&kind).plural);
        crds.push(json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{}", kind.group())},
            "spec": {
                "group": kind.group(),
                "scope": if resource.cluster_scoped { "Cluster" } else { "Namespaced" },
                "names": {"kind": kind.kind, "plural": plural},
                "versions": [version],
            },
        }));
    }
    crds
}

fn version(resource: &CustomResource) -> Value {
    let mut schema = resource.schema.clone();
    // The API server has its own schema for these.
    let is_standard = |name: &str| ["apiVersion", "kind", "metadata"].contains(&name);
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| !is_standard(name));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        // A new object cannot have a status yet.
        required.retain(|name| name != "status" && !name.as_str().is_some_and(is_standard));
    }
    let mut schema = Value::Object(schema);
    make_structural(&mut schema);
    let mut version = json!({"name": resource.target().version(), "served": true, "storage": true});
    if schema["properties"].get("status").is_some() {
        version["subresources"] = json!({"status": {}});
    }
    version["schema"] = json!({"openAPIV3Schema": schema});
    version
}

/// Turns what generators of JSON Schema write into the subset that the API server takes.
fn make_structural(schema: &mut Value) {
    if !schema.is_object() {
        *schema = json!({});
    }
    let Value::Object(members) = schema else { return };
    merge_alternatives(members);
    members.retain(|name, value| {
        let is_known = name.starts_with("x-kubernetes-") || KEYWORDS.split_whitespace().any(|known| known == name);
        is_known && !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty())
    });
    let is_of_rust = |format: &str| format.starts_with("uint") || ["int", "int8", "int16"].contains(&format);
    if members.get("format").and_then(Value::as_str).is_some_and(is_of_rust) {
        members.shift_remove("format");
    }
    let is_open = members.get("additionalProperties").is_some_and(Value::is_boolean)
        && members.shift_remove("additionalProperties") == Some(true.into());
    if is_open || !(members.contains_key("type") || members.contains_key("x-kubernetes-int-or-string")) {
        members.insert(ANY_MEMBER.to_owned(), true.into());
    }
    for (name, inner) in members {
        match (name.as_str(), inner) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(make_structural),
            ("items" | "additionalProperties", inner) => make_structural(inner),
            _ => {}
        }
    }
}

/// An enumeration whose values have descriptions comes as `oneOf`, and an optional one as `anyOf` with null.
fn merge_alternatives(members: &mut Map<String, Value>) {
    for keyword in ["anyOf", "allOf", "oneOf"] {
        let Some(Value::Array(mut alternatives)) = members.get(keyword).cloned() else { continue };
        alternatives.retain(|it| it["type"] != "null" && it["enum"] != json!([null]));
        let is_text = |it: &Value| it["type"] == "string" && it["enum"].is_array();
        let merged = match &alternatives[..] {
            [only] => only.clone(),
            all if all.iter().all(is_text) => {
                let values: Vec<_> = all.iter().filter_map(|it| it["enum"].as_array()).flatten().collect();
                json!({"type": "string", "enum": values})
            }
            // With a type, they only restrict values, which the API server allows.
            _ if members.contains_key("type") => continue,
            _ => json!({}),
        };
        members.shift_remove(keyword);
        for (name, value) in merged.as_object().into_iter().flatten() {
            members.entry(name).or_insert_with(|| value.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_schema_becomes_structural() {
        let sizes =
            json!([{"type": "string", "enum": ["S"], "description": "Small"}, {"type": "string", "enum": ["L"]}]);
        let mut schema = json!({"title": "Spec", "type": "object", "required": [], "additionalProperties": false, "properties": {
            "size": {"anyOf": [{"oneOf": sizes}, {"enum": [null], "nullable": true}]},
            "count": {"type": "integer", "format": "uint32", "minimum": 0, "default": null},
            "any": true,
            "tags": {"type": "object", "additionalProperties": {"type": "string", "title": "Tag"}},
        }});
        make_structural(&mut schema);
        let expected = json!({"type": "object", "properties": {
            "size": {"type": "string", "enum": ["S", "L"]},
            "count": {"type": "integer", "minimum": 0},
            "any": {ANY_MEMBER: true},
            "tags": {"type": "object", "additionalProperties": {"type": "string"}},
        }});
        assert_eq!(schema, expected);
    }
}
