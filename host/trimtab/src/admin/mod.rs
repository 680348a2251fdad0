//! The host's HTTP routes.

mod debug;

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tracing::{info, warn};

pub use self::debug::Overview;
use crate::plugin::Services;

/// Where the host listens unless it is told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:10273";

/// What the routes answer from.
pub struct Admin {
    pub services: Arc<Services>,
    /// Whether a recording may keep Secrets' values.
    pub allows_secrets: bool,
}

/// Takes the address. Only the default one may be in use, since several hosts can share a machine.
pub async fn bind(address: Option<SocketAddr>) -> Result<Option<TcpListener>> {
    let chosen = address.unwrap_or(DEFAULT_ADDRESS.parse()?);
    match TcpListener::bind(chosen).await {
        Err(error) if address.is_none() => {
            warn!("serving no routes, because {chosen} cannot be used ({error}); choose another address with --listen");
            Ok(None)
        }
        listener => {
            let listener = listener.with_context(|| format!("cannot listen on {chosen}; choose another address"))?;
            info!(address = %listener.local_addr()?, "listening");
            Ok(Some(listener))
        }
    }
}

impl Admin {
    /// Serves for as long as the host runs.
    pub async fn serve(self, listener: TcpListener) {
        let admin = Arc::new(self);
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (admin, on_loopback) = (admin.clone(), is_on_loopback(&stream));
            let service = service_fn(move |request| {
                let admin = admin.clone();
                async move { Ok::<_, Infallible>(admin.answer(request, on_loopback).await) }
            });
            tokio::spawn(
                http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
            );
        }
    }

    async fn answer(&self, request: Request<Incoming>, on_loopback: bool) -> Response<String> {
        let (request, _) = request.into_parts();
        let (status, content_type, body) = match request.uri.path() {
            "/healthz" => probe(self.services.hub.is_stuck().then(|| "the dispatcher is stuck".to_owned())),
            "/readyz" => probe(self.services.why_not_ready()),
            "/metrics" => (StatusCode::OK, prometheus::TEXT_FORMAT, crate::metrics::scrape(&self.services)),
            path => {
                let host = request.headers.get(http::header::HOST).and_then(|host| host.to_str().ok());
                let answer = match path.strip_prefix("/debug/v1/") {
                    Some(route) if on_loopback && host.is_some_and(names_loopback) => {
                        self.debug(route, request.uri.query().unwrap_or_default()).await
                    }
                    Some(_) => Err((
                        StatusCode::FORBIDDEN,
                        "this is served on loopback only; use kubectl port-forward".to_owned(),
                    )),
                    None => Err((StatusCode::NOT_FOUND, "there is no such route".to_owned())),
                };
                let (status, json) = answer
                    .map_or_else(|(status, error)| (status, json!({"error": error})), |json| (StatusCode::OK, json));
                (status, "application/json", json.to_string())
            }
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static(content_type));
        response
    }
}

fn probe(problem: Option<String>) -> (StatusCode, &'static str, String) {
    let status = if problem.is_some() { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
    (status, "text/plain", format!("{}\n", problem.as_deref().unwrap_or("ok")))
}

/// Both ends: a sidecar proxy forwards from a loopback address, but to the Pod's own.
fn is_on_loopback(stream: &TcpStream) -> bool {
    [stream.peer_addr(), stream.local_addr()]
        .iter()
        .all(|end| end.as_ref().is_ok_and(|end| end.ip().to_canonical().is_loopback()))
}

/// A web page can point its own name at loopback, but it cannot hide that name.
fn names_loopback(host: &str) -> bool {
    host.parse::<http::uri::Authority>().is_ok_and(|authority| {
        authority.host() == "localhost"
            || authority.host().trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_of_loopback_may_ask_for_cluster_data() {
        assert!(["localhost:1", "127.0.0.1", "[::1]:10273"].into_iter().all(names_loopback));
        assert!(
            !["localhost.example.com", "127.0.0.1.example.com:1", "192.0.2.1:1", ""].into_iter().any(names_loopback)
        );
    }
}
