//! Random moves on ReplicaSets, ReplicationControllers, Jobs and Services.
//!
//! A sequence keeps clear of what upstream leaves to chance, and of the deliberate differences:
//! - Every Pod of a ReplicaSet or a ReplicationController is [ranked](Act::ranked) as soon as it differs from its
//!   siblings, and a Job's Pods are ranked before it is scaled.
//! - Pods end one at a time, and an hour ago, so that no back-off is pending.
//! - A running Pod ends only while it is ready or terminating, since upstream overlooks a change of phase alone.
//! - A Service is recreated with other labels, since upstream would keep its namesake's placeholder slice.

use serde_json::{Value, json};
use trimtab_local::Kind;
use trimtab_local::kinds::{JOB, REPLICA_SET, REPLICATION_CONTROLLER, SERVICE};

use super::sequence::{SeededRng, steps};
use super::{Act, Scenario, delete, edit, fail, pods, ready, remove, start, succeed, unready};
use crate::workloads::{self, with};

const MOVES: usize = 12;
const HOUR: u32 = 3600;

pub(super) fn moves(rng: &mut SeededRng) -> Vec<Scenario> {
    let kinds = rng.one_of([
        &[JOB][..],
        &[JOB],
        &[JOB],
        &[REPLICA_SET],
        &[REPLICATION_CONTROLLER],
        &[REPLICA_SET, REPLICATION_CONTROLLER],
    ]);
    let mut subjects: Vec<Subject> = kinds.iter().map(|kind| Subject::new(*kind, app_of(*kind), rng)).collect();
    let app = subjects[0].app;
    if rng.chance(0.7) {
        subjects.push(Subject::new(SERVICE, app, rng));
    }
    let creation =
        subjects.iter().fold(steps(), |steps, subject| steps.create(subject.kind, subject.object.clone()).and());
    let mut moves =
        vec![creation.expect_that("whether there are Pods", true, move |view| !view.pods(&pods(app)).is_empty())];
    moves.push(steps().on(pods(app), subjects[0].marked(rng.start())));
    for _ in 0..MOVES {
        // The first is the likeliest.
        let at = rng.below(subjects.len() + 1) % subjects.len();
        moves.push(subjects[at].next_move(rng));
    }
    moves
}

fn app_of(kind: Kind) -> &'static str {
    match kind {
        JOB => "job",
        REPLICA_SET => "set",
        _ => "rc",
    }
}

/// A workload or a Service, as the moves so far have left it.
struct Subject {
    kind: Kind,
    app: &'static str,
    object: Value,
    exists: bool,
}

impl Subject {
    fn new(kind: Kind, app: &'static str, rng: &mut SeededRng) -> Self {
        let object = match kind {
            SERVICE => with(workloads::service(app), json!({ "spec": rng.service(app) })),
            JOB => with(workloads::job(app, 1, 1), json!({ "spec": rng.job() })),
            _ => {
                let make = if kind == REPLICA_SET { workloads::replica_set } else { workloads::replication_controller };
                with(
                    make(app, rng.one_of([1, 2, 3, 4])),
                    json!({ "spec": { "minReadySeconds": rng.one_of([0, 1800]) } }),
                )
            }
        };
        let tier = json!({ "spec": { "template": { "metadata": { "labels": { "tier": "front" } } } } });
        Self { kind, app, object: if kind == SERVICE { object } else { with(object, tier) }, exists: true }
    }

    fn next_move(&mut self, rng: &mut SeededRng) -> Scenario {
        let roll = rng.below(100);
        match self.kind {
            _ if !self.exists && roll < 70 => self.create(steps(), rng),
            _ if self.exists && roll < 4 => {
                self.exists = false;
                steps().delete(self.kind, self.app)
            }
            _ if self.exists && roll < 8 => self.create(steps().delete(self.kind, self.app), rng),
            SERVICE => self.change_service(rng),
            JOB if roll < 30 => self.change_job(rng),
            REPLICA_SET | REPLICATION_CONTROLLER if roll < 35 => {
                self.change(steps(), json!({ "replicas": rng.below(6) }))
            }
            _ => self.change_pods(rng),
        }
    }

    fn create(&mut self, steps: Scenario, rng: &mut SeededRng) -> Scenario {
        *self = Self::new(self.kind, self.app, rng);
        if self.kind == SERVICE {
            self.object["metadata"]["labels"] = json!({ "edition": rng.below(1_000_000).to_string() });
        }
        let steps = if rng.chance(0.5) && !steps.groups.is_empty() { steps.and() } else { steps };
        steps.create(self.kind, self.object.clone())
    }

    fn change(&mut self, steps: Scenario, spec: Value) -> Scenario {
        self.object = with(self.object.take(), json!({ "spec": spec }));
        steps.patch_spec(self.kind, self.app, spec)
    }

    fn change_service(&mut self, rng: &mut SeededRng) -> Scenario {
        if rng.chance(0.2) {
            return steps().patch(
                SERVICE,
                self.app,
                json!({ "metadata": { "labels": { "team": rng.one_of([Some("x"), Some("y"), None]) } } }),
            );
        }
        let member = rng.one_of(["selector", "ports", "publishNotReadyAddresses", "trafficDistribution"]);
        self.change(steps(), json!({ member: rng.service(self.app)[member] }))
    }

    fn change_job(&mut self, rng: &mut SeededRng) -> Scenario {
        let spec = self.object["spec"].clone();
        let (suspended, size) = (spec["suspend"] == true, rng.below(4));
        // Ranks are restart counts, which would fail a Job that restarts its containers.
        let can_rank = spec["template"]["spec"]["restartPolicy"] == "Never";
        let ranked = steps().on(pods(self.app).active(), Act::default().ranked());
        match rng.below(10) {
            0 if !suspended => self.change(steps().wait(1), json!({ "activeDeadlineSeconds": 1 })),
            1..=2 if can_rank && spec["completionMode"] == "Indexed" => {
                self.change(ranked, json!({ "completions": size + 1, "parallelism": size + 1 }))
            }
            1..=5 if can_rank && !suspended => self.change(ranked, json!({ "parallelism": size })),
            // A deadline that began again would pass in the middle of a later move.
            _ if spec["activeDeadlineSeconds"].is_null() => self.change(steps(), json!({ "suspend": !suspended })),
            _ => self.change_pods(rng),
        }
    }

    fn change_pods(&self, rng: &mut SeededRng) -> Scenario {
        let (all, one) = (pods(self.app), rng.below(12));
        let label = |key: &str, value: Option<&str>| edit(json!({ "metadata": { "labels": { key: value } } }));
        let (pick, act) = match rng.below(20) {
            0..=2 => (all.pending(), rng.start()),
            3 => (all.pending().nth(one), rng.start()),
            4 => (all.running().unready().nth(one), ready().ago(rng.one_of([0, HOUR]))),
            5..=6 => (all.ready().nth(one), unready()),
            7..=11 => (all.ready().nth(one), rng.end()),
            12..=13 => (all.pending().nth(one), rng.end()),
            14..=15 => (all.active().nth(one), rng.one_of([delete(), delete(), remove()]).unready().ago(HOUR)),
            16 => (all.terminating().nth(one), rng.end().then_remove()),
            17 => (all.nth(one), label("tier", rng.one_of([Some("front"), Some("back"), None]))),
            _ if self.kind == JOB && rng.chance(0.5) => (all.finished().nth(one), delete()),
            _ if self.kind == JOB => (all.active().nth(one), label("batch.kubernetes.io/controller-uid", None)),
            18 => (all.active().nth(one), label("app", rng.one_of([Some("set"), Some("rc"), Some("stray")]))),
            _ if rng.chance(0.5) => (pods("stray").nth(one), label("app", Some(self.app))),
            _ => (all.active().nth(one), label("app", Some("stray"))),
        };
        steps().on(pick, self.marked(act))
    }

    fn marked(&self, act: Act) -> Act {
        if self.kind == JOB { act } else { act.ranked() }
    }
}

impl SeededRng {
    fn start(&mut self) -> Act {
        let act = start().on(self.one_of(["a1", "a2", "b1", "c1"])).ago(self.one_of([0, 2 * HOUR]));
        if self.chance(0.15) { act.unready() } else { act }
    }

    fn end(&mut self) -> Act {
        let disrupted = json!({ "conditions": [{ "type": "DisruptionTarget", "status": "True" }] });
        self.one_of([succeed(), succeed(), succeed(), fail(1), fail(1), fail(42), fail(137).status(disrupted)])
    }

    fn service(&mut self, app: &str) -> Value {
        let named = json!({ "name": "http", "port": 80, "targetPort": "http" });
        let numbered = json!({ "name": "dns", "port": 53, "targetPort": 5353, "protocol": "UDP" });
        let unresolved = json!({ "name": "admin", "port": 81, "targetPort": "admin" });
        let families = self.one_of([&["IPv4"][..], &["IPv6"], &["IPv6", "IPv4"]]);
        json!({
            "selector": { "app": app, "tier": self.one_of([Some("front"), None]) },
            "ports": self.one_of([json!([named]), json!([named, numbered]), json!([unresolved, numbered]), json!([unresolved])]),
            "publishNotReadyAddresses": self.chance(0.25),
            "trafficDistribution": self.one_of([None, None, Some("PreferClose"), Some("PreferSameNode")]),
            "clusterIP": self.one_of([None, None, Some("None")]),
            "ipFamilies": families,
            "ipFamilyPolicy": if families.len() == 1 { "SingleStack" } else { "RequireDualStack" },
        })
    }

    fn job(&mut self) -> Value {
        let (indexed, parallelism) = (self.chance(0.5), self.one_of([1, 2, 3]));
        let mut spec = json!({
            "completions": if indexed || self.chance(0.8) { json!(parallelism + self.below(4)) } else { Value::Null },
            "parallelism": parallelism,
            "backoffLimit": self.one_of([0, 1, 2, 6, 6]),
        });
        let per_index = indexed && self.chance(0.5);
        if indexed {
            spec["completionMode"] = "Indexed".into();
        }
        if indexed && self.chance(0.3) {
            let rule = self.one_of([json!({ "succeededIndexes": "0" }), json!({ "succeededCount": parallelism })]);
            spec["successPolicy"] = json!({ "rules": [rule] });
        }
        if per_index {
            spec["backoffLimit"] = Value::Null;
            spec["backoffLimitPerIndex"] = self.one_of([0, 1, 1, 2]).into();
            spec["maxFailedIndexes"] = json!(self.one_of([None, Some(0), Some(1)]));
        }
        match self.below(10) {
            0..=3 => {
                let action = self.one_of(["FailJob", "Ignore", if per_index { "FailIndex" } else { "Count" }]);
                let by_code = json!({ "action": action, "onExitCodes": { "operator": "In", "values": [42] } });
                let by_condition = json!({ "action": "Ignore", "onPodConditions": [{ "type": "DisruptionTarget", "status": "True" }] });
                spec["podFailurePolicy"] = json!({ "rules": [by_code, by_condition] });
            }
            4..=5 => spec["podReplacementPolicy"] = "Failed".into(),
            6 if !per_index => spec["template"] = json!({ "spec": { "restartPolicy": "OnFailure" } }),
            _ => {}
        }
        spec
    }
}
