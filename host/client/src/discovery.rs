//! From a kind to its URLs.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use parking_lot::Mutex;
use trimtab_core::api::{ApiResource, Discovery, Key, Kind};
use trimtab_core::execute::Reply;
use trimtab_core::validate::DiscoveryError;

use crate::request::ApiRequest;

#[derive(Default)]
pub(crate) struct KnownResources(Mutex<HashMap<Kind, Arc<Resource>>>);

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
    /// As in RBAC.
    pub verbs: Vec<String>,
}

impl KnownResources {
    /// Looks a kind up, unless it is known. Which member cluster it names is the caller's business.
    pub async fn resolve<F: Future<Output = Reply>>(
        &self,
        kind: &Kind,
        send: impl FnOnce(ApiRequest) -> F,
    ) -> Result<Arc<Resource>, DiscoveryError> {
        let local = kind.cluster().map(|_| kind.local());
        let kind = local.as_ref().unwrap_or(kind);
        if let Some(known) = self.0.lock().get(kind) {
            return Ok(known.clone());
        }
        let failed = |cause: &str| DiscoveryError::Failed(kind.clone(), cause.to_owned());
        kind.validate().map_err(|cause| failed(&cause.to_string()))?;
        let body = match send(ApiRequest::get(prefix(kind))).await.into_result() {
            Ok(body) => body,
            Err(refusal) if refusal.code == 404 => return Err(DiscoveryError::Unknown(kind.clone())),
            Err(refusal) => return Err(failed(refusal.message())),
        };
        let list: APIResourceList = serde_json::from_str(&body).map_err(|error| failed(&error.to_string()))?;
        let mut known = self.0.lock();
        for entry in list.resources.into_iter().filter(|entry| !entry.name.contains('/')) {
            let kind = Kind::new(&kind.api_version, entry.kind);
            let (plural, short_names) = (entry.name, entry.short_names.unwrap_or_default());
            let (namespaced, verbs) = (entry.namespaced, entry.verbs);
            let resource = ApiResource { plural, namespaced, verbs, short_names, is_preferred: false };
            known.insert(kind.clone(), Resource::new(kind, resource));
        }
        known.get(kind).cloned().ok_or_else(|| DiscoveryError::Unknown(kind.clone()))
    }

    /// Takes a whole discovery in place of what was looked up so far.
    pub fn replace(&self, discovery: &Discovery) {
        let known =
            discovery.resources.iter().map(|(kind, it)| (kind.clone(), Resource::new(kind.clone(), it.clone())));
        *self.0.lock() = known.collect();
    }

    /// Drops what is known of a kind whose URL has stopped working.
    pub fn forget(&self, kind: &Kind) {
        self.0.lock().remove(&kind.local());
    }
}

impl Resource {
    fn new(kind: Kind, resource: ApiResource) -> Arc<Self> {
        let is_watchable = resource.is_watchable();
        let ApiResource { plural, namespaced, short_names, verbs, .. } = resource;
        Arc::new(Self { kind, plural, namespaced, short_names, is_watchable, verbs })
    }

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
}

/// A path below the API group and version of a kind.
pub fn group_path(kind: &Kind, namespace: Option<&str>, segments: &[String]) -> String {
    let within = namespace.into_iter().flat_map(|namespace| ["namespaces", namespace]);
    within
        .chain(segments.iter().map(String::as_str))
        .fold(prefix(kind), |path, segment| format!("{path}/{}", escape(segment)))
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
            verbs: vec![],
        };
        assert_eq!(
            roles.path(&Key::new(Some("a"), "x y+?dryRun=All#"), Some("status")),
            "/apis/rbac.authorization.k8s.io/v1/namespaces/a/roles/x%20y%2B%3FdryRun%3DAll%23/status"
        );
    }
}
