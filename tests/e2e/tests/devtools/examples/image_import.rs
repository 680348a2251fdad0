//! `image-import`, against the Distribution registry with token authentication.

use std::process::Command;

use base64::prelude::*;
use http::Request;
use serde_json::{Value, json};
use trimtab_harness::kinds::SECRET;
use trimtab_harness::lossy::LossyProxy;
use trimtab_harness::pki::{Pki, RSA, openssl};
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::server::{Answer, Server, client, free_port};
use trimtab_harness::{Kind, TestCluster};
use trimtab_toolchain::tools::DISTRIBUTION;
use trimtab_toolchain::{Language, find_on_path};

use super::support::{Example, serve};

const IMPORT: Kind = Kind::namespaced("example.com/v1", "ImageImport", "imageimports");
/// The digest of `{}`.
const EMPTY: &str = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// A token for the repository `app`.
fn token(pki: &Pki, actions: &[&str]) -> String {
    let certificate = std::fs::read_to_string(pki.file("ca.crt")).unwrap();
    let certificate = String::from_iter(certificate.lines().filter(|line| !line.starts_with('-')));
    let (now, access) =
        (jiff::Timestamp::now().as_second(), json!({"type": "repository", "name": "app", "actions": actions}));
    let claims = json!({"iss": "test", "aud": "registry", "nbf": now, "exp": now + 3600, "access": [access]});
    let parts = [json!({"alg": "RS256", "x5c": [certificate]}), claims];
    let text = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    std::fs::write(pki.file("token"), &text).unwrap();
    let signed = openssl(&["dgst", "-sha256", "-sign"]).args([pki.file("ca.key"), pki.file("token")]).output().unwrap();
    format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(signed.stdout))
}

/// Pushes an image that has no layers, and returns its digest.
async fn push(repository: &str, token: &str, tag: &str, edition: &str) -> Value {
    let upload = client().post(format!("{repository}/blobs/uploads/")).bearer_auth(token).send().await.unwrap();
    let upload =
        format!("{}&digest={EMPTY}", upload.error_for_status().unwrap().headers()["location"].to_str().unwrap());
    client().put(upload).bearer_auth(token).body("{}").send().await.unwrap().error_for_status().unwrap();
    let config = json!({"mediaType": "application/vnd.oci.image.config.v1+json", "digest": EMPTY, "size": 2});
    let manifest = json!({"schemaVersion": 2, "config": config, "layers": [], "annotations": {"edition": edition}});
    let put = client().put(format!("{repository}/manifests/{tag}")).bearer_auth(token).header("content-type", MANIFEST);
    let stored = put.body(manifest.to_string()).send().await.unwrap().error_for_status().unwrap();
    stored.headers()["docker-content-digest"].to_str().unwrap().into()
}

#[tokio::test]
async fn each_digest_of_a_tag_is_in_its_history_once_whatever_is_lost() {
    let example = Example::build(Language::TypeScript, "image-import");
    let (pki, port, files) = (Pki::new(RSA), free_port(), PluginDir::default());
    let (pulls, pushes) = (token(&pki, &["pull"]), token(&pki, &["pull", "push"]));
    let issuer = Server::start(move |request: &Request<String>| {
        let is_known = request.headers()["authorization"] == format!("Basic {}", BASE64_STANDARD.encode("me:hunter2"));
        match is_known && request.uri().query() == Some("service=registry&scope=repository%3Aapp%3Apull") {
            true => Answer::ok(json!({"token": pulls})),
            false => Answer::Whole(401, Vec::new(), String::new()),
        }
    })
    .await;
    let auth = json!({"realm": issuer.url("/"), "service": "registry", "issuer": "test", "rootcertbundle": pki.file("ca.crt")});
    let config =
        json!({"version": 0.1, "storage": {"inmemory": {}}, "http": {"addr": port.address()}, "auth": {"token": auth}});
    files.put("config.yaml", config.to_string());
    let program =
        find_on_path("docker-registry").unwrap_or_else(|| DISTRIBUTION.ensure().unwrap().join("docker-registry"));
    let _registry = serve(Command::new(program).args(["serve", "config.yaml"]), &files, &port).await;
    let repository = format!("http://{}/v2/app", port.address());
    let (first, stable) =
        (push(&repository, &pushes, "latest", "1").await, push(&repository, &pushes, "stable", "0").await);

    let (mut spec, proxy) = (example.spec(), LossyProxy::start(port.address()).await);
    spec["config"]["registries"][0] = format!("http://{}", proxy.address).into();
    spec["grant"]["http"][0]["url"] = format!("http://{}/v2/", proxy.address).into();
    let password = json!({"secret": {"namespace": "default", "name": "registry", "key": "password"}});
    spec["grant"]["http"][0]["credentials"]["registryToken"] =
        json!({"tokenUrl": issuer.url("/"), "basic": {"username": {"text": "me"}, "password": password}});
    let cluster = TestCluster::start().await;
    cluster.apply(&example.file("crd.yaml"));
    cluster.wait_until_served(IMPORT).await;
    let wanted =
        json!({"repository": format!("{}/app", proxy.address), "tags": ["latest", "stable"], "intervalSeconds": 1});
    cluster.create(IMPORT, json!({"metadata": {"name": "app"}, "spec": wanted})).await;

    let host = example.run(&cluster, &spec).await;
    cluster.wait_for(IMPORT, "app", "/status/conditions/0/reason", "ImportFailed").await;
    cluster.create(SECRET, json!({"metadata": {"name": "registry"}, "stringData": {"password": "hunter2"}})).await;
    cluster.wait_for(IMPORT, "app", "/status/tags/0/history/0/digest", first.clone()).await;
    let second = push(&repository, &pushes, "latest", "2").await;
    cluster.wait_for(IMPORT, "app", "/status/tags/0/history/0/digest", second.clone()).await;
    drop(host);
    let third = push(&repository, &pushes, "latest", "3").await;
    let _host = example.run(&cluster, &spec).await;
    let import = cluster.wait_for(IMPORT, "app", "/status/tags/0/history/0/digest", third.clone()).await;
    let history = |tag: usize| {
        let entries = import["status"]["tags"][tag]["history"].as_array().unwrap();
        Vec::from_iter(entries.iter().map(|entry| entry["digest"].clone()))
    };
    assert_eq!((history(0), history(1)), (vec![third, second, first], vec![stable]));
}
