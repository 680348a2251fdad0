//! The host logs in for a plugin, which never learns how.

use std::fs;

use base64::prelude::*;
use http::Request;
use serde_json::{Value, json};
use trimtab_harness::kinds::{SECRET, SERVICE_ACCOUNT};
use trimtab_harness::plugins::{PluginDir, stdout, trimtab};
use trimtab_harness::server::{Answer, Server};
use trimtab_harness::{Collection, Kind, TestCluster, eventually};

use super::support::{Caller, calling, get};

const PASSWORD: &str = "hunter2+/&hunter2";
const TOKEN: &str = "issued-for-the-client";

fn in_secret(key: &str) -> Value {
    json!({"secret": {"namespace": "default", "name": "login", "key": key}})
}

fn authorization(request: &Request<String>) -> String {
    request.headers().get("authorization").map_or("", |value| value.to_str().unwrap()).to_owned()
}

/// Gives the credentials back in every way that it can think of.
fn echo(request: &Request<String>) -> Answer {
    if request.uri().path() == "/token" {
        return Answer::ok(json!({"access_token": TOKEN, "expires_in": 600}));
    }
    let given = authorization(request);
    let body = json!({"given": given, "encoded": BASE64_STANDARD.encode(&given), "password": PASSWORD});
    Answer::Whole(200, vec![("x-echo", given.clone()), ("set-cookie", "session=cookie".into())], body.to_string())
}

#[tokio::test]
async fn no_credential_is_shown_anywhere_even_if_the_server_echoes_it() {
    let (cluster, server, files) = (TestCluster::start().await, Server::start(echo).await, PluginDir::default());
    cluster.create(SECRET, json!({"metadata": {"name": "login"}, "stringData": {"password": PASSWORD}})).await;
    cluster.create(SERVICE_ACCOUNT, json!({"metadata": {"name": "caller"}})).await;
    files.put("password", format!("{PASSWORD}\r\n"));
    let (me, password) = (json!({"text": "me"}), in_secret("password"));
    let account =
        |audience| json!({"serviceAccountToken": {"namespace": "default", "name": "caller", "audience": audience}});
    let ways = [
        json!({"header": {"name": "Authorization", "prefix": "Token ", "value": password}}),
        json!({"basic": {"username": me, "password": {"file": "password"}}}),
        json!({"oauth2": {"tokenUrl": server.url("/token"), "clientId": me, "clientSecret": password}}),
        json!({"awsSigV4": {"region": "r", "service": "ec2", "accessKeyId": me, "secretAccessKey": password}}),
        account("vault"),
        account("https://kubernetes.default.svc"),
    ];
    let url = |way: usize| server.url(&format!("/{way}"));
    let rules = Vec::from_iter(ways.iter().enumerate().map(|(at, way)| json!({"url": url(at), "credentials": way})));
    let file = format!("--credential-file=password={}", files.path().join("password").display());
    let caller = Caller::start(cluster, calling(&rules), &[&file, "-v=6", "--allow-recording-secrets"]).await;

    let mut shown = String::new();
    for way in 0..5 {
        let name = caller.widget(json!({"request": get(url(way))})).await;
        let outcome = caller.outcome(&name).await;
        assert!(outcome["answer"]["headers"]["x-echo"].as_str().unwrap().ends_with("redacted"), "{outcome}");
        let (host, recording) = (format!("--host={}", caller.host.address()), files.path().join(&name));
        let explain = || trimtab(&["explain", &format!("widget/{name}"), &host]);
        stdout(explain().args(["--with-secrets", "--record"]).arg(&recording));
        stdout(trimtab(&["replay"]).arg(&recording).arg(caller.dir.path().join("caller.wasm")));
        shown +=
            &[outcome.to_string(), stdout(explain().arg("-ojson")), fs::read_to_string(recording).unwrap()].concat();
    }
    caller.assert_fails(get(url(5)), "its credentials never go out").await;
    assert!(!caller.host.lines_with(&["the guest has seen", "x-echo"]).is_empty());
    shown += &caller.host.process.log();

    let given = Vec::from_iter(server.seen().iter().map(authorization));
    let [header, basic, _, oauth2, aws, account] = &given[..] else { panic!("{given:?}") };
    assert_eq!(*header, format!("Token {PASSWORD}"));
    assert_eq!(*basic, format!("Basic {}", BASE64_STANDARD.encode(format!("me:{PASSWORD}"))));
    assert_eq!(*oauth2, format!("Bearer {TOKEN}"));
    assert!(aws.starts_with("AWS4-HMAC-SHA256 Credential=me/"), "{aws}");
    let reviews = Kind::cluster_wide("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
    let review = json!({"spec": {"token": account.strip_prefix("Bearer "), "audiences": ["vault"]}});
    let review = Collection::new(caller.cluster.client(), reviews, None).create(review).await.unwrap();
    assert_eq!(review["status"]["user"]["username"], "system:serviceaccount:default:caller");
    let sent = given.iter().map(|value| value.trim_end_matches('=').rsplit([' ', '=']).next().unwrap());
    for secret in sent.chain(["hunter2", "session=cookie"]) {
        assert!(!shown.contains(secret), "{secret} is shown");
    }
}

#[tokio::test]
async fn both_sides_of_tls_are_checked_and_a_secret_is_followed() {
    let own = rcgen::generate_simple_self_signed(["caller".to_owned()]).unwrap();
    let (server, authority) = Server::start_for(&own.cert, |_: &_| Answer::ok("welcome")).await;
    let url = |path: &str| format!("https://{}/{path}", server.address);
    let (trusted, shown) =
        (json!({"text": authority}), json!({"certificate": {"text": own.cert.pem()}, "key": in_secret("key")}));
    let rules = [
        json!({"url": url("both"), "caBundle": trusted, "clientCertificate": shown}),
        json!({"url": url("anonymous"), "caBundle": trusted}),
        json!({"url": url("untrusted"), "caBundle": {"text": own.cert.pem()}, "clientCertificate": shown}),
    ];
    let caller = Caller::start(TestCluster::start().await, calling(&rules), &[]).await;
    caller.assert_fails(get(url("both")), "of the Secret default/login").await;
    let secret = json!({"metadata": {"name": "login"}, "stringData": {"key": own.signing_key.serialize_pem()}});
    caller.cluster.create(SECRET, secret).await;
    caller.assert_fails(get(url("untrusted")), "invalid peer certificate").await;
    caller.assert_fails(get(url("anonymous")), "").await;
    assert!(server.seen().is_empty());
    assert_eq!(caller.send(get(url("both"))).await["answer"]["body"], "welcome");

    caller.cluster.delete(SECRET, "login").await;
    eventually("the key is no longer used", async || {
        let outcome = caller.send(get(url("both"))).await;
        anyhow::ensure!(outcome["error"].to_string().contains("not found"), "{outcome}");
        Ok(())
    })
    .await;
}
