//! The client of one API server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use http::header::AUTHORIZATION;
use http::{Response, StatusCode};
use kube::client::Body;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts};
use tracing::{info, warn};
use trimtab_core::api::{Discovery, Kind};
use trimtab_core::execute::{ApiError, Reply};
use trimtab_core::text::one_line;
use trimtab_core::validate::DiscoveryError;

use crate::account::Account;
use crate::aggregated::{check_started, parse_discovery};
use crate::backoff::Backoff;
use crate::bootstrap_roles::{BootstrapRoles, Refusals};
use crate::cause::{causes, root_cause};
use crate::config::Login;
use crate::connections::{Unsent, is_refused_stream};
use crate::discovery::{KnownResources, Resource};
use crate::request::ApiRequest;
use crate::response::{TIMEOUT, Warnings, read_reply, timed_out};
use crate::sender::{Attempt, Sender};
use crate::transport::Transport;

pub(crate) const MAX_ATTEMPTS: u32 = 10;
/// An open watch is never authenticated again, so a quiet host has to ask whether its credentials still hold.
const CHECK_CREDENTIALS_EVERY: Duration = Duration::from_secs(10);

/// The connection to one API server.
pub struct Client {
    transport: Transport,
    /// Where it is, for messages.
    pub url: String,
    /// Counts the requests by code, method and host.
    pub requests: IntCounterVec,
    /// Measures how long their answers take to begin.
    pub durations: HistogramVec,
    pub(crate) discovery: Arc<KnownResources>,
    warnings: Arc<Warnings>,
    /// The client that it is derived from, which acts as the kubeconfig's user.
    host: Option<Arc<Client>>,
    account: Option<Account>,
    /// Present if it keeps within kube-controller-manager's roles.
    refusals: Option<Refusals>,
    /// Whether the latest answer was a 401.
    is_unauthorized: AtomicBool,
}

/// Why no answer came.
enum Unanswered {
    Untrusted(String),
    Other(Reply),
}

impl From<Unanswered> for Reply {
    fn from(unanswered: Unanswered) -> Self {
        match unanswered {
            Unanswered::Untrusted(cause) => Reply::NotSent(cause),
            Unanswered::Other(reply) => reply,
        }
    }
}

impl Sender for Client {
    fn attempt<'a>(&'a self, request: &'a ApiRequest) -> BoxFuture<'a, Attempt> {
        Box::pin(Client::attempt(self, request))
    }

    fn send<'a>(&'a self, request: &'a ApiRequest) -> BoxFuture<'a, Reply> {
        Box::pin(Client::send(self, request))
    }
}

impl Client {
    /// Prepares the client; nothing is sent yet.
    pub fn new(login: Login) -> Result<Self> {
        let address = &login.config.cluster_url;
        let port = address.port().map(|port| format!(":{port}")).unwrap_or_default();
        let url = format!("{}://{}{port}", address.scheme_str().unwrap_or("https"), address.host().unwrap_or_default());
        let options = Opts::new("rest_client_requests_total", "Requests to the API server.");
        let requests = IntCounterVec::new(options, &["code", "method", "host"])?;
        let options = HistogramOpts::new("rest_client_request_duration_seconds", "How long the API server took.");
        let durations = HistogramVec::new(options, &["verb", "host"])?;
        let (discovery, warnings, host, account, refusals, is_unauthorized) = Default::default();
        let transport = Transport::new(login)?;
        Ok(Self { transport, url, requests, durations, discovery, warnings, host, account, refusals, is_unauthorized })
    }

    /// A client with the same connections, to be given another identity.
    pub fn derive(self: &Arc<Self>) -> Self {
        Self {
            transport: self.transport.clone(),
            url: self.url.clone(),
            requests: self.requests.clone(),
            durations: self.durations.clone(),
            discovery: self.discovery.clone(),
            warnings: self.warnings.clone(),
            host: Some(self.clone()),
            account: None,
            refusals: None,
            is_unauthorized: false.into(),
        }
    }

    /// Has a [derived](Self::derive) client act as this service account, with tokens that the host requests.
    pub fn as_account(self, namespace: &str, name: &str) -> Self {
        Self { account: Some(Account::new(namespace, name)), ..self }
    }

    /// Has a [derived](Self::derive) client do without the verbs that kube-controller-manager's roles lack.
    pub fn within_bootstrap_roles(self) -> Self {
        Self { refusals: Some(Refusals::default()), ..self }
    }

    /// The namespace and name of the service account that it acts as, if any.
    pub fn account(&self) -> Option<(&str, &str)> {
        self.account.as_ref().map(|account| (&*account.namespace, &*account.name))
    }

    /// A client that shares nothing but the metrics. The runtime on which this is called drives its connections.
    pub(crate) fn with_own_connections(&self) -> Result<Self> {
        let (requests, durations) = (self.requests.clone(), self.durations.clone());
        Ok(Self { requests, durations, ..Self::new(self.transport.login())? })
    }

    /// Returns once the API server is ready, or with what waiting will not mend.
    pub async fn wait_until_up(&self) -> Result<()> {
        let (url, mut backoff, mut announced) = (&self.url, Backoff::up_to(Duration::from_secs(2)), false);
        loop {
            let reply = match self.open(&ApiRequest::get("/readyz")).await {
                Ok(response) => read_reply(response).await.0,
                Err(Unanswered::Untrusted(cause)) => {
                    bail!(
                        "the certificate of {url} is not trusted: {cause}; check the kubeconfig's certificate-authority"
                    )
                }
                Err(Unanswered::Other(reply)) => reply,
            };
            let Err(error) = reply.into_result() else { return Ok(()) };
            match error.code {
                401 => {
                    bail!(
                        "the API server at {url} refused the credentials (401 Unauthorized); check the kubeconfig's user"
                    )
                }
                // Up, and particular about who may ask.
                403 => return Ok(()),
                400 | 404 => {
                    bail!("{url} does not answer like an API server ({}); check the kubeconfig's server", error.code)
                }
                _ if std::mem::replace(&mut announced, true) => {}
                0 => warn!("waiting for the API server at {url}: {}", one_line(error.message())),
                _ => warn!("waiting for the API server at {url}: it is not ready"),
            }
            backoff.pause().await;
        }
    }

    /// Looks a kind up, once.
    pub async fn resolve(&self, kind: &Kind) -> Result<Arc<Resource>, DiscoveryError> {
        self.discovery.resolve(kind, |request| async move { self.send(&request).await }).await
    }

    /// Asks for all that is served. Groups that do not answer keep what `previous` knew of them.
    pub async fn discover(&self, previous: &Discovery) -> Result<Discovery, ApiError> {
        let [core, groups] = ["/api", "/apis"].map(|path| ApiRequest::get(path).aggregated());
        // Before, since the server may finish starting meanwhile. After, since it may have restarted.
        let readiness = ApiRequest::get("/readyz").with("exclude", "etcd").with("exclude", "etcd-readiness");
        check_started(self.send(&readiness).await)?;
        let (core, groups) = tokio::join!(self.send(&core), self.send(&groups));
        check_started(self.send(&readiness).await)?;
        let discovery = parse_discovery([&core.into_result()?, &groups.into_result()?], previous)?;
        self.discovery.replace(&discovery);
        Ok(discovery)
    }

    /// Drops what is known of a kind whose URL has stopped working.
    pub fn forget(&self, kind: &Kind) {
        self.discovery.forget(kind);
    }

    /// Sends a request. It is repeated only when the API server has asked for that with a 429.
    pub async fn send(&self, request: &ApiRequest) -> Reply {
        match self.open_when_admitted(request).await {
            Ok(response) => read_reply(response).await.0,
            Err(reply) => reply,
        }
    }

    /// As [`Self::send`], for an answer that is read as it arrives.
    pub async fn stream(&self, request: &ApiRequest) -> Result<Response<Body>, ApiError> {
        match self.open_when_admitted(request).await {
            Ok(response) => Ok(response),
            Err(reply) => reply.into_result().map(|_| Response::new(Body::empty())),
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

    /// Does what a plugin's request asks for, once.
    pub(crate) async fn send_once(&self, request: &ApiRequest) -> Attempt {
        match self.refusals.as_ref().zip(self.host.as_deref()) {
            Some((refusals, manager)) => {
                Box::pin(BootstrapRoles { controller: self, manager, refusals }.send(request)).await
            }
            None => self.attempt(request).await,
        }
    }

    async fn attempt(&self, request: &ApiRequest) -> Attempt {
        match self.open(request).await {
            Ok(response) => read_reply(response).await,
            Err(unanswered) => (unanswered.into(), None),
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
            match read_reply(response).await {
                (_, Some(pause)) if attempts < MAX_ATTEMPTS => tokio::time::sleep(pause).await,
                (reply, _) => return Err(reply),
            }
            attempts += 1;
        }
    }

    async fn open(&self, request: &ApiRequest) -> Result<Response<Body>, Unanswered> {
        let not_sent = |cause: String| Unanswered::Other(Reply::NotSent(cause));
        let mut request = request.build().map_err(|error| not_sent(error.to_string()))?;
        if let Some((account, host)) = self.account.as_ref().zip(self.host.as_deref()) {
            let token = account.authorization(host).await.map_err(|error| not_sent(error.to_string()))?;
            request.headers_mut().insert(AUTHORIZATION, token);
        }
        let (method, sent) = (request.method().clone(), std::time::Instant::now());
        let response = tokio::time::timeout(TIMEOUT, self.transport.send(request)).await;
        let response = response.map_err(|_| Unanswered::Other(timed_out()))?;
        if let Ok(response) = &response {
            self.warnings.log(response.headers());
            self.is_unauthorized.store(response.status() == StatusCode::UNAUTHORIZED, Ordering::Relaxed);
            self.account
                .iter()
                .filter(|_| response.status() == StatusCode::UNAUTHORIZED)
                .for_each(Account::discard_token);
        }
        let code = response.as_ref().map_or("<error>".to_owned(), |response| response.status().as_str().to_owned());
        let host = self.url.split_once("://").map_or("", |(_, host)| host);
        self.requests.with_label_values(&[&code, method.as_str(), host]).inc();
        self.durations.with_label_values(&[method.as_str(), host]).observe(sent.elapsed().as_secs_f64());
        response.map_err(|error| {
            if causes(&error).any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))) {
                return Unanswered::Untrusted(root_cause(&error));
            }
            let unsent = matches!(error, kube::Error::Auth(_))
                || causes(&error).any(|cause| {
                    cause.is::<Unsent>()
                        || cause.downcast_ref().is_some_and(is_refused_stream)
                        || cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect)
                });
            Unanswered::Other(if unsent { Reply::NotSent(root_cause(&error)) } else { Reply::Lost(root_cause(&error)) })
        })
    }
}
