//! Controllers working together. These also show the language.

use super::prelude::*;

const TOGETHER: &str = "Several controllers over the same Pods";

pub fn scenarios() -> Vec<Scenario> {
    vec![served_replicas(), served_job()]
}

fn served_replicas() -> Scenario {
    let addresses = |view: &View| view.at(ENDPOINTS, "web", "/subsets/0/addresses").as_array().map(Vec::len);
    Scenario::new("together-service-follows-replicaset", TOGETHER)
        .create(SERVICE, service("web"))
        .and()
        .create(REPLICA_SET, replica_set("web", 3))
        .expect_pods(pods("web").pending(), 3)
        .expect_event(REPLICA_SET, "web", "SuccessfulCreate")
        .on(pods("web"), start())
        .expect_that("the ready addresses", 3, addresses)
        .on(pods("web").ready().first(1), unready())
        .expect_status(REPLICA_SET, "web", json!({ "replicas": 3, "readyReplicas": 2 }))
        .patch_spec(REPLICA_SET, "web", json!({ "replicas": 1 }))
        .expect_pods(pods("web").terminating(), 2)
        .expect_that("the ready addresses", 1, addresses)
        .on(pods("web").terminating(), remove())
        .expect(ENDPOINTS, "web", "/subsets/0/addresses/0/ip", "IPv4 of web-#0")
}

fn served_job() -> Scenario {
    Scenario::new("together-service-follows-job", TOGETHER)
        .create(SERVICE, service("pi"))
        .and()
        .create(JOB, with(job("pi", 2, 2), json!({ "spec": { "backoffLimit": 1 } })))
        .on(pods("pi"), start().on("b1"))
        .expect(ENDPOINTS, "pi", "/subsets/0/addresses/1/nodeName", "b1")
        .on(pods("pi").ready().first(1), fail(1))
        .expect_status(JOB, "pi", json!({ "active": 2, "ready": 1, "failed": 1 }))
        .on(pods("pi").active(), succeed())
        .expect_condition(JOB, "pi", "Complete", "CompletionsReached")
        .expect(ENDPOINTS, "pi", "/subsets", Value::Null)
}
