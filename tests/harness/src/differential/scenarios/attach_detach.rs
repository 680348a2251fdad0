//! Attaching and detaching. The steps stand in for the attacher and the kubelets.

use super::prelude::*;
use crate::storage::{self, claim, node, pod_with_claim, readiness, unique_name};

const CSI: &str = "Attach and detach: CSI";
const OTHERS: &str = "Attach and detach: other types";
const A: &str = "$ns-a";
const B: &str = "$ns-b";
const ON_A: &str = "$ns-v on $ns-a";
const ON_B: &str = "$ns-v on $ns-b";
const CSI_DRIVER: Kind = Kind::cluster_wide("storage.k8s.io/v1", "CSIDriver", "csidrivers");

pub fn scenarios() -> Vec<Scenario> {
    vec![moves(), shared(), fails(), out_of_service(), finished_pod(), no_attaching(), in_tree(), flex()]
}

/// Two Nodes, and the claim `data` on the volume `v`, which has this in its spec.
fn scenario(name: &str, feature: &str, spec: Value) -> Scenario {
    Scenario::new(format!("persistentvolume-attach-detach-{name}"), feature)
        .create(NODE, node(A))
        .and()
        .create(NODE, node(B))
        .and()
        .create(PERSISTENT_VOLUME, with(storage::volume("$ns-v", "$ns", "1Gi"), json!({ "spec": spec })))
        .expect(PERSISTENT_VOLUME, "$ns-v", "/status/phase", "Available")
        .create(PERSISTENT_VOLUME_CLAIM, claim("data", "$ns", "1Gi"))
        .expect(PERSISTENT_VOLUME_CLAIM, "data", "/status/phase", "Bound")
}

fn listing(names: &[&str]) -> Value {
    let entries: Vec<_> = names.iter().map(|name| json!({ "name": name, "devicePath": "" })).collect();
    json!(Some(entries).filter(|entries| !entries.is_empty()))
}

/// The Pod `first` runs on A, with the volume mounted.
fn mounted(name: &str, spec: Value) -> Scenario {
    scenario(name, CSI, spec)
        .create(POD, pod_with_claim("first", A, "data"))
        .expect(VOLUME_ATTACHMENT, ON_A, "/spec/attacher", storage::DRIVER)
        .expect(NODE, A, "/status/volumesAttached", Value::Null)
        .patch_status(VOLUME_ATTACHMENT, ON_A, json!({ "attached": true }))
        .and()
        .patch_status(NODE, A, json!({ "volumesInUse": [unique_name("$ns-v")] }))
        .and()
        .on(pods("first"), start())
        .expect(NODE, A, "/status/volumesAttached", listing(&[&unique_name("$ns-v")]))
        .expect_event(POD, "first", "SuccessfulAttachVolume")
}

fn moves() -> Scenario {
    mounted("moves-between-nodes", json!({}))
        .patch(VOLUME_ATTACHMENT, ON_A, json!({ "metadata": { "finalizers": ["example.com/attacher"] } }))
        .and()
        .create(POD, pod_with_claim("second", B, "data"))
        .expect_event(POD, "second", "FailedAttachVolume")
        .on(pods("first"), remove())
        .and()
        .wait(2)
        .expect(VOLUME_ATTACHMENT, ON_A, "/metadata/deletionTimestamp", Value::Null)
        .patch_status(NODE, A, json!({ "volumesInUse": null }))
        .expect(NODE, A, "/status/volumesAttached", Value::Null)
        .expect(VOLUME_ATTACHMENT, ON_A, "/metadata/deletionTimestamp", "recently")
        .expect_count(VOLUME_ATTACHMENT, 1)
        .patch(VOLUME_ATTACHMENT, ON_A, json!({ "metadata": { "finalizers": null } }))
        .expect(VOLUME_ATTACHMENT, ON_B, "/spec/nodeName", B)
        .expect_count(VOLUME_ATTACHMENT, 1)
}

fn shared() -> Scenario {
    mounted("shared-volume", json!({ "accessModes": ["ReadWriteOnce", "ReadWriteMany"] }))
        .create(POD, pod_with_claim("second", B, "data"))
        .expect_count(VOLUME_ATTACHMENT, 2)
}

fn fails() -> Scenario {
    scenario("attach-error", CSI, json!({}))
        .create(POD, pod_with_claim("first", A, "data"))
        .expect_count(VOLUME_ATTACHMENT, 1)
        .patch_status(VOLUME_ATTACHMENT, ON_A, json!({ "attachError": { "message": "no free slot" } }))
        .expect_event(POD, "first", "FailedAttachVolume")
        .on(pods("first"), remove())
        .and()
        .wait(3)
        .diverges("failed-attach-is-withdrawn", "the VolumeAttachments", [1, 0], |view| {
            view.all(VOLUME_ATTACHMENT).len()
        })
}

fn out_of_service() -> Scenario {
    let taint = json!({ "key": "node.kubernetes.io/out-of-service", "effect": "NoExecute" });
    mounted("node-is-out-of-service", json!({}))
        .patch_status(NODE, A, readiness("Unknown"))
        .and()
        .on(pods("first"), remove())
        .and()
        .wait(2)
        .expect_count(VOLUME_ATTACHMENT, 1)
        .patch_spec(NODE, A, json!({ "taints": [taint] }))
        .expect_count(VOLUME_ATTACHMENT, 0)
}

fn finished_pod() -> Scenario {
    mounted("pod-terminates", json!({}))
        .patch(POD, "first", json!({ "metadata": { "finalizers": ["example.com/hold"] } }))
        .on(pods("first"), delete())
        .and()
        .patch_status(NODE, A, json!({ "volumesInUse": null }))
        .and()
        .wait(2)
        .expect_count(VOLUME_ATTACHMENT, 1)
        .on(pods("first"), succeed())
        .expect_count(VOLUME_ATTACHMENT, 0)
}

fn no_attaching() -> Scenario {
    let unmanaged = with(node("$ns-c"), json!({ "metadata": { "annotations": null } }));
    let other = with(claim("other", "$ns-other", "1Gi"), json!({ "spec": { "volumeName": "$ns-w" } }));
    scenario("nothing-to-attach", CSI, json!({ "csi": { "driver": "$ns-driver" } }))
        .create(CSI_DRIVER, json!({ "metadata": { "name": "$ns-driver" }, "spec": { "attachRequired": false } }))
        .and()
        .create(NODE, unmanaged)
        .and()
        .create(PERSISTENT_VOLUME, storage::volume("$ns-w", "$ns-other", "1Gi"))
        .and()
        .create(PERSISTENT_VOLUME_CLAIM, other)
        .expect(PERSISTENT_VOLUME_CLAIM, "other", "/status/phase", "Bound")
        .create(POD, pod_with_claim("first", A, "data"))
        .and()
        .create(POD, pod_with_claim("second", "$ns-c", "other"))
        .and()
        .wait(2)
        .expect_count(VOLUME_ATTACHMENT, 0)
}

fn in_tree() -> Scenario {
    let iscsi = json!({ "targetPortal": "192.0.2.7:3260", "iqn": "iqn.2001-04.com.example:$ns", "lun": 3 });
    let inline = json!([
        { "name": "named", "fc": { "targetWWNs": ["5006", "$ns-5007"], "lun": 2 } },
        { "name": "identified", "fc": { "wwids": ["$ns-3600"] } },
    ]);
    let fibre = ["kubernetes.io/fc/[$ns-3600]", "kubernetes.io/fc/[5006 $ns-5007]:2"];
    let count = |view: &View| view.at(NODE, A, "/status/volumesAttached").as_array().map_or(0, Vec::len);
    scenario("iscsi-and-fibre-channel", OTHERS, json!({ "csi": null, "iscsi": iscsi }))
        .create(POD, pod_with_claim("first", A, "data"))
        .expect_that("the volumes of A", 1, count)
        .create(POD, pod_with_claim("second", B, "data"))
        .expect_event(POD, "second", "FailedAttachVolume")
        .on(pods("second"), remove())
        .create(POD, with(pod("inline", "inline"), json!({ "spec": { "nodeName": B, "volumes": inline } })))
        .expect_that("the volumes of B", json!(fibre), |view| {
            let listed = view.at(NODE, B, "/status/volumesAttached").as_array().into_iter().flatten();
            let mut names: Vec<_> = listed.filter_map(|entry| entry["name"].as_str().map(str::to_owned)).collect();
            names.sort();
            names
        })
        .on(all_pods(), remove())
        .expect_that("the volumes of A", 0, count)
        .expect(NODE, B, "/status/volumesAttached", Value::Null)
}

fn flex() -> Scenario {
    let warned = |view: &View| view.get(EVENT, "Pod first")["FailedAttachVolume"].is_string();
    scenario("flex-volume", OTHERS, json!({ "csi": null, "flexVolume": { "driver": "example.com/flex" } }))
        .create(POD, pod_with_claim("first", A, "data"))
        .diverges("no-driver-code", "whether the Pod is warned", [false, true], warned)
}
