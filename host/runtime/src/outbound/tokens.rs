//! Gets bearer tokens, and keeps each for half of its life.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use parking_lot::Mutex;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value, json};
use tokio::time::Instant;
use trimtab_client::ApiRequest;
use trimtab_core::api::{OAuth2, RegistryToken, ServiceAccountToken, Verb};

use super::answer::read_body;
use super::values::{Values, ask, core_path};

const MAX_KEPT: usize = 256;
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// What a registry's token lasts if it does not say.
const DEFAULT_SECONDS: u64 = 60;
const MAX_SECONDS: u64 = 3600;

/// A token, and for how many seconds it is valid.
pub(super) type Token = (String, u64);

/// One rule's tokens, by what they are for.
#[derive(Default)]
pub(super) struct Tokens {
    kept: Mutex<HashMap<String, (String, Instant)>>,
    issuing: tokio::sync::Mutex<()>,
}

impl Tokens {
    pub fn get(&self, purpose: &str) -> Option<String> {
        self.kept.lock().get(purpose).filter(|(_, until)| Instant::now() < *until).map(|(token, _)| token.clone())
    }

    pub fn put(&self, purpose: &str, (token, seconds): Token) -> String {
        let mut kept = self.kept.lock();
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
        let until = Instant::now() + Duration::from_secs(seconds.min(MAX_SECONDS)) / 2;
        kept.insert(purpose.to_owned(), (token.clone(), until));
        token
    }

    /// The rule's only token. Of the requests that find none, one asks for it.
    pub async fn only(&self, issue: impl Future<Output = Result<Token>>) -> Result<String> {
        let _issuing = self.issuing.lock().await;
        match self.get("") {
            Some(token) => Ok(token),
            None => Ok(self.put("", issue.await.context("cannot get a token")?)),
        }
    }

    pub fn forget(&self) {
        self.kept.lock().clear();
    }
}

/// The client credentials grant of RFC 6749.
pub(super) async fn from_oauth2(http: &Client, oauth2: &OAuth2, id: &str, secret: &str) -> Result<Token> {
    let scope = Some(("scope", oauth2.scopes.join(" "))).filter(|(_, scope)| !scope.is_empty());
    let body = form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "client_credentials")
        .extend_pairs(scope)
        .finish();
    let [id, secret] = [id, secret].map(|part| String::from_iter(form_urlencoded::byte_serialize(part.as_bytes())));
    let request = http.post(&oauth2.token_url).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    fetch(request.basic_auth(id, Some(secret)).body(body)).await
}

/// A token for the service and the scope that a registry's challenge names.
pub(super) async fn from_registry(
    http: &Client,
    registry: &RegistryToken,
    login: Option<(String, String)>,
    challenge: &HeaderValue,
) -> Result<Token> {
    let challenge = challenge.to_str().unwrap_or_default();
    let parameter = |name| Some((name, challenge.split_once(&format!("{name}=\""))?.1.split_once('"')?.0));
    let url = Url::parse_with_params(&registry.token_url, ["service", "scope"].into_iter().filter_map(parameter))?;
    fetch(login.into_iter().fold(http.get(url), |request, (name, password)| request.basic_auth(name, Some(password))))
        .await
}

/// A token of a service account that the API server itself would not accept.
pub(super) async fn from_cluster(values: &Values, account: &ServiceAccountToken) -> Result<Token> {
    let ServiceAccountToken { namespace, name, audience } = account;
    let request = |spec: Value| {
        let path = core_path(namespace, &["serviceaccounts", name, "token"]);
        ask(&values.client, ApiRequest::new(Verb::Create, path, json!({"spec": spec}).to_string()))
    };
    // The API server tells its own audiences only as the default of such a request.
    let usual = request(json!({"expirationSeconds": 600})).await?;
    let is_foreign = usual["spec"]["audiences"].as_array().is_some_and(|own| !own.contains(&json!(audience)));
    ensure!(is_foreign, "the API server accepts the audience {audience:?}, and its credentials never go out");
    let answer = request(json!({"audiences": [audience], "expirationSeconds": MAX_SECONDS})).await?;
    let token = answer["status"]["token"].as_str().context("the answer has none")?;
    Ok((token.to_owned(), answer["spec"]["expirationSeconds"].as_u64().unwrap_or(DEFAULT_SECONDS)))
}

/// No part of the answer goes into an error, since it could repeat the password.
async fn fetch(request: RequestBuilder) -> Result<Token> {
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "the token's issuer answered {}", response.status());
    let answer: Value = serde_json::from_slice(&read_body(&mut response, MAX_ANSWER_BYTES).await?).unwrap_or_default();
    let token = answer["access_token"].as_str().or(answer["token"].as_str()).context("the answer has no token")?;
    Ok((token.to_owned(), answer["expires_in"].as_u64().unwrap_or(DEFAULT_SECONDS)))
}
