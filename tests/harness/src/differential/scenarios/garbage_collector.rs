//! Garbage collection. The suite cannot tell when a collector has caught up, so a step after which nothing may happen
//! also deletes the owner of a control object, and waits for that object to go.

use kube::api::DeleteParams;

use super::prelude::*;
use crate::Kind;
use crate::plugins::{crd, crd_version};

const BACKGROUND: &str = "Garbage collection: owners that are gone";
const FOREGROUND: &str = "Garbage collection: foreground deletion";
const ORPHANING: &str = "Garbage collection: orphaning";
const CUSTOM: &str = "Garbage collection: custom resources";
const HOLD: &str = "example.com/hold";
/// Upstream asks for discovery every 30 s.
const DISCOVERY: u32 = 35;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        chain(),
        several_owners(),
        namesake(),
        held_owner(),
        foreground(),
        cycle(),
        orphaning(),
        own_finalizer(),
        unserved(),
        crd_life(),
    ]
}

fn reference(kind: Kind, name: &str, blocks: bool) -> Value {
    json!({ "apiVersion": kind.api_version, "kind": kind.name, "name": name, "uid": uid_of(kind, name), "blockOwnerDeletion": blocks })
}

fn with_references(name: &str, references: Value) -> Value {
    json!({ "metadata": { "name": name, "ownerReferences": references } })
}

/// Its owners are ConfigMaps, whose deletion it blocks.
fn owned(name: &str, owners: &[&str]) -> Value {
    with_references(name, owners.iter().map(|owner| reference(CONFIG_MAP, owner, true)).collect())
}

fn held(object: Value, finalizer: &str) -> Value {
    with(object, json!({ "metadata": { "finalizers": [finalizer] } }))
}

fn release() -> Value {
    json!({ "metadata": { "finalizers": null } })
}

impl Scenario {
    fn create_maps(self, maps: impl IntoIterator<Item = Value>) -> Self {
        maps.into_iter().fold(self, |scenario, map| scenario.create(CONFIG_MAP, map))
    }

    fn expect_left(self, names: &str) -> Self {
        self.expect_that("the ConfigMaps and Secrets", names, |view| {
            let objects = [CONFIG_MAP, SECRET].into_iter().flat_map(|kind| view.all(kind));
            objects.map(crate::name_of).collect::<Vec<_>>().join(" ")
        })
    }

    /// Shows that the collectors have seen all steps so far.
    fn after_a_collection(self) -> Self {
        let control =
            self.create(CONFIG_MAP, owned("control", &[])).and().create(SECRET, owned("controlled", &["control"]));
        control.delete(CONFIG_MAP, "control")
    }
}

fn chain() -> Scenario {
    Scenario::new("garbage-collector-chain", BACKGROUND)
        .create_maps([owned("a", &[]), owned("b", &["a"]), owned("other", &[])])
        .create(SECRET, owned("c", &["b"]))
        .and()
        .create(POD, with(pod("d", "d"), owned("d", &["b"])))
        .expect_left("a b other c")
        .delete(CONFIG_MAP, "a")
        .expect_left("other")
        .expect_count(POD, 0)
}

fn several_owners() -> Scenario {
    Scenario::new("garbage-collector-several-owners", BACKGROUND)
        .create_maps([owned("a", &[]), owned("b", &[]), owned("child", &["a", "b"])])
        .delete(CONFIG_MAP, "a")
        .expect(CONFIG_MAP, "child", "/metadata/ownerReferences/0/name", "b")
        .expect(CONFIG_MAP, "child", "/metadata/ownerReferences/1", Value::Null)
        .delete(CONFIG_MAP, "b")
        .expect_left("")
}

fn namesake() -> Scenario {
    let earlier = json!([{ "apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": "an-earlier-uid" }]);
    Scenario::new("garbage-collector-namesake-owner", BACKGROUND)
        .create_maps([owned("a", &[]), owned("kept", &["a"]), with_references("stale", earlier)])
        .expect_left("a kept")
}

fn held_owner() -> Scenario {
    Scenario::new("garbage-collector-owner-with-a-finalizer", BACKGROUND)
        .create_maps([held(owned("a", &[]), HOLD), owned("child", &["a"])])
        .delete(CONFIG_MAP, "a")
        .after_a_collection()
        .expect_left("a child")
        .patch(CONFIG_MAP, "a", release())
        .expect_left("")
}

fn foreground() -> Scenario {
    let loose = held(with_references("loose", json!([reference(CONFIG_MAP, "a", false)])), HOLD);
    Scenario::new("garbage-collector-foreground", FOREGROUND)
        .create_maps([owned("a", &[]), owned("other", &[]), owned("b", &["a"]), held(owned("c", &["b"]), HOLD)])
        .create_maps([loose, owned("shared", &["a", "other"])])
        .delete_with(CONFIG_MAP, "a", DeleteParams::foreground())
        .expect(CONFIG_MAP, "b", "/metadata/finalizers", json!(["foregroundDeletion"]))
        .expect(CONFIG_MAP, "c", "/metadata/deletionTimestamp", "recently")
        .expect(CONFIG_MAP, "loose", "/metadata/deletionTimestamp", "recently")
        .expect(CONFIG_MAP, "shared", "/metadata/ownerReferences/0/name", "other")
        .expect_left("a b c loose other shared")
        .patch(CONFIG_MAP, "c", release())
        .expect_left("loose other shared")
}

fn cycle() -> Scenario {
    Scenario::new("garbage-collector-cycle-of-owners", FOREGROUND)
        .create_maps([owned("a", &[]), owned("b", &["a"]), owned("c", &["b"])])
        .patch(CONFIG_MAP, "a", owned("a", &["c"]))
        .after_a_collection()
        .expect_left("a b c")
        .delete_with(CONFIG_MAP, "a", DeleteParams::foreground())
        .expect_left("")
}

fn orphaning() -> Scenario {
    Scenario::new("garbage-collector-orphan", ORPHANING)
        .create_maps([owned("a", &[]), owned("other", &[]), owned("shared", &["a", "other"])])
        .create(SECRET, owned("child", &["a"]))
        .delete_with(CONFIG_MAP, "a", DeleteParams::orphan())
        .expect_left("other shared child")
        .expect(SECRET, "child", "/metadata/ownerReferences", Value::Null)
        .expect(CONFIG_MAP, "shared", "/metadata/ownerReferences/0/name", "other")
}

fn own_finalizer() -> Scenario {
    Scenario::new("garbage-collector-dependent-that-orphans", ORPHANING)
        .create_maps([owned("a", &[]), held(owned("b", &["a"]), "orphan"), owned("c", &["b"])])
        .delete(CONFIG_MAP, "a")
        .expect_left("c")
        .expect(CONFIG_MAP, "c", "/metadata/ownerReferences", Value::Null)
}

fn unserved() -> Scenario {
    let unknown = json!({ "apiVersion": "unknown.example.com/v1", "kind": "Thing", "name": "t", "uid": "t-uid" });
    Scenario::new("garbage-collector-owner-of-an-unserved-kind", CUSTOM)
        .create_maps([owned("a", &[]), with_references("child", json!([unknown, reference(CONFIG_MAP, "a", true)]))])
        .delete(CONFIG_MAP, "a")
        .after_a_collection()
        .expect_left("child")
        .expect(CONFIG_MAP, "child", "/metadata/ownerReferences/1/name", "a")
}

fn crd_life() -> Scenario {
    let [first, second] =
        ["life.example.com/v1", "life.example.com/v2"].map(|version| Kind::namespaced(version, "Gadget", "gadgets"));
    let of_gadget = |name, kind, owner| with_references(name, json!([reference(kind, owner, true)]));
    let versions = json!({ "versions": [crd_version("v1", false, false), crd_version("v2", true, true)] });
    Scenario::new("garbage-collector-crd-is-created-changes-version-and-is-deleted", CUSTOM)
        .create(CRD, crd(first))
        .and()
        .wait(DISCOVERY)
        .create(CONFIG_MAP, owned("a", &[]))
        .create(first, owned("one", &["a"]))
        .create(first, owned("two", &[]))
        .create(first, owned("three", &[]))
        .create(SECRET, of_gadget("of-one", first, "one"))
        .delete(CONFIG_MAP, "a")
        .expect_left("")
        .patch_spec(CRD, "gadgets.life.example.com", versions)
        .and()
        .wait(DISCOVERY)
        .create(SECRET, of_gadget("of-two", second, "two"))
        .create(second, owned("four", &[]))
        .create(SECRET, of_gadget("of-four", second, "four"))
        .after_a_collection()
        .expect_left("of-four of-two")
        .delete_with(second, "two", DeleteParams::foreground())
        .expect_left("of-four")
        .delete(CRD, "gadgets.life.example.com")
        .expect_left("")
        .wait(DISCOVERY)
        .after_a_collection()
        .expect_left("")
}
