//! TLS for the tests' own servers on loopback.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

/// An acceptor of these protocols, and the PEM of its new certificate, which is its own authority.
pub(crate) fn acceptor(protocols: &[&[u8]]) -> Result<(TlsAcceptor, String)> {
    acceptor_with(protocols, WebPkiClientVerifier::no_client_auth())
}

/// The same for HTTP/1.1, and only for a client with this self-signed certificate.
pub(crate) fn acceptor_of(client: &rcgen::Certificate) -> Result<(TlsAcceptor, String)> {
    let mut roots = RootCertStore::empty();
    roots.add(client.der().clone())?;
    #[allow(deprecated, reason = "it takes the one provider that is compiled in")]
    let clients = WebPkiClientVerifier::builder(roots.into()).build()?;
    acceptor_with(&[b"http/1.1"], clients)
}

fn acceptor_with(protocols: &[&[u8]], clients: Arc<dyn ClientCertVerifier>) -> Result<(TlsAcceptor, String)> {
    let identity = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()])?;
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "it takes the one provider that is compiled in")]
    let builder = ServerConfig::builder();
    let mut config =
        builder.with_client_cert_verifier(clients).with_single_cert(vec![identity.cert.der().clone()], key)?;
    config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
    Ok((TlsAcceptor::from(Arc::new(config)), identity.cert.pem()))
}
