//! Reads an answer within its limit, and shapes it as an outcome shows it.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::SET_COOKIE;
use reqwest::Response;
use serde_json::{Map, Value, json};

use super::redactor::Redactor;

/// The whole body, unless it passes the limit.
pub(super) async fn read_body(response: &mut Response, most: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        ensure!(body.len() + chunk.len() <= most, "the answer has over {most} bytes; raise the rule's maxResponseKiB");
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The answer as JSON, without credentials. A cookie is one too.
pub(super) fn shown(response: &Response, body: &[u8], redactors: &[Redactor]) -> String {
    let redact = |bytes: &[u8]| redactors.iter().fold(bytes.to_vec(), |bytes, redactor| redactor.redact(&bytes));
    let text = |bytes: &[u8]| String::from_utf8_lossy(&redact(bytes)).into_owned();
    let headers = response.headers().keys().filter(|name| **name != SET_COOKIE).map(|name| {
        let values: Vec<_> = response.headers().get_all(name).iter().map(|value| text(value.as_bytes())).collect();
        (text(name.as_ref()), Value::from(values.join(", ")))
    });
    let mut answer = json!({"status": response.status().as_u16(), "headers": Map::from_iter(headers)});
    match String::from_utf8(redact(body)) {
        Ok(text) => answer["body"] = text.into(),
        Err(error) => answer["bodyBase64"] = STANDARD.encode(error.into_bytes()).into(),
    }
    answer.to_string()
}
