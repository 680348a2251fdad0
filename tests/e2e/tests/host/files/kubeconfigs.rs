//! Kubeconfigs that kubectl takes, and whom their requests are made as.

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use trimtab_harness::kinds::REPLICA_SET;
use trimtab_harness::plugins::{PluginDir, complaint, stdout, trimtab};
use trimtab_harness::{HOST_USER, TestCluster, TestHost, workloads};
use trimtab_local::{ClusterBinaries, Port, Process};

use super::{credential, exec, kubeconfig, kubectl, put, token_of};

/// A command that succeeds only once the API server has accepted its credentials.
fn discover(kubeconfig: &Path) -> Command {
    let mut command = trimtab(&["inspect", "replicaset", "--rbac", "--kubeconfig"]);
    command.arg(kubeconfig);
    command
}

#[tokio::test]
async fn what_kubectl_connects_with_works() {
    let cluster = TestCluster::start().await;
    let token = token_of(cluster.kubeconfig(HOST_USER).unwrap());
    put(&cluster, "token", format!("{token}\n"));
    let authority = BASE64_STANDARD.encode(std::fs::read(cluster.dir().join("ca.crt")).unwrap());
    let wrapped: String = authority.as_bytes().chunks(76).map(|line| format!("{}\n", line.escape_ascii())).collect();
    let plain = kubeconfig(&cluster, json!({"token": token}));
    let with_user = |user| kubeconfig(&cluster, user);
    let with_cluster = |members: Value| {
        let mut file = plain.clone();
        file["clusters"][0]["cluster"] = workloads::with(file["clusters"][0]["cluster"].take(), members);
        file
    };
    let mut unused = plain.clone();
    unused["contexts"].as_array_mut().unwrap().push(json!({"name": "old", "context": {"namespace": "shop"}}));
    let answer = |token: &str| format!("printf %s '{}'", credential(json!({"token": token})));
    let asks = format!(r#"case "$KUBERNETES_EXEC_INFO$WORD" in *{}*please) {};; esac"#, cluster.url(), answer(&token));
    let informed = json!({"exec": {"provideClusterInfo": true, "env": [{"name": "WORD", "value": "please"}]}});
    let empty = json!({"token": token, "tokenFile": "", "client-certificate": "", "client-key-data": "", "as": "", "username": "", "password": ""});

    let mut refused = Vec::new();
    let mut try_with = |what: &str, command: &mut Command| {
        let output = command.output().unwrap();
        refused.extend((!output.status.success()).then(|| format!("{what}: {}", output.stderr.escape_ascii())));
    };
    let judge = ClusterBinaries::ensure_all().unwrap().kubectl.unwrap();
    for (what, file) in [
        ("a tokenFile with a newline", with_user(json!({"tokenFile": "token"}))),
        ("a tokenFile beside an old token", with_user(json!({"token": "old", "tokenFile": "token"}))),
        ("a token beside a missing tokenFile", with_user(json!({"token": token, "tokenFile": "absent"}))),
        ("empty fields of a user", with_user(empty)),
        ("an exec plugin that is told the cluster", with_user(workloads::with(exec(&asks), informed))),
        ("wrapped data", with_cluster(json!({"certificate-authority": null, "certificate-authority-data": wrapped}))),
        ("an empty server name", with_cluster(json!({"tls-server-name": "", "proxy-url": ""}))),
        ("empty data beside a file", with_cluster(json!({"certificate-authority-data": ""}))),
        ("an unused context without a cluster", unused),
    ] {
        let file = put(&cluster, "config", file.to_string());
        stdout(Command::new(&judge).args(["get", "--raw=/apis/apps/v1", "--kubeconfig"]).arg(&file));
        try_with(what, &mut discover(&file));
    }

    // kubectl refuses these, but only one thing can be meant.
    for user in [json!({"token": format!("{token}\n")}), exec(&answer(&format!("{token}\n")))] {
        try_with("a token with a newline", &mut discover(&put(&cluster, "config", with_user(user).to_string())));
    }
    let bare = with_cluster(json!({"server": cluster.url().replace("https://", "")}));
    try_with("a server without a scheme", &mut discover(&put(&cluster, "config", bare.to_string())));
    let (file, closed) = (put(&cluster, "config", plain.to_string()), Port::reserve().unwrap());
    let proxy = format!("http://{}", closed.address());
    for exempt in ["", "example.test,"] {
        let variables = [("HTTPS_PROXY", &*proxy), ("NO_PROXY", exempt), ("no_proxy", "")];
        try_with("loopback beside a proxy", discover(&file).envs(variables));
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));

    // The proxy is chosen for --master, not for the server that it replaces.
    let file = put(&cluster, "config", with_cluster(json!({"server": "https://api.example.test"})).to_string());
    let mut run = trimtab(&["run", "--controllers=replicaset", "--leader-elect=false", "--listen=127.0.0.1:0"]);
    run.args(["--master", &cluster.url(), "--kubeconfig"]).arg(file);
    run.envs([("HTTPS_PROXY", &*proxy), ("NO_PROXY", ""), ("no_proxy", "")]);
    let _host = Process::spawn(&mut run, None).unwrap();
    cluster.create(REPLICA_SET, workloads::replica_set("web", 1)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 1).await;
}

#[tokio::test]
async fn a_failing_exec_plugin_is_named_and_its_output_is_not() {
    let options = trimtab_harness::Options { defer_api_server: true, ..Default::default() };
    let cluster = TestCluster::start_with(options).await;
    let answer = |status| format!("printf %s '{}'", credential(status));
    for (user, words) in [
        (exec("echo hush; exit 3"), "its exec plugin sh ended with exit status: 3"),
        (exec("echo '{hush'"), "printed no ExecCredential"),
        (exec(&answer(json!({"clientKeyData": "hush"}))), "neither a token nor a certificate"),
        (exec(&answer(json!({"token": "hush\nhush"}))), "has a line break"),
        (json!({"exec": {"command": "./absent", "installHint": "get it"}}), "(get it)"),
    ] {
        let message = complaint(&mut discover(&put(&cluster, "config", kubeconfig(&cluster, user).to_string())));
        assert!(message.contains(words) && !message.contains("hush"), "{message}");
    }
}

#[tokio::test]
async fn a_plugins_account_does_not_get_the_groups_that_the_kubeconfig_impersonates() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    kubectl(&cluster, "create clusterrolebinding staff --clusterrole=cluster-admin --group=staff");
    let mut document: Value = serde_saphyr::from_str(&stdout(&mut trimtab(&["inspect", "job", "--document"]))).unwrap();
    document["spec"]["serviceAccount"] = json!({"namespace": "default", "name": "powerless"});
    dir.put("job.json", document.to_string());
    let user = json!({"token": token_of(cluster.kubeconfig(HOST_USER).unwrap()), "as": "ann", "as-groups": ["staff"]});
    let file = put(&cluster, "config", kubeconfig(&cluster, user).to_string());
    let mut host = TestHost::spawn(&file, &[&dir.flag(), "--controllers=replicaset"]);
    host.wait_for_line(&["default/powerless may not list"]).await;

    // The host's own requests are still made as the kubeconfig says.
    cluster.create(REPLICA_SET, workloads::replica_set("web", 1)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 1).await;
    let audit = std::fs::read_to_string(cluster.audit_log()).unwrap();
    let events = audit.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut creates = events.filter(|event| event["verb"] == "create" && event["objectRef"]["resource"] == "pods");
    assert_eq!(creates.next().unwrap()["impersonatedUser"]["username"], "ann");
}
