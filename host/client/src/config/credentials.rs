//! A user's credentials, read out of their files or asked of their plugin.
//!
//! The client library would read most of them only once, and panics on a token that no header can hold.

use std::io::IsTerminal;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecInteractiveMode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use super::kubeconfig::{pem, read_text};

/// Long enough for somebody to log in with a browser.
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(300);

/// Puts the contents of the user's files in place of their names.
pub(crate) fn read_credential_files(user: &mut AuthInfo) -> Result<()> {
    let inline = user.token.take().map(|text| token("its token", text.expose_secret())).transpose()?.flatten();
    user.token = match user.token_file.take().map(|file| read_text("tokenFile", file.into())) {
        None => inline,
        // As for kubectl, the file wins for as long as it has a token.
        Some(text) => text
            .and_then(|text| token("its tokenFile", &text)?.context("its tokenFile is empty"))
            .or_else(|error| inline.ok_or(error))
            .map(Some)?,
    };
    let certificate =
        pem("client-certificate", user.client_certificate_data.as_deref(), user.client_certificate.take())?;
    user.client_certificate_data = certificate.map(|pem| BASE64_STANDARD.encode(pem));
    let key = pem("client-key", user.client_key_data.as_ref().map(|key| key.expose_secret()), user.client_key.take())?;
    user.client_key_data = key.map(|pem| BASE64_STANDARD.encode(pem).into());
    if let Some(provider) = &mut user.auth_provider {
        if let Some(text) = provider.config.get_mut("id-token") {
            *text = token("its id-token", text)?.context("its id-token is empty")?.expose_secret().to_owned();
        }
        let has = |name| provider.config.contains_key(name);
        ensure!(has("token-key") || !has("cmd-path"), "its auth-provider has a cmd-path, but no token-key");
    }
    Ok(())
}

/// Whether the user has any way to prove who it is.
pub(crate) fn has_credentials(user: &AuthInfo) -> bool {
    has_header(user) || user.client_certificate_data.is_some() || user.exec.is_some()
}

fn has_header(user: &AuthInfo) -> bool {
    user.token.is_some() || user.auth_provider.is_some() || (user.username.is_some() && user.password.is_some())
}

fn token(place: &str, text: &str) -> Result<Option<SecretString>> {
    let text = text.trim();
    ensure!(!text.contains(char::is_control), "{place} has a line break or another control character inside it");
    Ok((!text.is_empty()).then(|| text.into()))
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Issued,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issued {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Puts what the user's exec plugin issues in its place, and returns when that expires.
pub(crate) async fn run_exec_plugin(user: &mut AuthInfo) -> Result<Option<Timestamp>> {
    let Some(exec) = user.exec.take().filter(|_| !has_header(user)) else { return Ok(None) };
    let program = exec.command.context("its exec has no command")?;
    let interactive = exec.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    let mut spec = json!({"interactive": interactive});
    if let Some(cluster) = exec.cluster {
        spec["cluster"] = json!(cluster);
    }
    let question = json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": spec});
    let mut command = tokio::process::Command::new(&program);
    command
        .args(exec.args.iter().flatten())
        .envs(exec.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", question.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let plugin = format!("its exec plugin {program}");
    let hint = exec.install_hint.map(|hint| format!(" ({})", hint.trim())).unwrap_or_default();
    let child = command.spawn().map_err(|error| anyhow!("cannot start {plugin}: {error}{hint}"))?;
    let output = tokio::time::timeout(PLUGIN_TIMEOUT, child.wait_with_output()).await;
    let output = output.map_err(|_| anyhow!("{plugin} gave no answer within {PLUGIN_TIMEOUT:?}"))??;
    ensure!(output.status.success(), "{plugin} ended with {}", output.status);

    // A parser's message may quote the answer.
    let answer = serde_saphyr::from_slice::<ExecCredential>(&output.stdout);
    let issued = answer.map_err(|_| anyhow!("{plugin} printed no ExecCredential with a valid status"))?.status;
    user.token = token(&format!("the token of {plugin}"), &issued.token.unwrap_or_default())?;
    match issued.client_certificate_data.zip(issued.client_key_data).filter(|(pem, _)| !pem.is_empty()) {
        Some((certificate, key)) => {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        None => ensure!(user.token.is_some(), "{plugin} issued neither a token nor a certificate with its key"),
    }
    Ok(issued.expiration_timestamp)
}
