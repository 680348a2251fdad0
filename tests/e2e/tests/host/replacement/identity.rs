//! The manager's user, its controllers' accounts, and the account of Plugin objects.

use std::process::Command;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::*;
use trimtab_harness::workloads::replica_set;
use trimtab_harness::{Collection, Kind, Manager, TestCluster, checkout, eventually, host_binary};
use trimtab_local::ADMIN;
use trimtab_toolchain::ClusterBinaries;

use super::{USER, log_in_as, start, start_cluster, wait_for_line};

const PLUGIN: Kind = Kind::cluster_wide("trimtab.dev/v1alpha1", "Plugin", "plugins");

fn kubectl(cluster: &TestCluster, arguments: &str) {
    let mut kubectl = Command::new(ClusterBinaries::ensure_all().unwrap().kubectl.unwrap());
    kubectl.env("KUBECONFIG", cluster.kubeconfig(ADMIN).unwrap()).env("KUBECACHEDIR", cluster.dir().join("cache"));
    let output = kubectl.args(arguments.split(' ')).current_dir(checkout("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

async fn scale(cluster: &TestCluster, replicas: u32) {
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": replicas}})).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", replicas).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deleted_account_a_revoked_role_and_a_renewed_certificate_need_no_restart() {
    let cluster = start_cluster().await;
    let manager = start(&cluster, Manager::Trimtab, &[]);
    cluster.create(REPLICA_SET, replica_set("web", 0)).await;
    scale(&cluster, 1).await;

    kubectl(&cluster, "delete serviceaccount replicaset-controller --namespace=kube-system");
    let accounts = Collection::new(cluster.client(), SERVICE_ACCOUNT, Some("kube-system"));
    // The API server goes on accepting the token for some seconds.
    eventually("the account is made anew", async || {
        cluster.patch(REPLICA_SET, "web", json!({"spec": {"minReadySeconds": rand::random::<u16>()}})).await;
        ensure!(accounts.get("replicaset-controller").await?.is_some(), "it is not");
        Ok(())
    })
    .await;
    scale(&cluster, 2).await;

    let role = "system:controller:replicaset-controller";
    kubectl(&cluster, &format!("delete clusterrolebinding {role}"));
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": 3}})).await;
    wait_for_line(&manager, &["replicaset-controller", "cannot", "resource"]).await;
    kubectl(
        &cluster,
        &format!(
            "create clusterrolebinding again --clusterrole={role} --serviceaccount=kube-system:replicaset-controller"
        ),
    );
    scale(&cluster, 4).await;

    // Only the new certificate's user can go on renewing the Lease.
    kubectl(&cluster, &format!("create clusterrolebinding renewed --clusterrole={USER} --user=renewed"));
    log_in_as(&cluster, "renewed");
    wait_for_line(&manager, &["credentials", "have changed"]).await;
    tokio::time::sleep(std::time::Duration::from_secs(12)).await;
    kubectl(&cluster, &format!("delete clusterrolebinding {USER}"));
    tokio::time::sleep(std::time::Duration::from_secs(12)).await;
    scale(&cluster, 5).await;
    assert!(!manager.0.log().contains("no longer leading"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plugin_object_has_the_rights_of_its_own_account_and_none_of_the_clusters_keys() {
    let cluster = start_cluster().await;
    let crd = cluster.dir().join("crd.yaml");
    std::fs::write(&crd, Command::new(host_binary()).arg("crd").output().unwrap().stdout).unwrap();
    kubectl(&cluster, &format!("apply --server-side -f {} -f deploy/plugin-objects.yaml", crd.display()));
    kubectl(&cluster, "wait --for=condition=Established crd/plugins.trimtab.dev");
    let _manager = start(&cluster, Manager::Trimtab, &["--controllers=-replicaset"]);
    let fails_with = async |name: &str, words: &str| {
        eventually(&format!("{name} fails with {words:?}"), async || {
            let status = cluster.get(PLUGIN, name).await.unwrap()["status"].take();
            ensure!(status["lastError"].as_str().is_some_and(|error| error.contains(words)), "it has {status}");
            Ok(())
        })
        .await
    };
    let document = |name: &str, builtin: &str, config: Value| {
        let mut inspect = Command::new(host_binary());
        let printed =
            inspect.args(["inspect", builtin, "--document", "--config", &config.to_string()]).output().unwrap();
        let mut plugin: Value = serde_saphyr::from_slice(&printed.stdout).unwrap();
        plugin["metadata"]["name"] = name.into();
        plugin
    };

    let config = json!({"signingKeys": ["cluster-signing"]});
    cluster.create(PLUGIN, document("signer", "certificatesigningrequest-signing", config)).await;
    fails_with("signer", "the host has no signing key cluster-signing").await;

    cluster.create(PLUGIN, document("own", "replicaset", json!({}))).await;
    fails_with("own", "the service account kube-system/trimtab-plugins may not list").await;
    kubectl(&cluster, "create clusterrolebinding own --clusterrole=edit --serviceaccount=kube-system:trimtab-plugins");
    cluster.create(REPLICA_SET, replica_set("web", 2)).await;
    cluster.wait_for_count(POD, "app=web", 2).await;
    cluster.wait_for(PLUGIN, "own", "/status/conditions/0/status", "True").await;
    let creates = cluster.writes().into_iter().filter(|write| write.resource == "pods" && write.code == 201);
    assert_eq!(
        Vec::from_iter(creates.map(|write| write.user)),
        ["system:serviceaccount:kube-system:trimtab-plugins"; 2]
    );
}
