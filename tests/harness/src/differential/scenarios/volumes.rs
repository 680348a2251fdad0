//! The three protections, ephemeral volumes and expansion.

use super::prelude::*;
use crate::storage::{DRIVER, claim, pod_with_claim, volume};

const PV: Kind = PERSISTENT_VOLUME;
const PVC: Kind = PERSISTENT_VOLUME_CLAIM;
const CLASS: Kind = Kind::cluster_wide("storage.k8s.io/v1", "VolumeAttributesClass", "volumeattributesclasses");

pub fn scenarios() -> Vec<Scenario> {
    vec![claim_in_use(), bound_volume(), named_class(), ephemeral(), foreign_claim(), expanded()]
}

fn without_finalizers() -> Value {
    json!({ "metadata": { "finalizers": null } })
}

fn claim_in_use() -> Scenario {
    Scenario::new("persistentvolumeclaim-protection-while-a-pod-uses-it", "Claim protection")
        .create(PVC, claim("data", "$ns", "1Gi"))
        .and()
        .create(POD, pod_with_claim("user", "a1", "data"))
        .and()
        .create(POD, pod_with_claim("unscheduled", "", "data"))
        .patch(PVC, "data", without_finalizers())
        .expect(PVC, "data", "/metadata/finalizers", json!(["kubernetes.io/pvc-protection"]))
        .delete(PVC, "data")
        .and()
        .on(pods("user"), succeed())
        .and()
        .wait(2)
        .expect_count(PVC, 1)
        .on(pods("user"), remove())
        .expect_count(PVC, 0)
}

fn bound_volume() -> Scenario {
    Scenario::new("persistentvolume-protection-while-it-is-bound", "Volume protection")
        .create(PV, volume("$ns-a", "$ns", "1Gi"))
        .patch(PV, "$ns-a", without_finalizers())
        .expect(PV, "$ns-a", "/metadata/finalizers", json!(["kubernetes.io/pv-protection"]))
        .create(PVC, claim("data", "$ns", "1Gi"))
        .expect(PV, "$ns-a", "/status/phase", "Bound")
        .delete(PV, "$ns-a")
        .and()
        .wait(2)
        .expect_count(PV, 1)
        .delete(PVC, "data")
        .expect_count(PV, 0)
}

fn named_class() -> Scenario {
    let naming = || json!({ "spec": { "volumeAttributesClassName": "$ns-fast" } });
    let class = json!({ "metadata": { "name": "$ns-fast" }, "driverName": DRIVER, "parameters": { "iops": "9" } });
    Scenario::new("volumeattributesclass-protection-while-it-is-named", "Attributes class protection")
        .create(CLASS, class)
        .and()
        .create(PV, with(volume("$ns-a", "$ns-other", "1Gi"), naming()))
        .and()
        .create(PVC, with(claim("data", "$ns", "1Gi"), naming()))
        .patch(CLASS, "$ns-fast", without_finalizers())
        .expect(CLASS, "$ns-fast", "/metadata/finalizers", json!(["kubernetes.io/vac-protection"]))
        .delete(CLASS, "$ns-fast")
        .and()
        .delete(PV, "$ns-a")
        .and()
        .wait(2)
        .expect_count(CLASS, 1)
        .delete(PVC, "data")
        .expect_count(CLASS, 0)
}

fn with_scratch(node: &str) -> Value {
    let metadata = json!({ "labels": { "use": "scratch" }, "annotations": { "note": "kept" } });
    let template = json!({ "metadata": metadata, "spec": claim("", "$ns", "1Gi")["spec"] });
    let volumes = json!([{ "name": "scratch", "ephemeral": { "volumeClaimTemplate": template } }]);
    with(pod("web", "web"), json!({ "spec": { "nodeName": node, "volumes": volumes } }))
}

fn ephemeral() -> Scenario {
    Scenario::new("ephemeral-volume-claim-follows-its-pod", "Ephemeral volumes")
        .create(POD, with(with_scratch("a1"), json!({ "metadata": { "finalizers": ["example.com/hold"] } })))
        .expect(PVC, "web-scratch", "/metadata/ownerReferences/0/name", "web")
        .expect_event(PVC, "web-scratch", "ProvisioningFailed")
        .delete(PVC, "web-scratch")
        .and()
        .wait(2)
        .expect_count(PVC, 1)
        .on(pods("web"), remove())
        .expect_count(PVC, 0)
}

fn foreign_claim() -> Scenario {
    Scenario::new("ephemeral-volume-takes-no-foreign-claim", "Ephemeral volumes")
        .create(PVC, claim("web-scratch", "$ns", "1Gi"))
        .create(POD, with_scratch(""))
        .expect_event(POD, "web", "FailedBinding")
        .delete(PVC, "web-scratch")
        .expect(PVC, "web-scratch", "/metadata/ownerReferences/0/name", "web")
}

fn expanded() -> Scenario {
    let class = json!({ "metadata": { "name": "$ns" }, "provisioner": DRIVER, "allowVolumeExpansion": true });
    let migrated = json!({ "spec": { "csi": null, "gcePersistentDisk": { "pdName": "old" } } });
    let naming = |name, volume: &str| with(claim(name, "$ns", "1Gi"), json!({ "spec": { "volumeName": volume } }));
    let more = || json!({ "resources": { "requests": { "storage": "2Gi" } } });
    Scenario::new("persistentvolume-expander-hands-over-to-a-resizer", "Volume expansion")
        .create(STORAGE_CLASS, class)
        .and()
        .create(PV, volume("$ns-new", "$ns", "1Gi"))
        .and()
        .create(PV, with(volume("$ns-old", "$ns", "1Gi"), migrated))
        .create(PVC, naming("new", "$ns-new"))
        .and()
        .create(PVC, naming("old", "$ns-old"))
        .expect(PVC, "new", "/status/phase", "Bound")
        .expect(PVC, "old", "/status/phase", "Bound")
        .patch_spec(PVC, "new", more())
        .and()
        .patch_spec(PVC, "old", more())
        .expect_event(PVC, "new", "ExternalExpanding")
        .expect(PVC, "old", "/metadata/annotations/volume.kubernetes.io~1storage-resizer", "pd.csi.storage.gke.io")
}
