//! The sources in `deploy`.

use std::fs;

use serde_json::json;
use trimtab_harness::checkout;
use trimtab_harness::plugins::{complaint, stdout};
use trimtab_harness::{Kind, kinds};
use trimtab_toolchain::default_plugins;

use super::container::{items, text};
use super::fairness::assert_ranks_as_a_controller_manager;
use super::installation::{ACCOUNT, cluster, may, pod};
use super::tools::{helm, tool, xtask};

fn template(values: &str) -> std::process::Command {
    let mut helm = tool("helm");
    helm.args(["template", "trimtab"]).arg(checkout("deploy/chart")).args(["--set", values]);
    helm
}

#[test]
fn the_roles_the_crd_and_the_plain_manifests_follow_the_source() {
    stdout(xtask("manifests").arg("--check"));
}

#[test]
fn the_chart_refuses_values_that_cannot_work() {
    let controls = |kind| {
        format!(
            "rbac.extraRules[0].apiGroups={{apps}},rbac.extraRules[0].resources={{{kind}/status}},rbac.extraRules[0].verbs={{patch}}"
        )
    };
    let daemons = controls("daemonsets");
    for (values, words) in [
        ("controllers={replicasets}", "replicaset, replicationcontroller"),
        ("controler={job}", "controler"),
        ("namespaces={Shop}", "namespaces"),
        ("namespaces={shop}", "nothing to run"),
        ("extraArgs={--controllers=job}", "the chart decides --controllers"),
        ("extraArgs={--leader-elect=false}", "the chart decides --leader-elect"),
        (&controls("statefulsets"), "static Pod"),
        ("rbac.user=trimtab,serviceMonitor.enabled=true", "--listen=0.0.0.0"),
        ("runAsUser=0", "runAsUser"),
        (&daemons, "hostNetwork"),
        (&format!("{daemons},hostNetwork=true"), "apiServer.host"),
    ] {
        let complaint = complaint(&mut template(values));
        assert!(complaint.contains(words), "{values}: {complaint}");
    }
    let independent = stdout(&mut template(&format!("{daemons},hostNetwork=true,apiServer.host=10.0.0.1")));
    for part in ["hostNetwork: true", "KUBERNETES_SERVICE_HOST", "node.kubernetes.io/not-ready", "dnsPolicy: Default"] {
        assert!(independent.contains(part), "{part}:\n{independent}");
    }
    stdout(&mut template("extraArgs={--leader-elect-lease-duration=30s}"));
}

#[test]
fn controllers_of_namespaced_kinds_need_nothing_cluster_wide() {
    let rendered = stdout(&mut template("controllers={replicaset,job,endpoints},namespaces={shop,bank}"));
    assert!(rendered.contains("kind: Role\n") && !rendered.contains("ClusterRole"), "{rendered}");
    assert!(!rendered.contains("FlowSchema"), "{rendered}");
}

#[test]
fn the_flow_schemas_and_the_user_can_be_left_to_the_cluster() {
    let has = |values, part| stdout(&mut template(values)).contains(part);
    assert!(!has("flowSchemas.enabled=false", "FlowSchema"));
    // What an upgrade with --reuse-values leaves of a value that the earlier chart lacked.
    assert!(has("flowSchemas=null", "FlowSchema"));
    assert!(has("runAsUser=1000680000,runAsGroup=0", "runAsGroup: 0\n        runAsUser: 1000680000\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn every_option_of_the_chart_installs_and_grants_only_what_it_names() {
    let (cluster, _node) = cluster().await;
    for (name, plural) in [("ServiceMonitor", "servicemonitors"), ("PrometheusRule", "prometheusrules")] {
        cluster.install_crd(Kind::namespaced("monitoring.coreos.com/v1", name, plural)).await;
    }
    let (on, named) = (json!({"enabled": true}), json!([{"namespace": "default", "name": "shop"}]));
    let values = json!({
        "serviceMonitor": on, "prometheusRule": on, "dashboard": on,
        "pluginObjects": {"configMapNamespaces": ["kube-public"], "pullSecrets": named, "serviceAccounts": named},
        "rbac": {"extraRules": [{"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]},
        "image": {"digest": format!("sha256:{:064}", 0), "pullSecrets": ["registry"]},
        "podLabels": {"team": "1"}, "podAnnotations": {"note": "a: b"}, "extraEnv": [{"name": "A", "value": "b"}],
    });
    let file = cluster.dir().join("values.json");
    fs::write(&file, values.to_string()).unwrap();
    stdout(helm(&cluster, &["install", "trimtab", "--wait"]).arg(checkout("deploy/chart")).arg("--values").arg(file));

    for (request, allowed) in [
        ("get secrets/shop", true),
        ("get secrets/other", false),
        ("impersonate serviceaccounts/shop", true),
        ("impersonate serviceaccounts/other", false),
        ("watch configmaps --namespace=kube-public", true),
        ("watch configmaps", false),
        ("list services --all-namespaces", true),
        ("list pods", false),
    ] {
        assert_eq!(may(&cluster, ACCOUNT, request), allowed, "{request}");
    }
    let kinds = "servicemonitors,prometheusrules,configmaps,poddisruptionbudgets";
    let made =
        stdout(&mut cluster.kubectl(&["get", kinds, "-A", "--selector=app.kubernetes.io/name=trimtab", "-oname"]));
    assert_eq!(made.lines().count(), 4, "{made}");
}

#[tokio::test(flavor = "multi_thread")]
async fn each_kustomize_component_adds_its_flag_and_its_roles() {
    let (cluster, _node) = cluster().await;
    // The component for DaemonSets needs the node's network.
    let label = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": null}}});
    cluster.patch(kinds::NAMESPACE, super::tools::NAMESPACE, label).await;
    let overlay = cluster.dir().join("overlay");
    fs::create_dir(&overlay).unwrap();
    std::os::unix::fs::symlink(checkout("deploy/kustomize"), overlay.join("trimtab")).unwrap();
    let components: Vec<_> = default_plugins().iter().map(|plugin| format!("trimtab/{plugin}")).collect();
    let kustomization = json!({"resources": ["trimtab/base"], "components": components});
    fs::write(overlay.join("kustomization.yaml"), kustomization.to_string()).unwrap();
    stdout(cluster.kubectl(&["apply", "--kustomize"]).arg(overlay));

    let pod = pod(&cluster, "trimtab-1").await;
    let arguments = items(&pod["spec"]["containers"][0]["args"]).map(text);
    let named: Vec<_> = arguments.filter_map(|argument| argument.strip_prefix("--controllers=")).collect();
    assert_eq!(named, default_plugins());
    assert!(may(&cluster, ACCOUNT, "patch jobs --subresource=status") && !may(&cluster, ACCOUNT, "list secrets"));
    assert!(may(&cluster, ACCOUNT, "update jobs --subresource=finalizers"));
    assert_ranks_as_a_controller_manager(&cluster, ACCOUNT).await;
}

#[test]
fn the_signature_policy_reaches_the_host_as_the_file_that_its_flag_names() {
    let rendered = stdout(&mut template("signaturePolicy.rules[0].repository=*,signaturePolicy.rules[0].keys={k}"));
    let documents: Vec<serde_json::Value> = serde_saphyr::from_multiple(&rendered).unwrap();
    let pod = &documents.iter().find(|it| it["kind"] == "StatefulSet").unwrap()["spec"]["template"];
    let (container, volumes) = (&pod["spec"]["containers"][0], &pod["spec"]["volumes"]);
    let path = items(&container["args"]).find_map(|flag| text(flag).strip_prefix("--signature-policy=")).unwrap();
    let (folder, file) = path.rsplit_once('/').unwrap();
    let mount = items(&container["volumeMounts"]).find(|mount| mount["mountPath"] == folder).unwrap();
    let item = &items(volumes).find(|volume| volume["name"] == mount["name"]).unwrap()["downwardAPI"]["items"][0];
    assert_eq!(item["path"], file);
    let annotation = text(&item["fieldRef"]["fieldPath"]).split('\'').nth(1).unwrap();
    let policy: serde_json::Value = serde_json::from_str(text(&pod["metadata"]["annotations"][annotation])).unwrap();
    let rules = json!([{"repository": "*", "keys": ["k"]}]);
    assert_eq!(policy, json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "SignaturePolicy", "rules": rules}));
}
