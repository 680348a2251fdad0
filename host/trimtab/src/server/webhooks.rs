//! The HTTPS port of plugins' webhooks.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tracing::info;
use trimtab_manager::Manager;

const MAX_CONNECTIONS: usize = 1024;
/// A review has an object twice, and that of a conversion has a whole page of them.
const MAX_BODY_BYTES: usize = 16 << 20;
/// Of all the bodies that are being read or answered.
const MAX_BUFFERED_BYTES: usize = 4 * MAX_BODY_BYTES;
const HANDSHAKE: Duration = Duration::from_secs(10);
/// The longest that the API server waits for a webhook.
const CALL: Duration = Duration::from_secs(30);
/// Longer than the API server keeps a connection idle, so that it never sends on one that is being closed.
const IDLE: Duration = Duration::from_secs(120);

/// A port that is taken, and not yet served.
pub struct WebhookPort {
    listener: std::net::TcpListener,
    /// With the port that the system chose, if it was 0.
    pub address: SocketAddr,
}

struct CurrentCertificate(Arc<Manager>);

impl ResolvesServerCert for CurrentCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.webhooks.certificate()
    }
}

impl std::fmt::Debug for CurrentCertificate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the webhooks' certificate")
    }
}

impl WebhookPort {
    /// Takes the port.
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let listener = std::net::TcpListener::bind(address);
        let listener =
            listener.with_context(|| format!("cannot listen on {address}; choose another --webhook-listen"))?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    /// Serves on a thread of its own, which no list and no lock can hold up. The future ends only if that does.
    pub fn serve(self, manager: Arc<Manager>) -> Result<impl Future<Output = ()> + use<>> {
        #[allow(deprecated, reason = "ring is what the Kubernetes client uses")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
        let config = config.with_no_client_auth().with_cert_resolver(Arc::new(CurrentCertificate(manager.clone())));
        let routes = Router::new()
            .route("/webhooks/{plugin}/{webhook}", post(answer))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(middleware::from_fn_with_state(Arc::new(Semaphore::new(MAX_BUFFERED_BYTES)), within_limits))
            .with_state(manager);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = {
            let _entered = runtime.enter();
            TcpListener::from_std(self.listener)?
        };
        let (running, ended) = oneshot::channel::<()>();
        let accepting = runtime.spawn(accept(listener, Arc::new(config).into(), routes));
        std::thread::Builder::new()
            .name("webhooks".to_owned())
            .spawn(move || drop((runtime.block_on(accepting), running)))?;
        info!(address = %self.address, "serving webhooks");
        Ok(async { drop(ended.await) })
    }
}

async fn accept(mut listener: TcpListener, acceptor: TlsAcceptor, routes: Router) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        let (acceptor, routes) = (acceptor.clone(), routes.clone());
        tokio::spawn(async move { (serve_connection(stream, acceptor, routes).await, slot) });
    }
}

async fn serve_connection(stream: TcpStream, acceptor: TlsAcceptor, routes: Router) -> Result<()> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(timeout(HANDSHAKE, acceptor.accept(stream)).await??);
    let mut server = http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(IDLE);
    Ok(server.serve_connection(stream, TowerToHyperService::new(routes)).await?)
}

async fn within_limits(State(buffered): State<Arc<Semaphore>>, request: Request, next: Next) -> Response {
    let bytes = hyper::body::Body::size_hint(request.body()).upper().unwrap_or(MAX_BODY_BYTES as u64);
    if bytes > MAX_BODY_BYTES as u64 {
        return (StatusCode::PAYLOAD_TOO_LARGE, format!("a review may have {MAX_BODY_BYTES} bytes")).into_response();
    }
    let answered = async {
        let _room = buffered.acquire_many(bytes as u32).await;
        next.run(request).await
    };
    timeout(CALL, answered).await.unwrap_or_else(|_| StatusCode::REQUEST_TIMEOUT.into_response())
}

async fn answer(
    State(manager): State<Arc<Manager>>,
    Path((plugin, webhook)): Path<(String, String)>,
    review: axum::body::Bytes,
) -> Response {
    match manager.webhooks.answer(&plugin, &webhook, &review).await {
        Ok(review) => Json(review).into_response(),
        // The API server passes the text of a 500 on to its own client.
        Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()).into_response(),
    }
}
