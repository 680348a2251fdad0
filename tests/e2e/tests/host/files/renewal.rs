//! Credentials and certificates are replaced under running hosts, each of which has a namespace to itself.

use anyhow::ensure;
use jiff::{SignedDuration, Timestamp};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use trimtab_harness::kinds::{NAMESPACE, REPLICA_SET};
use trimtab_harness::{Collection, HOST_USER, Options, TestCluster, TestHost, eventually, workloads};

use super::{credential, exec, kubeconfig, kubectl, put, token_of};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key, for a user or a server of this name.
fn issue(authority: &Authority, name: &str) -> [String; 2] {
    let (mut params, key) = (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, name);
    [params.signed_by(&key, authority).unwrap().pem(), key.serialize_pem()]
}

async fn start(cluster: &TestCluster, name: &'static str, kubeconfig: &Value) -> (&'static str, TestHost) {
    cluster.create(NAMESPACE, json!({"metadata": {"name": name}})).await;
    let file = put(cluster, &format!("{name}.config"), kubeconfig.to_string());
    let mut host = TestHost::spawn(&file, &["--controllers=replicaset", "--namespace", name]);
    host.ready().await;
    (name, host)
}

async fn assert_all_work(cluster: &TestCluster, hosts: &[(&str, TestHost)], set: &str) {
    let sets = |namespace| Collection::new(cluster.client(), REPLICA_SET, Some(namespace));
    for (namespace, _) in hosts {
        sets(namespace).create(workloads::replica_set(set, 1)).await.unwrap();
    }
    eventually("every host has acted", async || {
        let mut idle: Vec<&&str> = Vec::new();
        for (namespace, _) in hosts {
            let set = sets(namespace).get(set).await?.unwrap();
            idle.extend(Some(namespace).filter(|_| set["status"]["replicas"] != 1));
        }
        ensure!(idle.is_empty(), "{idle:?} have not");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn renewed_credentials_are_picked_up_without_a_restart() {
    let (users, files) = (authority("users"), tempfile::tempdir().unwrap());
    let path = |name: &str| files.path().join(name).display().to_string();
    let write = |name: &str, content: &str| std::fs::write(path(name), content).unwrap();
    let write_pair = |name: &str, [certificate, key]: [String; 2]| {
        write(&format!("{name}.crt"), &certificate);
        write(&format!("{name}.key"), &key);
    };
    let serve_under = |authority: Authority| {
        write_pair("server", issue(&authority, "api.test"));
        write("servers.crt", &authority.pem());
    };
    write("users.crt", &users.pem());
    serve_under(authority("first"));
    let api_server_flags = vec![
        format!("--client-ca-file={}", path("users.crt")),
        format!("--tls-sni-cert-key={},{}:api.test", path("server.crt"), path("server.key")),
    ];
    let mut cluster = TestCluster::start_with(Options { api_server_flags, ..Options::default() }).await;
    kubectl(&cluster, "create serviceaccount old");
    kubectl(
        &cluster,
        "create clusterrolebinding old --clusterrole=cluster-admin --user=old --serviceaccount=default:old",
    );
    kubectl(&cluster, "create clusterrolebinding new --clusterrole=cluster-admin --user=new");
    let old = kubectl(&cluster, "create token old").trim().to_owned();
    let new = token_of(cluster.kubeconfig(HOST_USER).unwrap());

    let with_user = |user| kubeconfig(&cluster, user);
    let plugin = |name: &str| with_user(exec(&format!("cat {}", path(name))));
    let issue_all = |user: &str, token: &str, life: i64| {
        let [certificate, key] = issue(&users, user);
        let end = Timestamp::now() + SignedDuration::from_secs(life);
        let status = json!({"clientCertificateData": certificate, "clientKeyData": key, "expirationTimestamp": end});
        write("expiring.json", &credential(status));
        write("token.json", &credential(json!({"token": token})));
        write("token", token);
        write_pair("user", [certificate, key]);
    };
    issue_all("old", &old, 5);
    let mut by_name = with_user(json!({"token": new}));
    by_name["clusters"][0]["cluster"] =
        json!({"server": cluster.url(), "tls-server-name": "api.test", "certificate-authority": path("servers.crt")});
    let certificate = json!({"client-certificate": path("user.crt"), "client-key": path("user.key")});
    let mut hosts = [
        start(&cluster, "replaced", &with_user(json!({"token": old}))).await,
        start(&cluster, "token-file", &with_user(json!({"token": old, "tokenFile": path("token")}))).await,
        start(&cluster, "certificate", &with_user(certificate)).await,
        start(&cluster, "exec-refused", &plugin("token.json")).await,
        start(&cluster, "exec-expired", &plugin("expiring.json")).await,
        start(&cluster, "authority", &by_name).await,
    ];
    assert_all_work(&cluster, &hosts, "before").await;

    // A kubeconfig that is of no use, or is for another cluster, does not keep a plugin from being run again.
    put(&cluster, "exec-refused.config", "users: [");
    let mut elsewhere = plugin("expiring.json");
    elsewhere["clusters"][0]["cluster"]["server"] = cluster.etcd_url().into();
    put(&cluster, "exec-expired.config", elsewhere.to_string());
    // Nor is another current-context followed.
    let mut replaced = with_user(json!({"token": new}));
    replaced["current-context"] = "other".into();
    put(&cluster, "replaced.config", replaced.to_string());
    issue_all("new", &new, 3600);
    kubectl(&cluster, "delete serviceaccount/old clusterrolebinding/old");
    serve_under(authority("second"));
    // This ends the connections, and what the API server remembers of tokens.
    cluster.start_api_server().await.unwrap();

    assert_all_work(&cluster, &hosts, "after").await;
    hosts[3].1.wait_for_line(&["previous credentials stay in use", "exec-refused.config"]).await;
    hosts[4].1.wait_for_line(&["names another server"]).await;
    for (_, host) in &hosts {
        assert!(![&old, &new, "PRIVATE KEY"].iter().any(|secret| host.process.log().contains(secret)));
    }
}
