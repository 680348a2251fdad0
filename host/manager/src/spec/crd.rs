//! The CustomResourceDefinition of Plugin objects, made from the types that read them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::document::Spec;
use super::status::Status;

/// The definition.
pub fn crd() -> Value {
    let mut spec = structural::<Spec>();
    spec["required"] = json!(["source"]);
    spec["properties"]["mode"]["default"] = "active".into();
    for member in ["source", "candidate"] {
        let rule = "[has(self.builtin), has(self.configMap), has(self.oci)].exists_one(set, set) && !has(self.file)";
        let message = "needs exactly one of builtin, configMap and oci";
        spec["properties"][member]["x-kubernetes-validations"] = json!([{"rule": rule, "message": message}]);
    }
    let name_rule = json!({
        "rule": "self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",
        "message": "the name must be a DNS label",
    });
    let column = |name: &str, kind: &str, path: &str, priority: u8| json!({"name": name, "type": kind, "jsonPath": path, "priority": priority});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "plugins.trimtab.dev"},
        "spec": {
            "group": "trimtab.dev",
            "scope": "Cluster",
            "names": {"kind": "Plugin", "listKind": "PluginList", "plural": "plugins", "singular": "plugin"},
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": [
                    column("Mode", "string", ".spec.mode", 0),
                    column("Ready", "string", ".status.conditions[?(@.type==\"Ready\")].status", 0),
                    column("State", "string", ".status.conditions[?(@.type==\"Ready\")].reason", 0),
                    column("Version", "string", ".status.version", 0),
                    column("Age", "date", ".metadata.creationTimestamp", 0),
                    column("Digest", "string", ".status.digest", 1),
                    column("Last error", "string", ".status.lastError", 1),
                ],
                "schema": {"openAPIV3Schema": {
                    "description": "A controller that Trimtab runs as a sandboxed WebAssembly component.",
                    "type": "object",
                    "required": ["spec"],
                    "x-kubernetes-validations": [name_rule],
                    "properties": {"spec": spec, "status": structural::<Status>()},
                }},
            }],
        },
    })
}

fn structural<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    restrict(&mut schema);
    schema
}

/// Cuts a schema down to what the API server takes.
fn restrict(schema: &mut Value) {
    let Value::Object(members) = schema else { return };
    members.retain(|name, _| !["$schema", "title", "nullable", "default"].contains(&name.as_str()));
    if members.get("additionalProperties").is_some_and(Value::is_boolean)
        && members.shift_remove("additionalProperties") == Some(true.into())
    {
        members.insert("x-kubernetes-preserve-unknown-fields".to_owned(), true.into());
    }
    if let Some(format) = members.get_mut("format") {
        *format = "int64".into();
    }
    if let Some(Value::String(description)) = members.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    members.get_mut("items").into_iter().for_each(restrict);
    members
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|map| map.values_mut())
        .for_each(restrict);
}
