//! The certificates and tokens that the host issues, as openssl and the API server judge them, and its keys.

use std::fs;
use std::process::Command;

use anyhow::Context;
use kube::api::Patch;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CERTIFICATE_SIGNING_REQUEST as CSR, CONFIG_MAP, SECRET};
use trimtab_harness::pki::{self, NODE_SUBJECT, P256, P384, Pki, RSA, decoded, openssl};
use trimtab_harness::plugins::{complaint, stdout, trimtab};
use trimtab_harness::{Options, RESTRICTED_USER, TestCluster, TestHost, eventually};

const CONTROLLERS: &str =
    "--controllers=csrapproving,csrsigning,serviceaccount,serviceaccount-token,root-ca-cert-publisher";
const KUBELET: &str = "kube-apiserver-client-kubelet";
const CLIENT: [&str; 2] = ["digital signature", "client auth"];
const FILES: [&str; 3] = ["ca.crt", "ca.key", "sa.key"];

async fn host(cluster: &TestCluster, pki: &Pki, further: &[&str]) -> TestHost {
    cluster.host(&[&pki.flags().each_ref().map(String::as_str)[..], &[CONTROLLERS], further].concat()).await
}

async fn approve(cluster: &TestCluster, request: Value) {
    let name = trimtab_harness::name_of(&request).to_owned();
    cluster.create(CSR, request).await;
    cluster.objects(CSR).patch_subresource(&name, "approval", &Patch::Merge(pki::approval())).await.unwrap();
}

/// Waits for a field of bytes, and returns its text.
async fn filled(cluster: &TestCluster, kind: trimtab_harness::Kind, name: &str, pointer: &str) -> String {
    let field = async || cluster.get(kind, name).await.unwrap().pointer(pointer).map(decoded).context("it is empty");
    eventually(&format!("{name} has {pointer}"), field).await
}

/// The name and the groups that the API server gives to whoever shows these credentials.
fn whoami(cluster: &TestCluster, credentials: &[String]) -> (String, String) {
    let answer = stdout(cluster.kubectl(&["auth", "whoami", "--output=json"]).args(credentials));
    let user = &serde_json::from_str::<Value>(&answer).unwrap()["status"]["userInfo"];
    (user["username"].as_str().unwrap().to_owned(), user["groups"].to_string())
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_issued_with_each_type_of_key_is_accepted_and_changed_files_take_effect() {
    let (generations, current) = ([RSA, P256, P384].map(Pki::new), Pki::new(P256));
    let bundle: String = generations.iter().map(|pki| fs::read_to_string(pki.file("ca.crt")).unwrap()).collect();
    fs::write(current.file("bundle.crt"), bundle).unwrap();
    let mut api_server_flags = vec![current.flag("client-ca-file", "bundle.crt")];
    for pki in &generations {
        stdout(openssl(&["pkey", "-pubout", "-in"]).arg(pki.file("sa.key")).arg("-out").arg(pki.file("sa.pub")));
        api_server_flags.push(pki.flag("service-account-key-file", "sa.pub"));
    }
    let cluster = TestCluster::start_exactly(Options { api_server_flags, ..Options::default() }).await;
    let host = host(&cluster, &current, &[]).await;

    for (number, pki) in generations.iter().enumerate() {
        FILES.iter().for_each(|name| _ = fs::copy(pki.file(name), current.file(name)).unwrap());
        let authority = fs::read_to_string(pki.file("ca.crt")).unwrap();
        cluster.wait_for(CONFIG_MAP, "kube-root-ca.crt", "/data/ca.crt", authority).await;

        let hosts = ["subjectAltName=DNS:worker,IP:192.0.2.1"];
        for (signer, subject, names, usage, identity) in [
            (KUBELET, NODE_SUBJECT, &[][..], "client auth", Some(("system:node:worker", r#"["system:nodes","#))),
            ("kube-apiserver-client", "/O=dev/O=ops/CN=robot", &[], "client auth", Some(("robot", r#"["dev","ops","#))),
            ("kubelet-serving", NODE_SUBJECT, &hosts, "server auth", None),
        ] {
            let (name, request) = (format!("{signer}-{number}"), pki::request(subject, names, &pki.file("leaf.key")));
            let request = pki::signing_request(&name, signer, &request, &[CLIENT[0], usage]);
            if signer == KUBELET {
                _ = cluster.create(CSR, request).await
            } else {
                approve(&cluster, request).await
            }
            fs::write(pki.file("leaf.crt"), filled(&cluster, CSR, &name, "/status/certificate").await).unwrap();

            let purpose: &[_] = match identity {
                Some(_) => &["sslclient"],
                None => &["sslserver", "-verify_hostname", "worker", "-verify_ip", "192.0.2.1"],
            };
            stdout(
                openssl(&["verify", "-purpose"])
                    .args(purpose)
                    .arg("-CAfile")
                    .args([pki.file("ca.crt"), pki.file("leaf.crt")]),
            );
            if let Some((user, groups)) = identity {
                let found =
                    whoami(&cluster, &[pki.flag("client-certificate", "leaf.crt"), pki.flag("client-key", "leaf.key")]);
                assert!(found.0 == user && found.1.starts_with(groups), "{found:?}");
            }
        }

        let name = format!("token-{number}");
        cluster.create(SECRET, pki::token_secret(&name, "default")).await;
        let token = filled(&cluster, SECRET, &name, "/data/token").await;
        assert_eq!(whoami(&cluster, &[format!("--token={token}")]).0, "system:serviceaccount:default:default");
        assert_eq!(host.lines_with(&[&token]), [""; 0]);
    }
    assert!(host.lines_with(&["signed a certificate", "CN=robot", "cluster-signing"]).len() >= 3);
    assert!(host.lines_with(&["signed a token", "system:serviceaccount:default:default"]).len() >= 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_key_signs_nothing_until_it_is_mended_and_no_key_leaves_its_file() {
    let (cluster, pki, cache) = (TestCluster::start().await, Pki::new(P256), tempfile::tempdir().unwrap());
    let precompiled = format!("--precompiled-dir={}", trimtab_harness::compile_cache().display());
    let mut host =
        host(&cluster, &pki, &[&format!("--cache-dir={}", cache.path().display()), &precompiled, "-v=9"]).await;
    fs::copy(pki.file("sa.key"), pki.file("ca.key")).unwrap();
    let request = pki::request("/CN=a", &[], &pki.file("leaf.key"));
    approve(&cluster, pki::signing_request("waits", "kube-apiserver-client", &request, &CLIENT)).await;
    host.wait_for_line(&["cannot use the signing key cluster-signing", "is not that of the key"]).await;

    // No certificate outlasts its authority.
    pki.renew(P256, 2);
    fs::write(pki.file("leaf.crt"), filled(&cluster, CSR, "waits", "/status/certificate").await).unwrap();
    let end = |name| stdout(openssl(&["x509", "-noout", "-enddate", "-in"]).arg(pki.file(name)));
    assert_eq!(end("leaf.crt"), end("ca.crt"));

    cluster.create(SECRET, pki::token_secret("token", "default")).await;
    filled(&cluster, SECRET, "token", "/data/token").await;
    let address = host.address().to_string();
    let recording = cache.path().join("recording.yaml");
    let explain = ["explain", "Secret/token", "-n", "default", "--host", &address, "--record"];
    stdout(trimtab(&explain).arg(&recording));
    let shown = stdout(&mut trimtab(&["status", "--host", &address, "-o", "json"])) + &host.process.log();
    for key in ["ca.key", "sa.key"].map(|name| fs::read_to_string(pki.file(name)).unwrap()) {
        let secret = key.lines().skip_while(|line| !line.contains("BEGIN EC PRIVATE KEY")).nth(1).unwrap();
        assert!(!shown.contains(secret));
        let found = Command::new("grep").args(["-rlF", "-e", secret]).arg(cache.path()).output().unwrap();
        assert_eq!(found.status.code(), Some(1), "{found:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kubelets_request_is_approved_once_its_sender_may_have_it() {
    let (cluster, pki) = (TestCluster::start().await, Pki::new(P256));
    let _host = host(&cluster, &pki, &[]).await;
    let bind = |role: &str| {
        let role = format!("--clusterrole=system:{role}");
        stdout(
            cluster
                .kubectl(&["create", "clusterrolebinding", &role[14..], &role])
                .arg(format!("--user={RESTRICTED_USER}")),
        );
    };
    bind("node-bootstrapper");
    let pem = pki::request(NODE_SUBJECT, &[], &pki.file("leaf.key"));
    let mut request = pki::signing_request("joining", KUBELET, &pem, &CLIENT);
    (request["apiVersion"], request["kind"]) = (CSR.api_version.into(), CSR.name.into());
    fs::write(pki.file("request.json"), request.to_string()).unwrap();
    let create = ["create", "--as", RESTRICTED_USER, &pki.flag("filename", "request.json")];
    eventually("it may ask", async || {
        anyhow::ensure!(cluster.kubectl(&create).output()?.status.success());
        Ok(())
    })
    .await;

    // The right to renew its own certificate gives it no other's.
    bind("certificates.k8s.io:certificatesigningrequests:selfnodeclient");
    eventually("it is reviewed again", async || {
        anyhow::ensure!(cluster.count("create", "subjectaccessreviews") > 3);
        Ok(())
    })
    .await;
    assert_eq!(cluster.get(CSR, "joining").await.unwrap()["status"], json!({}));
    bind("certificates.k8s.io:certificatesigningrequests:nodeclient");
    filled(&cluster, CSR, "joining", "/status/certificate").await;

    // The signer relies on the API server for a request's own signature.
    let mut lines: Vec<_> = pem.lines().map(str::to_owned).collect();
    let last = lines.len() - 3;
    lines[last].replace_range(56..64, "AAAAAAAA");
    let forged = pki::signing_request("forged", KUBELET, &lines.join("\n"), &CLIENT);
    let refusal = cluster.objects(CSR).create(forged).await.unwrap_err().to_string();
    assert!(refusal.contains("verification failure"), "{refusal}");
}

#[test]
fn a_key_or_a_file_that_cannot_be_used_is_named_at_the_start() {
    let pki = Pki::new(P256);
    let kubeconfig = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}],
    });
    fs::write(pki.file("kubeconfig"), kubeconfig.to_string()).unwrap();
    fs::write(pki.file("p521.key"), stdout(&mut openssl(&["ecparam", "-genkey", "-name", "secp521r1"]))).unwrap();
    for (flag, words) in [
        (pki.flag("root-ca-file", "ca.key"), "it holds a private key"),
        (pki.flag("root-ca-file", "missing"), "No such file"),
        (pki.flag("service-account-private-key-file", "ca.crt"), "holds no private key"),
        (pki.flag("service-account-private-key-file", "p521.key"), "must hold an RSA key"),
        (pki.flag("cluster-signing-cert-file", "ca.crt"), "has no key"),
        ("--controllers=csrsigning".to_owned(), "needs --cluster-signing-key-file"),
    ] {
        let said = complaint(&mut trimtab(&["run", "--controllers=ttl", &pki.flag("kubeconfig", "kubeconfig"), &flag]));
        assert!(said.contains(words), "{flag}: {said}");
    }
}
