//! The tokens of one service account, which the host requests as itself.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http::HeaderValue;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;
use trimtab_core::api::Verb;

use crate::request::ApiRequest;
use crate::sender::Sender;

/// What is asked for. The API server grants no less than ten minutes.
const LIFETIME: Duration = Duration::from_secs(3600);
/// A refused token is replaced no sooner than this, so that a broken authenticator causes no flood.
const MIN_AGE: Duration = Duration::from_secs(1);

pub(crate) struct Account {
    pub namespace: String,
    pub name: String,
    token: Mutex<Option<Token>>,
    requesting: tokio::sync::Mutex<()>,
}

struct Token {
    header: HeaderValue,
    issued: Instant,
    renew_after: Duration,
}

impl Account {
    pub fn new(namespace: &str, name: &str) -> Self {
        let (token, requesting) = Default::default();
        Self { namespace: namespace.to_owned(), name: name.to_owned(), token, requesting }
    }

    /// The value of the Authorization header.
    pub async fn authorization(&self, host: &dyn Sender) -> Result<HeaderValue> {
        let _requesting = self.requesting.lock().await;
        if let Some(token) = self.token.lock().as_ref().filter(|token| token.issued.elapsed() < token.renew_after) {
            return Ok(token.header.clone());
        }
        let Self { namespace, name, .. } = self;
        let token = self.request(host).await;
        let token = token.map_err(|cause| anyhow!("no token for the service account {namespace}/{name}: {cause}"))?;
        Ok(self.token.lock().insert(token).header.clone())
    }

    /// The API server has refused the token, as it does once the account has been deleted.
    pub fn discard_token(&self) {
        self.token.lock().iter_mut().for_each(|token| token.renew_after = MIN_AGE);
    }

    /// Creates the account if it is missing, as kube-controller-manager does.
    async fn request(&self, host: &dyn Sender) -> Result<Token> {
        let accounts = format!("/api/v1/namespaces/{}/serviceaccounts", self.namespace);
        let spec = json!({"spec": {"expirationSeconds": LIFETIME.as_secs()}});
        let request = ApiRequest::new(Verb::Create, format!("{accounts}/{}/token", self.name), spec.to_string());
        let issued = Instant::now();
        let mut answer = host.send(&request).await.into_result();
        if answer.as_ref().is_err_and(|refusal| refusal.code == 404) {
            let account = json!({"metadata": {"name": self.name}}).to_string();
            answer = match host.send(&ApiRequest::new(Verb::Create, accounts, account)).await.into_result() {
                Err(refusal) if refusal.code != 409 => Err(refusal),
                _ => host.send(&request).await.into_result(),
            };
        }
        let answer: Value = serde_json::from_str(&answer.map_err(|refusal| anyhow!("{}", refusal.message()))?)?;
        let token = answer["status"]["token"].as_str().context("the answer has none")?;
        let mut header = HeaderValue::try_from(format!("Bearer {token}"))?;
        header.set_sensitive(true);
        let lifetime = answer["spec"]["expirationSeconds"].as_u64().map_or(LIFETIME, Duration::from_secs);
        Ok(Token { header, issued, renew_after: lifetime / 2 })
    }
}
