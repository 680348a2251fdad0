//! Cases of several steps, and the objects of a case as the API server would store them.

use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, CRD, SECRET};
use trimtab_harness::plugins::{self, PluginDir, WIDGET, complaint, crd, stdout, trimtab};
use trimtab_harness::workloads::with;
use trimtab_harness::{Kind, TestCluster};

/// A folder with the probe and one case.
fn with_case(mut case: Value) -> (PluginDir, std::process::Command) {
    let (dir, mut test) = (PluginDir::default(), trimtab(&["test", "--plugin=probe.wasm"]));
    dir.put("probe.wasm", plugins::build("trimtab-probe-plugin"));
    (case["apiVersion"], case["kind"]) = ("trimtab.dev/v1alpha1".into(), "Case".into());
    dir.put("case.yaml", case.to_string());
    test.current_dir(dir.path());
    (dir, test)
}

fn object(kind: Kind, name: &str, members: Value) -> Value {
    with(
        json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"namespace": "default", "name": name}}),
        members,
    )
}

fn attempting(attempt: &str) -> Value {
    object(WIDGET, "w", json!({"spec": {"attempt": attempt}}))
}

#[test]
fn a_plugin_that_never_settles_or_misses_an_expectation_fails() {
    let stamped = object(CONFIG_MAP, "w", json!({"data": {"stamp": "other"}}));
    for (attempt, steps, words) in [
        ("count", json!(["reconcile"]), "never settles"),
        ("retry", json!(["settle"]), "default/w of the controller probe is retried, because it is not ready"),
        ("", json!([{"expect": {"objects": [stamped]}}]), "step 1: there is no ConfigMap default/w"),
        ("", json!(["settle", {"expect": {"objects": [stamped]}}]), "-  stamp: other"),
        ("", json!(["settle", {"expect": {"absent": [stamped]}}]), "ConfigMap default/w exists"),
        ("", json!(["settle", {"expect": {"events": ["Made"]}}]), "the Events were []"),
        ("", json!(["settle", "reconcile"]), "step 2: no key is due"),
        ("", json!([{"expect": {}}]), "it expects nothing"),
        ("", json!(["setle"]), "cannot read step 1: unknown variant `setle`"),
        ("smuggle", json!(["settle"]), "cannot reconcile default/w"),
    ] {
        let (_dir, mut test) = with_case(json!({"objects": [attempting(attempt)], "steps": steps}));
        let report = complaint(test.arg("--update"));
        assert!(report.contains(words), "{steps}: {report}");
    }
}

#[test]
fn the_output_limit_follows_the_memory_limit() {
    let case = json!({"objects": [attempting("fan-out")], "steps": ["reconcile"], "limits": {"timeMs": 60_000}});
    let (_dir, mut test) = with_case(case.clone());
    let report = complaint(&mut test);
    assert!(report.contains("output limit of 33554432 bytes") && report.contains("raise limits.memoryMiB"), "{report}");

    let copied = json!({"expect": {"objects": [object(CONFIG_MAP, "copy-149", json!({}))]}});
    let roomy = json!({"steps": ["reconcile", copied], "limits": {"memoryMiB": 1024}});
    let (_dir, mut test) = with_case(with(case, roomy));
    stdout(&mut test);
}

#[tokio::test]
async fn the_objects_of_a_case_are_as_a_real_api_server_stores_them() {
    let ports = json!({"type": "array", "items": {"type": "object", "properties": {
        "protocol": {"type": "string", "default": "TCP", "enum": ["TCP", "UDP"]},
        "port": {"x-kubernetes-int-or-string": true},
    }}});
    let spec = json!({"type": "object", "default": {"size": 3}, "required": ["size"], "properties": {
        "attempt": {"type": "string", "default": "read-secret"},
        "size": {"type": "integer", "minimum": 1},
        "note": {"type": "string", "nullable": true},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "ports": ports,
    }});
    let mut definition = with(crd(WIDGET), json!({"apiVersion": CRD.api_version, "kind": CRD.name}));
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec}});
    let cluster = TestCluster::start().await;
    cluster.create(CRD, definition.clone()).await;
    cluster.wait_until_served(WIDGET).await;
    let secret = object(SECRET, "password", json!({"stringData": {"value": "hunter2"}, "data": {"other": "eA=="}}));
    let data = cluster.create(SECRET, secret.clone()).await["data"].take();

    let specs = [
        json!(null),
        json!({"size": 1, "attempt": null, "unknown": 1, "free": {"a": 1}, "ports": [{"port": "web"}, {"port": 80, "odd": 1}]}),
        json!({"size": 0}),
        json!({"attempt": "x"}),
        json!({"size": 1, "ports": [{"protocol": "ICMP"}]}),
        json!({"size": 1, "ports": [{"port": true}]}),
    ];
    for (place, spec) in specs.into_iter().enumerate() {
        let mut widget = object(WIDGET, &format!("w{place}"), json!({}));
        widget["spec"] = spec;
        let stored = cluster.objects(WIDGET).create(widget.clone()).await;
        assert_eq!(stored.is_ok(), place < 2, "{stored:?}");
        let mut case = json!({"config": {"asksForSecrets": true}, "objects": [definition, secret, widget]});
        let Ok(stored) = stored else {
            let (_dir, mut test) = with_case(case);
            assert!(
                complaint(test.arg("--update")).contains("object 3 cannot be used: its CRD refuses it at /spec"),
                "{widget}"
            );
            continue;
        };
        // The default makes the plugin copy the Secret.
        let (dir, mut test) = with_case(case.clone());
        stdout(test.arg("--update"));
        let updated = std::fs::read_to_string(dir.path().join("case.yaml")).unwrap();
        assert!(updated.split_once("\"expect\"").unwrap().1.contains("aHVudGVyMg=="), "{updated}");

        widget["spec"] = stored["spec"].clone();
        widget["spec"]["unknown"] = Value::Null;
        case["steps"] = json!([{"expect": {"objects": [widget, object(SECRET, "password", json!({"data": data}))]}}]);
        let (_dir, mut test) = with_case(case);
        stdout(&mut test);
    }
}
