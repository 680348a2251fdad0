//! The simulated CSI attacher, and the kubelets' reports of the volumes that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use kube::api::Patch;
use kube::{Client, Result};
use serde_json::{Value, json};

use crate::api::Collection;
use crate::kinds::{NODE, PERSISTENT_VOLUME, POD, VOLUME_ATTACHMENT};

const POLL: Duration = Duration::from_millis(500);

/// Never returns. What fails comes up again.
pub(crate) async fn follow(client: Client) {
    let mut has_reported = false;
    loop {
        let began = Instant::now();
        has_reported = step(&client, has_reported).await.unwrap_or(true);
        // A large cluster is looked at less often.
        tokio::time::sleep(POLL.max(2 * began.elapsed())).await;
    }
}

/// Returns whether any Node reports a volume. In a cluster without volumes, this is one small request.
async fn step(client: &Client, has_reported: bool) -> Result<bool> {
    let all = |kind| Collection::new(client, kind, None);
    let attachments = all(VOLUME_ATTACHMENT).list("").await?;
    if attachments.is_empty() && !has_reported {
        return Ok(false);
    }
    let in_use = in_use(&all(PERSISTENT_VOLUME).list("").await?, &all(POD).list("").await?);
    for node in all(NODE).list("").await? {
        let name = text(&node["metadata"]["name"]);
        let wanted = json!(in_use.get(name));
        if node["status"]["volumesInUse"] != wanted {
            all(NODE).patch_status(name, &Patch::Merge(json!({ "status": { "volumesInUse": wanted } }))).await?;
        }
    }
    for attachment in attachments.iter().filter(|attachment| attachment["status"]["attached"] != true) {
        let attached = Patch::Merge(json!({ "status": { "attached": true } }));
        all(VOLUME_ATTACHMENT).patch_status(text(&attachment["metadata"]["name"]), &attached).await?;
    }
    Ok(!in_use.is_empty())
}

/// By Node.
fn in_use(volumes: &[Value], pods: &[Value]) -> BTreeMap<String, BTreeSet<String>> {
    let of_claim = volumes.iter().filter(|volume| volume["spec"]["csi"].is_object()).map(|volume| {
        let (claim, csi) = (&volume["spec"]["claimRef"], &volume["spec"]["csi"]);
        let name = format!("kubernetes.io/csi/{}^{}", text(&csi["driver"]), text(&csi["volumeHandle"]));
        ((text(&claim["namespace"]), text(&claim["name"])), name)
    });
    let (of_claim, mut in_use): (BTreeMap<_, _>, BTreeMap<_, BTreeSet<_>>) = (of_claim.collect(), BTreeMap::new());
    for pod in pods.iter().filter(|pod| !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")) {
        for volume in pod["spec"]["volumes"].as_array().into_iter().flatten() {
            let claim = (text(&pod["metadata"]["namespace"]), text(&volume["persistentVolumeClaim"]["claimName"]));
            if let Some((name, node)) = of_claim.get(&claim).zip(pod["spec"]["nodeName"].as_str()) {
                in_use.entry(node.to_owned()).or_default().insert(name.clone());
            }
        }
    }
    in_use
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
