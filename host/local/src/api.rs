//! Objects of any kind, as JSON.

use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams};
use kube::core::Request;
use kube::{Client, Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::kinds::Kind;

/// The objects of one kind, in one namespace or in all.
#[derive(Clone)]
pub struct Collection {
    client: Client,
    kind: Kind,
    requests: Request,
}

#[derive(Deserialize)]
struct List {
    metadata: Value,
    items: Vec<Value>,
}

impl Collection {
    /// The objects in `namespace`, which a cluster-wide kind ignores. `None` can only list and watch.
    pub fn new(client: &Client, kind: Kind, namespace: Option<&str>) -> Self {
        let root = if kind.api_version.contains('/') { "apis" } else { "api" };
        let scope = namespace.filter(|_| kind.namespaced).map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        let requests = Request::new(format!("/{root}/{}/{scope}{}", kind.api_version, kind.plural));
        Self { client: client.clone(), kind, requests }
    }

    /// The object of this name, if there is one.
    pub async fn get(&self, name: &str) -> Result<Option<Value>> {
        match self.send(self.requests.get(name, &GetParams::default())).await {
            Err(Error::Api(status)) if status.code == 404 => Ok(None),
            reply => reply.map(Some),
        }
    }

    /// The objects that match a label selector; an empty one matches all.
    pub async fn list(&self, selector: &str) -> Result<Vec<Value>> {
        Ok(self.versioned_list(selector).await?.items)
    }

    /// Every object as if it had just been added, then the changes, until the server ends the watch.
    pub async fn watch(&self) -> Result<BoxStream<'static, Result<WatchEvent<Value>>>> {
        let (items, version) = self.snapshot().await?;
        let changes = self.watch_from(&version).await?;
        Ok(stream::iter(items).map(|object| Ok(WatchEvent::Added(object))).chain(changes).boxed())
    }

    /// Every object, and the resource version to watch from.
    pub async fn snapshot(&self) -> Result<(Vec<Value>, String)> {
        let List { metadata, items } = self.versioned_list("").await?;
        Ok((items, metadata["resourceVersion"].as_str().unwrap_or_default().to_owned()))
    }

    /// The changes after a resource version, until the server ends the watch.
    pub async fn watch_from(&self, version: &str) -> Result<BoxStream<'static, Result<WatchEvent<Value>>>> {
        let request = self.requests.watch(&WatchParams::default(), version).map_err(Error::BuildRequest)?;
        Ok(self.client.request_events(request).await?.boxed())
    }

    /// Creates an object, filling in its `apiVersion` and `kind`.
    pub async fn create(&self, mut object: Value) -> Result<Value> {
        object["apiVersion"] = self.kind.api_version.into();
        object["kind"] = self.kind.name.into();
        self.send(self.requests.create(&PostParams::default(), object.to_string().into())).await
    }

    /// Posts to a subresource, such as a Pod's `binding`.
    pub async fn post(&self, name: &str, subresource: &str, body: &Value) -> Result<Value> {
        let body = body.to_string().into();
        self.send(self.requests.create_subresource(subresource, name, &PostParams::default(), body)).await
    }

    /// Patches an object.
    pub async fn patch(&self, name: &str, patch: &Patch<Value>) -> Result<Value> {
        self.send(self.requests.patch(name, &PatchParams::default(), patch)).await
    }

    /// Patches an object's status.
    pub async fn patch_status(&self, name: &str, patch: &Patch<Value>) -> Result<Value> {
        self.patch_subresource(name, "status", patch).await
    }

    /// Patches a subresource, such as a request's `approval`.
    pub async fn patch_subresource(&self, name: &str, subresource: &str, patch: &Patch<Value>) -> Result<Value> {
        self.send(self.requests.patch_subresource(subresource, name, &PatchParams::default(), patch)).await
    }

    /// Deletes an object.
    pub async fn delete(&self, name: &str, options: &DeleteParams) -> Result<Value> {
        self.send(self.requests.delete(name, options)).await
    }

    async fn versioned_list(&self, selector: &str) -> Result<List> {
        let request = self.requests.list(&ListParams::default().labels(selector)).map_err(Error::BuildRequest)?;
        self.client.request(request).await
    }

    async fn send(&self, request: Result<http::Request<Vec<u8>>, kube::core::request::Error>) -> Result<Value> {
        self.client.request(request.map_err(Error::BuildRequest)?).await
    }
}
