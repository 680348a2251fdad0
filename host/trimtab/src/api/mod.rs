//! Talking to the API server.

mod channel;
mod client;
pub mod connect;
mod credentials;
mod discovery;
mod kubeconfig;
mod proxy;
mod request;
mod throttle;

use std::error::Error;
use std::time::Duration;

use anyhow::Result;
use http::{Response, StatusCode};
use kube::client::Body;
use trimtab_core::wire::{Refusal, Reply};

pub use self::channel::Channel;
use self::discovery::Discovery;
pub use self::discovery::{Resource, Unresolved};
pub use self::request::ApiRequest;
pub use self::throttle::{Rate, Throttle};

/// A little longer than the API server takes to give up by itself.
const TIMEOUT: Duration = Duration::from_secs(65);
const MAX_ATTEMPTS: u32 = 10;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);

/// The connection to one API server.
pub struct Api {
    client: client::Client,
    /// Where it is, for messages.
    pub url: String,
    discovery: Discovery,
}

impl Api {
    /// Prepares the client; nothing is sent yet.
    pub fn new(login: connect::Login) -> Result<Self> {
        let address = &login.config.cluster_url;
        let port = address.port().map(|port| format!(":{port}")).unwrap_or_default();
        let url = format!("{}://{}{port}", address.scheme_str().unwrap_or("https"), address.host().unwrap_or_default());
        let client = client::Client::new(login)?;
        Ok(Self { client, url, discovery: Discovery::default() })
    }

    /// Sends a request. It is repeated only when the API server has asked for that with a 429.
    pub async fn send(&self, request: &ApiRequest) -> Reply {
        match self.open_when_admitted(request).await {
            Ok(response) => read(response).await,
            Err(reply) => reply,
        }
    }

    /// As [`Self::send`], for an answer that is read as it arrives.
    pub async fn stream(&self, request: &ApiRequest) -> Result<Body, Refusal> {
        let reply = match self.open_when_admitted(request).await {
            Ok(response) if response.status().is_success() => return Ok(response.into_body()),
            Ok(response) => read(response).await,
            Err(reply) => reply,
        };
        reply.into_result().map(|_| Body::empty())
    }

    async fn open_when_admitted(&self, request: &ApiRequest) -> Result<Response<Body>, Reply> {
        let mut attempts = 1;
        loop {
            let response = tokio::time::timeout(TIMEOUT, self.open(request)).await.map_err(|_| timed_out())??;
            let Some(pause) = retry_after(&response).filter(|_| attempts < MAX_ATTEMPTS) else { return Ok(response) };
            // Reading it keeps the connection.
            read(response).await;
            tokio::time::sleep(pause).await;
            attempts += 1;
        }
    }

    async fn open(&self, request: &ApiRequest) -> Result<Response<Body>, Reply> {
        let request = request.build().map_err(|error| Reply::NotSent(error.to_string()))?;
        let method = request.method().clone();
        let response = self.client.send(request).await;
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

fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let seconds = response.headers().get(http::header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    (response.status() == StatusCode::TOO_MANY_REQUESTS).then(|| Duration::from_secs(seconds).min(MAX_RETRY_AFTER))
}

fn timed_out() -> Reply {
    Reply::Lost(format!("no answer within {TIMEOUT:?}"))
}

async fn read(response: Response<Body>) -> Reply {
    let code = response.status().as_u16();
    let Ok(body) = tokio::time::timeout(TIMEOUT, response.into_body().collect_bytes()).await else {
        return timed_out();
    };
    match body {
        Ok(bytes) => match String::from_utf8(bytes.into()) {
            Ok(body) => Reply::Answer(code, body),
            Err(garbled) => Reply::Answer(code, String::from_utf8_lossy(garbled.as_bytes()).into_owned()),
        },
        Err(error) => Reply::Lost(root_cause(&error)),
    }
}

fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}
