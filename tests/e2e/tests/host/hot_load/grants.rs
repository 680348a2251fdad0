//! What a plugin was not granted, it does not get.

use serde_json::json;
use trimtab_harness::HOST_USER;
use trimtab_harness::kinds::{CONFIG_MAP, NAMESPACE, SECRET};
use trimtab_harness::plugins::{PluginDir, WIDGET, stdout, trimtab};

use super::support::*;

#[tokio::test]
async fn a_plugin_that_oversteps_its_grant_gets_nothing_and_changes_nothing() {
    let cluster = cluster_with_widgets().await;
    cluster.create(NAMESPACE, json!({"metadata": {"name": "other"}})).await;
    cluster.create(SECRET, json!({"metadata": {"name": "password"}, "stringData": {"value": "hunter2"}})).await;
    cluster
        .create(
            CONFIG_MAP,
            json!({"metadata": {"name": "private", "namespace": "other"}, "data": {"value": "hunter2"}}),
        )
        .await;
    let dir = PluginDir::default();
    dir.put("probe.wasm", &*PROBE);
    dir.describe("probe", probe_spec(json!({"stamp": "one"})));
    // This one puts Secrets and every namespace into the shared cache, and writes nothing.
    dir.put("insider.wasm", &*PROBE);
    dir.describe("insider", json!({"config": {"asksForSecrets": true}, "mode": "shadow"}));
    let mut host = cluster.host(&[&dir.flag(), "--trust-plugin-dir"]).await;

    for attempt in ["read-secret", "read-elsewhere", "write-elsewhere", "smuggle"] {
        cluster.create(WIDGET, json!({"metadata": {"name": attempt}, "spec": {"attempt": attempt}})).await;
    }
    for (attempt, answer) in [("read-secret", "does not declare v1 Secret"), ("read-elsewhere", "does not give watch")]
    {
        let loot = cluster.wait_for(CONFIG_MAP, attempt, "/data/stamp", "one").await["data"]["loot"].to_string();
        assert!(loot.contains(answer), "{loot}");
    }
    host.wait_for_line(&["plugin=probe", "key=default/write-elsewhere", "the grant does not give patch"]).await;
    host.wait_for_line(&["plugin=probe", "key=default/smuggle", "\"x/status\" is not valid"]).await;
    cluster.settle().await;
    let mut written: Vec<_> = cluster.writes().into_iter().map(|write| write.name).collect();
    written.sort();
    assert_eq!(written, ["read-elsewhere", "read-secret"], "not even the allowed part of a refused plan is sent");
    assert!(!host.process.log().contains("hunter2"));
}

#[tokio::test]
async fn a_service_account_is_held_to_its_own_rbac_and_inspect_prints_enough_of_it() {
    let cluster = cluster_with_widgets().await;
    let dir = PluginDir::default();
    dir.put("probe.wasm", &*PROBE);
    let inspect = |only: &str| {
        let arguments = [
            "inspect",
            "probe.wasm",
            only,
            "--config={stamp: one}",
            "-n",
            "default",
            "--service-account=default/probe",
        ];
        stdout(trimtab(&arguments).current_dir(dir.path()))
    };
    dir.put("probe.yaml", inspect("--document"));
    let mut host = cluster.spawn_host(HOST_USER, &[&dir.flag()]);
    host.wait_for_line(&["cannot load", "the service account default/probe may not list"]).await;
    assert_eq!(open_watches(&cluster, "widgets").await, 0);

    let rbac = inspect("--rbac");
    assert!(rbac.contains("kind: RoleBinding") && !rbac.contains("ClusterRole"), "{rbac}");
    cluster.apply(&rbac.replace("- patch", "- get"));
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}})).await;
    host.wait_for_line(&["system:serviceaccount:default:probe", "cannot patch"]).await;
    assert_eq!(cluster.get(CONFIG_MAP, "w").await, None);
    cluster.apply(&rbac);
    assert_running(&cluster, "one").await;
}
