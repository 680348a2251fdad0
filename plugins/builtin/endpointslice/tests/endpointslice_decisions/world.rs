//! A Service's objects, with the plugin's plans carried out on them.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{self, But, after_denying, ago};
use trimtab_plugin_endpointslice::EndpointSlices;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Action, Planned, Scenario};

pub const CREATE: &str = "create EndpointSlice default/";

pub struct World {
    pub service: Value,
    pub nodes: Vec<Value>,
    pub pods: Vec<Value>,
    pub slices: Vec<Value>,
    /// The configuration and the memo.
    base: Scenario,
    size: usize,
    created: usize,
}

/// A ready Node in the zone of the same name.
pub fn node(name: &str, cpu: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"topology.kubernetes.io/zone": name}},
        "status": {"allocatable": {"cpu": cpu}, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

pub fn pod(number: usize, node: &str) -> Value {
    let ips = json!([{"ip": format!("10.0.{}.{}", number / 250, number % 250)}, {"ip": format!("fd00::{number:x}")}]);
    fixtures::pod(&format!("p{number:03}")).but(json!({"spec": {"nodeName": node}, "status": {"podIPs": ips}}))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl World {
    /// Nodes `a` and `b`, and one Pod for each letter of `homes`, on that Node.
    pub fn new(size: usize, homes: &str) -> Self {
        let service = json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"namespace": "default", "name": "web", "creationTimestamp": ago(7200)},
            "spec": {
                "selector": {"app": "web"}, "clusterIP": "10.96.0.1", "ipFamilies": ["IPv4"],
                "ports": [{"protocol": "TCP", "targetPort": 8080}],
            },
        });
        let pods = homes.chars().zip(1..).map(|(home, number)| pod(number, &home.to_string())).collect();
        let nodes = vec![node("a", "4"), node("b", "4")];
        Self { service, nodes, pods, slices: Vec::new(), base: Scenario::new(), size, created: 0 }
    }

    pub fn edit(&mut self, patch: Value) -> &mut Self {
        self.service = self.service.take().but(patch);
        self
    }

    pub fn plan(&self) -> Planned {
        self.plan_from(self.base.clone())
    }

    /// The plan after so many runs in which these actions were denied, and nothing changed.
    pub fn plan_after_denying(&self, runs: usize, denies: impl Fn(&Action) -> bool) -> Planned {
        (0..runs).fold(self.plan(), |planned, _| self.plan_from(after_denying(&self.base, &planned, &denies)))
    }

    pub fn verdict(&self) -> Verdict {
        self.run(self.base.clone()).verdict
    }

    fn plan_from(&self, base: Scenario) -> Planned {
        let planned = self.run(base);
        assert_eq!(planned.verdict, Verdict::Done);
        planned
    }

    fn run(&self, base: Scenario) -> Planned {
        let objects = self.nodes.iter().chain(&self.pods).chain(&self.slices);
        let scenario = base.config(json!({"maxEndpointsPerSlice": self.size})).with(&self.service).with_all(objects);
        scenario.reconcile::<EndpointSlices>("default/web")
    }

    /// Carries out one plan, and asserts that nothing follows it, with or without the memo.
    #[track_caller]
    pub fn settle(&mut self) -> Vec<String> {
        let planned = self.plan();
        for action in &planned.actions {
            let name = action.summary.rsplit('/').next().unwrap();
            let held = self.slices.iter().position(|slice| slice["metadata"]["name"] == name);
            match action.summary.split(' ').next().unwrap() {
                "create" => {
                    self.created += 1;
                    let metadata = json!({"namespace": "default", "name": format!("s{}", self.created)});
                    let identity =
                        json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata});
                    self.slices.push(action.body.clone().but(identity));
                }
                "merge-patch" => {
                    self.slices[held.unwrap()] = self.slices[held.unwrap()].take().but(action.body.clone())
                }
                "delete" => drop(self.slices.remove(held.unwrap())),
                _ => {}
            }
        }
        self.base = self.base.clone().remembering(&planned);
        assert_eq!(self.plan().actions, []);
        assert_eq!(self.plan_from(Scenario::new()).summary(), [""; 0]);
        planned.summary().iter().map(|summary| summary.replace("EndpointSlice default/s", "s")).collect()
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.slices.iter().map(|slice| list(&slice["endpoints"]).len()).collect()
    }

    /// What each endpoint has at this JSON pointer.
    pub fn each(&self, pointer: &str) -> Value {
        let endpoints = self.slices.iter().flat_map(|slice| list(&slice["endpoints"]));
        endpoints.map(|endpoint| endpoint.pointer(pointer).cloned().unwrap_or_default()).collect()
    }
}
