//! Binding claims to volumes, provisioning, and reclaiming. Each scenario's class is named as its namespace is.

use super::prelude::*;
use crate::storage::{self, DRIVER, pod_with_claim};

const PV: Kind = PERSISTENT_VOLUME;
const PVC: Kind = PERSISTENT_VOLUME_CLAIM;
const MATCHING: &str = "Volume binder: matching";
const PROVISIONING: &str = "Volume binder: provisioning";
const RELEASE: &str = "Volume binder: lost claims and released volumes";
const PROVISIONER: &str = "/metadata/annotations/volume.kubernetes.io~1storage-provisioner";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        best_fit(),
        reserved(),
        named(),
        half_bound(),
        provisioned(),
        first_consumer(),
        no_provisioner(),
        default_class(),
        migrated(),
        released(),
        reclaimed(),
        recycled(),
        lost(),
        bound_elsewhere(),
    ]
}

fn scenario(name: &str, feature: &str) -> Scenario {
    Scenario::new(format!("persistentvolume-binder-{name}"), feature)
}

fn volume(name: &str, size: &str, spec: Value) -> Value {
    with(storage::volume(&format!("$ns-{name}"), "$ns", size), json!({ "spec": spec }))
}

fn claim(name: &str, spec: Value) -> Value {
    with(storage::claim(name, "$ns", "2Gi"), json!({ "spec": spec }))
}

fn class(provisioner: &str, members: Value) -> Value {
    with(json!({ "metadata": { "name": "$ns" }, "provisioner": provisioner }), members)
}

fn kept_for(claim: &str) -> Value {
    json!({ "claimRef": { "namespace": "$ns", "name": claim } })
}

trait Binding {
    fn expect_bound(self, claim: &str, volume: &str) -> Self;
    /// The volume `a` and the claim `data`, with this in the volume's spec.
    fn bound_pair(self, spec: Value) -> Self;
}

impl Binding for Scenario {
    fn expect_bound(self, claim: &str, volume: &str) -> Self {
        self.expect(PVC, claim, "/spec/volumeName", format!("$ns-{volume}"))
            .expect(PVC, claim, "/status/phase", "Bound")
            .expect(PV, &format!("$ns-{volume}"), "/status/phase", "Bound")
    }

    fn bound_pair(self, spec: Value) -> Self {
        self.create(PV, volume("a", "2Gi", spec))
            .expect(PV, "$ns-a", "/status/phase", "Available")
            .create(PVC, claim("data", json!({})))
            .expect_bound("data", "a")
    }
}

fn best_fit() -> Scenario {
    let volumes = [
        volume("small", "1Gi", json!({})),
        volume("block", "2Gi", json!({ "volumeMode": "Block" })),
        volume("other", "2Gi", json!({ "storageClassName": "$ns-other" })),
        volume("fast", "2Gi", json!({ "volumeAttributesClassName": "fast" })),
        volume("shared", "2Gi", json!({ "accessModes": ["ReadWriteOnce", "ReadWriteMany"] })),
        volume("fit", "3Gi", json!({})),
        volume("large", "4Gi", json!({})),
        with(volume("labelled", "9Gi", json!({})), json!({ "metadata": { "labels": { "tier": "gold" } } })),
    ];
    let next = |scenario: Scenario, (name, spec, volume): (&str, Value, &str)| {
        scenario.create(PVC, claim(name, spec)).expect_bound(name, volume)
    };
    let filled = volumes.into_iter().fold(scenario("best-fit", MATCHING), |it, volume| it.create(PV, volume).and());
    let claims = [
        ("picky", json!({ "selector": { "matchLabels": { "tier": "gold" } } }), "labelled"),
        ("first", json!({}), "fit"),
        ("second", json!({}), "large"),
        ("third", json!({}), "shared"),
        ("fast", json!({ "volumeAttributesClassName": "fast" }), "fast"),
    ];
    let filled = filled.wait(1).expect(PV, "$ns-labelled", "/status/phase", "Available");
    claims.into_iter().fold(filled, next).create(PVC, claim("late", json!({}))).expect_event(
        PVC,
        "late",
        "ProvisioningFailed",
    )
}

fn reserved() -> Scenario {
    scenario("volume-kept-for-a-claim", MATCHING)
        .create(PV, volume("free", "2Gi", json!({})))
        .and()
        .create(PV, volume("kept", "5Gi", with(kept_for("data"), json!({ "storageClassName": "$ns-other" }))))
        .expect(PV, "$ns-kept", "/status/phase", "Available")
        .create(PVC, claim("data", json!({})))
        .expect_bound("data", "kept")
        .expect(PV, "$ns-kept", "/metadata/annotations", Value::Null)
}

fn named() -> Scenario {
    scenario("claim-names-its-volume", MATCHING)
        .create(PVC, claim("early", json!({ "volumeName": "$ns-a" })))
        .expect(PVC, "early", "/status/phase", "Pending")
        .create(PV, volume("a", "2Gi", json!({})))
        .expect_bound("early", "a")
        .create(PVC, claim("second", json!({ "volumeName": "$ns-a" })))
        .expect_event(PVC, "second", "FailedBinding")
        .create(PV, volume("small", "1Gi", json!({})))
        .and()
        .create(PVC, claim("greedy", json!({ "volumeName": "$ns-small" })))
        .expect_event(PVC, "greedy", "VolumeMismatch")
}

/// As a provisioner, the scheduler or a manager that has died leaves it.
fn half_bound() -> Scenario {
    let begun = json!({ "claimRef": { "namespace": "$ns", "name": "data", "uid": uid_of(PVC, "data") } });
    scenario("finishes-a-binding", MATCHING)
        .create(PVC, claim("data", json!({ "storageClassName": "" })))
        .expect_event(PVC, "data", "FailedBinding")
        .create(PV, volume("a", "3Gi", begun))
        .expect_bound("data", "a")
        .expect(PVC, "data", "/status/capacity/storage", "3Gi")
        .patch_spec(PV, "$ns-a", json!({ "capacity": { "storage": "4Gi" } }))
        .expect(PVC, "data", "/status/capacity/storage", "3Gi")
}

fn provisioned() -> Scenario {
    scenario("hands-over-to-a-provisioner", PROVISIONING)
        .create(PVC, claim("data", json!({})))
        .expect_event(PVC, "data", "ProvisioningFailed")
        .create(STORAGE_CLASS, class(DRIVER, json!({})))
        .expect(PVC, "data", PROVISIONER, DRIVER)
        .expect_event(PVC, "data", "ExternalProvisioning")
}

fn first_consumer() -> Scenario {
    scenario("waits-for-the-first-consumer", PROVISIONING)
        .create(STORAGE_CLASS, class(DRIVER, json!({ "volumeBindingMode": "WaitForFirstConsumer" })))
        .and()
        .create(PV, volume("free", "2Gi", json!({})))
        .create(PVC, claim("data", json!({})))
        .expect_event(PVC, "data", "WaitForFirstConsumer")
        .create(POD, pod_with_claim("user", "", "data"))
        .expect_event(PVC, "data", "WaitForPodScheduled")
        .patch(PVC, "data", json!({ "metadata": { "annotations": { "volume.kubernetes.io/selected-node": "a1" } } }))
        .expect(PVC, "data", PROVISIONER, DRIVER)
        .expect_event(PVC, "data", "ExternalProvisioning")
        .patch_spec(PV, "$ns-free", kept_for("data"))
        .expect_bound("data", "free")
}

fn no_provisioner() -> Scenario {
    scenario("class-without-a-provisioner", PROVISIONING)
        .create(STORAGE_CLASS, class("kubernetes.io/no-provisioner", json!({})))
        .create(PVC, claim("data", json!({})))
        .expect_event(PVC, "data", "ProvisioningFailed")
        .create(PV, volume("a", "2Gi", json!({ "csi": null, "nfs": { "server": "nfs.example.com", "path": "/a" } })))
        .expect_bound("data", "a")
}

/// No other scenario of this suite has a claim that names no class.
fn default_class() -> Scenario {
    let is_default =
        json!({ "metadata": { "annotations": { "storageclass.kubernetes.io/is-default-class": "true" } } });
    scenario("default-class-comes-later", PROVISIONING)
        .create(PVC, claim("data", json!({ "storageClassName": null })))
        .and()
        .create(PVC, claim("classless", json!({ "storageClassName": "" })))
        .expect_event(PVC, "data", "FailedBinding")
        .create(STORAGE_CLASS, class(DRIVER, is_default))
        .expect(PVC, "data", PROVISIONER, DRIVER)
        .expect_event(PVC, "data", "ExternalProvisioning")
        .expect(PVC, "classless", "/spec/storageClassName", "")
}

fn migrated() -> Scenario {
    let metadata = json!({
        "annotations": { "pv.kubernetes.io/provisioned-by": "kubernetes.io/aws-ebs" },
        "finalizers": ["kubernetes.io/pv-controller"],
    });
    let old = volume("old", "1Gi", json!({ "csi": null, "awsElasticBlockStore": { "volumeID": "vol-1" } }));
    let of_claim =
        json!({ "annotations": { "volume.beta.kubernetes.io/storage-provisioner": "kubernetes.io/gce-pd" } });
    let migrated_to = "/metadata/annotations/pv.kubernetes.io~1migrated-to";
    scenario("migrated-provisioners", PROVISIONING)
        .create(STORAGE_CLASS, class("kubernetes.io/aws-ebs", json!({})))
        .create(PVC, claim("data", json!({})))
        .and()
        .create(PVC, with(claim("old", json!({ "volumeName": "$ns-none" })), json!({ "metadata": of_claim })))
        .and()
        .create(PV, with(old, json!({ "metadata": metadata })))
        .expect(PVC, "data", PROVISIONER, "ebs.csi.aws.com")
        .expect_event(PVC, "data", "ExternalProvisioning")
        .expect(PVC, "old", migrated_to, "pd.csi.storage.gke.io")
        .expect(PV, "$ns-old", migrated_to, "ebs.csi.aws.com")
        .expect(PV, "$ns-old", "/metadata/finalizers", json!(["kubernetes.io/pv-protection"]))
}

fn released() -> Scenario {
    scenario("retains-and-binds-again", RELEASE)
        .bound_pair(json!({}))
        .delete(PVC, "data")
        .expect(PV, "$ns-a", "/status/phase", "Released")
        .create(PVC, claim("data", json!({})))
        .expect_event(PVC, "data", "ProvisioningFailed")
        .patch_spec(PV, "$ns-a", json!({ "claimRef": null }))
        .expect_bound("data", "a")
}

fn reclaimed() -> Scenario {
    let claim = json!({ "namespace": "$ns", "name": "gone", "uid": "gone" });
    let gone = || json!({ "claimRef": claim, "persistentVolumeReclaimPolicy": "Delete" });
    let nfs = json!({ "spec": { "csi": null, "nfs": { "server": "nfs.example.com", "path": "/a" } } });
    let nfs = |name| with(volume(name, "1Gi", gone()), nfs.clone());
    let external = json!({ "metadata": { "annotations": { "pv.kubernetes.io/provisioned-by": "example.com/nfs" } } });
    scenario("policy-delete", RELEASE)
        .create(PV, volume("csi", "1Gi", gone()))
        .and()
        .create(PV, with(nfs("external"), external))
        .and()
        .create(PV, nfs("nobodys"))
        .expect(PV, "$ns-csi", "/status/phase", "Released")
        .expect(PV, "$ns-external", "/status/phase", "Released")
        .expect(PV, "$ns-nobodys", "/status/phase", "Failed")
        .expect_event(PV, "$ns-nobodys", "VolumeFailedDelete")
}

fn recycled() -> Scenario {
    let nfs = json!({ "server": "nfs.example.com", "path": "/a" });
    let events = |view: &View| view.get(EVENT, "PersistentVolume $ns-a")["VolumeFailedRecycle"].is_string();
    scenario("policy-recycle", RELEASE)
        .bound_pair(json!({ "csi": null, "nfs": nfs, "persistentVolumeReclaimPolicy": "Recycle" }))
        .delete(PVC, "data")
        .expect(PV, "$ns-a", "/status/phase", "Released")
        .diverges("no-recycler", "whether recycling has failed", [false, true], events)
}

fn lost() -> Scenario {
    scenario("claim-loses-its-volume", RELEASE)
        .bound_pair(json!({}))
        .patch_spec(PV, "$ns-a", json!({ "claimRef": { "name": "other", "uid": "other" } }))
        .expect(PVC, "data", "/status/phase", "Lost")
        .expect_event(PVC, "data", "ClaimMisbound")
        .expect(PV, "$ns-a", "/status/phase", "Released")
        .patch_spec(PV, "$ns-a", json!({ "claimRef": null }))
        .expect_bound("data", "a")
        .create(PVC, with(claim("orphan", json!({ "volumeName": "$ns-gone" })), completed()))
        .expect(PVC, "orphan", "/status/phase", "Lost")
        .expect_event(PVC, "orphan", "ClaimLost")
}

fn completed() -> Value {
    json!({ "metadata": { "annotations": { "pv.kubernetes.io/bind-completed": "yes" } } })
}

fn bound_elsewhere() -> Scenario {
    let rival = |name: &str, annotations: Value| {
        let claim = json!({ "namespace": "$ns", "name": "data", "uid": uid_of(PVC, "data") });
        let spec = json!({ "claimRef": claim, "persistentVolumeReclaimPolicy": "Delete" });
        with(volume(name, "2Gi", spec), json!({ "metadata": { "annotations": annotations } }))
    };
    scenario("claim-is-bound-elsewhere", RELEASE)
        .bound_pair(json!({}))
        .create(PV, rival("by-user", json!({})))
        .and()
        .create(PV, rival("by-controller", json!({ "pv.kubernetes.io/bound-by-controller": "yes" })))
        .and()
        .create(PV, rival("provisioned", json!({ "pv.kubernetes.io/provisioned-by": DRIVER })))
        .expect(PV, "$ns-by-user", "/spec/claimRef/uid", Value::Null)
        .expect(PV, "$ns-by-controller", "/spec/claimRef", Value::Null)
        .expect(PV, "$ns-by-controller", "/status/phase", "Available")
        .expect(PV, "$ns-provisioned", "/status/phase", "Released")
}
