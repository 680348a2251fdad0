//! Where a plugin's requests can go, and what slow or lossy servers do to it.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use trimtab_harness::kinds::SERVICE;
use trimtab_harness::plugins::{WIDGET, stdout, trimtab};
use trimtab_harness::server::{Answer, Server, free_port};
use trimtab_harness::workloads::with;
use trimtab_harness::{Options, TestCluster};

use super::support::{Caller, calling, get};

fn paths(server: &Server) -> Vec<String> {
    server.seen().iter().map(|request| format!("{} {}", request.method(), request.uri())).collect()
}

#[tokio::test]
async fn a_hostile_guest_reaches_nothing_outside_its_grant() {
    let other = Server::start(|_: &_| Answer::ok("private")).await;
    let elsewhere = other.url("/api/");
    let granted =
        Server::start(move |_: &_| Answer::Whole(302, vec![("location", elsewhere.clone())], "".into())).await;
    let by_name = |server: &Server| format!("http://localhost:{}/named", server.address.port());
    let rules = [
        json!({"url": granted.url("/api")}),
        json!({"url": by_name(&other)}),
        json!({"url": by_name(&granted), "addresses": ["127.0.0.0/8"]}),
    ];
    let mut caller = Caller::start(TestCluster::start().await, calling(&rules), &[]).await;

    let with_header = |name: &str, value: String| with(get(granted.url("/api")), json!({"headers": {name: value}}));
    for (request, words) in [
        (get(other.url("/api")), "does not ask for"),
        (get(granted.url("/apis")), "does not ask for"),
        (with(get(granted.url("/api")), json!({"method": "DELETE"})), "does not ask for"),
        (get(granted.url("/api/../admin")), "decodes to"),
        (get(granted.url("/api/%2e%2e/admin")), "decodes to"),
        (get(granted.url("/api/..%252fadmin")), "decodes to"),
        (get(format!("http://{}@{}/api", granted.address, other.address)), "plain host"),
        (with_header("Host", other.address.to_string()), "only the host may set"),
        (with_header("X-Original-URL", "/admin".into()), "only the host may set"),
        (with_header("Accept", "a\r\n\r\nGET /admin HTTP/1.1".into()), "is not valid"),
    ] {
        let name = caller.widget(json!({"request": request})).await;
        caller.host.wait_for_line(&[&format!("key=default/{name}"), words]).await;
    }
    caller.assert_fails(get(by_name(&other)), "localhost resolves to").await;
    for url in [granted.url("/api/moved"), by_name(&granted)] {
        assert_eq!(caller.send(get(url)).await["answer"]["status"], 302);
    }
    assert_eq!((paths(&granted), paths(&other)), (vec!["GET /api/moved".to_owned(), "GET /named".to_owned()], vec![]));
}

#[tokio::test]
async fn a_service_is_reached_at_its_cluster_ip_unless_it_is_the_api_server() {
    let api_server_flags = vec!["--service-cluster-ip-range=127.96.0.0/16".into()];
    let (cluster, port) =
        (TestCluster::start_with(Options { api_server_flags, ..Options::default() }).await, free_port());
    let port = port.address().port();
    let service =
        cluster.create(SERVICE, json!({"metadata": {"name": "db"}, "spec": {"ports": [{"port": port}]}})).await;
    let address = format!("{}:{port}", service["spec"]["clusterIP"].as_str().unwrap());
    let _server = Server::start_at(address.parse().unwrap(), |_: &_| Answer::ok("up")).await;
    let url = |name: &str| format!("http://{name}.default.svc:{port}/");
    let caller = Caller::start(cluster, calling(&[json!({"url": url("*")})]), &[]).await;
    assert_eq!(caller.send(get(url("db"))).await["answer"]["body"], "up");
    caller.assert_fails(get(url("kubernetes")), "it is the API server").await;
    caller.assert_fails(get(url("absent")), "not found").await;
}

#[tokio::test]
async fn a_server_that_never_answers_or_never_ends_delays_no_other_key() {
    let server = Server::start(|request: &http::Request<String>| match request.uri().path().rsplit('/').next() {
        Some("never") => Answer::Never,
        Some("endless") => Answer::Endless,
        _ => Answer::ok("quick"),
    })
    .await;
    let rules = [
        json!({"url": server.url("/patient"), "timeoutMs": 300_000, "maxResponseKiB": 16_384}),
        json!({"url": server.url("/brief"), "timeoutMs": 300}),
        json!({"url": server.url("/small"), "timeoutMs": 300_000, "maxResponseKiB": 2}),
    ];
    let spec = with(calling(&rules), json!({"limits": {"workers": 1}}));
    let caller = Caller::start(TestCluster::start().await, spec, &[]).await;
    // More than the plugin may have in flight to the API server.
    let mut waiting = Vec::new();
    for path in ["/patient/never", "/patient/endless"].repeat(20) {
        waiting.push(caller.widget(json!({"request": get(server.url(path))})).await);
    }
    server.wait_for(waiting.len()).await;

    assert_eq!(caller.send(get(server.url("/patient/quick"))).await["answer"]["body"], "quick");
    caller.assert_fails(get(server.url("/brief/never")), "timeoutMs").await;
    caller.assert_fails(get(server.url("/brief/endless")), "timeoutMs").await;
    caller.assert_fails(get(server.url("/small/endless")), "maxResponseKiB").await;
    assert_eq!(caller.cluster.list(WIDGET, "").await.iter().filter(|it| it["status"].is_null()).count(), waiting.len());
    let host = format!("--host={}", caller.host.address());
    let explained = stdout(&mut trimtab(&["explain", &format!("widget/{}", waiting[0]), &host]));
    assert!(explained.contains("awaiting answer"), "{explained}");
}

#[tokio::test]
async fn a_retry_keeps_its_idempotency_key_and_another_object_has_its_own() {
    let is_first = AtomicBool::new(true);
    let server =
        Server::start(move |_: &_| if is_first.swap(false, Ordering::SeqCst) { Answer::Cut } else { Answer::ok("") })
            .await;
    let caller = Caller::start(TestCluster::start().await, calling(&[json!({"url": server.url("/")})]), &[]).await;
    let spec = json!({"insists": true, "request": {"method": "POST", "url": server.url("/zones"), "body": "é"}});
    for _ in 0..2 {
        assert_eq!(caller.outcome(&caller.widget(spec.clone()).await).await["answer"]["status"], 200);
    }
    let seen = server.seen();
    let keys = Vec::from_iter(seen.iter().map(|request| &request.headers()["idempotency-key"]));
    assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2] && seen[1].body() == "é", "{seen:?}");
}

#[tokio::test]
async fn shadow_mode_sends_only_reads() {
    let server = Server::start(|_: &_| Answer::ok("")).await;
    let spec = with(calling(&[json!({"url": server.url("/")})]), json!({"mode": "shadow"}));
    let mut caller = Caller::start(TestCluster::start().await, spec, &[]).await;
    caller.widget(json!({"request": {"method": "POST", "url": server.url("/write")}})).await;
    caller.host.wait_for_line(&["would", "POST", "/write"]).await;
    caller.widget(json!({"request": get(server.url("/read"))})).await;
    caller.host.wait_for_line(&["would", "status"]).await;
    assert!(paths(&server).iter().all(|path| path == "GET /read") && !server.seen().is_empty());
}
