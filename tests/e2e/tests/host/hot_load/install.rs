//! `trimtab install`, and taking over from an earlier operator.

use serde_json::json;
use trimtab_harness::kinds::{CONFIG_MAP, CRD};
use trimtab_harness::plugins::{PLUGIN, PluginDir, WIDGET, complaint, crd, stdout, trimtab};
use trimtab_harness::registry::start_registry;
use trimtab_harness::workloads::with;
use trimtab_harness::{TestCluster, TestHost};
use trimtab_local::ADMIN;

use super::support::*;

/// A host with no right but those on Plugin objects.
fn start_host(cluster: &TestCluster) -> TestHost {
    let kubectl = |line: &str| stdout(&mut cluster.kubectl(&Vec::from_iter(line.split(' '))));
    kubectl("create serviceaccount host");
    kubectl(
        "create clusterrole host --verb=get,list,watch,patch --resource=plugins.trimtab.dev,plugins.trimtab.dev/status",
    );
    kubectl("create clusterrolebinding host --clusterrole=host --serviceaccount=default:host");
    let file = cluster.dir().join("host.kubeconfig");
    let mut kubeconfig: serde_json::Value = serde_json::from_str(&kubectl("config view --raw -o json")).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": kubectl("create token host").trim()});
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    TestHost::spawn(&file, &[])
}

#[tokio::test]
async fn one_command_installs_a_plugin_which_takes_over_an_earlier_operators_fields() {
    let ((_registry, port), dir, cluster) = (start_registry().await, PluginDir::default(), TestCluster::start().await);
    let reference = format!("{}/probe:1", port.address());
    dir.put("probe.wasm", &*PROBE);
    dir.put("crds.yaml", with(crd(WIDGET), json!({"apiVersion": CRD.api_version, "kind": CRD.name})).to_string());
    stdout(trimtab(&["push", "probe.wasm", &reference, "--plain-http", "--crds=crds.yaml"]).current_dir(dir.path()));
    let install = |flags: &[&str]| {
        let mut install = trimtab(&["install", &reference, "--plain-http", "--config={stamp: new}", "-n", "default"]);
        install.args(["--host-account=default/host", "--service-account=default/probe", "--replace-field-manager=old"]);
        install.args(flags).env("KUBECONFIG", cluster.kubeconfig(ADMIN).unwrap());
        install
    };
    assert!(complaint(&mut install(&["--yes"])).contains("install Trimtab there first"));
    cluster.install_plugin_crd().await;

    let asked = complaint(&mut install(&[]));
    for words in ["# sends  create, patch on ConfigMap", "CustomResourceDefinition widgets.example.com", "pass --yes"] {
        assert!(asked.contains(words), "{asked}");
    }
    assert!(stdout(&mut install(&["--dry-run"])).contains("probe@sha256:"));
    assert!(cluster.list(CRD, "").await.len() == 1 && cluster.list(PLUGIN, "").await.is_empty());

    let kubectl = |line: &str| stdout(&mut cluster.kubectl(&Vec::from_iter(line.split(' '))));
    kubectl("create configmap w --from-literal=stamp=old --from-literal=obsolete=x --field-manager=old");
    kubectl("label configmap w team=shop");
    let _host = start_host(&cluster);
    assert!(stdout(&mut install(&["--yes"])).contains("Installed probe"));
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}})).await;
    let taken = cluster.wait_for(CONFIG_MAP, "w", "/data", json!({"stamp": "new", "loot": ""})).await;
    assert_eq!(taken["metadata"]["labels"], json!({"team": "shop"}));
    assert!(!kubectl("get configmap w --show-managed-fields -o yaml").contains("manager: old"));
    stdout(&mut install(&["--yes"]));
}
