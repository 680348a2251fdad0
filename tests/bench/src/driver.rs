//! The benchmark's own requests. They are the same for both managers, and as light as they can be.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use kube::Client;
use kube::api::WatchEvent;
use serde_json::Value;
use trimtab_local::Kind;
use trimtab_local::kinds::POD;

use crate::bench::PATIENCE;

/// Requests at once: enough to keep the API server busy.
const AT_ONCE: usize = 8;
const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// How much of each object to ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Whole,
    Metadata,
}

#[derive(Clone)]
pub struct Driver(Client);

impl Driver {
    pub fn new(client: Client) -> Self {
        Self(client)
    }

    /// Creates an object, and returns its metadata.
    pub async fn create(&self, kind: Kind, mut object: Value) -> Result<Value> {
        (object["apiVersion"], object["kind"]) = (kind.api_version.into(), kind.name.into());
        let path = collection(kind, object["metadata"]["namespace"].as_str());
        self.write("POST", path, JSON, &object).await
    }

    /// Replaces an object, and returns its metadata.
    pub async fn replace(&self, kind: Kind, object: &Value) -> Result<Value> {
        let (namespace, name) = place(object);
        self.write("PUT", format!("{}/{name}", collection(kind, Some(&namespace))), JSON, object).await
    }

    /// Deletes an object.
    pub async fn delete(&self, kind: Kind, metadata: &Value) -> Result<()> {
        let (namespace, name) = (metadata["namespace"].as_str(), metadata["name"].as_str().unwrap_or_default());
        let path = format!("{}/{name}", collection(kind, namespace));
        Ok(self.0.request_text(http::Request::delete(path).body(Vec::new())?).await.map(drop)?)
    }

    /// Merge-patches an object's status.
    pub async fn set_status(&self, kind: Kind, metadata: &Value, status: Value) -> Result<Value> {
        let (namespace, name) = (metadata["namespace"].as_str(), metadata["name"].as_str().unwrap_or_default());
        let path = format!("{}/{name}/status", collection(kind, namespace));
        self.write("PATCH", path, "application/merge-patch+json", &serde_json::json!({ "status": status })).await
    }

    /// Binds a Pod to the Node of this name.
    pub async fn bind(&self, metadata: &Value, node: &Value) -> Result<Value> {
        let name = metadata["name"].as_str().unwrap_or_default();
        let path = format!("{}/{name}/binding", collection(POD, metadata["namespace"].as_str()));
        self.write("POST", path, JSON, &serde_json::json!({"metadata": {"name": name}, "target": {"name": node}})).await
    }

    async fn write(&self, method: &str, path: String, content_type: &str, body: &Value) -> Result<Value> {
        let request = http::Request::builder().method(method).uri(format!("{path}?fieldManager=bench"));
        let request = request.header("Accept", METADATA).header("Content-Type", content_type);
        let reply = self.0.request::<Value>(request.body(body.to_string().into())?).await;
        Ok(reply.with_context(|| format!("{method} {path} failed"))?["metadata"].take())
    }

    /// The objects of all namespaces, ordered by namespace and name.
    pub async fn list(&self, kind: Kind, detail: Detail) -> Result<Vec<Value>> {
        self.list_in(kind, None, detail).await
    }

    pub async fn list_in(&self, kind: Kind, namespace: Option<&str>, detail: Detail) -> Result<Vec<Value>> {
        let mut list = self.read(&collection(kind, namespace), detail).await?;
        let mut items: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap_or_default();
        items.sort_by_cached_key(place);
        Ok(items)
    }

    /// One object, as the API server writes it.
    pub async fn text(&self, kind: Kind, metadata: &Value) -> Result<String> {
        let (namespace, name) = place(&serde_json::json!({ "metadata": metadata }));
        let path = format!("{}/{name}", collection(kind, Some(&namespace)));
        Ok(self.0.request_text(http::Request::get(path).body(Vec::new())?).await?)
    }

    /// Polls, since a watch would have the API server encode each object for one of the managers too.
    pub async fn wait_for_count(&self, kind: Kind, count: usize) -> Result<()> {
        let started = Instant::now();
        loop {
            let page = self.read(&format!("{}?limit=1", collection(kind, None)), Detail::Metadata).await?;
            let rest = page["metadata"]["remainingItemCount"].as_u64().unwrap_or_default() as usize;
            let found = page["items"].as_array().map_or(0, Vec::len) + rest;
            if found >= count {
                return Ok(());
            }
            ensure!(started.elapsed() < PATIENCE, "only {found} of {count} {} came", kind.plural);
            tokio::time::sleep((started.elapsed() / 100).max(Duration::from_millis(25))).await;
        }
    }

    /// The objects that are added or changed from now on.
    pub async fn watch(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        detail: Detail,
    ) -> Result<impl Stream<Item = Result<Value>> + Unpin + use<>> {
        let path = collection(kind, namespace);
        let page = self.read(&format!("{path}?limit=1"), Detail::Metadata).await?;
        let version = page["metadata"]["resourceVersion"].as_str().context("a list has no version")?;
        let request = http::Request::get(format!("{path}?watch=true&resourceVersion={version}"));
        let request = request.header("Accept", if detail == Detail::Whole { JSON } else { METADATA });
        let events = self.0.request_events::<Value>(request.body(Vec::new())?).await?;
        let objects = events.map(|event| match event? {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => Ok(object),
            other => anyhow::bail!("a watch reported {other:?}"),
        });
        Ok(objects.boxed())
    }

    async fn read(&self, path: &str, detail: Detail) -> Result<Value> {
        let accept = if detail == Detail::Whole { JSON } else { METADATA_LIST };
        let request = http::Request::get(path).header("Accept", accept).body(Vec::new())?;
        self.0.request(request).await.with_context(|| format!("GET {path} failed"))
    }

    /// The sum of those series of one of the API server's metrics whose labels pass a test.
    pub async fn metric(&self, name: &str, is_counted: impl Fn(&str) -> bool) -> Result<f64> {
        let text = self.0.request_text(http::Request::get("/metrics").body(Vec::new())?).await?;
        let series = text.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix('{')?.rsplit_once("} "));
        Ok(series.filter(|(labels, _)| is_counted(labels)).map(|(_, n)| n.parse::<f64>()).sum::<Result<_, _>>()?)
    }

    /// The writes that managers have asked for so far, refused ones too.
    pub async fn manager_writes(&self) -> Result<f64> {
        self.metric("apiserver_request_total", is_manager_write).await
    }

    /// Those of them that were for Events.
    pub async fn event_writes(&self) -> Result<f64> {
        let is_event = |labels: &str| is_manager_write(labels) && labels.contains(r#",resource="events""#);
        self.metric("apiserver_request_total", is_event).await
    }
}

/// The benchmark itself writes none of these.
fn is_manager_write(labels: &str) -> bool {
    let has = |name: &str, value: &str| labels.contains(&format!(",{name}=\"{value}\""));
    let written = [("pods", ""), ("replicasets", "status"), ("jobs", "status"), ("endpoints", ""), ("events", "")];
    ["POST", "PUT", "PATCH", "APPLY", "DELETE"].iter().any(|verb| has("verb", verb))
        && written.iter().any(|(resource, part)| has("resource", resource) && has("subresource", part))
}

/// An object's namespace and name.
pub fn place(object: &Value) -> (String, String) {
    ["namespace", "name"].map(|member| object["metadata"][member].as_str().unwrap_or_default().to_owned()).into()
}

/// Runs a few at a time, in order.
pub async fn in_parallel<T>(work: impl IntoIterator<Item = impl Future<Output = Result<T>>>) -> Result<()> {
    stream::iter(work).buffer_unordered(AT_ONCE).try_for_each(async |_| Ok(())).await
}

/// The next object of a watch that passes a test.
pub async fn next_where(
    watch: &mut (impl Stream<Item = Result<Value>> + Unpin),
    mut is_it: impl FnMut(&Value) -> bool,
) -> Result<Value> {
    loop {
        let next = tokio::time::timeout(PATIENCE, watch.try_next()).await.context("the manager never acted")??;
        if let Some(object) = Some(next.context("a watch ended")?).filter(&mut is_it) {
            return Ok(object);
        }
    }
}

fn collection(kind: Kind, namespace: Option<&str>) -> String {
    let root = if kind.api_version.contains('/') { "apis" } else { "api" };
    let scope = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    format!("/{root}/{}/{scope}{}", kind.api_version, kind.plural)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_managers_writes_count() {
        let series = |resource: &str, part: &str, verb: &str| {
            is_manager_write(&format!(r#"code="200",resource="{resource}",subresource="{part}",verb="{verb}""#))
        };
        assert!(series("pods", "", "POST") && series("replicasets", "status", "PUT"));
        assert!(!series("pods", "status", "PATCH") && !series("replicasets", "", "POST") && !series("pods", "", "GET"));
    }
}
