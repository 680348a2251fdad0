//! Grants that narrow, and rights that the host lacks or loses.

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::faults::WatchFault;
use trimtab_harness::kinds::{CONFIG_MAP, NAMESPACE, SECRET};
use trimtab_harness::plugins::{PluginDir, stdout, trimtab};
use trimtab_harness::{HOST_USER, RESTRICTED_USER, TestCluster, TestHost, eventually};

use super::support::*;

#[tokio::test]
async fn a_narrowed_grant_ends_the_reads_and_the_plans_under_way() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.create(NAMESPACE, json!({"metadata": {"name": "other"}})).await;
    for namespace in ["default", "other"] {
        cluster.create(SECRET, json!({"metadata": {"name": "s", "namespace": namespace}})).await;
    }
    let mut timed = reader(SECRET);
    timed["config"]["manifest"]["controllers"][0]["periodMs"] = 200.into();
    let creates = json!([{"verb": "create", "kind": "ConfigMap", "name": "copy-", "body": {}, "times": 5000}]);
    let mut slow = scripted(SECRET, creates);
    slow["limits"] = json!({"requestsPerSecond": 10});
    load(&dir, "timed", within(&["default", "other"], timed.clone()));
    load(&dir, "slow", within(&["other"], slow.clone()));
    load(&dir, "insider", reader(SECRET));
    let mut host = host(cluster.kubeconfig(HOST_USER).unwrap(), &dir, &[]).await;
    host.wait_for_line(&["plugin=timed", "key=other/s", "saw"]).await;
    wait_for_requests(&cluster, "create", "configmaps", 1).await;

    dir.describe("timed", within(&["default"], timed));
    dir.describe("slow", within(&["kube-public"], slow));
    cluster.settle().await;
    kubectl(&cluster, "label secret s -n other value=new");
    host.wait_for_line(&["plugin=insider", "saw", "\"new\""]).await;
    let runs = || host.lines_with(&["plugin=timed", "key=default/s"]).len();
    let before = runs();
    eventually("the timer has come round", async || {
        ensure!(runs() >= before + 3, "it has not");
        Ok(())
    })
    .await;
    assert_eq!(host.lines_with(&["plugin=timed", "\"new\""]), [""; 0]);
}

#[tokio::test]
async fn a_plugin_in_one_namespace_goes_on_whatever_becomes_of_the_cluster_wide_watch() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    kubectl(&cluster, "create clusterrole read --verb=list,watch --resource=configmaps");
    kubectl(&cluster, &format!("create rolebinding read --clusterrole=read --user={RESTRICTED_USER}"));
    let (proxy, kubeconfig) = proxy(&cluster, RESTRICTED_USER).await;
    load(&dir, "narrow", within(&["default"], reader(CONFIG_MAP)));
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "first"}})).await;
    let mut host = host(&kubeconfig, &dir, &[]).await;

    load(&dir, "wide", reader(CONFIG_MAP));
    assert!(wait_for_state(&host, "wide", "WaitingForKinds").await.contains("at the cluster scope"));
    assert_sees(&cluster, &mut host, "narrow", CONFIG_MAP).await;

    let allow = format!("create clusterrolebinding read --clusterrole=read --user={RESTRICTED_USER}");
    kubectl(&cluster, &allow);
    assert_sees(&cluster, &mut host, "wide", CONFIG_MAP).await;
    assert_sees(&cluster, &mut host, "narrow", CONFIG_MAP).await;
    assert_eq!(host.lines_with(&["plugin=narrow", "key=default/first"]).len(), 1, "it was paused and started again");

    // An open watch outlives its right.
    kubectl(&cluster, "delete clusterrolebinding read");
    proxy.set_watch_fault("configmaps", Some(WatchFault::Cut));
    assert!(wait_for_state(&host, "wide", "WaitingForKinds").await.contains("list and watch on configmaps"));
    assert_sees(&cluster, &mut host, "narrow", CONFIG_MAP).await;
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);

    kubectl(&cluster, &allow);
    assert_sees(&cluster, &mut host, "wide", CONFIG_MAP).await;
    std::fs::remove_file(dir.path().join("wide.wasm")).unwrap();
    std::fs::remove_file(dir.path().join("wide.yaml")).unwrap();
    host.wait_for_line(&["plugin=wide", "removed"]).await;
    assert_sees(&cluster, &mut host, "narrow", CONFIG_MAP).await;
}

#[tokio::test]
async fn a_host_that_loses_its_role_or_its_account_is_live_but_not_ready() {
    let cluster = TestCluster::start().await;
    let allow = "create clusterrolebinding host --clusterrole=cluster-admin --serviceaccount=default:host";
    kubectl(&cluster, "create serviceaccount host");
    kubectl(&cluster, allow);
    let mut kubeconfig: Value =
        serde_json::from_slice(&std::fs::read(cluster.kubeconfig(HOST_USER).unwrap()).unwrap()).unwrap();
    let file = cluster.dir().join("account.json");
    let mut issue_token = || {
        kubeconfig["users"][0]["user"]["token"] = kubectl(&cluster, "create token host").trim().into();
        std::fs::write(&file, kubeconfig.to_string()).unwrap();
    };
    issue_token();
    let brief = "--controllers=job --leader-elect-lease-duration=5s --leader-elect-renew-deadline=4s \
        --leader-elect-retry-period=500ms";
    let mut elected = TestHost::spawn(&file, &brief.split_whitespace().collect::<Vec<_>>());
    let mut alone = TestHost::spawn(&file, &["--controllers=replicaset"]);
    elected.ready().await;
    alone.ready().await;

    kubectl(&cluster, "delete clusterrolebinding host");
    elected.wait_for_line(&["not ready", "Lease", "RBAC"]).await;
    wait_for_route(&elected, "/readyz", 503, "job").await;
    kubectl(&cluster, allow);
    wait_for_state(&elected, "job", "Active").await;

    kubectl(&cluster, "delete serviceaccount host");
    for host in [&mut elected, &mut alone] {
        host.wait_for_line(&["not ready", "credentials"]).await;
        wait_for_route(host, "/readyz", 503, "credentials").await;
        assert_eq!(host.get("/healthz").await.unwrap().0, 200);
    }
    kubectl(&cluster, "create serviceaccount host");
    issue_token();
    wait_for_state(&elected, "job", "Active").await;
    alone.ready().await;
}

#[tokio::test]
async fn a_review_without_an_answer_changes_nothing_and_plugin_objects_that_cannot_be_watched_end_readiness() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.install_plugin_crd().await;
    cluster.apply(&stdout(&mut trimtab(&["inspect", "job", "--document"])).replace("mode: active", "mode: paused"));
    let bind = |name: &str, rule: &str, subject: &str| {
        kubectl(&cluster, &format!("create clusterrole {name} {rule}"));
        kubectl(&cluster, &format!("create clusterrolebinding {name} --clusterrole={name} {subject}"));
    };
    let user = format!("--user={RESTRICTED_USER}");
    bind("read", "--verb=get,list,watch --resource=configmaps", &format!("{user} --serviceaccount=default:allowed"));
    bind("plugins", "--verb=list,watch --resource=plugins", &user);
    bind("impersonate", "--verb=impersonate --resource=serviceaccounts", &user);
    // A missing candidate is asked for again and again, each time with a review.
    let mut spec = reader(CONFIG_MAP);
    spec["serviceAccount"] = json!({"namespace": "default", "name": "allowed"});
    spec["candidate"] = json!({"configMap": {"namespace": "default", "name": "none"}});
    load(&dir, "reviewed", spec);
    let (proxy, kubeconfig) = proxy(&cluster, RESTRICTED_USER).await;
    let mut host = host(&kubeconfig, &dir, &[]).await;

    kubectl(&cluster, "delete clusterrolebinding impersonate");
    wait_for_requests(&cluster, "get", "configmaps", cluster.count("get", "configmaps") + 3).await;
    assert_sees(&cluster, &mut host, "reviewed", CONFIG_MAP).await;
    assert_eq!(host.lines_with(&["cannot load"]), [""; 0]);

    // A source that changes has everything fetched anew, but the last review still stands.
    kubectl(&cluster, "create configmap none");
    wait_for_requests(&cluster, "get", "configmaps", cluster.count("get", "configmaps") + 2).await;
    assert_sees(&cluster, &mut host, "reviewed", CONFIG_MAP).await;
    assert_eq!(host.lines_with(&["cannot review"]), [""; 0]);

    kubectl(&cluster, "delete clusterrolebinding plugins");
    proxy.set_watch_fault("plugins", Some(WatchFault::Cut));
    wait_for_route(&host, "/readyz", 503, "documents").await;
    kubectl(&cluster, &format!("create clusterrolebinding plugins --clusterrole=plugins {user}"));
    host.ready().await;
}
