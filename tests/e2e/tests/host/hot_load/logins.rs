//! Which login `trimtab pull` sends, and what it says of a refusal. A pull secret is read by the same code.

use std::net::SocketAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use trimtab_harness::plugins::{complaint, stdout, trimtab};

/// Of the one byte `x`.
const LAYER: &str = "sha256:2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881";

/// A registry with a token server. Both teams get a token, and only team b's opens the artifact.
fn answer(head: &str, address: SocketAddr) -> (u16, String, String) {
    let is = |login: &str| head.contains(&STANDARD.encode(login));
    let path = head.split(' ').nth(1).unwrap_or_default();
    let blob = |media_type| json!({"mediaType": media_type, "digest": LAYER, "size": 1});
    let (code, body) = match path {
        _ if path.starts_with("/token") && is("a:hunter2") => (200, json!({"token": "of-a"}).to_string()),
        _ if path.starts_with("/token") && is("b:hunter2") => (200, json!({"token": "of-b"}).to_string()),
        _ if path.starts_with("/token") => (401, "incorrect username or password".to_owned()),
        _ if !head.contains("Bearer of-b") => (401, String::new()),
        _ if path.contains("/blobs/") => (200, "x".to_owned()),
        _ => {
            let config = blob("application/vnd.wasm.config.v0+json");
            (200, json!({"schemaVersion": 2, "config": config, "layers": [blob("application/wasm")]}).to_string())
        }
    };
    (code, format!("WWW-Authenticate: Bearer realm=\"http://{address}/token\",service=\"test\""), body)
}

async fn serve() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (mut client, mut head) = (BufReader::new(stream), String::new());
            while client.read_line(&mut head).await.is_ok_and(|length| length > 2) {}
            let (code, challenge, body) = answer(&head, address);
            let headers = format!("{challenge}\r\nContent-Length: {}\r\nConnection: close", body.len());
            let _ = client.write_all(format!("HTTP/1.1 {code} Reply\r\n{headers}\r\n\r\n{body}").as_bytes()).await;
        }
    });
    address
}

#[tokio::test(flavor = "multi_thread")]
async fn each_matching_login_is_tried_and_a_refusal_says_which_was_used() {
    let (address, dir) = (serve().await, tempfile::tempdir().unwrap());
    let pull = |auths: &Value| {
        std::fs::write(dir.path().join("config.json"), json!({"auths": auths}).to_string()).unwrap();
        let mut pull = trimtab(&["pull", &format!("{address}/team-b/plugin:1"), "--plain-http"]);
        pull.current_dir(dir.path()).env("DOCKER_CONFIG", dir.path());
        pull
    };
    let [a, b, wrong] = ["a:hunter2", "b:hunter2", "b:hunter3"].map(|login| json!({"auth": STANDARD.encode(login)}));
    let at = |path: &str| format!("{address}{path}");

    for auths in [
        json!({at("/team-a"): a, at("/team-b"): b}),
        json!({at("").replace("127.0.0", "127.*.*"): b}),
        json!({at("/team-b/plugin"): wrong, at("/team-b"): a, at(""): b}),
        json!({at(""): {"registrytoken": "of-b"}}),
    ] {
        stdout(&mut pull(&auths));
        assert_eq!(std::fs::read(dir.path().join("plugin.wasm")).unwrap(), b"x", "{auths}");
        std::fs::remove_file(dir.path().join("plugin.wasm")).unwrap();
    }
    for (auths, words) in [
        (json!({at(""): wrong}), "incorrect username or password"),
        (json!({at("/team-b"): a}), &format!("the login for {address}/team-b was used")),
        (json!({at("/team-a"): b}), &format!("no login matches {address}/team-b/plugin")),
        (json!({at(""): {}}), "credential helpers"),
        (json!({at(""): {"auth": STANDARD.encode("b:"), "identitytoken": "hunter2"}}), "identity tokens"),
        (json!({}), "no login was given"),
    ] {
        let complaint = complaint(&mut pull(&auths));
        assert!(complaint.contains(words) && !complaint.contains("hunter"), "{auths}: {complaint}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_credential_helper_is_asked_and_what_it_prints_stays_secret() {
    let (address, dir) = (serve().await, tempfile::tempdir().unwrap());
    // A link, since a script that this process wrote could be held open by another test's fork. `sh get` runs `get`.
    std::os::unix::fs::symlink("/bin/sh", dir.path().join("docker-credential-test")).unwrap();
    let pull = |config: Value, script: &str| {
        std::fs::write(dir.path().join("get"), script).unwrap();
        std::fs::write(dir.path().join("config.json"), config.to_string()).unwrap();
        let mut pull = trimtab(&["pull", &format!("{address}/team-b/plugin:1"), "--plain-http"]);
        pull.current_dir(dir.path()).env("DOCKER_CONFIG", dir.path()).env("PATH", dir.path());
        pull
    };
    let login =
        format!(r#"read -r server; [ "$server" = {address} ] && echo '{{"Username": "b", "Secret": "hunter2"}}'"#);
    stdout(&mut pull(json!({"credsStore": "test", "auths": {address.to_string(): {}}}), &login));
    stdout(&mut pull(json!({"credsStore": "absent", "credHelpers": {address.to_string(): "test"}}), &login));
    for (helper, cause) in
        [("test", "docker-credential-test gave none"), ("absent", "docker-credential-absent cannot be run")]
    {
        let refusal = complaint(&mut pull(json!({"credsStore": helper}), "read -r server; echo hunter2; exit 1"));
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
}
