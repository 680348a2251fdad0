//! The deletion of a scenario's own Namespace.

use super::prelude::*;

const CONTENT: &str = "Namespace: deleting the content";
const HELD: &str = "Namespace: finalizers";

pub fn scenarios() -> Vec<Scenario> {
    vec![emptied(), held_content(), foreign_finalizer(), pods_first()]
}

fn called(name: &str) -> Value {
    json!({ "metadata": { "name": name } })
}

fn held(object: Value) -> Value {
    with(object, json!({ "metadata": { "finalizers": ["example.com/hold"] } }))
}

fn release() -> Value {
    json!({ "metadata": { "finalizers": null } })
}

/// The messages of the conditions that are True, or null if there are no conditions.
fn complaints(view: &View) -> Value {
    let conditions = view.all(NAMESPACE).first().and_then(|namespace| namespace["status"]["conditions"].as_array());
    let complaints =
        |all: &Vec<Value>| all.iter().filter(|it| it["status"] == "True").map(|it| it["message"].clone()).collect();
    conditions.map_or(Value::Null, complaints)
}

fn remaining(resource: &str) -> Value {
    json!([
        format!("Some resources are remaining: {resource} has 1 resource instances"),
        "Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances",
    ])
}

fn emptied() -> Scenario {
    Scenario::new("namespace-is-emptied-and-removed", CONTENT)
        .create(CONFIG_MAP, called("map"))
        .and()
        .create(SECRET, called("secret"))
        .and()
        .create(SERVICE, service("web"))
        .and()
        .create(REPLICA_SET, replica_set("web", 1))
        .and()
        .create_pods(2, pod("web", "web"))
        .delete(NAMESPACE, "")
        .expect_count(NAMESPACE, 0)
        .expect_that("what is left", 0, |view| {
            [CONFIG_MAP, SECRET, REPLICA_SET, POD].iter().flat_map(|kind| view.all(*kind)).count()
        })
}

fn held_content() -> Scenario {
    Scenario::new("namespace-waits-for-a-finalizer-on-its-content", HELD)
        .create(CONFIG_MAP, held(called("held")))
        .and()
        .create(SECRET, called("secret"))
        .delete(NAMESPACE, "")
        .expect_that("the conditions", remaining("configmaps."), complaints)
        .expect_count(SECRET, 0)
        .patch(CONFIG_MAP, "held", release())
        .expect_count(NAMESPACE, 0)
}

fn foreign_finalizer() -> Scenario {
    Scenario::new("namespace-keeps-the-finalizers-of-others", HELD)
        .patch(NAMESPACE, "", held(json!({ "metadata": { "annotations": { "example.com/note": "kept" } } })))
        .and()
        .create(SECRET, called("secret"))
        .delete(NAMESPACE, "")
        .expect_that("the conditions", json!([]), complaints)
        .expect_that("its spec", json!({}), |view| {
            view.all(NAMESPACE).first().map(|namespace| namespace["spec"].clone())
        })
        .patch(NAMESPACE, "", release())
        .expect_count(NAMESPACE, 0)
}

/// kubernetes#138208.
fn pods_first() -> Scenario {
    Scenario::new("namespace-deletes-pods-first", CONTENT)
        .create(POD, held(pod("held", "held")))
        .and()
        .create(SECRET, called("secret"))
        .delete(NAMESPACE, "")
        .expect_count(SECRET, 1)
        .expect(POD, "held", "/metadata/deletionTimestamp", "recently")
        .diverges("namespace-conditions-name-pods", "the conditions", [json!([]), remaining("pods.")], complaints)
        .patch(POD, "held", release())
        .expect_count(NAMESPACE, 0)
        .expect_count(SECRET, 0)
}
