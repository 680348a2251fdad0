//! Keeps requests within the roles that the API server creates for kube-controller-manager.
//!
//! Those roles mostly allow `update` and not `patch`, and leave reading to the manager's own user, who may list every
//! kind but get hardly any. So a read that RBAC refuses becomes a list as that user, and a patch that it refuses becomes
//! a read and a conditional update.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;
use trimtab_core::api::Verb;
use trimtab_core::execute::{ApiError, Reply};

use crate::patch::{can_apply, patched};
use crate::request::ApiRequest;
use crate::sender::{Attempt, Sender};

/// After this long, a refused verb is tried again, in case it has been granted.
const REMEMBER_FOR: Duration = Duration::from_secs(600);
/// For a patch without a precondition, which must not fail just because the object changed under it.
const MAX_UPDATES: usize = 5;

/// When each verb was last refused, for each resource.
#[derive(Default)]
pub(crate) struct Refusals(Mutex<HashMap<(&'static str, String), Instant>>);

/// The parts of a request's path.
#[derive(Debug, PartialEq)]
struct Path<'a> {
    collection: &'a str,
    /// With its group, version and subresource.
    resource: String,
    name: Option<&'a str>,
    has_subresource: bool,
}

impl<'a> Path<'a> {
    fn of(uri: &'a str) -> Option<Self> {
        let path = uri.split('?').next()?;
        let segments: Vec<_> = path.split('/').collect();
        let (prefix, rest) = segments.split_at_checked(if path.starts_with("/api/") { 3 } else { 4 })?;
        let is_namespaced = matches!(rest, ["namespaces", _, next, ..] if !["status", "finalize"].contains(next));
        let (plural, rest) = rest[if is_namespaced { 2 } else { 0 }..].split_first()?;
        let collection = &path[..path.len() - rest.iter().map(|segment| segment.len() + 1).sum::<usize>()];
        let resource = [prefix, &[plural], rest.get(1..).unwrap_or_default()].concat().join("/");
        Some(Self { collection, resource, name: rest.first().copied(), has_subresource: rest.len() > 1 })
    }
}

/// The clients of one controller and of the manager.
pub(crate) struct BootstrapRoles<'a> {
    pub controller: &'a dyn Sender,
    pub manager: &'a dyn Sender,
    pub refusals: &'a Refusals,
}

impl BootstrapRoles<'_> {
    pub async fn send(&self, request: &ApiRequest) -> Attempt {
        match (request.verb(), Path::of(request.uri())) {
            (Verb::Get, Some(path)) if !path.has_subresource => self.read(request, &path).await,
            (Verb::MergePatch | Verb::JsonPatch | Verb::StrategicPatch, Some(path)) if can_apply(request) => {
                match self.if_allowed("patch", request, &path).await {
                    Some(attempt) => attempt,
                    None => self.update(request, &path).await,
                }
            }
            _ => self.controller.attempt(request).await,
        }
    }

    async fn if_allowed(&self, verb: &'static str, request: &ApiRequest, path: &Path<'_>) -> Option<Attempt> {
        let key = (verb, path.resource.clone());
        if self.refusals.0.lock().get(&key).is_some_and(|since| since.elapsed() < REMEMBER_FOR) {
            return None;
        }
        match self.controller.attempt(request).await {
            // Admission answers 403 too, in other words.
            (Reply::Answer(403, status), _) if status.contains(&format!(" cannot {verb} resource ")) => {
                self.refusals.0.lock().insert(key, Instant::now());
                None
            }
            attempt => Some(attempt),
        }
    }

    async fn read(&self, request: &ApiRequest, path: &Path<'_>) -> Attempt {
        if let Some(attempt) = self.if_allowed(if path.name.is_some() { "get" } else { "list" }, request, path).await {
            return attempt;
        }
        let Some(name) = path.name else { return self.manager.attempt(request).await };
        let name: String = form_urlencoded::parse(name.as_bytes()).map(|(name, _)| name).collect();
        let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let list = ApiRequest::get(path.collection).with("fieldSelector", &format!("metadata.name={escaped}"));
        match self.manager.attempt(&list).await {
            (Reply::Answer(200, list), _) => (only_item(&list, &name), None),
            attempt => attempt,
        }
    }

    async fn update(&self, patch: &ApiRequest, path: &Path<'_>) -> Attempt {
        let read = ApiRequest::get(format!("{}/{}", path.collection, path.name.unwrap_or_default()));
        let Some(whole) = Path::of(read.uri()) else { return self.controller.attempt(patch).await };
        let mut updates = 0;
        loop {
            let stored = match self.read(&read, &whole).await {
                (Reply::Answer(200, stored), _) => stored,
                // Nothing has been written, whatever became of the read.
                (Reply::Lost(cause), pause) => return (Reply::NotSent(cause), pause),
                attempt => return attempt,
            };
            let (object, is_current) = match patched(&stored, patch) {
                Ok(patched) => patched,
                Err(cause) => return (ApiError::new(422, "Invalid", &cause.to_string()).into(), None),
            };
            let attempt = self.controller.attempt(&patch.as_update(object.to_string())).await;
            updates += 1;
            if !(matches!(attempt.0, Reply::Answer(409, _)) && is_current && updates < MAX_UPDATES) {
                return attempt;
            }
        }
    }
}

/// What a get would have been answered, given the list of the objects with its name.
fn only_item(list: &str, name: &str) -> Reply {
    let mut list = serde_json::from_str::<Value>(list).unwrap_or_default();
    let kind = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
    match (kind, list.get_mut("items").and_then(Value::as_array_mut).map(Vec::pop)) {
        (Some(kind), Some(Some(mut item @ Value::Object(_)))) => {
            (item["apiVersion"], item["kind"]) = (list["apiVersion"].take(), kind.into());
            Reply::Answer(200, item.to_string())
        }
        (Some(kind), Some(None)) => {
            let message = format!("{kind} {name:?} not found");
            let status = json!({"kind": "Status", "reason": "NotFound", "message": message, "details": {"name": name}});
            Reply::Answer(404, status.to_string())
        }
        _ => Reply::Lost("the answer is not a list".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_taken_apart_even_if_it_is_a_namespaces_own() {
        for (uri, collection, resource, name) in [
            ("/api/v1/namespaces", "/api/v1/namespaces", "/api/v1/namespaces", None),
            ("/api/v1/namespaces/a", "/api/v1/namespaces", "/api/v1/namespaces", Some("a")),
            ("/api/v1/namespaces/a/status?x=y/z", "/api/v1/namespaces", "/api/v1/namespaces/status", Some("a")),
            ("/api/v1/namespaces/a/pods?limit=1", "/api/v1/namespaces/a/pods", "/api/v1/pods", None),
            ("/apis/g/v/namespaces/a/jobs/b/status", "/apis/g/v/namespaces/a/jobs", "/apis/g/v/jobs/status", Some("b")),
            ("/apis/g/v/roles/b", "/apis/g/v/roles", "/apis/g/v/roles", Some("b")),
        ] {
            let (resource, has_subresource) = (resource.to_owned(), resource.ends_with("status"));
            assert_eq!(Path::of(uri), Some(Path { collection, resource, name, has_subresource }));
        }
        assert!(["/readyz", "/apis/g/v", "/api/v1", ""].into_iter().all(|uri| Path::of(uri).is_none()));
    }

    #[test]
    fn only_an_empty_list_means_that_the_object_is_gone() {
        let list = |items| json!({"apiVersion": "v1", "kind": "PodList", "items": items}).to_string();
        let found = only_item(&list(json!([{"spec": {}}])), "a").into_result().unwrap();
        assert_eq!(found.parse::<Value>().unwrap(), json!({"apiVersion": "v1", "kind": "Pod", "spec": {}}));
        assert!(matches!(only_item(&list(json!([])), "a"), Reply::Answer(404, _)));
        for garbage in ["", "[]", "{}", &list(json!(null)), &list(json!([1]))] {
            assert!(matches!(only_item(garbage, "a"), Reply::Lost(_)), "{garbage}");
        }
    }
}
