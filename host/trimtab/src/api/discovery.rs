//! From a kind to its URLs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use trimtab_core::names::{Key, Kind};
use trimtab_core::wire::Reply;

use super::{Api, ApiRequest};
use crate::hub::lock;

#[derive(Default)]
pub(super) struct Discovery(Mutex<HashMap<Kind, Arc<Resource>>>);

/// Where the API server keeps a kind.
#[derive(Debug)]
pub struct Resource {
    /// The kind.
    pub kind: Kind,
    /// Its name in URLs and RBAC, such as `pods`.
    pub plural: String,
    /// Whether its objects have namespaces.
    pub namespaced: bool,
    /// What kubectl also takes for it, such as `rs`.
    pub short_names: Vec<String>,
    /// Whether it can be listed and watched, as metrics and reviews cannot.
    pub is_watchable: bool,
}

/// Why a kind has no URL.
#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    /// The API server does not serve it.
    #[error("the API server has no kind {0}; install its CRD, or correct the name")]
    Unknown(Kind),
    /// The API server did not say.
    #[error("cannot look up {0}: {1}")]
    Failed(Kind, String),
}

impl Api {
    /// Looks a kind up, once.
    pub async fn resolve(&self, kind: &Kind) -> Result<Arc<Resource>, Unresolved> {
        self.resolve_with(kind, |request| async move { self.send(&request).await }).await
    }

    pub(super) async fn resolve_with<F: Future<Output = Reply>>(
        &self,
        kind: &Kind,
        send: impl FnOnce(ApiRequest) -> F,
    ) -> Result<Arc<Resource>, Unresolved> {
        if let Some(known) = lock(&self.discovery.0).get(kind) {
            return Ok(known.clone());
        }
        let failed = |cause: &str| Unresolved::Failed(kind.clone(), cause.to_owned());
        kind.validate().map_err(|cause| failed(&cause))?;
        let body = match send(ApiRequest::get(prefix(kind))).await.into_result() {
            Ok(body) => body,
            Err(refusal) if refusal.code == 404 => return Err(Unresolved::Unknown(kind.clone())),
            Err(refusal) => return Err(failed(refusal.message())),
        };
        let list: APIResourceList = serde_json::from_str(&body).map_err(|error| failed(&error.to_string()))?;
        let mut known = lock(&self.discovery.0);
        for entry in list.resources.into_iter().filter(|entry| !entry.name.contains('/')) {
            let kind = Kind::new(&kind.api_version, entry.kind);
            let is_watchable = ["list", "watch"].iter().all(|verb| entry.verbs.iter().any(|served| served == verb));
            let (plural, namespaced, short_names) =
                (entry.name, entry.namespaced, entry.short_names.unwrap_or_default());
            known.insert(kind.clone(), Arc::new(Resource { kind, plural, namespaced, short_names, is_watchable }));
        }
        known.get(kind).cloned().ok_or_else(|| Unresolved::Unknown(kind.clone()))
    }

    /// Drops what is known of a kind whose URL has stopped working.
    pub fn forget(&self, kind: &Kind) {
        lock(&self.discovery.0).remove(kind);
    }
}

impl Resource {
    /// The path of the objects in one namespace or, with none, in all.
    pub fn collection(&self, namespace: Option<&str>) -> String {
        match namespace {
            Some(namespace) => format!("{}/namespaces/{}/{}", prefix(&self.kind), escape(namespace), self.plural),
            None => format!("{}/{}", prefix(&self.kind), self.plural),
        }
    }

    /// The path of one object or of its subresource.
    pub fn path(&self, key: &Key, subresource: Option<&str>) -> String {
        let object = format!("{}/{}", self.collection(key.namespace.as_deref()), escape(&key.name));
        subresource.into_iter().fold(object, |object, part| format!("{object}/{}", escape(part)))
    }

    /// Refuses a key whose namespace does not fit: it would escape a grant's namespaces.
    pub fn admits(&self, key: &Key) -> Result<(), String> {
        match (self.namespaced, &key.namespace) {
            (true, None) => Err(format!("{} has namespaces; say which one holds {:?}", self.kind, key.name)),
            (false, Some(_)) => Err(format!("{} is cluster-scoped; leave the namespace out", self.kind)),
            _ => Ok(()),
        }
    }
}

fn prefix(kind: &Kind) -> String {
    format!("{}/{}", if kind.group().is_empty() { "/api" } else { "/apis" }, kind.api_version)
}

fn escape(segment: &str) -> String {
    form_urlencoded::byte_serialize(segment.as_bytes()).collect::<String>().replace('+', "%20")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_segment_of_the_path() {
        let roles = Resource {
            kind: Kind::new("rbac.authorization.k8s.io/v1", "Role"),
            plural: "roles".into(),
            namespaced: true,
            short_names: vec![],
            is_watchable: true,
        };
        assert_eq!(
            roles.path(&Key::new(Some("a"), "x y+?dryRun=All#"), Some("status")),
            "/apis/rbac.authorization.k8s.io/v1/namespaces/a/roles/x%20y%2B%3FdryRun%3DAll%23/status"
        );
    }
}
