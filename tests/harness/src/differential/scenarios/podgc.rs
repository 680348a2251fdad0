//! The collection of Pods. Upstream looks every 20 s, so each scenario does all that it can between two looks.

use super::prelude::*;
use crate::differential::podgc::{QUARANTINE_AND_A_LOOK, held, node, pod_on};

const STRANDED: &str = "Pod collection: terminating Pods";
const ORPHANED: &str = "Pod collection: Pods of a missing Node";

pub fn scenarios() -> Vec<Scenario> {
    vec![threshold(), unscheduled(), out_of_service(), deleted_node(), returning_node()]
}

fn names(view: &View) -> Value {
    view.all(POD).iter().map(|pod| pod["metadata"]["name"].clone()).collect()
}

fn threshold() -> Scenario {
    Scenario::new("podgc-threshold", "Pod collection: terminated Pods")
        .alone()
        .create(POD, pod("z-oldest", "done"))
        .and()
        .wait(2)
        .and()
        .create_pods(3, pod("done", "done"))
        .and()
        .create(POD, pod("running", "web"))
        .and()
        .on(pods("web"), start())
        .and()
        .on(pods("done"), succeed())
        .expect_that("the Pods", json!(["done-0", "done-1", "done-2", "running"]), names)
        .create(POD, pod("evicted", "evicted"))
        .and()
        .on(pods("evicted"), fail(1).status(json!({ "reason": "Evicted" })))
        .expect_that("the Pods", json!(["done-0", "done-1", "done-2", "running"]), names)
}

fn unscheduled() -> Scenario {
    Scenario::new("podgc-never-scheduled", STRANDED)
        .create(POD, held(pod("unscheduled", "going")))
        .and()
        .create(POD, held(pod_on("a1", "scheduled", "going")))
        .and()
        .create(POD, held(pod("staying", "web")))
        .and()
        .on(pods("going"), delete())
        .expect(POD, "unscheduled", "/status/phase", "Failed")
        .expect_pods(all_pods().phase("Pending"), 2)
}

fn out_of_service() -> Scenario {
    let states = [("out", false, true), ("unready", false, false), ("tainted", true, true)];
    let populate = |scenario: Scenario, (name, ready, tainted): (&str, bool, bool)| {
        scenario.create(NODE, node(name, ready, tainted)).and().create(POD, pod_on(name, name, "going")).and()
    };
    states
        .into_iter()
        .fold(Scenario::new("podgc-out-of-service", STRANDED), populate)
        .create(POD, held(pod_on("out", "held", "going")))
        .and()
        .create(POD, pod_on("out", "staying", "web"))
        .and()
        .on(pods("going"), start().then_delete())
        .expect_that("the Pods", json!(["held", "staying", "tainted", "unready"]), names)
        .expect(POD, "held", "/status/phase", "Failed")
        .patch_status(NODE, "tainted", json!({ "conditions": [{ "type": "Ready", "status": "Unknown" }] }))
        .expect_that("the Pods", json!(["held", "staying", "unready"]), names)
}

fn deleted_node() -> Scenario {
    Scenario::new("podgc-node-is-deleted", ORPHANED)
        .create(NODE, node("lost", true, false))
        .and()
        .create(POD, pod_on("lost", "plain", "web"))
        .and()
        .create_pods(2, held(pod_on("lost", "held", "web")))
        .and()
        .create(POD, pod_on("a1", "safe", "web"))
        .and()
        .on(pods("web"), start())
        .and()
        .on(pod_named("held-1"), succeed())
        .delete(NODE, "lost")
        .and()
        .wait(20)
        .expect_pods(pods("web").running(), 3)
        .wait(QUARANTINE_AND_A_LOOK - 20)
        .expect_that("the Pods", json!(["held-0", "held-1", "safe"]), names)
        .expect_condition(POD, "held-0", "DisruptionTarget", "DeletionByPodGC")
        .expect(POD, "held-1", "/status/phase", "Succeeded")
}

fn returning_node() -> Scenario {
    Scenario::new("podgc-node-arrives-in-time", ORPHANED)
        .create(POD, pod_on("late", "early", "web"))
        .and()
        .create(POD, pod_on("never", "doomed", "web"))
        .and()
        .wait(25)
        .and()
        .create(NODE, node("late", true, false))
        .and()
        .wait(QUARANTINE_AND_A_LOOK - 25)
        .expect_that("the Pods", json!(["early"]), names)
}
