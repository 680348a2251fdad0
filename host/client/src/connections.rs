//! HTTP/2 connections to one API server.
//!
//! The client library speaks only HTTP/1.1, where each watch takes a connection. A general pool would put all requests
//! on one connection, and queue them for ever once watches had used up its streams.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::FutureExt;
use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http2;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::{Connection as _, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::{Body, ConfigExt};
use tower::{BoxError, ServiceBuilder, ServiceExt};
use tower_http::decompression::DecompressionLayer;

/// A connection that has been silent for this long gets a ping, and is closed if that has no answer in time.
const PING_AFTER: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// What kube-apiserver allows, and so what is assumed until a server has said.
const USUAL_STREAMS: usize = 100;
/// How far the server may be ahead of the host's reading, which bounds the memory for that.
const STREAM_WINDOW: u32 = 256 << 10;
/// More than all streams together can use, or pages that wait their turn would stall those that are being read.
const CONNECTION_WINDOW: u32 = 1 << 30;

/// A request that never left the host.
#[derive(Clone, Debug)]
pub(crate) struct Unsent(Arc<dyn Error + Send + Sync>);

struct Connections {
    connector: HttpsConnector<HttpConnector>,
    /// For a server, or a load balancer, that has declined HTTP/2.
    http1: hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Body>,
    is_declined: AtomicBool,
    /// Watches have their own, so that a connection which breaks under them loses no write.
    watches: tokio::sync::Mutex<Pool>,
    requests: tokio::sync::Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    open: Vec<Connection>,
    /// The latest attempt, if it failed. Those who waited for it fail with it.
    failure: Option<(Instant, Unsent)>,
}

/// Each stream holds a clone.
#[derive(Clone)]
struct Connection {
    sender: http2::SendRequest<Body>,
    most_streams: Arc<AtomicUsize>,
    streams: Arc<()>,
}

/// A client that uses HTTP/2 if it can. Through a proxy, or without TLS, it is the library's own.
pub(crate) fn client(config: Config) -> Result<kube::Client, BoxError> {
    if config.proxy_url.is_some() || config.cluster_url.scheme_str() != Some("https") {
        return Ok(kube::Client::try_from(config)?);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_only();
    if let Some(name) = config.tls_server_name.clone() {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let mut http1 = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    let connections = Arc::new(Connections {
        http1: http1.pool_timer(TokioTimer::new()).build(config.rustls_https_connector_with_connector(tcp.clone())?),
        connector: tls.enable_all_versions().wrap_connector(tcp),
        is_declined: false.into(),
        watches: Default::default(),
        requests: Default::default(),
    });
    let send = move |request| {
        let connections = connections.clone();
        async move {
            let (response, stream) = connections.send(request).await?;
            // The stream counts until its body is dropped.
            let hold = move |frame| (frame, &stream).0;
            Ok::<_, BoxError>(response.map(|body| body.map_frame(hold)))
        }
    };
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .service_fn(send);
    Ok(kube::Client::new(service, config.default_namespace))
}

impl Connections {
    async fn send(&self, mut request: Request<Body>) -> Result<(Response<Incoming>, Arc<()>), BoxError> {
        let is_watch = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
        let pool = if is_watch { &self.watches } else { &self.requests };
        let mut may_repeat = true;
        while let Some(Connection { mut sender, streams, .. }) = self.connection(pool, request.uri()).await? {
            match sender.try_send_request(request).await {
                Ok(response) => return Ok((response, streams)),
                // The connection closed just before.
                Err(mut error) => match error.take_message() {
                    Some(unsent) if std::mem::take(&mut may_repeat) => request = unsent,
                    Some(_) => return Err(Unsent::from(BoxError::from(error.into_error())).into()),
                    None => return Err(error.into_error().into()),
                },
            }
        }
        Ok((self.http1.request(request).await?, Arc::default()))
    }

    /// One with a stream to spare, unless the server has declined HTTP/2.
    async fn connection(&self, pool: &tokio::sync::Mutex<Pool>, uri: &Uri) -> Result<Option<Connection>, Unsent> {
        let asked = Instant::now();
        let mut pool = pool.lock().await;
        if self.is_declined.load(Relaxed) {
            return Ok(None);
        }
        let mut is_first = true;
        pool.open.retain(|open| !open.sender.is_closed() && (std::mem::take(&mut is_first) || open.streams() > 0));
        if let Some(open) = pool.open.iter().find(|open| open.streams() < open.most_streams.load(Relaxed)) {
            return Ok(Some(open.clone()));
        }
        if let Some((_, failure)) = pool.failure.as_ref().filter(|(at, _)| *at > asked) {
            return Err(failure.clone());
        }
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, self.connect(uri)).await;
        let connected = connected.unwrap_or_else(|_| Err("connecting timed out".into())).map_err(Unsent::from);
        pool.failure = connected.as_ref().err().map(|failure| (Instant::now(), failure.clone()));
        pool.open.extend(connected.iter().flatten().cloned());
        self.is_declined.store(matches!(connected, Ok(None)), Relaxed);
        connected
    }

    async fn connect(&self, uri: &Uri) -> Result<Option<Connection>, BoxError> {
        let stream = self.connector.clone().oneshot(uri.clone()).await?;
        if !stream.connected().is_negotiated_h2() {
            return Ok(None);
        }
        let (sender, mut connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_AFTER)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            .initial_max_send_streams(USUAL_STREAMS)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .handshake(stream)
            .await?;
        let most_streams = Arc::new(AtomicUsize::new(USUAL_STREAMS));
        let limit = most_streams.clone();
        // Its error reaches every stream too.
        tokio::spawn(std::future::poll_fn(move |context| {
            let ended = connection.poll_unpin(context);
            limit.store(connection.current_max_send_streams(), Relaxed);
            ended
        }));
        Ok(Some(Connection { sender, most_streams, streams: Arc::default() }))
    }
}

impl Connection {
    fn streams(&self) -> usize {
        Arc::strong_count(&self.streams) - 1
    }
}

impl From<BoxError> for Unsent {
    fn from(error: BoxError) -> Self {
        Self(Arc::from(error))
    }
}

impl fmt::Display for Unsent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot connect")
    }
}

impl Error for Unsent {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}

/// Whether this is the server's word that it has not begun the request.
pub(crate) fn is_refused_stream(error: &h2::Error) -> bool {
    // Streams get a graceful GOAWAY's reason only if they came after the last one that the server took.
    let is_after_goaway = error.is_go_away() && error.reason() == Some(h2::Reason::NO_ERROR);
    error.is_remote() && (error.reason() == Some(h2::Reason::REFUSED_STREAM) || is_after_goaway)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use trimtab_core::api::Verb;
    use trimtab_local::{ADMIN, Cluster, ClusterBinaries, Options};

    use crate::{ApiRequest, Client, Login};

    #[tokio::test]
    async fn answers_that_are_not_being_read_hold_up_no_other() {
        let cluster = Cluster::start(&ClusterBinaries::ensure().unwrap(), &Options::default()).await.unwrap();
        let login = Login::load(Some(cluster.kubeconfig(ADMIN).unwrap()), None).await.unwrap();
        let (client, path) = (Client::new(login.uncompressed()).unwrap(), "/api/v1/namespaces/default/configmaps");
        // Not an OpenAPI document: the server holds a lock while it sends one, which stalls the next by itself.
        let data = json!({ "text": "x".repeat(3 * super::STREAM_WINDOW as usize) });
        let object = json!({ "metadata": { "name": "large" }, "data": data }).to_string();
        client.send(&ApiRequest::new(Verb::Create, path, object)).await.into_result().unwrap();
        let large = ApiRequest::get(format!("{path}/large"));
        let mut unread = Vec::new();
        for _ in 0..30 {
            unread.push(client.stream(&large).await.unwrap());
        }
        assert!(client.send(&large).await.into_result().unwrap().len() > 2 * super::STREAM_WINDOW as usize);
    }
}
