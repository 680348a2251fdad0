//! Talking to the API server.

mod channel;
mod client;
pub mod connect;
mod credentials;
mod discovery;
mod kubeconfig;
mod proxy;
mod request;
mod response;
mod throttle;

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use http::{Response, StatusCode};
use kube::client::Body;
use tracing::{info, warn};
use trimtab_core::wire::{Refusal, Reply};

pub use self::channel::Channel;
use self::discovery::Discovery;
pub use self::discovery::{Resource, Unresolved};
pub use self::request::ApiRequest;
use self::response::{TIMEOUT, Warnings, read, timed_out};
pub use self::throttle::{Rate, Throttle};

const MAX_ATTEMPTS: u32 = 10;
/// An open watch is never authenticated again, so a quiet host has to ask whether its credentials still hold.
const CHECK_CREDENTIALS_EVERY: Duration = Duration::from_secs(10);

/// The connection to one API server.
pub struct Api {
    client: client::Client,
    /// Where it is, for messages.
    pub url: String,
    discovery: Discovery,
    warnings: Warnings,
    /// Whether the latest answer was a 401.
    is_unauthorized: AtomicBool,
}

impl Api {
    /// Prepares the client; nothing is sent yet.
    pub fn new(login: connect::Login) -> Result<Self> {
        let address = &login.config.cluster_url;
        let port = address.port().map(|port| format!(":{port}")).unwrap_or_default();
        let url = format!("{}://{}{port}", address.scheme_str().unwrap_or("https"), address.host().unwrap_or_default());
        let client = client::Client::new(login)?;
        let (discovery, warnings, is_unauthorized) = Default::default();
        Ok(Self { client, url, discovery, warnings, is_unauthorized })
    }

    /// Sends a request. It is repeated only when the API server has asked for that with a 429.
    pub async fn send(&self, request: &ApiRequest) -> Reply {
        match self.open_when_admitted(request).await {
            Ok(response) => read(response).await.0,
            Err(reply) => reply,
        }
    }

    /// As [`Self::send`], for an answer that is read as it arrives.
    pub async fn stream(&self, request: &ApiRequest) -> Result<Body, Refusal> {
        match self.open_when_admitted(request).await {
            Ok(response) => Ok(response.into_body()),
            Err(reply) => reply.into_result().map(|_| Body::empty()),
        }
    }

    /// Whether the API server refuses the credentials.
    pub fn is_unauthorized(&self) -> bool {
        self.is_unauthorized.load(Ordering::Relaxed)
    }

    /// Keeps [`Self::is_unauthorized`] current for as long as the host runs, and logs each change.
    pub async fn check_credentials(&self) {
        let mut was_refused = false;
        loop {
            tokio::time::sleep(CHECK_CREDENTIALS_EVERY).await;
            self.send(&ApiRequest::get("/version")).await;
            match (std::mem::replace(&mut was_refused, self.is_unauthorized()), was_refused) {
                (false, true) => warn!("not ready, because the API server refuses the credentials (401); renew them"),
                (true, false) => info!("the API server accepts the credentials again"),
                _ => {}
            }
        }
    }

    /// The reply and, if the API server asks for a repeat, the pause before that.
    async fn send_once(&self, request: &ApiRequest) -> (Reply, Option<Duration>) {
        match self.open(request).await {
            Ok(response) => read(response).await,
            Err(reply) => (reply, None),
        }
    }

    /// A success whose body is yet to be read, or else the reply.
    async fn open_when_admitted(&self, request: &ApiRequest) -> Result<Response<Body>, Reply> {
        let mut attempts = 1;
        loop {
            let response = self.open(request).await?;
            if response.status().is_success() {
                return Ok(response);
            }
            match read(response).await {
                (_, Some(pause)) if attempts < MAX_ATTEMPTS => tokio::time::sleep(pause).await,
                (reply, _) => return Err(reply),
            }
            attempts += 1;
        }
    }

    async fn open(&self, request: &ApiRequest) -> Result<Response<Body>, Reply> {
        let request = request.build().map_err(|error| Reply::NotSent(error.to_string()))?;
        let method = request.method().clone();
        let response = tokio::time::timeout(TIMEOUT, self.client.send(request)).await.map_err(|_| timed_out())?;
        if let Ok(response) = &response {
            self.warnings.log(response.headers());
            self.is_unauthorized.store(response.status() == StatusCode::UNAUTHORIZED, Ordering::Relaxed);
        }
        let code = response.as_ref().map_or("<error>".to_owned(), |response| response.status().as_str().to_owned());
        let host = self.url.split_once("://").map_or("", |(_, host)| host);
        crate::metrics::REQUESTS.with_label_values(&[&code, method.as_str(), host]).inc();
        response.map_err(|error| {
            let unsent = matches!(error, kube::Error::Auth(_))
                || causes(&error)
                    .any(|cause| cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect));
            if unsent { Reply::NotSent(root_cause(&error)) } else { Reply::Lost(root_cause(&error)) }
        })
    }
}

fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}
