//! Puts an object's identity and a write's preconditions into the body that a plugin wrote.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::api::{ObjectRef, Propagation, Verb, split_cluster};
use crate::cache::ResourceVersion;
use crate::json::{Cursor, FieldPath, FieldSet};
use crate::validate::Call;

/// The body to send. `base` is the resourceVersion that the plan last knew of the object.
pub(super) fn guarded_body(call: &Call, base: Option<ResourceVersion>) -> Vec<u8> {
    let version = base.filter(|_| call.conditional).map(|version| version.to_string());
    let uid = call.seen.as_ref().map(|seen| seen.uid()).filter(|uid| !uid.is_empty());
    let parsed = || serde_json::from_str::<Value>(&call.body).unwrap_or_default();
    let body = match call.verb {
        Verb::Get => return call.body.as_bytes().to_vec(),
        Verb::Delete => json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": {"uid": uid, "resourceVersion": version},
            "gracePeriodSeconds": call.options.grace_period_seconds,
            "propagationPolicy": propagation(call),
        })
        .to_string(),
        Verb::Create if call.subresource.is_some() => {
            let mut body = parsed();
            let path: &[&str] = match call.subresource.as_deref() {
                Some("eviction") => &["deleteOptions", "preconditions", "uid"],
                Some("binding") => &["metadata", "uid"],
                _ => &[],
            };
            if let Some(uid) = uid.filter(|_| !path.is_empty()) {
                set_unless_given(&mut body, path, &uid);
            }
            guarded_object(call, &body.to_string(), None, None)
        }
        Verb::JsonPatch => {
            let mut patch = parsed();
            if let Some((operations, version)) = patch.as_array_mut().zip(version) {
                operations.push(json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version}));
            }
            patch.to_string()
        }
        _ if call.is_plain => guarded_object(call, &call.body, uid.as_deref(), version.as_deref()),
        _ => guarded_object(call, &parsed().to_string(), uid.as_deref(), version.as_deref()),
    };
    // As Go does. The API server stores embedded JSON as it comes, and upstream compares such bytes.
    let escape = |text: String, c: char| {
        if text.contains(c) { text.replace(c, &format!("\\u{:04x}", u32::from(c))) } else { text }
    };
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(body, escape).into_bytes()
}

/// Any policy in the request would override the one that the object's finalizers stand for.
fn propagation(call: &Call) -> Option<Propagation> {
    let field = FieldPath::of_members(["metadata", "finalizers"]);
    let mut finalizers = call.seen.iter().flat_map(|seen| seen.values(&field));
    let has_own = finalizers.any(|finalizer| matches!(&*finalizer, "orphan" | "foregroundDeletion"));
    call.options.propagation_policy.or((!has_own).then_some(Propagation::Background))
}

fn guarded_object(call: &Call, plain: &str, uid: Option<&str>, version: Option<&str>) -> String {
    let ObjectRef { kind, key } = &call.object;
    let is_status = call.subresource.as_deref() == Some("status");
    let seen = call.seen.as_ref().filter(|_| is_status && call.verb == Verb::Replace);
    let seen = seen.map(|seen| seen.view(kind, &FieldSet::whole()));
    let mut body = Members::at(Some(Cursor::new(plain)));
    let mut metadata = Members::at(Cursor::new(seen.as_deref().unwrap_or(plain)).member("metadata"));

    if matches!(call.verb, Verb::Create | Verb::Replace | Verb::Apply) {
        if call.subresource.is_none() || is_status {
            body.set("apiVersion", Some(split_cluster(&kind.api_version).1));
            body.set("kind", Some(&kind.kind));
        }
        metadata.set("name", Some(&key.name));
        metadata.set("namespace", key.namespace.as_deref());
    }
    if kind.cluster().is_some() && call.subresource.is_none() {
        // An object that was read has the cluster's name there.
        body.set("apiVersion", Some(split_cluster(&kind.api_version).1));
    }
    if call.verb != Verb::Create {
        // An apply means "make it so", also for a namesake or an object that has just gone.
        metadata.set("uid", uid.filter(|_| call.verb != Verb::Apply || call.conditional));
        metadata.set("resourceVersion", version);
    }
    if !metadata.0.is_empty() {
        body.0.insert("metadata", metadata.to_json().into());
    }
    body.to_json()
}

/// Whatever is in the way and is no object gives way, so that no body can shed the guard.
fn set_unless_given(body: &mut Value, path: &[&str], text: &str) {
    let place = path.iter().fold(body, |value, name| {
        if !value.is_object() {
            *value = json!({});
        }
        &mut value[*name]
    });
    if place.as_str().is_none_or(str::is_empty) {
        *place = text.into();
    }
}

/// One level of a JSON object. Names are as they stand between their quotes, and values stay text.
struct Members<'a>(BTreeMap<&'a str, Cow<'a, str>>);

impl<'a> Members<'a> {
    fn at(object: Option<Cursor<'a>>) -> Self {
        let members = object.into_iter().flat_map(Cursor::members);
        Self(members.filter_map(|(name, value)| Some((name.get(1..name.len() - 1)?, value.into()))).collect())
    }

    /// Without a text, the member stays as it is.
    fn set(&mut self, name: &'static str, text: Option<&str>) {
        self.0.extend(text.map(|text| (name, Value::from(text).to_string().into())));
    }

    fn to_json(&self) -> String {
        let mut pieces = vec!["{"];
        for (name, value) in &self.0 {
            pieces.extend([if pieces.len() > 1 { ",\"" } else { "\"" }, name, "\":", value]);
        }
        pieces.push("}");
        pieces.concat()
    }
}
