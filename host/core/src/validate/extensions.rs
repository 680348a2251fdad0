//! Holds an extension's argument against the manifest, the grant and the snapshot.

use std::sync::Arc;

use serde_json::{Value, json};

use super::denial::InvalidAction;
use super::http::check_http;
use super::metric::check_metric;
use super::request::{check_identity, check_options, parse_body, permit, validate_key};
use super::validated::{Call, Confirm, ExtensionCall, Work};
use crate::api::{
    ConfirmGone, DeleteCollection, Extension, GroupQuery, HttpRequest, Key, Kind, List, ObjectRef, Options, Permission,
    Review, Scope, Sign, SyncKinds, Verb, url_for_messages, validate_label, validate_segment,
};
use crate::json::FieldSet;
use crate::reconcile::{ANY, Snapshot, check_wildcard_fields, declared};

const MAX_ENTRIES: usize = 256;
/// More would not fit a URL.
const MAX_URL_BYTES: usize = 64 << 10;

pub(super) fn check_extension(name: &str, argument: &str, snapshot: &Snapshot) -> Result<Work, InvalidAction> {
    if !Extension::NAMES.contains(&name) {
        return Err(InvalidAction::UnknownExtension);
    }
    let malformed = |error: serde_json::Error| InvalidAction::MalformedArgument(error.to_string());
    let mut argument = parse_body(argument, Verb::Create, &snapshot.plugin.limits)?;
    let options = argument.as_object_mut().and_then(|members| members.remove("options"));
    let options = options.map_or(Ok(Options::default()), serde_json::from_value).map_err(malformed)?;
    check_options(&options, Verb::Get)?;
    let call = match serde_json::from_value(json!({name: argument})).map_err(malformed)? {
        Extension::List(argument) => list(argument, snapshot),
        Extension::Query(argument) => query(argument, snapshot),
        Extension::Review(argument) => review(argument, snapshot),
        Extension::DeleteCollection(argument) => delete_collection(argument, snapshot),
        Extension::ConfirmGone(argument) => confirm_gone(argument, snapshot),
        Extension::Sync(argument) => sync(argument, snapshot),
        Extension::Sign(argument) => sign(argument, snapshot),
        Extension::Http(argument) => http(argument, snapshot),
        Extension::Continue(_) | Extension::Metric(_) if options != Options::default() => {
            Err(InvalidAction::MalformedArgument("it takes no options".to_owned()))
        }
        Extension::Continue(argument) => return Ok(Work::Continue(argument.keep)),
        Extension::Metric(argument) => return Ok(Work::Metric(Some(check_metric(argument, &snapshot.plugin)?))),
    }?;
    let is_of_members = |view: &usize| snapshot.views[*view].kind().concerns_members();
    if (call.object.kind.cluster().is_some() && !["list", "confirm-gone"].contains(&name))
        || matches!(call.extension.as_deref(), Some(ExtensionCall::Sync { views }) if views.iter().any(is_of_members))
    {
        return Err(InvalidAction::MalformedArgument("it does not work in a member cluster".to_owned()));
    }
    Ok(Work::Call(Box::new(Call { options, ..call })))
}

fn http(request: HttpRequest, snapshot: &Snapshot) -> Result<Call, InvalidAction> {
    let kind = Kind::new("trimtab.dev/v1alpha1", request.method.to_string());
    let object = ObjectRef { kind, key: Key::new(None, &url_for_messages(&request.url)) };
    // It stores nothing in the cluster, so to the execution it is a read.
    Ok(call(Verb::Get, object, ExtensionCall::Http(check_http(request, snapshot)?)))
}

fn call(verb: Verb, object: ObjectRef, extension: ExtensionCall) -> Call {
    Call { extension: Some(Arc::new(extension)), ..Call::new(verb, object) }
}

/// A kind in one namespace or in all, on which the plugin has this verb.
fn permitted(
    kind: Kind,
    namespace: Option<String>,
    verb: Permission,
    snapshot: &Snapshot,
) -> Result<ObjectRef, InvalidAction> {
    kind.validate()?;
    namespace.iter().try_for_each(|namespace| validate_label("namespace", namespace))?;
    let object = ObjectRef { kind, key: Key::new(namespace.as_deref(), "") };
    permit(&snapshot.plugin, &object, None, verb).map(|()| object)
}

fn check_size(entries: usize, parameters: &[(String, String)]) -> Result<(), InvalidAction> {
    let bytes: usize = parameters.iter().map(|(name, value)| name.len() + value.len()).sum();
    if entries + parameters.len() > MAX_ENTRIES || bytes > MAX_URL_BYTES {
        return Err(InvalidAction::LongArgument { entries: MAX_ENTRIES, bytes: MAX_URL_BYTES });
    }
    Ok(())
}

fn list(list: List, snapshot: &Snapshot) -> Result<Call, InvalidAction> {
    let List { api_version, kind, namespace, label_selector, field_selector, limit, r#continue, fields } = list;
    let object = permitted(Kind { api_version, kind }, namespace, Permission::List, snapshot)?;
    let is_named = snapshot.plugin.asks_by_name(&object.kind, None, Permission::List);
    if field_selector.is_some() && !is_named {
        return Err(InvalidAction::WildcardFieldSelector);
    }
    let limit = limit.map(|limit| limit.to_string());
    let parameters = [
        ("labelSelector", label_selector),
        ("fieldSelector", field_selector),
        ("limit", limit),
        ("continue", r#continue),
    ];
    let parameters: Vec<_> =
        parameters.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
    check_size(fields.as_ref().map_or(0, Vec::len), &parameters)?;
    let fields = fields.map_or(Ok(FieldSet::whole()), |fields| declared(fields.iter()))?;
    if !is_named {
        check_wildcard_fields(&fields)?;
    }
    let may_span_namespaces =
        snapshot.plugin.grant.scope(&object.kind, None, Permission::List) == Some(Scope::Everywhere);
    Ok(call(Verb::Get, object, ExtensionCall::List { parameters, fields, may_span_namespaces }))
}

fn query(
    GroupQuery { api_version, namespace, path, parameters }: GroupQuery,
    snapshot: &Snapshot,
) -> Result<Call, InvalidAction> {
    Kind::new(&api_version, "Any").validate()?;
    namespace.iter().try_for_each(|namespace| validate_label("namespace", namespace))?;
    let parameters: Vec<_> = parameters.into_iter().collect();
    check_size(path.len(), &parameters)?;
    path.iter().try_for_each(|segment| validate_segment("segment of the path", segment))?;
    if path.first().is_some_and(|first| first == "watch") || parameters.iter().any(|(name, _)| name == "watch") {
        return Err(InvalidAction::WatchInQuery);
    }
    let object = ObjectRef { kind: Kind::new(api_version, "*"), key: Key::new(namespace.as_deref(), "") };
    permit(&snapshot.plugin, &object, None, Permission::Query)?;
    Ok(call(Verb::Get, object, ExtensionCall::Query { path, parameters }))
}

fn review(
    Review { api_version, kind, namespace, mut body }: Review,
    snapshot: &Snapshot,
) -> Result<Call, InvalidAction> {
    let object = permitted(Kind { api_version, kind }, namespace, Permission::Create, snapshot)?;
    check_identity(&body, &object, None)?;
    let members = body.as_object_mut().ok_or(InvalidAction::NotAnObject)?;
    members.insert("apiVersion".to_owned(), Value::from(&*object.kind.api_version));
    members.insert("kind".to_owned(), Value::from(&*object.kind.kind));
    // It stores nothing, so to the execution it is a read.
    Ok(Call { body: body.to_string().into(), ..call(Verb::Get, object, ExtensionCall::Review) })
}

fn delete_collection(argument: DeleteCollection, snapshot: &Snapshot) -> Result<Call, InvalidAction> {
    let DeleteCollection { api_version, kind, namespace, name } = argument;
    let holder = ObjectRef { kind: Kind::new("v1", "Namespace"), key: Key::new(None, &namespace) };
    let mut object = permitted(Kind { api_version, kind }, Some(namespace), Permission::DeleteCollection, snapshot)?;
    if let Some(name) = name {
        object.key.name = name.into();
        validate_key(&object.key)?;
    }
    permit(&snapshot.plugin, &holder, None, Permission::Get)?;
    let uid = snapshot.seen(&holder).filter(|seen| seen.is_deleting()).ok_or(InvalidAction::NotTerminating)?.uid();
    Ok(call(Verb::Delete, object, ExtensionCall::DeleteCollection { namespace: (holder, uid.into_owned()) }))
}

fn confirm_gone(argument: ConfirmGone, snapshot: &Snapshot) -> Result<Call, InvalidAction> {
    let ConfirmGone { api_version, kind, namespace, name, uid } = argument;
    let mut object = permitted(Kind { api_version, kind }, namespace, Permission::Get, snapshot)?;
    object.key.name = name.into();
    validate_key(&object.key)?;
    Ok(Call { confirm: Some(Confirm::Gone(uid)), ..Call::new(Verb::Get, object) })
}

fn sync(SyncKinds { kinds, namespace }: SyncKinds, snapshot: &Snapshot) -> Result<Call, InvalidAction> {
    check_size(kinds.len(), &[])?;
    namespace.iter().try_for_each(|namespace| validate_label("namespace", namespace))?;
    let first =
        kinds.first().cloned().ok_or_else(|| InvalidAction::MalformedArgument("`kinds` is empty".to_owned()))?;
    // A kind that the wildcard has yet to learn of is no fault of the plan.
    let view = |kind: &Kind| match snapshot.declared(kind, namespace.as_deref()) {
        Err(_) if snapshot.views.of(kind).is_none() && snapshot.views.has_wildcard() => Ok(ANY),
        view => view,
    };
    let mut views = kinds.iter().map(view).collect::<Result<Vec<_>, _>>()?;
    views.sort_unstable();
    views.dedup();
    let object = ObjectRef { kind: first, key: Key::new(namespace.as_deref(), "") };
    Ok(call(Verb::Get, object, ExtensionCall::Sync { views }))
}

fn sign(Sign { key, certificate, token }: Sign, snapshot: &Snapshot) -> Result<Call, InvalidAction> {
    if !snapshot.plugin.manifest.signing_keys.contains(&key) {
        return Err(InvalidAction::KeyNotAsked);
    }
    let extension = match (certificate, token) {
        (Some(template), None) => ExtensionCall::SignCertificate(template),
        (None, Some(claims)) => ExtensionCall::SignToken(claims),
        _ => return Err(InvalidAction::MalformedArgument("it needs either `certificate` or `token`".to_owned())),
    };
    let object = ObjectRef { kind: Kind::new("trimtab.dev/v1alpha1", "SigningKey"), key: Key::new(None, &key) };
    // It stores nothing, so to the execution it is a read.
    Ok(call(Verb::Get, object, extension))
}
