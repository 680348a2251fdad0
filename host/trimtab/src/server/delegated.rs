//! Has the API server say who asks on the secure port, and whether they may.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::Extension;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use trimtab_client::{ApiRequest, Client, LogDedup, Login};
use trimtab_core::api::Verb;
use trimtab_core::token_bucket::TokenBucket;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc4519::{COMMON_NAME, ORGANIZATION_NAME};

const TOKEN_REVIEWS: &str = "/apis/authentication.k8s.io/v1/tokenreviews";
const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
/// Anybody can cause a review, so their rate is limited.
const REVIEW_EVERY: Duration = Duration::from_millis(20);
const REVIEW_BURST: u32 = 200;

/// Upstream's flags for authentication and authorization.
#[derive(Clone, clap::Args)]
pub struct Delegation {
    /// The kubeconfig for reviewing tokens. Without it, whoever sends one is anonymous.
    #[arg(long, value_name = "FILE")]
    authentication_kubeconfig: Option<PathBuf>,
    /// The kubeconfig for reviewing access. Without it, only system:masters may ask for more than the open paths.
    #[arg(long, value_name = "FILE")]
    authorization_kubeconfig: Option<PathBuf>,
    /// The paths that are open to all. A * at the end of one stands for any text.
    #[arg(long, value_name = "PATHS", value_delimiter = ',', default_value = "/healthz,/readyz,/livez")]
    authorization_always_allow_paths: Vec<String>,
    /// The only common names that a proxy's certificate may have [default: any].
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    requestheader_allowed_names: Vec<String>,
    /// The headers in which a proxy names its user.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "x-remote-user")]
    requestheader_username_headers: Vec<String>,
    /// The headers in which it names that user's groups.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "x-remote-group")]
    requestheader_group_headers: Vec<String>,
}

/// What a connection's client certificate says.
#[derive(Clone, Default)]
pub struct Peer {
    name: String,
    groups: Vec<String>,
    is_user: bool,
    is_proxy: bool,
}

impl Peer {
    /// The flags say which of the two sets of authorities has issued the certificate.
    pub fn of(der: &[u8], is_user: bool, is_proxy: bool) -> Result<Self> {
        let certificate = Certificate::from_der(der)?;
        let values = |oid| {
            let attributes = certificate.tbs_certificate().subject().iter().filter(move |it| it.oid == oid);
            attributes.map(|attribute| String::from_utf8_lossy(attribute.value.value()).into_owned())
        };
        let name = values(COMMON_NAME).last().unwrap_or_default();
        Ok(Self { is_user: is_user && !name.is_empty(), name, groups: values(ORGANIZATION_NAME).collect(), is_proxy })
    }
}

/// Decides on each request.
pub struct Reviewer {
    flags: Delegation,
    tokens: Option<Client>,
    access: Option<Client>,
    budget: Mutex<TokenBucket>,
    failures: LogDedup,
}

/// Passes on the requests that are allowed.
pub async fn authorize(
    State(reviewer): State<Arc<Reviewer>>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let verb = request.method().as_str().to_lowercase();
    match reviewer.decide(&peer, request.headers(), &verb, request.uri().path()).await {
        Ok(()) => next.run(request).await,
        Err(status) => (status, format!("{status}\n")).into_response(),
    }
}

impl Reviewer {
    pub async fn new(flags: Delegation) -> Result<Self> {
        let client = async |file: Option<&Path>| match file {
            Some(_) => Client::new(Login::load(file, None).await?).map(Some),
            None => Ok(None),
        };
        let tokens = client(flags.authentication_kubeconfig.as_deref()).await?;
        let access = client(flags.authorization_kubeconfig.as_deref()).await?;
        let budget = Mutex::new(TokenBucket::new(REVIEW_EVERY, REVIEW_BURST));
        Ok(Self { flags, tokens, access, budget, failures: LogDedup::default() })
    }

    async fn decide(&self, peer: &Peer, headers: &HeaderMap, verb: &str, path: &str) -> Result<(), StatusCode> {
        let is_open = |open: &String| open.strip_suffix('*').map_or(open == path, |start| path.starts_with(start));
        if self.flags.authorization_always_allow_paths.iter().any(is_open) {
            return Ok(());
        }
        let mut spec = self.authenticate(peer, headers).await?;
        if spec["groups"].as_array().is_some_and(|groups| groups.contains(&"system:masters".into())) {
            return Ok(());
        }
        spec["nonResourceAttributes"] = json!({"path": path, "verb": verb});
        let client = self.access.as_ref().ok_or(StatusCode::FORBIDDEN)?;
        let status = self.review(client, ACCESS_REVIEWS, spec).await?;
        if status["allowed"] == true { Ok(()) } else { Err(StatusCode::FORBIDDEN) }
    }

    /// The user, as an access review names one.
    async fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Result<Value, StatusCode> {
        let known = |name: &str, groups: Vec<&str>| json!({"user": name, "groups": ([groups, vec!["system:authenticated"]].concat())});
        let values = |names: &[String]| -> Vec<_> {
            names.iter().flat_map(|name| headers.get_all(name)).filter_map(|value| value.to_str().ok()).collect()
        };
        let allowed = &self.flags.requestheader_allowed_names;
        let is_proxy = peer.is_proxy && (allowed.is_empty() || allowed.contains(&peer.name));
        if let Some(name) = values(&self.flags.requestheader_username_headers).first().filter(|_| is_proxy) {
            return Ok(known(name, values(&self.flags.requestheader_group_headers)));
        }
        if peer.is_user {
            return Ok(known(&peer.name, peer.groups.iter().map(String::as_str).collect()));
        }
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let Some(((_, token), client)) = token.zip(self.tokens.as_ref()) else {
            return Ok(json!({"user": "system:anonymous", "groups": ["system:unauthenticated"]}));
        };
        let status = self.review(client, TOKEN_REVIEWS, json!({"token": token.trim()})).await?;
        let user = Some(&status["user"]).filter(|_| status["authenticated"] == true).ok_or(StatusCode::UNAUTHORIZED)?;
        Ok(json!({"user": user["username"], "uid": user["uid"], "groups": user["groups"], "extra": user["extra"]}))
    }

    async fn review(&self, client: &Client, path: &str, spec: Value) -> Result<Value, StatusCode> {
        if !self.budget.lock().take(Instant::now()) {
            return Err(StatusCode::TOO_MANY_REQUESTS);
        }
        let request = ApiRequest::new(Verb::Create, path, json!({"spec": spec}).to_string());
        let answer = client.send(&request).await.into_result().map_err(|refusal| {
            // The message could quote the token.
            self.failures.warn(&format!("the secure port cannot use {path}: {} {}", refusal.code, refusal.reason()));
            StatusCode::SERVICE_UNAVAILABLE
        })?;
        Ok(serde_json::from_str::<Value>(&answer).map(|review| review["status"].clone()).unwrap_or_default())
    }
}
