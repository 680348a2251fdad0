//! The proxy's side towards its clients: TLS on loopback, with HTTP/2 for those that offer it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::Shared;

const H2: &[u8] = b"h2";
/// For each connection, as kube-apiserver allows.
const STREAMS: u32 = 100;

/// How many connections of each protocol were accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Connections {
    /// From clients that did not offer HTTP/2.
    pub http1: usize,
    /// From those that did.
    pub http2: usize,
}

pub(super) struct Listener {
    socket: TcpListener,
    tls: TlsAcceptor,
    /// The `cluster` of a kubeconfig that leads here.
    pub cluster: Value,
}

impl Listener {
    /// Takes a free port, with a new certificate that is its own authority.
    pub async fn bind() -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (tls, certificate) = crate::tls::acceptor(&[H2, b"http/1.1"])?;
        let server = format!("https://{}", socket.local_addr()?);
        let authority = BASE64_STANDARD.encode(certificate);
        let cluster = json!({ "server": server, "certificate-authority-data": authority });
        Ok(Self { socket, tls, cluster })
    }

    pub async fn serve(self, shared: Arc<Shared>) {
        let mut connections = JoinSet::new();
        loop {
            let (stream, _) = self.socket.accept().await.expect("the proxy has a file descriptor to spare");
            while connections.try_join_next().is_some() {}
            let _ = stream.set_nodelay(true);
            connections.spawn(converse(stream, self.tls.clone(), shared.clone()));
        }
    }
}

async fn converse(stream: TcpStream, tls: TlsAcceptor, shared: Arc<Shared>) {
    let Ok(stream) = tls.accept(stream).await else { return };
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(H2);
    if is_http2 {
        shared.state().connections.http2 += 1;
    } else {
        shared.state().connections.http1 += 1;
    }
    let service = service_fn(move |request: Request<Incoming>| shared.clone().answer(request));
    if is_http2 {
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.max_concurrent_streams(STREAMS);
        let _ = builder.serve_connection(TokioIo::new(stream), service).await;
    } else {
        let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
    }
}
