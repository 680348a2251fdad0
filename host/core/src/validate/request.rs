//! What one request may ask for, and may hold.

use serde_json::Value;

use super::denial::InvalidAction;
use super::patch::pointer_steps;
use crate::api::{Key, Limits, ObjectRef, Options, Permission, Scope, Verb, validate_label, validate_segment};
use crate::json::count_values;
use crate::reconcile::ResolvedPlugin;
use crate::text::clip;

/// The API server takes no larger request.
const MAX_BODY_BYTES: usize = 3 << 20;
const MAX_OPTIONS_BYTES: usize = 16 << 10;
const MAX_TOLERATED: usize = 32;

/// Refuses a verb that the manifest did not ask for, or that the grant does not give here.
pub(super) fn permit(
    plugin: &ResolvedPlugin,
    object: &ObjectRef,
    subresource: Option<&str>,
    verb: Permission,
) -> Result<(), InvalidAction> {
    let on = || subresource.map_or(object.kind.to_string(), |part| format!("{}/{part}", object.kind));
    if !plugin.asks_for(&object.kind, subresource, verb) {
        return Err(InvalidAction::NotAsked { verb, on: on() });
    }
    // A grant for some namespaces reaches cluster-scoped objects only of the kinds that the manifest names.
    let needs_all_namespaces = object.key.namespace.is_none()
        && !(subresource.is_some() && verb == Permission::Get)
        && !plugin.asks_by_name(&object.kind, subresource, verb);
    let scope = plugin.grant.scope(&object.kind, subresource, verb);
    match scope.filter(|scope| !needs_all_namespaces || *scope == Scope::Everywhere) {
        Some(scope) if scope.contains(object.key.namespace.as_deref()) => Ok(()),
        _ => Err(InvalidAction::NotGranted {
            verb,
            on: on(),
            namespace: object.key.namespace.as_deref().map(str::to_owned),
        }),
    }
}

pub(super) fn permissions(verb: Verb, subresource: Option<&str>) -> &'static [Permission] {
    match verb {
        Verb::Get => &[Permission::Get],
        Verb::Create => &[Permission::Create],
        Verb::Replace => &[Permission::Update],
        Verb::Apply if subresource.is_none() => &[Permission::Patch, Permission::Create],
        Verb::Apply | Verb::MergePatch | Verb::StrategicPatch | Verb::JsonPatch => &[Permission::Patch],
        Verb::Delete => &[Permission::Delete],
    }
}

pub(super) fn parse_options(text: &str, verb: Verb) -> Result<Options, InvalidAction> {
    if text.is_empty() {
        return Ok(Options::default());
    }
    if text.len() > MAX_OPTIONS_BYTES {
        return Err(InvalidAction::LongOptions { bytes: text.len(), limit: MAX_OPTIONS_BYTES });
    }
    let options: Options =
        serde_json::from_str(text).map_err(|error| InvalidAction::MalformedOptions(error.to_string()))?;
    check_options(&options, verb).map(|()| options)
}

pub(super) fn check_options(options: &Options, verb: Verb) -> Result<(), InvalidAction> {
    if options.tolerate.len() > MAX_TOLERATED {
        return Err(InvalidAction::ManyTolerated(MAX_TOLERATED));
    }
    let for_delete = options.grace_period_seconds.is_some() || options.propagation_policy.is_some();
    let misplaced = (options.force && verb != Verb::Apply)
        || (for_delete && verb != Verb::Delete)
        || (options.if_unchanged && matches!(verb, Verb::Get | Verb::Create));
    if misplaced {
        return Err(InvalidAction::MisplacedOption(verb));
    }
    Ok(())
}

pub(super) fn parse_body(text: &str, verb: Verb, limits: &Limits) -> Result<Value, InvalidAction> {
    if matches!(verb, Verb::Get | Verb::Delete) {
        return if text.is_empty() { Ok(Value::Null) } else { Err(InvalidAction::NeedlessBody(verb)) };
    }
    if text.len() > MAX_BODY_BYTES {
        return Err(InvalidAction::LongBody { bytes: text.len(), limit: MAX_BODY_BYTES });
    }
    let most = limits.body_values();
    if text.len() > most && count_values(text) > most {
        return Err(InvalidAction::ManyValues(most));
    }
    let body: Value = serde_json::from_str(text).map_err(|error| InvalidAction::MalformedBody(error.to_string()))?;
    if verb != Verb::JsonPatch && !(body.is_object() && body.get("metadata").is_none_or(Value::is_object)) {
        return Err(InvalidAction::NotAnObject);
    }
    Ok(body)
}

/// Validates every part of the URL. Returns the prefix if the host is to choose the name.
pub(super) fn check_name(
    object: &mut ObjectRef,
    verb: Verb,
    part: Option<&str>,
    body: &Value,
) -> Result<Option<String>, InvalidAction> {
    object.kind.validate()?;
    part.iter().try_for_each(|part| validate_label("subresource", part))?;
    if verb == Verb::Create && part.is_none() && object.key.name.is_empty() {
        let named = |member: &str| body["metadata"][member].as_str().filter(|name| !name.is_empty());
        if let (None, Some(prefix)) = (named("name"), named("generateName")) {
            validate_key(&Key { name: clip(prefix, 253).into(), ..object.key.clone() })?;
            return Ok(Some(prefix.to_owned()));
        }
        object.key.name = named("name").ok_or(InvalidAction::Nameless)?.into();
    }
    validate_key(&object.key).map(|()| None)
}

pub(super) fn validate_key(key: &Key) -> Result<(), InvalidAction> {
    key.namespace.iter().try_for_each(|namespace| validate_label("namespace", namespace))?;
    Ok(validate_segment("name", &key.name)?)
}

/// The grant was checked for the request's object, so the body must not name another.
pub(super) fn check_identity(body: &Value, object: &ObjectRef, subresource: Option<&str>) -> Result<(), InvalidAction> {
    let namespace = object.key.namespace.as_deref().unwrap_or_default();
    let metadata = &body["metadata"];
    let mut claims = vec![
        ("/metadata/name", &metadata["name"], &*object.key.name),
        ("/metadata/namespace", &metadata["namespace"], namespace),
    ];
    if subresource.is_none() {
        claims.extend([
            ("/apiVersion", &body["apiVersion"], &*object.kind.api_version),
            ("/kind", &body["kind"], &*object.kind.kind),
        ]);
    }
    for (pointer, claimed, expected) in claims {
        if !claimed.is_null()
            && claimed != ""
            && claimed != expected
            && !(pointer == "/apiVersion" && *claimed == object.kind.local().api_version)
        {
            return Err(InvalidAction::OtherObject {
                pointer,
                claimed: claimed.to_string(),
                expected: expected.to_owned(),
            });
        }
    }
    if metadata.get("managedFields").is_some() {
        return Err(InvalidAction::ManagedFields);
    }
    Ok(())
}

/// Some kinds let a status write change labels, which a grant for status alone must not allow.
pub(super) fn check_status(verb: Verb, body: &Value) -> Result<(), InvalidAction> {
    let beyond_status = match body {
        // The host sends the metadata that the snapshot has.
        _ if verb == Verb::Replace => false,
        Value::Array(operations) => operations.iter().any(|operation| {
            let outside = |member: &str| {
                pointer_steps(&operation[member]).is_ok_and(|steps| steps.first().is_none_or(|first| first != "status"))
            };
            operation["op"] != "test" && (outside("path") || outside("from"))
        }),
        _ => {
            let identity = ["name", "namespace", "uid", "resourceVersion"];
            let members =
                |value: &Value| value.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect::<Vec<_>>();
            members(&body["metadata"]).iter().any(|name| !identity.contains(&name.as_str()))
                || members(body)
                    .iter()
                    .any(|name| !["apiVersion", "kind", "metadata", "status"].contains(&name.as_str()))
        }
    };
    if beyond_status { Err(InvalidAction::BeyondStatus) } else { Ok(()) }
}
