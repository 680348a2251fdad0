//! Plugins in a real registry on loopback.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::ensure;
use base64::Engine;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use trimtab_harness::eventually;
use trimtab_harness::kinds::SECRET;
use trimtab_harness::plugins::{self, PLUGIN, PluginDir, complaint, stdout, trimtab};
use trimtab_harness::registry::{start_registry, tool};
use trimtab_harness::workloads::with;

use super::support::*;

/// Puts TLS and a password in front of the registry. Returns its address and its certificate.
async fn guard(registry: SocketAddr, login: &str) -> (SocketAddr, String) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "it takes the one provider that is compiled in")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
    let (tls, listener) =
        (TlsAcceptor::from(Arc::new(config.unwrap())), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (address, expected) = (listener.local_addr().unwrap(), base64::engine::general_purpose::STANDARD.encode(login));
    let serve = move |stream| {
        let (tls, expected) = (tls.clone(), expected.clone());
        async move {
            let (mut client, mut head) = (BufReader::new(tls.accept(stream).await?), String::new());
            while client.read_line(&mut head).await? > 2 {}
            if head.contains(&expected) {
                let mut upstream = TcpStream::connect(registry).await?;
                upstream.write_all(head.replacen("\r\n", "\r\nConnection: close\r\n", 1).as_bytes()).await?;
                tokio::io::copy(&mut upstream, &mut client).await?;
            } else {
                let challenge = "WWW-Authenticate: Basic realm=\"test\"\r\nContent-Length: 0\r\nConnection: close";
                client.write_all(format!("HTTP/1.1 401 Unauthorized\r\n{challenge}\r\n\r\n").as_bytes()).await?;
            }
            client.shutdown().await
        }
    };
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    (address, identity.cert.pem())
}

#[tokio::test]
async fn push_and_pull_work_with_oras_and_crane() {
    let (_registry, port) = start_registry().await;
    let (dir, at) = (PluginDir::default(), |name: &str| format!("{}/plugins/{name}", port.address()));
    dir.put("probe.wasm", &*PROBE);
    let run = |command: &mut Command| stdout(command.current_dir(dir.path()));

    let refusal = complaint(trimtab(&["push", "probe.wasm", &at("probe:1")]).current_dir(dir.path()));
    assert!(refusal.contains("pass --plain-http"), "{refusal}");
    let pinned = run(&mut trimtab(&["push", "probe.wasm", &at("probe:1"), "--plain-http"]));
    assert_eq!(pinned, format!("{}@{}", at("probe"), run(&mut tool("crane", &["digest", &at("probe:1")]))));
    let manifest: Value = serde_json::from_str(&run(&mut tool("crane", &["manifest", &at("probe:1")]))).unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    run(&mut tool("oras", &["pull", "--plain-http", &at("probe:1"), "-o", "by-oras"]));
    assert!(fs::read(dir.path().join("by-oras/probe.wasm")).unwrap() == *PROBE);

    run(&mut tool("crane", &["copy", &at("probe:1"), &at("copied:1")]));
    for (name, layer) in [
        ("new:1", "application/wasm"),
        ("old:1", "application/vnd.wasm.content.layer.v1+wasm"),
        ("text:1", "text/plain"),
    ] {
        run(&mut tool("oras", &["push", "--plain-http", &at(name), &format!("probe.wasm:{layer}")]));
    }
    for name in ["copied", "new", "old"] {
        run(&mut trimtab(&["pull", &at(&format!("{name}:1")), "--plain-http"]));
        assert!(fs::read(dir.path().join(format!("{name}.wasm"))).unwrap() == *PROBE, "{name}");
    }
    assert!(complaint(&mut trimtab(&["pull", &at("text:1"), "--plain-http"])).contains("text/plain"));
}

#[tokio::test]
async fn a_plugin_comes_from_a_private_registry_and_outlasts_its_failures() {
    let (registry, port) = start_registry().await;
    let (guarded, certificate) = guard(port.address(), "robot:hunter2").await;
    let dir = PluginDir::default();
    dir.put("probe.wasm", &*PROBE);
    let push = ["push", "probe.wasm", &format!("{}/probe:1", port.address()), "--plain-http"];
    let pinned = stdout(trimtab(&push).current_dir(dir.path()));
    let digest = pinned.trim().split_once('@').unwrap().1;

    let cluster = cluster_with_widgets().await;
    cluster.install_plugin_crd().await;
    let host = cluster.host(&[]).await;
    let spec = with(
        probe_spec(json!({"stamp": "one"})),
        json!({"source": {"oci": {"reference": format!("{guarded}/probe:1")}}}),
    );
    cluster.create(PLUGIN, plugins::document("probe", spec)).await;
    let change = async |oci: Value, stamp: &str| {
        cluster.patch(PLUGIN, "probe", json!({"spec": {"source": {"oci": oci}, "config": {"stamp": stamp}}})).await;
    };
    wait_for_state(&cluster, "probe", "LoadFailed", "certificate").await;
    change(json!({"caBundle": certificate}), "one").await;
    wait_for_state(&cluster, "probe", "LoadFailed", "Not authorized").await;
    let logins = json!({"auths": {format!("https://{guarded}"): {"username": "robot", "password": "hunter2"}}});
    cluster
        .create(SECRET, json!({"metadata": {"name": "login"}, "stringData": {".dockerconfigjson": logins.to_string()}}))
        .await;
    change(json!({"pullSecret": {"namespace": "default", "name": "login"}}), "one").await;
    assert_running(&cluster, "one").await;
    cluster
        .wait_for(PLUGIN, "probe", "/status/lastGood/source/oci/reference", format!("{guarded}/probe@{digest}"))
        .await;

    change(json!({"reference": format!("{guarded}/probe@sha256:{}", "0".repeat(64))}), "two").await;
    wait_for_state(&cluster, "probe", "LoadFailed", "sha256:0000").await;
    assert_running(&cluster, "one").await;
    change(json!({"reference": format!("{guarded}/probe@{digest}")}), "two").await;
    assert_running(&cluster, "two").await;

    drop(registry);
    change(json!({"reference": format!("{}/probe:2", port.address()), "plainHttp": true}), "three").await;
    wait_for_state(&cluster, "probe", "LoadFailed", "Connection refused").await;
    assert_running(&cluster, "two").await;
    assert!(!host.process.log().contains("hunter2"));
}

/// Forwards to the registry, and notes the method of each request for a manifest.
async fn count_manifests(registry: SocketAddr) -> (SocketAddr, Arc<Mutex<Vec<String>>>) {
    let (listener, methods) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Vec<_>>>::default());
    let (address, noted) = (listener.local_addr().unwrap(), methods.clone());
    let serve = move |stream| {
        let noted = noted.clone();
        async move {
            let (mut client, mut head) = (BufReader::new(stream), String::new());
            while client.read_line(&mut head).await? > 2 {}
            noted
                .lock()
                .unwrap()
                .extend(head.split(' ').next().filter(|_| head.contains("/manifests/")).map(Into::into));
            let mut upstream = TcpStream::connect(registry).await?;
            upstream.write_all(head.replacen("\r\n", "\r\nConnection: close\r\n", 1).as_bytes()).await?;
            tokio::io::copy(&mut upstream, &mut client).await
        }
    };
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    (address, methods)
}

#[tokio::test]
async fn a_tag_is_polled_by_head_a_digest_not_at_all_and_neither_needs_its_registry_to_stay_active() {
    let (registry, port) = start_registry().await;
    let (counted, methods) = count_manifests(port.address()).await;
    let dir = PluginDir::default();
    let push = |component: &[u8]| {
        dir.put("probe.wasm", component);
        let push = ["push", "probe.wasm", &format!("{}/probe:1", port.address()), "--plain-http"];
        stdout(trimtab(&push).current_dir(dir.path())).trim().split_once('@').unwrap().1.to_owned()
    };
    push(&PROBE);
    let cluster = cluster_with_widgets().await;
    cluster.install_plugin_crd().await;
    let mut host = cluster.host(&[]).await;
    // A missing candidate is asked for again and again, and so is all else, far sooner than in a minute.
    let source = json!({"oci": {"reference": format!("{counted}/probe:1"), "plainHttp": true}});
    let spec = with(probe_spec(json!({"stamp": "one"})), json!({"source": source, "candidate": in_config_map("none")}));
    cluster.create(PLUGIN, plugins::document("probe", spec)).await;
    let first = wait_for_state(&cluster, "probe", "Active", "").await["digest"].clone();
    let wait_for_rounds = async || {
        let before = cluster.count("get", "configmaps");
        eventually("it has been loaded twice more", async || {
            ensure!(cluster.count("get", "configmaps") >= before + 2, "it has not");
            Ok(())
        })
        .await;
    };
    wait_for_rounds().await;
    let asked = methods.lock().unwrap().clone();
    assert!(asked.iter().rev().take(2).eq(["HEAD"; 2]), "{asked:?}");
    let pinned = format!("{counted}/probe@{}", push(&plugins::rebuilt(&PROBE, 1)));
    eventually("the tag's new component runs", async || {
        ensure!(wait_for_state(&cluster, "probe", "Active", "").await["digest"] != first, "it does not");
        Ok(())
    })
    .await;

    let change = async |spec: Value| drop(cluster.patch(PLUGIN, "probe", json!({"spec": spec})).await);
    change(json!({"config": {"stamp": "two"}})).await;
    assert_running(&cluster, "two").await;
    drop(registry);
    host.wait_for_line(&["cannot tell whether the tag has moved"]).await;
    // A change of the other source must not have this one pulled again.
    stdout(&mut cluster.kubectl(&["create", "configmap", "none"]));
    stdout(&mut cluster.kubectl(&["delete", "configmap", "none"]));
    wait_for_rounds().await;
    assert_eq!(host.lines_with(&["cannot load"]), [""; 0]);

    change(json!({"source": {"oci": {"reference": pinned}}, "config": {"stamp": "three"}})).await;
    cluster.wait_for(PLUGIN, "probe", "/status/lastGood/config/stamp", "three").await;
    methods.lock().unwrap().clear();
    drop(host);
    let host = cluster.host(&[]).await;
    assert_running(&cluster, "three").await;
    wait_for_rounds().await;
    wait_for_state(&cluster, "probe", "Active", "").await;
    assert_eq!((methods.lock().unwrap().len(), host.lines_with(&["cannot load"]).len()), (0, 0));
}
