//! Turns an object as it was written into what the API server would store.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};
use trimtab_core::api::{CLUSTER_LABEL, Kind};

/// The versions of some CRDs.
#[derive(Default)]
pub struct Schemas(HashMap<Kind, Version>);

struct Version {
    schema: Value,
    is_namespaced: bool,
    has_status: bool,
}

/// An object's kind; empty where it names none.
pub fn kind_of(object: &Value) -> Kind {
    Kind::new(object["apiVersion"].as_str().unwrap_or_default(), object["kind"].as_str().unwrap_or_default())
}

/// Whether it is a CustomResourceDefinition.
pub fn is_crd(object: &Value) -> bool {
    kind_of(object) == Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

impl Schemas {
    /// Those of the CRDs among these objects. A later one replaces an earlier one.
    pub fn new<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut all, text) = (HashMap::new(), |value: &Value| value.as_str().unwrap_or_default().to_owned());
        for spec in objects.into_iter().filter(|object| is_crd(object)).map(|crd| &crd["spec"]) {
            for version in spec["versions"].as_array().into_iter().flatten() {
                let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
                let known = Version {
                    schema: version["schema"]["openAPIV3Schema"].clone(),
                    is_namespaced: spec["scope"] != "Cluster",
                    has_status: version["subresources"]["status"].is_object(),
                };
                all.insert(Kind::new(api_version, text(&spec["names"]["kind"])), known);
            }
        }
        Self(all)
    }

    /// Whether a kind has namespaces, if a CRD says.
    pub fn is_namespaced(&self, kind: &Kind) -> Option<bool> {
        self.0.get(&kind.local()).map(|version| version.is_namespaced)
    }

    /// Whether its status is written apart from the rest, as that of every built-in kind is.
    pub fn has_status(&self, kind: &Kind) -> bool {
        self.0.get(&kind.local()).is_none_or(|version| version.has_status)
    }

    /// Encodes a Secret's `stringData`, or prunes, defaults and validates a custom resource. Returns the pruned fields.
    pub fn admit(&self, object: &mut Value) -> Result<Vec<String>> {
        let (kind, mut pruned) = (kind_of(object), Vec::new());
        if kind == Kind::of_clusters() && object["metadata"].is_object() {
            let label = json!({"labels": {CLUSTER_LABEL: object["metadata"]["name"]}});
            json_patch::merge(&mut object["metadata"], &label);
        } else if kind.holds_secrets() {
            encode_string_data(object)?;
        } else if let Some(Version { schema, .. }) = self.0.get(&kind.local()).filter(|it| it.schema.is_object()) {
            conform(object, schema, "", &mut pruned);
            validate(object, schema)?;
        }
        Ok(pruned)
    }
}

fn encode_string_data(secret: &mut Value) -> Result<()> {
    let Value::Object(members) = secret else { return Ok(()) };
    members.entry("type").or_insert("Opaque".into());
    let Some(Value::Object(texts)) = members.shift_remove("stringData") else { return Ok(()) };
    let data = members.entry("data").or_insert(Value::Null);
    for (name, text) in texts {
        let text = text.as_str().with_context(|| format!("stringData.{name} is not text; put it in quotes"))?;
        json_patch::merge(data, &json!({name: STANDARD.encode(text)}));
    }
    Ok(())
}

/// Drops unknown members, and nulls where the schema allows none, and fills in defaults.
fn conform(value: &mut Value, schema: &Value, at: &str, pruned: &mut Vec<String>) {
    let members = match value {
        Value::Array(elements) if schema["items"].is_object() => {
            return elements.iter_mut().for_each(|element| conform(element, &schema["items"], at, pruned));
        }
        Value::Object(members) => members,
        _ => return,
    };
    let is_resource = at.is_empty() || schema["x-kubernetes-embedded-resource"] == true;
    let is_standard = |name: &str| is_resource && ["apiVersion", "kind", "metadata"].contains(&name);
    let keeps_unknown =
        schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true;
    let inner =
        |name: &str| schema["properties"].get(name).or(schema.get("additionalProperties").filter(|it| it.is_object()));
    members.retain(|name, member| match inner(name) {
        Some(inner) => !member.is_null() || inner["nullable"] == true,
        None if keeps_unknown || is_standard(name) => true,
        None => {
            pruned.push(format!("{at}{name}"));
            false
        }
    });
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = inner.get("default") {
            members.entry(name).or_insert_with(|| default.clone());
        }
    }
    for (name, member) in members.iter_mut().filter(|(name, _)| !is_standard(name)) {
        inner(name).into_iter().for_each(|inner| conform(member, inner, &format!("{at}{name}."), pruned));
    }
}

fn validate(object: &Value, schema: &Value) -> Result<()> {
    const ADDRESS: &str = "urn:crd";
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.set_default_draft(boon::Draft::V4);
    let unusable = |error| anyhow!("the schema in its CRD cannot be used: {error:#}");
    compiler.add_resource(ADDRESS, as_json_schema(schema)).map_err(unusable)?;
    let compiled = compiler.compile(ADDRESS, &mut schemas).map_err(unusable)?;
    let Err(mut error) = schemas.validate(object, compiled) else { return Ok(()) };
    while !error.causes.is_empty() {
        error = error.causes.swap_remove(0);
    }
    bail!("its CRD refuses it at {}: {}", error.instance_location, error.kind)
}

/// OpenAPI says in its own way that a value may be null, or of two types.
fn as_json_schema(schema: &Value) -> Value {
    let Value::Object(members) = schema else { return schema.clone() };
    let converted = |(name, value): (&String, &Value)| {
        let value = match (name.as_str(), value) {
            ("properties", Value::Object(all)) => all.iter().map(|(name, it)| (name, as_json_schema(it))).collect(),
            ("items" | "additionalProperties", _) => as_json_schema(value),
            ("type", _) if schema["nullable"] == true => json!([value, "null"]),
            _ => value.clone(),
        };
        (name.clone(), value)
    };
    let is_kept = |(name, value): &(&String, &Value)| !name.starts_with('$') && **value != json!([]);
    let mut members: Map<_, _> = members.iter().filter(is_kept).map(converted).collect();
    if schema["x-kubernetes-int-or-string"] == true {
        members.insert("type".to_owned(), json!(["integer", "string", "null"]));
    }
    members.into()
}
