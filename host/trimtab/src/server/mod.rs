//! The host's HTTP routes.

mod debug;
mod delegated;
mod error;
mod history;
mod metrics;
mod plugin_metrics;
mod process;
mod record;
mod samples;
mod secure;
mod webhooks;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::serve::IncomingStream;
use http::StatusCode;
use http::header::{CONTENT_TYPE, HOST};
use tokio::net::TcpListener;
use tracing::{info, warn};
use trimtab_manager::Manager;

pub use self::debug::Overview;
use self::debug::debug_routes;
use self::error::{HttpError, not_found};
pub use self::history::PlanSummary;
use self::metrics::scrape;
pub use self::secure::SecureServing;
pub use self::webhooks::WebhookPort;

/// Where the host listens unless it is told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:10273";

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

/// Serves for as long as the host runs. `allows_secrets` is whether a recording may keep Secrets' values.
pub async fn serve(listener: TcpListener, manager: Arc<Manager>, allows_secrets: bool) {
    let debug = debug_routes(manager.clone(), allows_secrets).layer(middleware::from_fn(only_on_loopback));
    let routes = probes_and_metrics(manager).nest("/debug/v1", debug);
    let _ = axum::serve(listener, routes.into_make_service_with_connect_info::<OnLoopback>()).await;
}

/// The routes that show no cluster data.
pub fn probes_and_metrics(manager: Arc<Manager>) -> Router {
    // Only a host that is stuck fails this, by not answering. A restart would mend no outage.
    let is_alive = any(async |State::<Arc<Manager>>(manager)| {
        drop(manager.runtime.state.lock());
        probe(None)
    });
    Router::new()
        .route("/healthz", is_alive.clone())
        .route("/livez", is_alive)
        .route("/readyz", any(async |State::<Arc<Manager>>(manager)| probe(manager.why_not_ready())))
        .route(
            "/metrics",
            any(async |State::<Arc<Manager>>(manager)| ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], scrape(&manager))),
        )
        .fallback(async || not_found("there is no such route".to_owned()))
        .with_state(manager)
}

fn probe(problem: Option<String>) -> (StatusCode, String) {
    let status = if problem.is_some() { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
    (status, format!("{}\n", problem.as_deref().unwrap_or("ok")))
}

/// Whether both ends of a connection are: a sidecar proxy forwards from a loopback address, but to the Pod's own.
#[derive(Clone, Copy)]
struct OnLoopback(bool);

impl Connected<IncomingStream<'_, TcpListener>> for OnLoopback {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        let is_loopback = |end: &SocketAddr| end.ip().to_canonical().is_loopback();
        Self(is_loopback(stream.remote_addr()) && stream.io().local_addr().is_ok_and(|end| is_loopback(&end)))
    }
}

async fn only_on_loopback(
    ConnectInfo(OnLoopback(on_loopback)): ConnectInfo<OnLoopback>,
    request: Request,
    next: Next,
) -> Response {
    if on_loopback && request.headers().get(HOST).and_then(|host| host.to_str().ok()).is_some_and(names_loopback) {
        return next.run(request).await;
    }
    HttpError(StatusCode::FORBIDDEN, "this is served on loopback only; use kubectl port-forward".to_owned())
        .into_response()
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
