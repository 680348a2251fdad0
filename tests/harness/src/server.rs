//! An HTTP server on loopback for plugins to call, which notes each request.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use trimtab_local::Port;

use crate::eventually;

/// What the server does with a request.
pub enum Answer {
    /// It sends this status, these headers and this body.
    Whole(u16, Vec<(&'static str, String)>, String),
    /// It keeps the connection open, and says nothing.
    Never,
    /// It sends a KiB every 100 ms.
    Endless,
    /// It closes the connection.
    Cut,
}

/// It serves until it is dropped.
pub struct Server {
    /// Where it listens.
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Request<String>>>>,
    _tasks: JoinSet<()>,
}

/// What a server answers with.
pub trait Handler: Fn(&Request<String>) -> Answer + Send + Sync + 'static {}

impl<F: Fn(&Request<String>) -> Answer + Send + Sync + 'static> Handler for F {}

impl Answer {
    /// 200, with this body.
    pub fn ok(body: impl ToString) -> Self {
        Self::Whole(200, Vec::new(), body.to_string())
    }

    async fn into_response(self) -> Result<Response<StreamBody<BoxStream<'static, Result<Frame<Bytes>>>>>> {
        let (status, headers, chunks) = match self {
            Self::Whole(status, headers, body) => (status, headers, stream::iter([Bytes::from(body)]).boxed()),
            Self::Endless => {
                let chunk = async |()| {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    Bytes::from_static(&[b'x'; 1024])
                };
                (200, Vec::new(), stream::repeat(()).then(chunk).boxed())
            }
            Self::Never => std::future::pending().await,
            Self::Cut => bail!("the connection is to be cut"),
        };
        let response =
            headers.into_iter().fold(Response::builder(), |response, (name, value)| response.header(name, value));
        Ok(response.status(status).body(StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk))).boxed()))?)
    }
}

impl Server {
    /// On a free port.
    pub async fn start(handler: impl Handler) -> Self {
        Self::listen(free_port().address(), None, handler).await
    }

    /// At an address of loopback.
    pub async fn start_at(address: SocketAddr, handler: impl Handler) -> Self {
        assert!(address.ip().is_loopback(), "{address} is not on loopback");
        Self::listen(address, None, handler).await
    }

    /// With TLS, for a client with this certificate. Also returns the PEM of its own.
    pub async fn start_for(client: &rcgen::Certificate, handler: impl Handler) -> (Self, String) {
        let (tls, certificate) = crate::tls::acceptor_of(client).expect("the certificates are valid");
        (Self::listen(free_port().address(), Some(tls), handler).await, certificate)
    }

    async fn listen(address: SocketAddr, tls: Option<TlsAcceptor>, handler: impl Handler) -> Self {
        let socket = TcpListener::bind(address).await.expect("the port is free");
        let (mut tasks, seen, handler) = (JoinSet::new(), Arc::new(Mutex::new(Vec::new())), Arc::new(handler));
        let noted = seen.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let (noted, handler) = (noted.clone(), handler.clone());
            async move {
                let (head, body) = request.into_parts();
                let request = Request::from_parts(head, String::from_utf8(body.collect().await?.to_bytes().into())?);
                let answer = handler(&request);
                noted.lock().expect("no holder panics").push(request);
                answer.into_response().await
            }
        });
        tasks.spawn(async move {
            let mut connections = JoinSet::<Result<()>>::new();
            while let Ok((stream, _)) = socket.accept().await {
                let (tls, service, http) = (tls.clone(), service.clone(), http1::Builder::new());
                connections.spawn(async move {
                    Ok(match tls {
                        Some(tls) => http.serve_connection(TokioIo::new(tls.accept(stream).await?), service).await,
                        None => http.serve_connection(TokioIo::new(stream), service).await,
                    }?)
                });
            }
        });
        Self { address, seen, _tasks: tasks }
    }

    /// The URL of one of its paths, without TLS.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Its requests so far.
    pub fn seen(&self) -> Vec<Request<String>> {
        self.seen.lock().expect("no holder panics").clone()
    }

    /// Waits until it has had this many requests.
    pub async fn wait_for(&self, count: usize) {
        eventually(&format!("the server has had {count} requests"), async || {
            ensure!(self.seen().len() >= count, "it has had {}", self.seen().len());
            Ok(())
        })
        .await;
    }
}

/// A port on loopback.
pub fn free_port() -> Port {
    Port::reserve().expect("a port is free")
}

/// A client for the tests' own requests to servers on loopback.
pub fn client() -> reqwest::Client {
    #[allow(deprecated, reason = "it is the one provider that is compiled in")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("the settings are valid")
}

/// The body at a URL, whatever its status.
pub async fn get(url: &str) -> Result<String> {
    Ok(client().get(url).send().await?.text().await?)
}
