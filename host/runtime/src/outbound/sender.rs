//! Sends one request within its rule's limits.

use std::collections::HashMap;
use std::sync::Arc;

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;
use reqwest::{Request, Response};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use trimtab_client::{Rate, ScopedClient, Throttle, root_cause};
use trimtab_core::api::HttpRule;
use trimtab_core::execute::Reply;
use trimtab_core::validate::HttpCall;

use super::answer::{read_body, shown};
use super::connection::Connections;
use super::login::Login;
use super::redactor::{RecentSecrets, Redactor};
use super::tokens::Tokens;
use super::values::{CredentialFiles, Values};

/// A further request of the rule fails at once, so that a silent server cannot use up the host's sockets.
const MAX_IN_FLIGHT: usize = 256;

/// Sends the HTTP requests of one version of a plugin.
pub(crate) struct Outbound {
    values: Values,
    /// By their place in the grant.
    rules: Mutex<HashMap<usize, Arc<RuleState>>>,
    secrets: Mutex<RecentSecrets>,
}

struct RuleState {
    throttle: Throttle,
    slots: Semaphore,
    connections: Connections,
    tokens: Tokens,
}

/// One request, with what its rule has.
struct Sending<'a> {
    outbound: &'a Outbound,
    rule: &'a HttpRule,
    state: &'a RuleState,
    call: &'a HttpCall,
    idempotency_key: Option<String>,
}

impl Outbound {
    pub fn new(client: ScopedClient, files: Arc<CredentialFiles>) -> Self {
        Self { values: Values::new(client.into(), files), rules: Mutex::default(), secrets: Mutex::default() }
    }

    /// Calls `starting` when the wait for the rate is over, and that for the server begins.
    pub async fn send(
        &self,
        rule: &HttpRule,
        call: &HttpCall,
        idempotency_key: Option<String>,
        starting: impl FnOnce(),
    ) -> Reply {
        let fresh = || RuleState {
            throttle: Throttle::new([Rate { per_second: rule.rate().into(), burst: rule.rate() }]),
            slots: Semaphore::new(MAX_IN_FLIGHT),
            connections: Connections::default(),
            tokens: Tokens::default(),
        };
        let state = self.rules.lock().entry(call.rule).or_insert_with(|| fresh().into()).clone();
        let work = async {
            let Ok(_slot) = state.slots.try_acquire() else {
                return Reply::NotSent(format!("{MAX_IN_FLIGHT} requests of its rule are waiting for answers"));
            };
            starting();
            let sending = Sending { outbound: self, rule, state: &state, call, idempotency_key };
            match timeout(rule.timeout(), Box::pin(sending.answer())).await {
                Ok(answer) => answer.map_or_else(|reply| reply, |answer| Reply::Answer(200, answer)),
                Err(_) => {
                    Reply::Lost(format!("no whole answer came within the rule's timeoutMs of {:?}", rule.timeout()))
                }
            }
        };
        self.values.client.fenced(state.throttle.admit(), work).await
    }
}

impl Sending<'_> {
    async fn answer(&self) -> Result<String, Reply> {
        let (mut response, mut redactors) = self.attempt(None).await?;
        let is_registry = self.rule.credentials.as_ref().is_some_and(|it| it.registry_token.is_some());
        let challenge = response.headers().get(WWW_AUTHENTICATE).cloned();
        if is_registry && response.status() == StatusCode::UNAUTHORIZED && challenge.is_some() {
            (response, redactors) = self.attempt(challenge.as_ref()).await?;
        }
        if response.status() == StatusCode::UNAUTHORIZED && !is_registry {
            self.state.tokens.forget();
            self.outbound.values.forget();
        }
        let body = read_body(&mut response, self.rule.max_response_bytes()).await;
        Ok(shown(&response, &body.map_err(|error| Reply::Lost(error.root_cause().to_string()))?, &redactors))
    }

    async fn attempt(&self, challenge: Option<&HeaderValue>) -> Result<(Response, Vec<Redactor>), Reply> {
        let prepared = self.prepare(challenge).await;
        let (http, request, redactors) = prepared.map_err(|error| Reply::NotSent(format!("{error:#}")))?;
        // Getting the credentials may have taken long.
        if !self.outbound.values.client.is_open() {
            return Err(Reply::NotSent("the plugin may no longer act".to_owned()));
        }
        match http.execute(request).await {
            Ok(response) => Ok((response, redactors)),
            Err(error) if error.is_connect() => Err(Reply::NotSent(root_cause(&error))),
            Err(error) => Err(Reply::Lost(root_cause(&error.without_url()))),
        }
    }

    async fn prepare(
        &self,
        challenge: Option<&HeaderValue>,
    ) -> anyhow::Result<(reqwest::Client, Request, Vec<Redactor>)> {
        let Self { outbound: Outbound { values, secrets, .. }, rule, state, call, .. } = self;
        let http = state.connections.client(rule, values).await?;
        let mut request = Request::new(call.method.to_string().parse()?, call.url.clone());
        *request.headers_mut() = call.headers.clone();
        if !call.method.is_safe() {
            *request.body_mut() = Some(call.body.clone().into());
            request.headers_mut().insert(http::header::CONTENT_LENGTH, call.body.len().into());
        }
        if let Some(key) = &self.idempotency_key {
            request.headers_mut().entry("idempotency-key").or_insert(key.parse()?);
        }
        let mut login = Login { http: &http, values, tokens: &state.tokens, secrets: Vec::new(), signature: None };
        if let Some(credentials) = &rule.credentials {
            login.add_to(&mut request, credentials, challenge).await?;
        }
        let Login { secrets: used, signature, .. } = login;
        let redactors = vec![secrets.lock().with(used)?, Redactor::of(&signature)?];
        Ok((http, request, redactors))
    }
}
