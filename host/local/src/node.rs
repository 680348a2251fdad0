//! The simulated node: it writes what a scheduler and a kubelet would, and runs nothing.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use kube::api::{DeleteParams, Patch, Preconditions, WatchEvent};
use kube::{Client, Error};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::api::Collection;
use crate::kinds::{NODE, POD};
use crate::lifecycle::{self, Behaviour, NODE_IP, NODE_NAME, Step};
use crate::{heartbeat, volumes};

const CONCURRENT_WRITES: usize = 8;
const RETRY: Duration = Duration::from_millis(500);
/// The exit code of a container that SIGTERM ended.
const TERMINATED: i32 = 143;

/// The running simulation. It binds Pods to its own Node, and plays the kubelet for every Node.
///
/// Dropping it stops it and leaves its objects, so another with a different behaviour can take over.
#[derive(Debug)]
pub struct Node {
    _tasks: JoinSet<()>,
}

impl Node {
    /// Registers a ready Node and starts acting on Pods. It outlasts restarts of the API server.
    pub async fn start(client: &Client, behaviour: Behaviour) -> Result<Self> {
        match Collection::new(client, NODE, None).create(node_object()).await {
            Err(Error::Api(status)) if status.is_already_exists() => {}
            created => drop(created.context("cannot register the simulated node")?),
        }
        let pods = Collection::new(client, POD, None).list("").await.context("cannot list Pods")?;
        let next_ordinal = pods.iter().filter_map(lifecycle::ordinal).max().map_or(0, |last| last + 1);
        let mut tasks = JoinSet::new();
        tasks.spawn(simulate(client.clone(), behaviour, next_ordinal));
        if let Some(period) = behaviour.heartbeat {
            tasks.spawn(heartbeat::renew_leases(client.clone(), period));
        }
        if behaviour.volumes {
            tasks.spawn(volumes::follow(client.clone()));
        }
        Ok(Self { _tasks: tasks })
    }
}

async fn simulate(client: Client, behaviour: Behaviour, mut next_ordinal: u32) {
    let permits = Arc::new(Semaphore::new(CONCURRENT_WRITES));
    let mut writes = JoinSet::new();
    loop {
        if let Ok(mut events) = Collection::new(&client, POD, None).watch().await {
            while let Some(Ok(event)) = events.next().await {
                while writes.try_join_next().is_some() {}
                let (WatchEvent::Added(pod) | WatchEvent::Modified(pod)) = event else { continue };
                let Some(step) = behaviour.next_step(&pod) else { continue };
                writes.spawn(persist(client.clone(), permits.clone(), pod, step, next_ordinal));
                next_ordinal += u32::from(matches!(step, Step::Start { .. }));
            }
        }
        sleep(RETRY).await;
    }
}

/// Repeats a step until it is answered. Each is conditional on the Pod's version, so one that comes too late is
/// refused, and the change that overtook it brings its own step.
async fn persist(client: Client, permits: Arc<Semaphore>, pod: Value, step: Step, ordinal: u32) {
    if let Step::Succeed { after } = step {
        sleep(after).await;
    }
    let _permit = permits.acquire().await;
    loop {
        match write(&client, &pod, step, ordinal).await {
            Ok(_) => return,
            Err(Error::Api(status)) if matches!(status.code, 404 | 409) => return,
            Err(Error::Api(status)) if matches!(status.code, 400 | 422) => {
                let pod = pod["metadata"]["name"].as_str();
                return tracing::warn!(pod, ?step, cause = status.message, "the simulated node's write was refused");
            }
            Err(_) => sleep(RETRY).await,
        }
    }
}

async fn write(client: &Client, pod: &Value, step: Step, ordinal: u32) -> kube::Result<Value> {
    let field = |name: &str| pod["metadata"][name].as_str();
    let (name, version) = (field("name").unwrap_or_default(), field("resourceVersion"));
    let pods = Collection::new(client, POD, field("namespace"));
    let status = match step {
        Step::Bind => {
            let metadata = json!({ "name": name, "resourceVersion": version });
            let target = json!({ "kind": "Node", "name": NODE_NAME });
            let binding = json!({ "apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": target });
            return pods.post(name, "binding", &binding).await;
        }
        Step::Remove => {
            let unchanged = Preconditions { resource_version: version.map(str::to_owned), uid: None };
            return pods.delete(name, &DeleteParams::default().grace_period(0).preconditions(unchanged)).await;
        }
        Step::Start { ready } => lifecycle::running(pod, ready, ordinal, &now()),
        Step::Succeed { .. } => lifecycle::exited(pod, 0, &now()),
        Step::Kill => lifecycle::exited(pod, TERMINATED, &now()),
    };
    let patch = json!({ "metadata": { "resourceVersion": version }, "status": status });
    pods.patch_status(name, &Patch::Strategic(patch)).await
}

fn node_object() -> Value {
    let resources = json!({ "cpu": "1000", "memory": "4Ti", "pods": "100000" });
    json!({
        "metadata": {
            "name": NODE_NAME,
            "labels": { "kubernetes.io/hostname": NODE_NAME, "kubernetes.io/os": "linux" },
            "annotations": { "volumes.kubernetes.io/controller-managed-attach-detach": "true" },
        },
        "status": {
            "addresses": [{ "type": "InternalIP", "address": NODE_IP }],
            "capacity": resources,
            "allocatable": resources,
            "conditions": [lifecycle::condition("Ready", true, &now())],
        },
    })
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
