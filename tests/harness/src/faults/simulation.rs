//! The scheduler and a part of the kubelet, as far as a run needs them.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kube::Client;
use kube::api::DeleteParams;
use serde_json::json;
use tokio::time::sleep;
use trimtab_local::Collection;
use trimtab_local::kinds::POD;

use super::history::History;

/// Binds each DaemonSet's Pod to its Node, and repeats a removal that was cut short, as a kubelet would.
/// What fails comes up again.
pub(super) async fn run(client: Client, history: Arc<History>) {
    loop {
        let mut work = Vec::new();
        for (namespace, case) in &history.records().namespaces {
            for pod in case.judge.world.all("Pod") {
                let node = pod.pinned_to().filter(|_| pod.spec.node_name.is_none() && !pod.is_deleting());
                if node.is_some() || pod.is_half_removed() {
                    let pods = Collection::new(&client, POD, Some(namespace));
                    work.push((pods, pod.metadata.name.clone(), node.map(str::to_owned)));
                }
            }
        }
        join_all(work.into_iter().map(|(pods, name, node)| bind_or_delete(pods, name, node))).await;
        sleep(Duration::from_millis(300)).await;
    }
}

async fn bind_or_delete(pods: Collection, name: String, node: Option<String>) -> kube::Result<()> {
    let Some(node) = node else { return pods.delete(&name, &DeleteParams::default()).await.map(drop) };
    let target = json!({ "kind": "Node", "name": node });
    let binding = json!({ "apiVersion": "v1", "kind": "Binding", "metadata": { "name": name }, "target": target });
    pods.post(&name, "binding", &binding).await.map(drop)
}
