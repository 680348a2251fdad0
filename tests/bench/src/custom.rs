//! Custom kinds and their objects. A stored object comes to about 1 KB of JSON.

use serde_json::{Value, json};
use trimtab_local::Kind;

/// What the keys of all these objects start with, and no others.
pub const PREFIX: &str = "/registry/bench-";
const KINDS_IN_A_GROUP: usize = 10;
const CREATED: &str = "2026-01-01T00:00:00Z";

/// The kind with this number.
pub fn kind(number: usize) -> Kind {
    let api_version = format!("bench-{}.example.com/v1", number / KINDS_IN_A_GROUP);
    let (name, plural) = (format!("Part{number:03}"), format!("part{number:03}s"));
    Kind::namespaced(api_version.leak(), name.leak(), plural.leak())
}

/// Its CustomResourceDefinition.
pub fn definition(kind: Kind) -> Value {
    let text = json!({"type": "string"});
    let spec = json!({"type": "object", "properties": {
        "host": text,
        "secretName": text,
        "replicas": {"type": "integer"},
        "paths": {"type": "array", "items": text},
    }});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "metadata": {"name": format!("{}.{}", kind.plural, group(kind))},
        "spec": {
            "group": group(kind),
            "scope": "Namespaced",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// What the keys of one kind start with.
pub fn folder(kind: Kind) -> String {
    format!("/registry/{}/{}/", group(kind), kind.plural)
}

/// The key of the dependent of this kind that a ConfigMap with this metadata has.
pub fn key(kind: Kind, owner: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|member| owner[member].as_str().unwrap_or_default());
    format!("{}{namespace}/{name}", folder(kind))
}

/// That dependent, as the API server would have stored it.
pub fn stored(kind: Kind, owner: &Value) -> Value {
    let name = owner["name"].as_str().unwrap_or_default();
    let [high, low] = [rand::random::<u64>(), rand::random::<u64>()].map(|half| format!("{half:016x}"));
    let uid = format!("{}-{}-{}-{}-{}", &high[..8], &high[8..12], &high[12..], &low[..4], &low[4..]);
    let reference = format!("k:{}", json!({"uid": owner["uid"]}));
    let fields = json!({
        "f:metadata": {
            "f:labels": {".": {}, "f:app.kubernetes.io/instance": {}, "f:app.kubernetes.io/managed-by": {}},
            "f:ownerReferences": {".": {}, reference: {}},
        },
        "f:spec": {".": {}, "f:host": {}, "f:paths": {}, "f:replicas": {}, "f:secretName": {}},
    });
    let managed = json!({
        "manager": "bench",
        "operation": "Update",
        "apiVersion": kind.api_version,
        "time": CREATED,
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    });
    let metadata = json!({
        "namespace": owner["namespace"],
        "name": name,
        "uid": uid,
        "generation": 1,
        "creationTimestamp": CREATED,
        "labels": {"app.kubernetes.io/instance": name, "app.kubernetes.io/managed-by": "shop-operator"},
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": owner["uid"], "controller": true, "blockOwnerDeletion": true},
        ],
        "managedFields": [managed],
    });
    let spec = json!({
        "host": format!("{name}.shop.example.com"),
        "secretName": format!("{name}-tls"),
        "replicas": 2,
        "paths": ["/", "/api/v1/cart", "/api/v1/checkout"],
    });
    json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec})
}

fn group(kind: Kind) -> &'static str {
    kind.api_version.trim_end_matches("/v1")
}
