//! What a webhook is asked, and what its answers mean.

use serde_json::{Value, json};
use trimtab_core::webhook::{WebhookCall, WebhookError};

use crate::harness::*;

fn with_webhook(r#type: &str, api_version: &str, kind: &str) -> Value {
    let webhook = json!({"name": "it", "type": r#type, "apiVersion": api_version, "kind": kind});
    json!({"manifestVersion": 1, "name": "guard", "version": "1", "controllers": [], "webhooks": [webhook]})
}

fn changed(mut value: Value, pointer: &str, new: Value) -> Value {
    *value.pointer_mut(pointer).unwrap() = new;
    value
}

fn widget() -> Value {
    object("Widget", "w", json!({"a/b": 1, "ratio": 1.0}))
}

fn creation() -> Value {
    let kind = json!({"group": "example.com", "version": "v1", "kind": "Widget"});
    json!({"kind": kind, "namespace": "ns", "operation": "CREATE", "object": widget()})
}

fn decide(r#type: &str, request: &Value, answer: Value) -> Result<Value, WebhookError> {
    let plugin = &resolved(&with_webhook(r#type, "example.com/v1", "Widget"), None);
    let call = WebhookCall { plugin, webhook: &plugin.manifest.webhooks[0], request };
    call.decide(&answer.to_string()).map(|decision| decision.to_value())
}

#[test]
fn a_webhook_sees_only_its_kind_its_operations_and_its_granted_namespaces() {
    let plugin = &resolved(&with_webhook("validating", "example.com/v1", "Widget"), Some(&["ns"]));
    for (pointer, value, is_seen) in [
        ("/operation", "UPDATE", true),
        ("/operation", "DELETE", false),
        ("/namespace", "other", false),
        ("/kind/kind", "Secret", false),
    ] {
        let request = &changed(creation(), pointer, value.into());
        let call = WebhookCall { plugin, webhook: &plugin.manifest.webhooks[0], request };
        assert_eq!(call.is_intercepted(), Ok(is_seen), "{value}");
    }
}

#[test]
fn the_host_makes_the_patch_of_a_mutation_and_of_nothing_else() {
    let answer = |pointer, new| json!({"object": changed(widget(), pointer, new)});
    let mutation = answer("/spec", json!({"a/b": 2, "ratio": 1}));
    let patch = json!([{"op": "replace", "path": "/spec/a~1b", "value": 2}]);
    assert_eq!(decide("mutating", &creation(), mutation.clone()), Ok(json!({"allowed": true, "patch": patch})));
    assert_eq!(decide("validating", &creation(), mutation), Err(WebhookError::NotMutating));
    let moved = answer("/metadata/namespace", "other".into());
    assert_eq!(decide("mutating", &creation(), moved), Err(WebhookError::Identity("/metadata/namespace")));
    let denial = decide("validating", &creation(), json!({"denied": "no"}));
    assert_eq!(denial, Ok(json!({"allowed": false, "message": "no"})));
    assert!(matches!(decide("validating", &creation(), json!({"allowed": false})), Err(WebhookError::Malformed(_))));
}

#[test]
fn a_conversion_returns_the_same_objects_in_the_wanted_version() {
    let request = json!({"desiredAPIVersion": "example.com/v2", "objects": [widget()]});
    let converted = changed(widget(), "/apiVersion", "example.com/v2".into());
    let convert = |objects: &[Value]| decide("conversion", &request, json!({"objects": objects}));
    assert_eq!(convert(std::slice::from_ref(&converted)), Ok(json!({"objects": [converted]})));
    assert!(matches!([convert(&[]), convert(&[widget()])], [Err(WebhookError::NotConverted(_)), Err(_)]));
    let renamed = changed(converted, "/metadata/name", "other".into());
    assert_eq!(convert(&[renamed]), Err(WebhookError::Identity("/metadata/name")));
}

#[test]
fn no_webhook_may_intercept_what_the_host_needs_in_order_to_start() {
    for (api_version, kind) in [("coordination.k8s.io/v1", "Lease"), ("trimtab.dev/v1alpha1", "Plugin")] {
        assert!(flaw(&with_webhook("validating", api_version, kind)).contains("in order to start"), "{kind}");
    }
}
