//! One HTTP request to the API server.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request};
use kube::client::Body;
use trimtab_core::api::Verb;
use trimtab_core::json::FieldSet;

const JSON: &str = "application/json";
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
pub(crate) const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf,application/json";
const PROTOBUF_METADATA: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,\
    application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const PROTOBUF_METADATA_LIST: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,\
    application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

/// A request that can be sent more than once.
#[derive(Clone, Debug)]
pub struct ApiRequest {
    verb: Verb,
    uri: String,
    body: Bytes,
    accept: &'static str,
    user: Option<String>,
}

impl ApiRequest {
    /// A read. The path comes from [`crate::Resource::path`], or is a constant.
    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Verb::Get, path, Bytes::new())
    }

    /// Any request.
    pub fn new(verb: Verb, path: impl Into<String>, body: impl Into<Bytes>) -> Self {
        Self { verb, uri: path.into(), body: body.into(), accept: JSON, user: None }
    }

    /// Adds a query parameter.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.uri.push(if self.uri.contains('?') { '&' } else { '?' });
        self.uri.push_str(&form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish());
        self
    }

    /// Spares both sides the rest of the object in the reply.
    pub fn metadata_only(self) -> Self {
        Self { accept: METADATA_ONLY, ..self }
    }

    /// For a list of which only these fields are kept.
    pub fn listing(self, fields: &FieldSet) -> Self {
        if fields.is_within_metadata() { Self { accept: METADATA_LIST, ..self } } else { self }
    }

    /// Asks for the same in protobuf. The reply to [`Client::send`](crate::Client::send) is JSON all the same, but has no
    /// `managedFields`, and must be [only metadata](Self::metadata_only).
    pub fn in_protobuf(self) -> Self {
        let accept = match self.accept {
            METADATA_ONLY => PROTOBUF_METADATA,
            METADATA_LIST => PROTOBUF_METADATA_LIST,
            _ => PROTOBUF_OR_JSON,
        };
        Self { accept, ..self }
    }

    /// For `/api` and `/apis`: with every version's kinds.
    pub(crate) fn aggregated(self) -> Self {
        Self { accept: AGGREGATED, ..self }
    }

    /// Impersonates this user, if there is one.
    pub fn made_as(self, user: Option<&str>) -> Self {
        Self { user: user.map(str::to_owned), ..self }
    }

    pub(crate) fn verb(&self) -> Verb {
        self.verb
    }

    pub(crate) fn uri(&self) -> &str {
        &self.uri
    }

    pub(crate) fn body(&self) -> &[u8] {
        &self.body
    }

    /// The request that stores this object in the same place.
    pub(crate) fn as_update(&self, object: String) -> Self {
        Self { verb: Verb::Replace, body: object.into(), ..self.clone() }
    }

    pub(crate) fn build(&self) -> http::Result<Request<Body>> {
        let (method, content_type) = match self.verb {
            Verb::Get => (Method::GET, JSON),
            Verb::Create => (Method::POST, JSON),
            Verb::Replace => (Method::PUT, JSON),
            Verb::Delete => (Method::DELETE, JSON),
            Verb::Apply => (Method::PATCH, "application/apply-patch+yaml"),
            Verb::MergePatch => (Method::PATCH, "application/merge-patch+json"),
            Verb::StrategicPatch => (Method::PATCH, "application/strategic-merge-patch+json"),
            Verb::JsonPatch => (Method::PATCH, "application/json-patch+json"),
        };
        let request = Request::builder().method(method).uri(&self.uri);
        let request = self.user.iter().fold(request, |request, user| request.header("Impersonate-User", user));
        request.header(ACCEPT, self.accept).header(CONTENT_TYPE, content_type).body(self.body.clone().into())
    }
}
