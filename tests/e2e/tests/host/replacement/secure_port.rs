//! The HTTPS port, as the kubelet and Prometheus use it.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use trimtab_harness::kinds::*;
use trimtab_harness::pki::{Pki, openssl};
use trimtab_harness::{Manager, RESTRICTED_USER, eventually};
use trimtab_local::Port;

use super::{issue, start, start_cluster, wait_for_line};

const KEY: &[&str] = &["genpkey", "-algorithm", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"];

/// All that openssl prints of one request.
fn ask(port: &Port, path: &str, headers: &str, options: &[&str]) -> String {
    let mut client = openssl(&["s_client", "-ign_eof", "-connect", &port.address().to_string()]);
    let mut client =
        client.args(options).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{headers}\r\n");
    let _ = client.stdin.take().unwrap().write_all(request.as_bytes());
    String::from_utf8_lossy(&client.wait_with_output().unwrap().stdout).into_owned()
}

fn code(answer: &str) -> &str {
    answer.split_once("HTTP/1.1 ").map_or("none", |(_, rest)| &rest[..3])
}

#[tokio::test(flavor = "multi_thread")]
async fn health_is_open_and_metrics_are_for_those_whom_the_api_server_allows() {
    let (cluster, port, proxies) = (start_cluster().await, Port::reserve().unwrap(), Pki::new(KEY));
    let flags =
        [&*format!("--secure-port={}", port.address().port()), &proxies.flag("requestheader-client-ca-file", "ca.crt")];
    let mut manager = start(&cluster, Manager::Trimtab, &flags);
    wait_for_line(&manager, &["replicaset", "loaded"]).await;
    assert_eq!(code(&ask(&port, "/healthz", "", &[])), "200");
    assert_eq!(code(&ask(&port, "/metrics", "", &[])), "403");
    assert_eq!(code(&ask(&port, "/metrics", "Authorization: Bearer made-up\r\n", &[])), "401");

    let config: Value =
        serde_json::from_slice(&std::fs::read(cluster.kubeconfig(RESTRICTED_USER).unwrap()).unwrap()).unwrap();
    let token = config["users"][0]["user"]["token"].as_str().unwrap();
    let bearer = format!("Authorization: Bearer {token}\r\n");
    assert_eq!(code(&ask(&port, "/metrics", &bearer, &[])), "403");
    let subjects = json!([{"kind": "User", "name": RESTRICTED_USER}, {"kind": "Group", "name": "scrapers"}]);
    let role = json!({"kind": "ClusterRole", "name": "system:monitoring"});
    cluster
        .create(CLUSTER_ROLE_BINDING, json!({"metadata": {"name": "scrapers"}, "roleRef": role, "subjects": subjects}))
        .await;
    let metrics = eventually("the token is enough", async || {
        let answer = ask(&port, "/metrics", &bearer, &[]);
        anyhow::ensure!(code(&answer) == "200", "{answer}");
        Ok(answer)
    })
    .await;
    for name in [
        "leader_election_master_status{name=\"kube-controller-manager\"} 1",
        "process_cpu_seconds_total",
        "process_resident_memory_bytes",
        "rest_client_request_duration_seconds_bucket",
        "rest_client_requests_total",
        "workqueue_adds_total",
        "workqueue_depth",
        "workqueue_queue_duration_seconds_bucket",
    ] {
        assert!(metrics.contains(&format!("\n{name}")), "{name} is missing");
    }

    // Only a proxy may name its user, and only a user's certificate names one itself.
    let (stranger, named) = (Pki::new(KEY), "X-Remote-User: prometheus\r\nX-Remote-Group: scrapers\r\n");
    for (authority, subject, path, headers, expected) in [
        (cluster.dir(), "/CN=prometheus/O=scrapers", "/metrics", "", "200"),
        (cluster.dir(), "/CN=somebody", "/metrics", named, "403"),
        (cluster.dir(), "/CN=root/O=system:masters", "/debug/v1/plugins", "", "404"),
        (&proxies.file(""), "/CN=proxy", "/metrics", named, "200"),
        (&proxies.file(""), "/CN=root/O=system:masters", "/metrics", "", "403"),
        (&stranger.file(""), "/CN=root/O=system:masters", "/metrics", "", "none"),
    ] {
        let [certificate, key] = issue(&cluster, authority, "client", subject).map(|file| file.display().to_string());
        assert_eq!(code(&ask(&port, path, headers, &["-cert", &certificate, "-key", &key])), expected, "{subject}");
    }
    manager.0.check().unwrap();
    assert!(!manager.0.log().contains(token));

    let mut cluster = cluster;
    cluster.stop_api_server();
    assert_eq!([code(&ask(&port, "/healthz", "", &[])), code(&ask(&port, "/metrics", &bearer, &[]))], ["200", "503"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renewed_serving_certificate_is_picked_up() {
    let (cluster, port) = (start_cluster().await, Port::reserve().unwrap());
    let [certificate, key] = issue(&cluster, cluster.dir(), "serving", "/CN=first");
    let flags = [
        &*format!("--secure-port={}", port.address().port()),
        &format!("--tls-cert-file={}", certificate.display()),
        &format!("--tls-private-key-file={}", key.display()),
        "--tls-min-version=VersionTLS13",
    ];
    let manager = start(&cluster, Manager::Trimtab, &flags);
    wait_for_line(&manager, &["serving securely"]).await;
    assert!(ask(&port, "/healthz", "", &[]).contains("subject=CN=first"));
    assert_eq!(code(&ask(&port, "/healthz", "", &["-tls1_2"])), "none");
    issue(&cluster, cluster.dir(), "serving", "/CN=second");
    eventually("the new certificate is served", async || {
        anyhow::ensure!(ask(&port, "/healthz", "", &[]).contains("subject=CN=second"), "it is not");
        Ok(())
    })
    .await;
}
