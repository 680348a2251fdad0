//! The HTTP routes for probes.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tracing::info;

/// Takes the address, so that a clash is reported before anything else starts.
pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}; choose another address"))?;
    info!(address = %listener.local_addr()?, "listening");
    Ok(listener)
}

/// Serves for as long as the host runs.
pub async fn serve(listener: TcpListener, is_ready: impl Fn() -> bool + Send + Sync + 'static) {
    let is_ready = Arc::new(is_ready);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let is_ready = is_ready.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let (status, text) = match request.uri().path() {
                "/healthz" => (StatusCode::OK, "ok\n"),
                "/readyz" if is_ready() => (StatusCode::OK, "ok\n"),
                "/readyz" => (StatusCode::SERVICE_UNAVAILABLE, "not synced\n"),
                _ => (StatusCode::NOT_FOUND, "not found\n"),
            };
            let mut response = Response::new(text.to_owned());
            *response.status_mut() = status;
            std::future::ready(Ok::<_, Infallible>(response))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}
