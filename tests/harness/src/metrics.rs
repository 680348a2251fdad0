//! The three metrics APIs, served on loopback behind real APIServices.
//!
//! The values come from the cluster. A running Pod's annotation `usage.example.com/NAME` is its value of a Pods metric
//! or, for each of its containers, of a resource. The ConfigMap `metrics` has the object and external metrics: the key
//! is the name, followed by `.VALUE` if the selector is `KEY=VALUE`, and the value lists quantities with spaces.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::Client;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use trimtab_local::Collection;
use trimtab_local::kinds::{API_SERVICE, CONFIG_MAP, POD, SERVICE};

use crate::{TestCluster, name_of};

const GROUPS: [(&str, &str); 3] =
    [("metrics.k8s.io", "v1beta1"), ("custom.metrics.k8s.io", "v1beta2"), ("external.metrics.k8s.io", "v1beta1")];

/// It serves until it is dropped.
pub struct MetricsServer(#[allow(dead_code, reason = "it ends the tasks")] JoinSet<()>);

impl MetricsServer {
    /// Registers the APIs, and waits until they are available. The cluster must be one that no other test uses.
    pub async fn start(cluster: &TestCluster) -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (port, (tls, _)) = (socket.local_addr()?.port(), crate::tls::acceptor(&[b"http/1.1"])?);
        let (mut tasks, client) = (JoinSet::new(), cluster.client().clone());
        tasks.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                while connections.try_join_next().is_some() {}
                let (tls, client) = (tls.clone(), client.clone());
                connections.spawn(async move {
                    let Ok(stream) = tls.accept(stream).await else { return };
                    let service = service_fn(|request| respond(client.clone(), request));
                    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
                });
            }
        });
        let (metadata, spec) = (
            json!({ "namespace": "kube-system", "name": "metrics" }),
            json!({ "type": "ExternalName", "externalName": Ipv4Addr::LOCALHOST }),
        );
        cluster.create(SERVICE, json!({ "metadata": metadata, "spec": spec })).await;
        for (group, version) in GROUPS {
            let spec = json!({
                "group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100,
                "insecureSkipTLSVerify": true, "service": { "namespace": "kube-system", "name": "metrics", "port": port },
            });
            let name = format!("{version}.{group}");
            cluster.create(API_SERVICE, json!({ "metadata": { "name": name }, "spec": spec })).await;
            cluster.wait_for(API_SERVICE, &name, "/status/conditions/0/status", "True").await;
        }
        Ok(Self(tasks))
    }
}

async fn respond(client: Client, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (code, body) = match answer(&client, request.uri().clone()).await {
        Ok(body) => (200, body),
        Err(error) => {
            let status =
                json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404 });
            (404, crate::workloads::with(status, json!({ "message": error.to_string() })))
        }
    };
    let response = Response::builder().status(code).header("content-type", "application/json");
    Ok(response.body(body.to_string().into()).expect("the header is valid"))
}

async fn answer(client: &Client, uri: Uri) -> Result<Value> {
    let path = uri.path().replace("%2A", "*");
    let segments: Vec<&str> = path.split('/').skip(1).collect();
    let ["apis", group, version, rest @ ..] = &segments[..] else { bail!("{path} is not served") };
    let api_version = format!("{group}/{version}");
    let ["namespaces", namespace, rest @ ..] = rest else {
        let resource =
            json!({ "name": "pods", "singularName": "", "namespaced": true, "kind": "PodMetrics", "verbs": ["get"] });
        return Ok(
            json!({ "apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version, "resources": [resource] }),
        );
    };
    let query: HashMap<_, _> =
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let parameter = |name: &str| query.get(name).cloned().unwrap_or_default();
    let now = format!("{:.0}", jiff::Timestamp::now());
    let running = async || {
        let pods = Collection::new(client, POD, Some(namespace)).list(&parameter("labelSelector")).await?;
        anyhow::Ok(Vec::from_iter(pods.into_iter().filter(|pod| pod["status"]["phase"] == "Running")))
    };
    let stored = async |name: &str, selector: String| {
        let key = selector.split_once('=').map_or(name.to_owned(), |(_, value)| format!("{name}.{value}"));
        let map = Collection::new(client, CONFIG_MAP, Some(namespace)).get("metrics").await?.unwrap_or_default();
        let values = map["data"][&key].as_str().with_context(|| format!("there is no metric {key}"))?;
        anyhow::Ok(Vec::from_iter(values.split(' ').map(str::to_owned)))
    };
    let custom = |object: &str, metric: &str, value: &str| json!({ "describedObject": { "name": object }, "metric": { "name": metric }, "timestamp": now, "value": value });
    let (kind, items): (_, Vec<Value>) = match (*group, rest) {
        ("metrics.k8s.io", ["pods"]) => {
            let sample = |pod: &Value| {
                let usage =
                    Value::from_iter(["cpu", "memory"].into_iter().filter_map(|name| Some((name, usage(pod, name)?))));
                let containers = pod["spec"]["containers"].as_array().into_iter().flatten();
                let containers = Vec::from_iter(containers.map(|it| json!({ "name": it["name"], "usage": usage })));
                json!({ "metadata": { "name": name_of(pod) }, "timestamp": now, "window": "15.5s", "containers": containers })
            };
            ("PodMetricsList", running().await?.iter().map(sample).collect())
        }
        ("custom.metrics.k8s.io", ["pods", "*", metric]) => {
            let sample = |pod: &Value| Some(custom(name_of(pod), metric, usage(pod, metric)?));
            ("MetricValueList", running().await?.iter().filter_map(sample).collect())
        }
        ("custom.metrics.k8s.io", [object @ "metrics", metric] | ["services" | "replicasets.apps", object, metric]) => {
            let values = stored(metric, parameter("metricLabelSelector")).await?;
            ("MetricValueList", values.iter().map(|value| custom(object, metric, value)).collect())
        }
        ("external.metrics.k8s.io", [metric]) => {
            let sample = |value: &String| json!({ "metricName": metric, "timestamp": now, "value": value });
            ("ExternalMetricValueList", stored(metric, parameter("labelSelector")).await?.iter().map(sample).collect())
        }
        _ => bail!("{path} is not served"),
    };
    Ok(json!({ "apiVersion": api_version, "kind": kind, "metadata": {}, "items": items }))
}

fn usage<'a>(pod: &'a Value, name: &str) -> Option<&'a str> {
    pod["metadata"]["annotations"][format!("usage.example.com/{name}")].as_str()
}
