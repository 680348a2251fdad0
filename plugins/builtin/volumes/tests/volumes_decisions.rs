//! What the controllers of volumes decide where no scenario can take them: lagging caches, lost replies and long waits.

use serde_json::Value;
use trimtab_plugin_common::fixtures::*;
use trimtab_plugin_volumes::Volumes;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Scenario;

const UNIQUE: &str = "kubernetes.io/csi/driver^handle";
const SIX_MINUTES: Duration = Duration::from_secs(360);

fn volume(name: &str, claim: &str) -> Value {
    let claim = json!({"namespace": "default", "name": claim, "uid": format!("{claim}-uid")});
    let spec = json!({"accessModes": ["ReadWriteOnce"], "csi": {"driver": "driver", "volumeHandle": "handle"}, "claimRef": claim});
    object("v1", "PersistentVolume", name, json!({"spec": spec, "status": {"phase": "Bound"}}))
}

fn claim(name: &str, volume: &str) -> Value {
    let members = json!({"spec": {"volumeName": volume}, "status": {"phase": "Bound"}});
    object("v1", "PersistentVolumeClaim", &format!("default/{name}"), members)
}

fn user(node: &str, claim: &str) -> Value {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]);
    pod("user").but(json!({"spec": {"nodeName": node, "volumes": volumes}}))
}

fn node(name: &str) -> Value {
    let annotations = json!({"volumes.kubernetes.io/controller-managed-attach-detach": "true"});
    object("v1", "Node", name, json!({"metadata": {"annotations": annotations}}))
}

fn attaching(config: Value) -> Scenario {
    scenario_of("persistentvolume-attach-detach", config).with_all([
        node("a"),
        node("b"),
        volume("v", "data"),
        claim("data", "v"),
    ])
}

/// The VolumeAttachment that the plugin makes for the Node `a`, once it is attached.
fn attachment() -> Value {
    let planned = attaching(json!({})).with(user("a", "data")).reconcile::<Volumes>("v");
    let created = planned.action("create VolumeAttachment");
    let name = created.summary.rsplit(' ').next().unwrap();
    object(
        "storage.k8s.io/v1",
        "VolumeAttachment",
        name,
        created.body.clone().but(json!({"status": {"attached": true}})),
    )
}

fn verbs(scenario: &Scenario, key: &str) -> String {
    let planned = scenario.reconcile::<Volumes>(key);
    Vec::from_iter(planned.summary().iter().map(|summary| summary.split(' ').next().unwrap())).join(" ")
}

/// What is planned so long after the first run.
fn verbs_after(scenario: Scenario, wait: Duration, key: &str) -> String {
    verbs(&scenario.clone().remembering(&scenario.reconcile::<Volumes>(key)).later(wait), key)
}

#[test]
fn an_attach_whose_reply_is_lost_keeps_other_nodes_waiting() {
    let first = attaching(json!({})).with(user("a", "data")).reconcile::<Volumes>("v");
    let moved = attaching(json!({})).with(user("b", "data")).remembering(&first);
    let refused = |code: u16| moved.clone().outcome(json!({"id": "a", "state": "failed", "status": {"code": code}}));
    assert_eq!([0, 504, 403].map(|code| verbs(&refused(code), "v")), ["warning", "warning", "create"]);
    assert_eq!(verbs(&refused(0).later(Duration::from_secs(30)), "v"), "create");
}

#[test]
fn two_persistent_volumes_with_one_handle_are_one_volume() {
    let cluster =
        attaching(json!({})).with_all([volume("w", "other"), claim("other", "w"), user("b", "other"), attachment()]);
    assert_eq!([verbs(&cluster, "v"), verbs(&cluster, "w")], ["warning", ""]);
}

#[test]
fn a_volume_in_use_is_taken_only_from_a_node_that_is_not_ready_and_after_six_minutes() {
    let mounted = |ready: &str, config: Value| {
        let status = json!({"conditions": [{"type": "Ready", "status": ready}], "volumesAttached": [{"name": UNIQUE}], "volumesInUse": [UNIQUE]});
        attaching(config).controller("detach").with(attachment()).with(node("a").but(json!({"status": status})))
    };
    let unready = || mounted("Unknown", json!({}));
    assert_eq!(verbs_after(unready(), SIX_MINUTES, "a"), "merge-patch delete");
    assert_eq!(verbs_after(unready(), SIX_MINUTES / 2, "a"), "");
    for kept in [
        mounted("True", json!({})),
        mounted("Unknown", json!({"disableForceDetach": true})),
        unready().with(user("a", "data")),
        unready().with(user("a", "claim-that-the-cache-lacks")),
        unready().with(volume("v", "data").but(json!({"spec": {"csi": null, "cinder": {"volumeID": "handle"}}}))),
    ] {
        assert_eq!(verbs_after(kept, 2 * SIX_MINUTES, "a"), "");
    }
}

#[test]
fn a_detach_waits_for_a_conditional_write_to_the_node_even_if_that_changes_nothing() {
    let planned = attaching(json!({})).controller("detach").with(attachment()).reconcile::<Volumes>("a");
    assert_eq!(planned.action("merge-patch Node a status").body, json!({"status": {"volumesAttached": []}}));
    assert_eq!(planned.action("delete").after, [0]);
}

#[test]
fn an_entry_of_an_unsupported_type_stays_listed() {
    let listed = json!({"status": {"volumesAttached": [{"name": "flexvolume-example.com/flex/a"}, {"name": UNIQUE}]}});
    let planned = attaching(json!({})).controller("detach").with(node("a").but(listed)).reconcile::<Volumes>("a");
    let kept = json!([{"name": "flexvolume-example.com/flex/a", "devicePath": ""}]);
    assert_eq!(planned.action("merge-patch").body["status"]["volumesAttached"], kept);
}

#[test]
fn a_deleted_nodes_volume_is_detached_six_minutes_after_its_last_pod() {
    let (attachment, plugin) = (attachment(), "persistentvolume-attach-detach");
    let key = attachment["metadata"]["name"].as_str().unwrap();
    let orphaned =
        scenario_of(plugin, json!({})).controller("detach-orphaned").with(volume("v", "data")).with(&attachment);
    assert_eq!(verbs_after(orphaned.clone(), SIX_MINUTES, key), "confirm-absent delete");
    assert_eq!(verbs_after(orphaned.clone(), SIX_MINUTES / 2, key), "");
    assert_eq!(verbs_after(orphaned.with(user("a", "data")), SIX_MINUTES, key), "");
}

#[test]
fn nothing_is_released_or_lost_on_the_caches_word_alone() {
    let binder = scenario_of("persistentvolume-binder", json!({}));
    let released =
        binder.clone().controller("persistentvolume-phase").with(volume("v", "data")).reconcile::<Volumes>("v");
    assert_eq!(
        released.summary(),
        ["confirm-gone PersistentVolumeClaim default/data", "merge-patch PersistentVolume v status"]
    );
    let completed = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}});
    let lost = binder.with(claim("data", "v").but(completed)).reconcile::<Volumes>("default/data");
    assert_eq!(lost.summary()[0], "confirm-absent PersistentVolume v");
    assert!(released.actions[1].after == [0] && lost.actions[1].after == [0]);
}

#[test]
fn a_claim_is_written_only_after_the_conditional_write_that_wins_its_volume() {
    let free = volume("v", "").but(json!({"spec": {"claimRef": null}, "status": {"phase": "Available"}}));
    let pending = claim("data", "").but(json!({"status": {"phase": "Pending"}}));
    let planned =
        scenario_of("persistentvolume-binder", json!({})).with(free).with(pending).reconcile::<Volumes>("default/data");
    assert_eq!(planned.actions[0].options, json!({"ifUnchanged": true}));
    assert_eq!(planned.action("merge-patch PersistentVolumeClaim").after, [1]);
}

#[test]
fn a_claims_finalizer_is_lifted_only_on_proof_that_no_pod_is_unseen() {
    let deleted =
        claim("data", "v").but(deleting()).but(json!({"metadata": {"finalizers": ["kubernetes.io/pvc-protection"]}}));
    let cluster = scenario_of("persistentvolumeclaim-protection", json!({})).with(deleted);
    let proved = cluster.clone().outcome(json!({"id": "sync", "state": "succeeded"}));
    let all = [cluster, proved.clone(), proved.with(user("a", "data"))];
    assert_eq!(all.map(|it| verbs(&it, "default/data")), ["sync", "strategic-patch", ""]);
}
