//! From a kind to its URLs.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use parking_lot::Mutex;
use trimtab_core::api::{Key, Kind};
use trimtab_core::execute::Reply;
use trimtab_core::validate::DiscoveryError;

use crate::request::ApiRequest;

#[derive(Default)]
pub(crate) struct Discovery(Mutex<HashMap<Kind, Arc<Resource>>>);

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

impl Discovery {
    /// Looks a kind up, unless it is known.
    pub async fn resolve<F: Future<Output = Reply>>(
        &self,
        kind: &Kind,
        send: impl FnOnce(ApiRequest) -> F,
    ) -> Result<Arc<Resource>, DiscoveryError> {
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
            let is_watchable = ["list", "watch"].iter().all(|verb| entry.verbs.iter().any(|served| served == verb));
            let (plural, namespaced, short_names) =
                (entry.name, entry.namespaced, entry.short_names.unwrap_or_default());
            known.insert(kind.clone(), Arc::new(Resource { kind, plural, namespaced, short_names, is_watchable }));
        }
        known.get(kind).cloned().ok_or_else(|| DiscoveryError::Unknown(kind.clone()))
    }

    /// Drops what is known of a kind whose URL has stopped working.
    pub fn forget(&self, kind: &Kind) {
        self.0.lock().remove(kind);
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
