//! kube-controller-manager's HTTPS port.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::{Extension, Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig, version};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsAcceptor;
use tracing::info;
use trimtab_client::LogDedup;

use super::delegated::{Delegation, Peer, Reviewer, authorize};

/// For a handshake, and for each request's head. It also ends a connection that is idle.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 512;
const RELOAD_EVERY: Duration = Duration::from_secs(2);

/// Upstream's flags for its port.
#[derive(clap::Args)]
#[command(next_help_heading = "The secure port")]
pub struct SecureServing {
    /// The address to listen on.
    #[arg(long, value_name = "IP", default_value = "0.0.0.0")]
    bind_address: IpAddr,
    /// The port for health checks and metrics; 0 for none.
    #[arg(long, value_name = "PORT", default_value_t = 10257)]
    secure_port: u16,
    /// The server's certificate [default: a self-signed one].
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// That certificate's key.
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_private_key_file: Option<PathBuf>,
    /// The oldest protocol to accept. None before TLS 1.2 ever is.
    #[arg(long, value_name = "NAME", value_parser = ["VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"])]
    tls_min_version: Option<String>,
    /// The only cipher suites to accept with TLS 1.2.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tls_cipher_suites: Vec<String>,
    /// The authorities of users' client certificates.
    #[arg(long, value_name = "FILE")]
    client_ca_file: Option<PathBuf>,
    /// The authorities of proxies, which name their user in a header.
    #[arg(long, value_name = "FILE")]
    requestheader_client_ca_file: Option<PathBuf>,
    #[command(flatten)]
    delegation: Delegation,
}

/// A port that is taken, and not yet served.
pub struct SecurePort {
    listener: TcpListener,
    flags: SecureServing,
    self_signed: rcgen::CertifiedKey<rcgen::KeyPair>,
    reviewer: Arc<Reviewer>,
}

/// What the flags' files held when they were last read.
struct Tls {
    acceptor: TlsAcceptor,
    users: Arc<dyn ClientCertVerifier>,
    proxies: Arc<dyn ClientCertVerifier>,
}

impl SecureServing {
    /// Takes the port, if there is to be one.
    pub async fn bind(self) -> Result<Option<SecurePort>> {
        if self.secure_port == 0 {
            return Ok(None);
        }
        let address = SocketAddr::new(self.bind_address, self.secure_port);
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}; choose another --secure-port"))?;
        let self_signed = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        let reviewer = Arc::new(Reviewer::new(self.delegation.clone()).await?);
        let port = SecurePort { listener, flags: self, self_signed, reviewer };
        port.read_files()?;
        info!(%address, "serving securely");
        Ok(Some(port))
    }
}

impl SecurePort {
    /// Serves for as long as the host runs. Changed certificates apply to new connections.
    pub async fn serve(mut self, routes: Router) {
        let routes = routes.layer(middleware::from_fn_with_state(self.reviewer.clone(), authorize));
        let (slots, failures) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), LogDedup::default());
        let (mut tls, mut read_at) = (self.read_files().ok().map(Arc::new), Instant::now());
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let (stream, _) = axum::serve::Listener::accept(&mut self.listener).await;
            if read_at.elapsed() >= RELOAD_EVERY {
                read_at = Instant::now();
                match self.read_files() {
                    Ok(read) => tls = Some(Arc::new(read)),
                    Err(error) => failures.warn(&format!("the secure port keeps its certificates: {error:#}")),
                }
            }
            let Some((tls, routes)) = tls.clone().zip(Some(routes.clone())) else { continue };
            tokio::spawn(async move { (tls.serve(stream, routes).await, slot) });
        }
    }

    fn read_files(&self) -> Result<Tls> {
        let (flags, own) = (&self.flags, &self.self_signed);
        let (chain, key) = match flags.tls_cert_file.as_ref().zip(flags.tls_private_key_file.as_ref()) {
            Some((chain, key)) => (
                certificates(chain)?,
                PrivateKeyDer::from_pem_file(key)
                    .with_context(|| format!("cannot read a key from {}", key.display()))?,
            ),
            None => (vec![own.cert.der().clone()], PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into())),
        };
        let mut provider = provider();
        provider.cipher_suites.retain(|suite| {
            let name = suite.suite().as_str().unwrap_or_default();
            // Upstream also takes two of the names without their hash.
            let is_named = |named: &String| name == named || name.strip_suffix("_SHA256") == Some(named);
            suite.tls13().is_some()
                || flags.tls_cipher_suites.is_empty()
                || flags.tls_cipher_suites.iter().any(is_named)
        });
        let versions = match flags.tls_min_version.as_deref() {
            Some("VersionTLS13") => &[&version::TLS13],
            _ => rustls::DEFAULT_VERSIONS,
        };
        let (users, proxies) = (&flags.client_ca_file, &flags.requestheader_client_ca_file);
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(versions)?
            .with_client_cert_verifier(verifier(users.iter().chain(proxies))?)
            .with_single_cert(chain, key)
            .context("--tls-cert-file and --tls-private-key-file cannot be used together")?;
        Ok(Tls {
            acceptor: Arc::new(config).into(),
            users: verifier(users.iter())?,
            proxies: verifier(proxies.iter())?,
        })
    }
}

impl Tls {
    async fn serve(&self, stream: TcpStream, routes: Router) -> Result<()> {
        let stream = timeout(PATIENCE, self.acceptor.accept(stream)).await??;
        let peer = match stream.get_ref().1.peer_certificates().and_then(<[_]>::split_first) {
            Some((leaf, chain)) => {
                let now = rustls::pki_types::UnixTime::now();
                let is_from = |it: &dyn ClientCertVerifier| {
                    it.offer_client_auth() && it.verify_client_cert(leaf, chain, now).is_ok()
                };
                Peer::of(leaf, is_from(&*self.users), is_from(&*self.proxies))?
            }
            None => Peer::default(),
        };
        let service = TowerToHyperService::new(routes.layer(Extension(peer)));
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
        Ok(server.serve_connection(TokioIo::new(stream), service).await?)
    }
}

#[allow(deprecated, reason = "ring is what the Kubernetes client uses")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.with_context(|| format!("cannot read certificates from {}", file.display()))?;
    ensure!(!all.is_empty(), "{} holds no certificate", file.display());
    Ok(all)
}

fn verifier<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Result<Arc<dyn ClientCertVerifier>> {
    let mut roots = RootCertStore::empty();
    for file in files {
        roots.add_parsable_certificates(certificates(file)?);
    }
    if roots.is_empty() {
        return Ok(WebPkiClientVerifier::no_client_auth());
    }
    Ok(WebPkiClientVerifier::builder_with_provider(roots.into(), provider().into()).allow_unauthenticated().build()?)
}
